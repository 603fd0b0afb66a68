package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/core"
)

func callCommand() *cobra.Command {
	var dirs dirFlags
	command := &cobra.Command{
		Use:   "call TOOL [JSON]",
		Short: "Make one call as a client would, and print the answer",
		Long: `Make one call as a client would, with the same walls, approval and record.

The payload goes to standard output, and the facts that come with it (sha256,
next_offset, notes) to standard error. A refusal exits with 1. With - in place of
JSON, the arguments are read from standard input.`,
		Example: `  hostkeep call --dir . read_file '{"path": "README.md", "limit": 5}'`,
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(command *cobra.Command, args []string) (err error) {
			arguments := json.RawMessage(strings.Join(args[1:], ""))
			if string(arguments) == "-" {
				if arguments, err = io.ReadAll(os.Stdin); err != nil {
					return err
				}
			}
			keeper, err := dirs.open(command)
			if err != nil {
				return err
			}
			client := core.Unrestricted("cli")
			client.Transient = true
			return errors.Join(printResult(keeper.Call(command.Context(), client, args[0], arguments)), keeper.Close())
		},
	}
	dirs.register(command)
	command.Flags().StringArrayVar(&dirs.Paths, "dir", nil, "a `DIR` to serve as a project")
	return command
}

// printResult sends the payload to standard output, and the facts or a refusal to standard error.
func printResult(result core.Result) error {
	for i, block := range result.Blocks {
		out, text := os.Stdout, block.Text
		if result.Refusal != "" || result.HasFacts && i > 0 && i == len(result.Blocks)-1 {
			out = os.Stderr
		}
		if block.MediaType != "" {
			text = fmt.Sprintf("[%s, %d bytes]", block.MediaType, len(block.Image))
		}
		if text != "" {
			fmt.Fprintln(out, strings.TrimSuffix(text, "\n"))
		}
	}
	if result.Refusal != "" {
		return errReported
	}
	return nil
}
