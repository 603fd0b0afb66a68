package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/packs"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

// packStep does something to one pack, and returns its id.
type packStep func(ctx context.Context, keeper *wiring.Keeper, args []string) (id string, err error)

func packsCommand() *cobra.Command {
	options := packs.Acceptance{Show: printLines}
	install := packCommand(&cobra.Command{
		Use: "install SOURCE", Short: "Install the pack in a folder, in a zip or at an HTTPS URL", Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, keeper *wiring.Keeper, args []string) (string, error) {
		return keeper.Packs().Install(ctx, args[0], options)
	})
	update := packCommand(&cobra.Command{
		Use: "update ID [SOURCE]", Short: "Install a pack again, by default from where it came", Args: cobra.RangeArgs(1, 2),
	}, func(ctx context.Context, keeper *wiring.Keeper, args []string) (string, error) {
		return args[0], keeper.Packs().Update(ctx, args[0], append(args, "")[1], options)
	})
	enable := packCommand(&cobra.Command{
		Use: "enable ID", Short: "Put a built-in or disabled pack to use", Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, keeper *wiring.Keeper, args []string) (string, error) {
		return args[0], keeper.Packs().Enable(ctx, args[0], options)
	})
	disable := packCommand(&cobra.Command{
		Use: "disable ID", Short: "Take a pack out of use, and end its running commands", Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, keeper *wiring.Keeper, args []string) (string, error) {
		return args[0], keeper.Packs().Disable(ctx, args[0])
	})
	for _, command := range []*cobra.Command{install, update, enable} {
		acceptFlag(command, &options)
	}
	return group("packs", "Manage shared tasks, widgets and themes", listPacksCommand(), install, update, enable, disable, removePackCommand())
}

func acceptFlag(command *cobra.Command, options *packs.Acceptance) {
	command.Flags().BoolVar(&options.Accept, "accept-permissions", false, "accept all that a pack asks for, instead of answering in the console")
}

func printLines(lines []string) { fmt.Println(strings.Join(lines, "\n")) }

// withPacks opens no project, so that a fault in one cannot keep a pack from being disabled.
func withPacks(command *cobra.Command, use func(*wiring.Keeper, config.Config) error) error {
	settings, err := loadConfig(command)
	if err != nil {
		return err
	}
	bare := settings
	bare.Projects = nil
	return withKeeper(command, bare, func(keeper *wiring.Keeper) error { return use(keeper, settings) })
}

// packCommand takes the step, and says how the pack stands afterwards.
func packCommand(command *cobra.Command, step packStep) *cobra.Command {
	command.RunE = func(command *cobra.Command, args []string) error {
		return withPacks(command, func(keeper *wiring.Keeper, settings config.Config) error {
			id, err := step(command.Context(), keeper, args)
			if err != nil {
				return err
			}
			found, err := keeper.Packs().Find(id)
			if err != nil {
				return err
			}
			fmt.Printf("%s is %s.\n", id, found.State)
			if found.State == packs.Enabled && len(found.Pack.Tasks) > 0 && usersOf(id, settings) == "" {
				fmt.Fprintf(os.Stderr, "No project has its tasks yet. Add \"packs: [%s]\" to one in %s.\n", id, settings.File)
			}
			return nil
		})
	}
	return command
}

func removePackCommand() *cobra.Command {
	return &cobra.Command{
		Use: "remove ID", Short: "Delete an installed pack and its data folder", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return withPacks(command, func(keeper *wiring.Keeper, _ config.Config) error {
				err := keeper.Packs().Remove(command.Context(), args[0])
				if err == nil {
					fmt.Printf("Removed %s.\n", args[0])
				}
				return err
			})
		},
	}
}

func listPacksCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list [ID]", Short: "List the packs, or all that one asks for and its standing grants", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return withPacks(command, func(keeper *wiring.Keeper, settings config.Config) error {
				if len(args) > 0 {
					return printPack(keeper, args[0])
				}
				return printPacks(keeper.Packs().Library, settings)
			})
		},
	}
}

func usersOf(id string, settings config.Config) string {
	return strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(settings.Projects)), func(name string) bool {
		return !slices.Contains(settings.Projects[name].Packs, id)
	}), ",")
}

func sourceOf(found packs.Listed) string {
	if found.Pack != nil && found.Pack.BuiltIn {
		return "(built in)"
	}
	return cmp.Or(quote.Name(found.Source), "(a client)")
}

func printPacks(library *packs.Library, settings config.Config) error {
	all, err := library.List()
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tVERSION\tSTATE\tPROJECTS\tFROM")
	for _, found := range all {
		version := "-"
		if found.Pack != nil {
			version = found.Pack.Version
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", found.ID, version, found.State, cmp.Or(usersOf(found.ID, settings), "-"), sourceOf(found))
	}
	return table.Flush()
}

func printPack(keeper *wiring.Keeper, id string) error {
	found, err := keeper.Packs().Find(id)
	if err != nil {
		return err
	}
	if found.Pack == nil {
		return found.Err
	}
	fmt.Printf("Pack: %s %s\nState: %s\nFrom: %s\n", id, found.Pack.Version, found.State, sourceOf(found))
	if found.Pack.Description != "" {
		fmt.Println("It says:", found.Pack.Description)
	}
	if found.Pack.Widget != nil {
		folder, err := keeper.Packs().DataFolder(id)
		if err != nil {
			return err
		}
		fmt.Println("Data folder:", folder)
	}
	for _, permission := range found.Pack.Permissions() {
		fmt.Println("Asks:", permission)
	}
	grants, err := keeper.Packs().Grants(id)
	for _, grant := range grants {
		until := "revoked in the console"
		if !grant.Until.IsZero() {
			until = grant.Until.Local().Format("15:04")
		}
		fmt.Printf("Allowed: %s as it was on %s, for %s in %s, until %s\n", grant.Summary, grant.Since.Local().Format("2006-01-02 15:04"), grant.Client, grant.Project, until)
	}
	return err
}
