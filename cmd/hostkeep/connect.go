package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/internal/setup"
)

func clientNames() (names []string) {
	for _, client := range setup.Clients() {
		names = append(names, client.Name)
	}
	return names
}

func connectCommand() *cobra.Command {
	var write bool
	command := &cobra.Command{
		Use:   "connect claude-desktop|claude-code|cursor|vscode|codex",
		Short: "Print the entry by which a client starts Hostkeep, or add it to the client's settings",
		Long: `Print the entry by which a client starts Hostkeep, or add it to the client's settings.

The entry records your PATH, since desktop apps start without it; run this again
when your tools move. --write keeps the rest of the file, and a copy of the old one.`,
		Args: cobra.ExactArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return clientNames(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(command *cobra.Command, args []string) error {
			at := slices.Index(clientNames(), args[0])
			if at < 0 {
				return usagef("%q is not one of %s", args[0], strings.Join(clientNames(), ", "))
			}
			settings, err := configSource(command).Load()
			if err != nil {
				return err
			}
			entry, err := setup.NewEntry(settings.File)
			if err != nil {
				return err
			}
			return connect(setup.Clients()[at], entry, write)
		},
	}
	command.Flags().BoolVar(&write, "write", false, "add the entry to the client's file")
	return command
}

func connect(client setup.Client, entry setup.Entry, write bool) error {
	if !write {
		alone, err := client.Merge("", entry)
		fmt.Print(alone)
		fmt.Fprintf(os.Stderr, "\nThis belongs in %s; --write adds it there.\n", client.File)
		return err
	}
	backup, err := client.Add(entry)
	if err != nil {
		return err
	}
	fmt.Printf("Hostkeep is in %s. Restart %s to use it.\n", client.File, client.Name)
	if backup != "" {
		fmt.Printf("The old file is kept as %s.\n", backup)
	}
	return nil
}
