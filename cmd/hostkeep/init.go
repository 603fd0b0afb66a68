package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/internal/setup"
)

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
	command.Flags().BoolVar(&options.Write, "write", false, "let clients change the folder, with your approval, "+
		"and add tasks that format, add dependencies and serve")
	command.Flags().BoolVar(&options.Commands, "commands", false, "let clients ask to run any command, confined and on a draft")
	return command
}

func printSaved(proposal *setup.Proposal, file, backup string, writable bool) {
	access := "read-only (set write: true to allow changes)"
	next := "\n      hostkeep connect " + strings.Join(clientNames(), "|") + " --write"
	if writable {
		access = "writable, and each change is asked for"
	}
	if backup == "" {
		fmt.Printf("Wrote %s\n", file)
	} else {
		fmt.Printf("Added to %s, and kept the old file as %s\n", file, backup)
		next = " (connected clients have the project already)"
	}
	fmt.Printf("Project %s is %s.\n", proposal.Name, access)
	fmt.Printf("Tasks: %s.\n", cmp.Or(strings.Join(proposal.Tasks, ", "), "none found"))
	if len(proposal.Reads) > 0 {
		fmt.Printf("Beside the project and the system, they may read: %s\n", strings.Join(proposal.Reads, ", "))
	}
	if len(proposal.Hosts) > 0 {
		fmt.Printf("Those that download may reach: %s\n", strings.Join(proposal.Hosts, ", "))
	}
	fmt.Printf("\nNext: hostkeep doctor --try%s\n", next)
}
