package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/knadh/koanf/providers/env/v2"
	"github.com/knadh/koanf/providers/posflag"
	"github.com/knadh/koanf/v2"
	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

func configFlag(command *cobra.Command) string { return command.Flag("config").Value.String() }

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
	return config.Source{File: configFlag(command), Overrides: []koanf.Provider{environment, flags}}
}

func loadConfig(command *cobra.Command) (config.Config, error) { return configSource(command).Load() }

// folderFlags say how to serve the folders that are named on the command line.
type folderFlags struct{ write, autoApprove, commands bool }

func (f *folderFlags) register(command *cobra.Command) {
	command.Flags().BoolVar(&f.write, "write", false, "let the client change each DIR")
	command.Flags().BoolVar(&f.autoApprove, "auto-approve", false, "do not ask before a change in a DIR")
	command.Flags().BoolVar(&f.commands, "commands", false, "let the client run any command on a draft of each DIR")
}

// config returns the configuration that serves these folders, or, with none, the file's projects.
func (f *folderFlags) config(command *cobra.Command, folders []string) (config.Config, error) {
	if len(folders) == 0 && (f.write || f.autoApprove || f.commands) {
		return config.Config{}, usagef("--write, --auto-approve and --commands apply to a DIR; for a configured project, set its write and approval, and modules.commands")
	}
	settings, err := loadConfig(command)
	if err != nil {
		return settings, err
	}
	if len(folders) > 0 && configFlag(command) == "" {
		// Nothing that the default file grants applies, but the record stays in one place and the owner hears of requests.
		kept := settings
		if settings, err = configSource(command).Decode(nil, kept.File); err != nil {
			return settings, err
		}
		settings.StateDir, settings.NotifyURL, settings.Forward = kept.StateDir, kept.NotifyURL, kept.Forward
	}
	if f.commands && len(settings.Projects) > 0 && !settings.Modules.Commands.Enabled() {
		return settings, usagef("--commands would apply to the file's projects too; for that, set modules.commands in it")
	}
	settings.Modules.Commands.On = settings.Modules.Commands.On || f.commands
	for _, path := range folders {
		folder := config.Project{Path: path}
		if f.write {
			folder.Write = config.Folders{"."}
		}
		if f.autoApprove {
			folder.Approval = project.Auto
		}
		if _, err := config.AddFolder(&settings, folder); err != nil {
			return settings, err
		}
	}
	if len(settings.Projects) == 0 {
		return settings, usagef("there is nothing to serve; name a folder, or add projects to %s", cmp.Or(settings.File, config.DefaultFile()))
	}
	return settings, nil
}

// serve runs use with a keeper for these folders, or the file's projects.
func (f *folderFlags) serve(command *cobra.Command, folders []string, use func(*wiring.Keeper) error) error {
	keeper, err := f.open(command, folders)
	if err != nil {
		return err
	}
	if err = checkSomeFolder(keeper); err == nil {
		err = use(keeper)
	}
	return errors.Join(err, keeper.Close())
}

// open returns a keeper that follows the file as it changes. It tries again if it met the file half-saved.
func (f *folderFlags) open(command *cobra.Command, folders []string) (keeper *wiring.Keeper, err error) {
	ctx, options := command.Context(), ownersWiring()
	load := func() (config.Config, error) { return f.config(command, folders) }
	if len(folders) == 0 || configFlag(command) != "" {
		options.Reload = load
	}
	err = configSource(command).RetryWhileSaving(ctx, func() error {
		settings, err := load()
		if err == nil {
			keeper, err = wiring.Open(ctx, settings, options)
		}
		return err
	})
	return keeper, err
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

// withKeeper runs use between opening and closing a keeper.
func withKeeper(command *cobra.Command, settings config.Config, use func(*wiring.Keeper) error) error {
	keeper, err := wiring.Open(command.Context(), settings, ownersWiring())
	if err != nil {
		return err
	}
	return errors.Join(use(keeper), keeper.Close())
}

// withConfiguredKeeper is withKeeper for the configuration that the command names.
func withConfiguredKeeper(command *cobra.Command, use func(*wiring.Keeper) error) error {
	settings, err := loadConfig(command)
	if err != nil {
		return err
	}
	return withKeeper(command, settings, use)
}

func ownersWiring() wiring.Options {
	return wiring.Options{Logger: newLogger(), OpenBrowser: true}
}

// newLogger writes to standard error, since standard output may carry the protocol.
func newLogger() *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{
		TimeKey: "time", LevelKey: "level", MessageKey: "message", ConsoleSeparator: " ",
		EncodeTime: zapcore.RFC3339TimeEncoder, EncodeLevel: zapcore.LowercaseLevelEncoder, EncodeDuration: zapcore.StringDurationEncoder,
	})
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), zapcore.InfoLevel))
}
