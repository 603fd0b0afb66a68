package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/internal/console"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

func consoleCommand() *cobra.Command {
	var port uint16
	var noOpen bool
	command := &cobra.Command{
		Use:   "console",
		Short: "Open the page where you answer requests, undo changes and revoke access",
		Long: `Open the page where you answer requests, undo changes and revoke access.

One console serves every Hostkeep that shares your state folder, and needs no
configuration file. Its link works once: whoever opens it can approve.`,
		Example: `  hostkeep console
  ssh -t -L 7412:127.0.0.1:7412 box hostkeep console --port 7412    on another machine`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			options := ownersWiring()
			options.Reload = configSource(command).Load
			keeper, err := openDespiteFault(command, everything, options)
			if err != nil {
				return err
			}
			return errors.Join(serveConsole(command.Context(), keeper, int(port), !noOpen), keeper.Close())
		},
	}
	command.Flags().Uint16Var(&port, "port", 0, "the loopback `PORT` to listen on (default: a free one)")
	command.Flags().BoolVar(&noOpen, "no-open", false, "only print the link")
	return command
}

func serveConsole(ctx context.Context, keeper *wiring.Keeper, port int, openBrowser bool) error {
	running, err := keeper.StartConsole(port)
	if err != nil {
		return fmt.Errorf("%w; choose another --port", err)
	}
	link, lead := running.Link(), "Open this link in a browser."
	if openBrowser && keeper.ShowConsole(running, link) {
		lead = "The console is opening in your browser. If it does not, use this link."
	}
	fmt.Fprintf(os.Stderr, "%s It works once, within %.0f minutes:\n", lead, console.LinkLifetime.Minutes())
	fmt.Println(link)
	fmt.Fprintln(os.Stderr, "Press Ctrl+C to stop.")
	<-ctx.Done()
	return running.Close()
}
