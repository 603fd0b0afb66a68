package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/knadh/koanf/providers/env/v2"
	"github.com/knadh/koanf/providers/posflag"
	"github.com/knadh/koanf/v2"
	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

// configSource layers the settings: a flag comes before the environment, and that before the file.
func configSource(command *cobra.Command) config.Source {
	environment := env.Provider("", env.Opt{Prefix: "HOSTKEEP_", TransformFunc: func(name, value string) (string, any) {
		if name != "HOSTKEEP_STATE_DIR" || value == "" {
			return "", nil
		}
		// Unlike a path in the file, it starts at the working directory.
		if absolute, err := system.Absolute("", value); err == nil {
			value = absolute
		}
		return "state_dir", value
	}})
	flags := posflag.ProviderWithValue(command.Flags(), "\x00", nil, func(name, value string) (string, any) {
		if name != "listen" || value == "" {
			return "", nil
		}
		return name, value
	})
	return config.Source{File: command.Flag("config").Value.String(), Overrides: []koanf.Provider{environment, flags}}
}

// runFunc is the RunE of a command.
type runFunc = func(command *cobra.Command, args []string) error

// A session is one run of a command that works with a keeper.
type session struct {
	*wiring.Keeper
	ctx  context.Context
	args []string
	// settings are the whole configuration, even if the keeper was given only a part.
	settings config.Config
}

// withKeeper opens a keeper on a part of the configuration, for as long as run takes.
func withKeeper(needed part, run func(session) error) runFunc {
	return func(command *cobra.Command, args []string) error {
		settings, err := configSource(command).Load()
		if err != nil {
			return err
		}
		keeper, err := wiring.Open(command.Context(), needed(settings), ownersWiring())
		if err != nil {
			return err
		}
		return errors.Join(run(session{keeper, command.Context(), args, settings}), keeper.Close())
	}
}

// openDespiteFault goes on with only the state folder if the configuration is faulty,
// since the owner must always be able to answer requests and to take access away.
func openDespiteFault(command *cobra.Command, needed part, options wiring.Options) (keeper *wiring.Keeper, err error) {
	source := configSource(command)
	settings, fault := source.Load()
	if fault == nil {
		if keeper, fault = wiring.Open(command.Context(), needed(settings), options); fault == nil {
			return keeper, nil
		}
	}
	if settings, err = source.OnlyStateDir(settings.File); err != nil {
		return nil, fault
	}
	if keeper, err = wiring.Open(command.Context(), settings, options); err != nil {
		return nil, fault
	}
	fmt.Fprintf(os.Stderr, "This works without your configuration until you mend it, on the state folder %s: %v\n",
		keeper.Config().StateDir, fault)
	return keeper, nil
}

// A part is what a command needs of the configuration, so that a fault in the rest does not stop it.
type part func(config.Config) config.Config

func everything(c config.Config) config.Config { return c }

func stateOnly(c config.Config) config.Config {
	return config.Config{File: c.File, StateDir: c.StateDir}
}

func withoutProjects(c config.Config) config.Config {
	c.Projects = nil
	return c
}

func ownersWiring() wiring.Options {
	return wiring.Options{Logger: newLogger(), OpenBrowser: true}
}

// newLogger writes to standard error, since standard output may carry the protocol.
func newLogger() *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{
		TimeKey: "time", LevelKey: "level", MessageKey: "message", ConsoleSeparator: " ",
		EncodeTime: zapcore.RFC3339TimeEncoder, EncodeLevel: zapcore.LowercaseLevelEncoder,
		EncodeDuration: zapcore.StringDurationEncoder,
	})
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), zapcore.InfoLevel))
}
