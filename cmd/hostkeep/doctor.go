package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/internal/doctor"
	"github.com/hostkeep/hostkeep/internal/lib/wholefile"
)

func doctorCommand() *cobra.Command {
	var try, walls bool
	command := &cobra.Command{
		Use: "doctor", Short: "Check the set-up, and say how to fix what is wrong; exit 1 if something does not work",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			report := func(finding doctor.Finding) {
				const indent = "\n      "
				fmt.Printf("%-4s  %s: %s\n", finding.Level, finding.Topic, strings.ReplaceAll(finding.Text, "\n", indent))
				if finding.Fix != "" {
					fmt.Println("      Fix: " + strings.ReplaceAll(finding.Fix, "\n", indent))
				}
				if finding.Level == doctor.Broken {
					err = errReported
				}
			}
			if walls {
				program, missing := os.Executable()
				if missing != nil {
					return missing
				}
				doctor.Walls(command.Context(), program, report)
				return err
			}
			examined := doctor.Examine(command.Context(), configSource(command))
			for _, finding := range examined.Findings {
				report(finding)
			}
			if try {
				examined.Try(command.Context(), report)
			} else if slices.ContainsFunc(examined.Findings, func(finding doctor.Finding) bool { return finding.Topic == "task" }) {
				fmt.Println("\nNo task was run. To see whether they work: hostkeep doctor --try")
			}
			return err
		},
	}
	command.Flags().BoolVar(&try, "try", false, "also run each task that needs no network and no argument, confined; nothing lands")
	command.Flags().BoolVar(&walls, "walls", false, "try the real walls on this system, in temporary folders, and check nothing else")
	command.MarkFlagsMutuallyExclusive("try", "walls")
	return command
}

func diagnosticsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diagnostics [FILE]",
		Short: "Write a report for a bug, with no setting's value, path, address or content",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			report := doctor.Examine(command.Context(), configSource(command)).Shareable()
			if len(args) > 0 {
				return wholefile.Create(args[0], []byte(report))
			}
			_, err := fmt.Print(report)
			return err
		},
	}
}
