package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/packs"
)

func packsCommand() *cobra.Command {
	options := packs.Acceptance{Show: printLines}
	list := &cobra.Command{
		Use: "list [ID]", Short: "List the packs, or all that one asks for and its standing grants", Args: cobra.MaximumNArgs(1),
		RunE: withKeeper(withoutProjects, listPacks),
	}
	install := &cobra.Command{
		Use: "install SOURCE", Short: "Install the pack in a folder, in a zip or at an HTTPS URL", Args: cobra.ExactArgs(1),
		RunE: changingPack(func(s session) (string, error) { return s.Packs().Install(s.ctx, s.args[0], options) }),
	}
	update := &cobra.Command{
		Use: "update ID [SOURCE]", Short: "Install a pack again, by default from where it came", Args: cobra.RangeArgs(1, 2),
		RunE: changingPack(func(s session) (string, error) {
			return s.args[0], s.Packs().Update(s.ctx, s.args[0], cmp.Or(s.args[1:]...), options)
		}),
	}
	enable := &cobra.Command{
		Use: "enable ID", Short: "Put a built-in or disabled pack to use", Args: cobra.ExactArgs(1),
		RunE: changingPack(func(s session) (string, error) { return s.args[0], s.Packs().Enable(s.ctx, s.args[0], options) }),
	}
	disable := &cobra.Command{
		Use: "disable ID", Short: "Take a pack out of use, and end its running commands", Args: cobra.ExactArgs(1),
		RunE: changingPack(func(s session) (string, error) { return s.args[0], s.Packs().Disable(s.ctx, s.args[0]) }),
	}
	remove := &cobra.Command{
		Use: "remove ID", Short: "Delete an installed pack and its data folder", Args: cobra.ExactArgs(1),
		RunE: withKeeper(withoutProjects, func(s session) error {
			err := s.Packs().Remove(s.ctx, s.args[0])
			if err == nil {
				fmt.Printf("Removed %s.\n", s.args[0])
			}
			return err
		}),
	}
	for _, command := range []*cobra.Command{install, update, enable} {
		acceptFlag(command, &options)
	}
	return group("packs", "Manage shared tasks, widgets and themes", list, install, update, enable, disable, remove)
}

// changingPack is the RunE of a command that changes one pack. It prints the pack's state afterwards.
func changingPack(change func(session) (id string, err error)) runFunc {
	return withKeeper(withoutProjects, func(s session) error {
		id, err := change(s)
		if err != nil {
			return err
		}
		found, err := s.Packs().Find(id)
		if err != nil {
			return err
		}
		fmt.Printf("%s is %s.\n", id, found.State)
		if found.State == packs.Enabled && len(found.Pack.Tasks) > 0 && usersOf(id, s.settings) == "" {
			fmt.Fprintf(os.Stderr, "No project has its tasks yet. Add \"packs: [%s]\" to one in %s.\n", id, s.settings.File)
		}
		return nil
	})
}

func acceptFlag(command *cobra.Command, options *packs.Acceptance) {
	command.Flags().BoolVar(&options.Accept, "accept-permissions", false,
		"accept all that a pack asks for, instead of answering in the console")
}

func printLines(lines []string) { fmt.Println(strings.Join(lines, "\n")) }

// usersOf lists the projects that name a pack.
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

func listPacks(s session) error {
	if len(s.args) > 0 {
		return printPack(s.Packs(), s.args[0])
	}
	all, err := s.Packs().List()
	if err != nil {
		return err
	}
	table := newTable(os.Stdout, "ID", "VERSION", "STATE", "PROJECTS", "FROM")
	for _, found := range all {
		version := "-"
		if found.Pack != nil {
			version = found.Pack.Version
		}
		table.row(found.ID, version, string(found.State), cmp.Or(usersOf(found.ID, s.settings), "-"), sourceOf(found))
	}
	return table.Flush()
}

func printPack(manager *packs.Manager, id string) error {
	found, err := manager.Find(id)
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
		folder, err := manager.DataFolder(id)
		if err != nil {
			return err
		}
		fmt.Println("Data folder:", folder)
	}
	for _, permission := range found.Pack.Permissions() {
		fmt.Println("Asks:", permission)
	}
	grants, err := manager.Grants(id)
	for _, grant := range grants {
		until := "revoked in the console"
		if !grant.Until.IsZero() {
			until = grant.Until.Local().Format("15:04")
		}
		fmt.Printf("Allowed: %s as it was on %s, for %s in %s, until %s\n",
			grant.Summary, grant.Since.Local().Format("2006-01-02 15:04"), grant.Client, grant.Project, until)
	}
	return err
}
