package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/internal/update"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

func updateCommand() *cobra.Command {
	var onlyCheck bool
	command := &cobra.Command{
		Use:   "update",
		Short: "Replace this program with the newest signed release",
		Long: `Replace this program with the newest signed release.

The release location and key are fixed in the build. Hostkeep never looks for an
update by itself, and never goes back to an older version.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			source := update.ThisBuild(wiring.Web(), system.Version())
			release, err := source.Newer(command.Context())
			switch {
			case err != nil:
				return err
			case release == nil:
				fmt.Printf("Hostkeep %s is the newest release.\n", source.Version)
				return nil
			case onlyCheck:
				fmt.Printf("Hostkeep %s is out, and this is %s. Install it with: hostkeep update\n", release.Version, source.Version)
				return nil
			}
			self, err := os.Executable()
			if err == nil {
				err = source.Install(command.Context(), release, self)
			}
			if err == nil {
				fmt.Printf("Installed Hostkeep %s. Restart your clients and services to use it.\n", release.Version)
			}
			return err
		},
	}
	command.Flags().BoolVar(&onlyCheck, "check", false, "only say whether there is a newer release")
	return command
}
