package main

import (
	"cmp"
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

func initCommand() *cobra.Command {
	var options setup.Options
	command := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Add a folder to the configuration, with the tasks that it seems to have",
		Long: `Add a folder, by default the working directory, to the configuration.

Tasks are proposed for Go, npm, pnpm, yarn, Python, Cargo, Maven, Gradle, CMake, make
and Task. Your tools are asked for their settings, and nothing in the folder is run.
An existing file keeps all that it holds, and a copy of it is left beside it.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			file := configSource(command).Path()
			if file == "" {
				return usagef("you have no configuration folder; name a file with --config")
			}
			proposal, err := setup.Propose(command.Context(), append(args, ".")[0], options)
			if err != nil {
				return err
			}
			backup, err := proposal.Save(file)
			for _, note := range proposal.Notes {
				fmt.Fprintln(os.Stderr, "Note:", note)
			}
			if err != nil {
				fmt.Print(proposal.YAML())
				return err
			}
			printSaved(proposal, file, backup, options.Write)
			return nil
		},
	}
	command.Flags().BoolVar(&options.Write, "write", false, "let clients change the folder, with your approval, and add tasks that format, add dependencies and serve")
	command.Flags().BoolVar(&options.Commands, "commands", false, "let clients ask to run any command, confined and on a draft")
	return command
}

func printSaved(proposal *setup.Proposal, file, backup string, writable bool) {
	access, next := "read-only (set write: true to allow changes)", "\n      hostkeep connect "+strings.Join(clientNames(), "|")+" --write"
	if writable {
		access = "writable, and each change is asked for"
	}
	if backup == "" {
		fmt.Printf("Wrote %s\n", file)
	} else {
		fmt.Printf("Added to %s, and kept the old file as %s\n", file, backup)
		next = " (connected clients have the project already)"
	}
	fmt.Printf("Project %s is %s.\nTasks: %s.\n", proposal.Name, access, cmp.Or(strings.Join(proposal.Tasks, ", "), "none found"))
	if len(proposal.Reads) > 0 {
		fmt.Printf("Beside the project and the system, they may read: %s\n", strings.Join(proposal.Reads, ", "))
	}
	if len(proposal.Hosts) > 0 {
		fmt.Printf("Those that download may reach: %s\n", strings.Join(proposal.Hosts, ", "))
	}
	fmt.Printf("\nNext: hostkeep doctor --try%s\n", next)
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
			settings, err := loadConfig(command)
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
