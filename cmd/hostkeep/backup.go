package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/internal/backup"
	"github.com/hostkeep/hostkeep/internal/packs"
)

func backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Write the configuration and the packs into a new zip, with no approval, grant or key",
		Example: "  hostkeep backup ~/hostkeep-backup.zip", Args: cobra.ExactArgs(1),
		RunE: withKeeper(everything, func(s session) error {
			count, err := backup.Write(s.Keeper, s.args[0])
			switch {
			case err != nil:
			case s.settings.Modules.Packs:
				fmt.Printf("Wrote %s, with the configuration and %d pack(s).\n", s.args[0], count)
			default:
				fmt.Printf("Wrote %s, with the configuration. Packs are off, so it holds none.\n", s.args[0])
			}
			return err
		}),
	}
}

func restoreCommand() *cobra.Command {
	options := backup.RestoreOptions{Acceptance: packs.Acceptance{Show: printLines}}
	command := &cobra.Command{
		Use: "restore FILE", Short: "Bring back the configuration and the packs from a backup of your own", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options.Wiring = ownersWiring()
			err := backup.Restore(command.Context(), args[0], configSource(command), options)
			if err == nil {
				fmt.Printf("Restored %s. Check it with hostkeep doctor, and restart your clients.\n", configSource(command).Path())
			}
			return err
		},
	}
	command.Flags().BoolVar(&options.Replace, "replace", false, "take the place of a different configuration, and keep a copy of it")
	acceptFlag(command, &options.Acceptance)
	return command
}
