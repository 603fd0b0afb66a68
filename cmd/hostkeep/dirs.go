package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

// dirFlags name folders on the command line, and say how to serve them.
type dirFlags struct{ config.Dirs }

func (f *dirFlags) register(command *cobra.Command) {
	command.Flags().BoolVar(&f.Write, "write", false, "let the client change each DIR")
	command.Flags().BoolVar(&f.AutoApprove, "auto-approve", false, "do not ask before a change in a DIR")
	command.Flags().BoolVar(&f.Commands, "commands", false, "let the client run any command on a draft of each DIR")
}

// open returns a keeper for the folders or, with none, for the file's projects. It follows the file while that is in use.
func (f *dirFlags) open(command *cobra.Command) (keeper *wiring.Keeper, err error) {
	if len(f.Paths) == 0 && (f.Write || f.AutoApprove || f.Commands) {
		return nil, usagef("--write, --auto-approve and --commands apply to a DIR; " +
			"for a configured project, set its write and approval, and modules.commands")
	}
	source, options := configSource(command), ownersWiring()
	load := func() (config.Config, error) {
		settings, err := source.LoadWith(f.Dirs)
		if errors.Is(err, config.ErrCommandsForAll) {
			err = usageError{err}
		} else if err == nil && len(settings.Projects) == 0 {
			err = usagef("there is nothing to serve; name a folder, or add projects to %s", cmp.Or(settings.File, config.DefaultFile()))
		}
		return settings, err
	}
	if len(f.Paths) == 0 || source.File != "" {
		options.Reload = load
	}
	err = source.RetryWhileSaving(command.Context(), func() error {
		settings, err := load()
		if err == nil {
			keeper, err = wiring.Open(command.Context(), settings, options)
		}
		return err
	})
	return keeper, err
}

// serving is the RunE of a command whose arguments are the folders to serve.
func (f *dirFlags) serving(serve func(context.Context, *wiring.Keeper) error) runFunc {
	return func(command *cobra.Command, dirs []string) error {
		f.Paths = dirs
		keeper, err := f.open(command)
		if err != nil {
			return err
		}
		if err = checkSomeFolder(keeper); err == nil {
			err = serve(command.Context(), keeper)
		}
		return errors.Join(err, keeper.Close())
	}
}

// checkSomeFolder stops a start with nothing to serve, which a client would show as working.
func checkSomeFolder(keeper *wiring.Keeper) error {
	var roots []string
	for _, p := range keeper.Projects(core.Client{}) {
		if top, err := p.Locate(project.Top); err == nil {
			top.Close()
			return nil
		}
		roots = append(roots, p.Root())
	}
	return fmt.Errorf("there is nothing to serve, since no project is a folder that can be opened: %s", strings.Join(roots, ", "))
}
