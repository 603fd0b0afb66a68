package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/keys"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

func stdioCommand() *cobra.Command {
	var dirs dirFlags
	var client string
	command := &cobra.Command{
		Use:   "stdio [DIR...]",
		Short: "Serve MCP on standard input and output, for a client that starts Hostkeep itself",
		Long: `Serve MCP on standard input and output, for a client that starts Hostkeep itself.

Each DIR is a project named after its folder, read-only unless --write is given.
With a DIR and no --config, only those folders are served.`,
		Example: "  hostkeep stdio --write --client claude ~/code/shop",
		PreRunE: func(*cobra.Command, []string) error {
			if client == "" || quote.Name(client) != client || strings.Contains(client, audit.KeyMark) {
				return usagef("--client needs a plain name")
			}
			// A client that goes away must not kill the process before its records are stored.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			return nil
		},
		RunE: dirs.serving(func(ctx context.Context, keeper *wiring.Keeper) error {
			return keeper.ServeStdio(ctx, client, os.Stdin, os.Stdout)
		}),
	}
	dirs.register(command)
	command.Flags().StringVar(&client, "client", "stdio", "the client's `NAME` in the journal and in requests for approval")
	return command
}

func serveCommand() *cobra.Command {
	var dirs dirFlags
	command := &cobra.Command{
		Use:   "serve [DIR...]",
		Short: "Serve MCP over HTTP, at /mcp",
		Long: `Serve MCP over HTTP, at /mcp.

Each DIR is a project named after its folder, read-only unless --write is given.
With a DIR and no --config, only those folders are served.

Clients send a key of their own, or sign in: see hostkeep keys. HOSTKEEP_TOKEN (32
characters or more) has every scope. With no token and no key, a token is made for
this run and printed once.`,
		Example: "  hostkeep serve --write ~/code/shop",
		RunE:    dirs.serving(serveHTTP),
	}
	dirs.register(command)
	command.Flags().String("listen", "", "the `ADDR` to listen on (default: the listen setting, else 127.0.0.1:7411)")
	return command
}

func serveHTTP(ctx context.Context, keeper *wiring.Keeper) error {
	all, err := keeper.Keys().List()
	if err != nil {
		keeper.Report(err)
	}
	token, made := os.Getenv("HOSTKEEP_TOKEN"), false
	if token == "" && !slices.ContainsFunc(all, func(key keys.Key) bool { return !key.Expired() }) {
		token, made = rand.Text()+rand.Text(), true
	}
	return keeper.ListenAndServe(ctx, token, func(address net.Addr) {
		fmt.Fprintf(os.Stderr, "Serving MCP at http://%s/mcp\n", address)
		if made {
			fmt.Fprintf(os.Stderr, "Token for this run: %s\n", token)
		}
	})
}
