// Command hostkeep lets an AI assistant work in the folders, and run the
// commands, that you name, and nothing else.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/internal/system"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// errReported ends a command that has already said what went wrong.
var errReported = errors.New("reported")

// usageError is a mistake on the command line that shows only once the command runs.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)

	// An error before the command begins is cobra's, about the command line. It checks flags that exclude each other last.
	root, began := rootCommand(), false
	root.PersistentPreRun = func(command *cobra.Command, _ []string) { began = command.ValidateFlagGroups() == nil }
	command, err := root.ExecuteContextC(ctx)
	switch _, misused := errors.AsType[usageError](err); {
	case err == nil:
		return 0
	case misused || !began:
		fmt.Fprintf(os.Stderr, "hostkeep: %v\nRun '%s --help' for usage.\n", err, command.CommandPath())
		return exitUsage
	case !errors.Is(err, errReported):
		fmt.Fprintf(os.Stderr, "hostkeep: %v\n", err)
	}
	return exitFailure
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "hostkeep",
		Short: "Let an AI assistant work in the folders, and run the commands, that you name",
		Example: `  hostkeep init --write ~/code/shop     write a configuration, with the tasks that the folder has
  hostkeep connect claude-code --write  let a client start Hostkeep
  hostkeep stdio ~/code/shop            serve a folder, read-only, to the client that starts this
  hostkeep serve --write ~/code/shop    serve it over HTTP, and ask before each change
  hostkeep console                      answer requests and undo changes, in your browser
  hostkeep changes --diff               see what was last done to your files
  hostkeep audit show                   see every call`,
		Version:       system.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().String("config", "",
		"configuration `FILE` (default: $HOSTKEEP_CONFIG, else hostkeep/config.yaml in your configuration folder)")
	root.AddCommand(
		initCommand(),
		connectCommand(),
		doctorCommand(),
		diagnosticsCommand(),
		stdioCommand(),
		serveCommand(),
		callCommand(),
		consoleCommand(),
		changesCommand(),
		undoCommand(),
		auditCommand(),
		keysCommand(),
		packsCommand(),
		backupCommand(),
		restoreCommand(),
		updateCommand(),
		versionCommand(),
	)
	// Otherwise a mistyped shell gets the help text as its script.
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = needsCommand
	}
	return root
}

// group is a command that only holds others. Left alone, cobra answers a mistyped one with help and success.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: needsCommand}
	command.AddCommand(commands...)
	return command
}

func needsCommand(command *cobra.Command, _ []string) error {
	return usagef("%s needs a command", command.CommandPath())
}

func versionCommand() *cobra.Command {
	return &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs, Run: func(*cobra.Command, []string) {
		fmt.Println("hostkeep", system.Version())
	}}
}
