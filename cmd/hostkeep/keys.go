package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/keys"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/lib/text"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

func keysCommand() *cobra.Command {
	return group("keys", "Give each remote client a key of its own, and take it back",
		newKeyCommand(&cobra.Command{
			Use: "create NAME", Short: "Print a new key, for a client that can send a bearer credential",
			Example: "  hostkeep keys create laptop --project shop --scope read,write --expires 30d",
		}, (*keys.Manager).Create, "The key is shown only this once. The client sends it as: Authorization: Bearer KEY"),
		newKeyCommand(&cobra.Command{
			Use: "pair NAME", Short: "Print a one-time code, for a client that signs in with OAuth",
			Example: "  hostkeep keys pair claude --project shop --scope read,write --expires 30d",
		}, (*keys.Manager).Pair, fmt.Sprintf("Type the code into Hostkeep's sign-in page within %.0f minutes, and nowhere else.", keys.PairingLifetime.Minutes())),
		&cobra.Command{
			Use: "list", Short: "List the keys and sign-ins", Args: cobra.NoArgs,
			RunE: func(command *cobra.Command, _ []string) error {
				return withKeys(command, func(manager *keys.Manager, _ config.Config) error {
					all, err := manager.List()
					return errors.Join(printKeys(all), err)
				})
			},
		},
		&cobra.Command{
			Use: "revoke NAME", Short: "End a key or sign-in now, with its calls, jobs, links and grants", Args: cobra.ExactArgs(1),
			RunE: func(command *cobra.Command, args []string) error {
				return withKeys(command, func(manager *keys.Manager, _ config.Config) error {
					err := manager.Revoke(command.Context(), args[0])
					if err == nil {
						fmt.Fprintf(os.Stderr, "Revoked %s.\n", args[0])
					}
					return err
				})
			},
		},
	)
}

// withKeys opens no project, so that a fault in one cannot stand in the way of a revocation.
func withKeys(command *cobra.Command, use func(*keys.Manager, config.Config) error) error {
	settings, err := loadConfig(command)
	if err != nil {
		return err
	}
	return withKeeper(command, config.Config{File: settings.File, StateDir: settings.StateDir}, func(keeper *wiring.Keeper) error {
		return use(keeper.Keys(), settings)
	})
}

// newKeyCommand prints the secret alone on standard output, so that a script can take it.
func newKeyCommand(command *cobra.Command, issue func(*keys.Manager, context.Context, keys.Spec) (keys.Key, string, error), advice string) *cobra.Command {
	var spec keys.Spec
	var scopes []string
	command.Flags().StringArrayVar(&spec.Projects, "project", nil, "a `PROJECT` that the client sees; repeat it for more (default: all)")
	command.Flags().StringSliceVar(&scopes, "scope", []string{string(core.ScopeRead)}, "what the client may do, a `LIST` from "+text.Join(wiring.Scopes(), ", "))
	command.Flags().Func("expires", "how long the key lasts, a `TIME` such as 12h or 30d (default: until it is revoked)", func(written string) (err error) {
		spec.Lifetime, err = parseLifetime(written)
		return err
	})
	command.Args = cobra.ExactArgs(1)
	command.RunE = func(command *cobra.Command, args []string) error {
		spec.Name = args[0]
		for _, scope := range scopes {
			spec.Scopes = append(spec.Scopes, core.Scope(strings.TrimSpace(scope)))
		}
		if err := spec.Check(wiring.Scopes()); err != nil {
			return usageError{err}
		}
		return withKeys(command, func(manager *keys.Manager, settings config.Config) error {
			key, secret, err := issue(manager, command.Context(), spec)
			if err != nil {
				return err
			}
			fmt.Println(secret)
			fmt.Fprintf(os.Stderr, "%s: scopes %s; projects %s; expires %s.\n%s\n", key.Name, text.Join(key.Scopes, ","), projectsOf(key), expiryOf(key), advice)
			for _, name := range key.Projects {
				if _, known := settings.Projects[name]; !known && len(settings.Projects) > 0 {
					fmt.Fprintf(os.Stderr, "Note: the configuration has no project %q. The key sees it only if serve is given a folder of that name.\n", name)
				}
			}
			return nil
		})
	}
	return command
}

func parseLifetime(written string) (time.Duration, error) {
	lifetime, err := time.ParseDuration(written)
	if number, inDays := strings.CutSuffix(written, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		lifetime = time.Duration(days) * 24 * time.Hour //nolint:gosec // it has 16 bits
	}
	if err != nil || lifetime <= 0 {
		return 0, errors.New("write a time above zero with its unit, such as 90m, 12h or 30d")
	}
	return lifetime, nil
}

func printKeys(all []keys.Key) error {
	if len(all) == 0 {
		fmt.Fprintln(os.Stderr, "There are no keys. Make one with: hostkeep keys create NAME")
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSTATUS\tSCOPES\tPROJECTS\tEXPIRES\tSIGNED IN VIA\tID")
	for _, key := range all {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", key.Name, key.Status, text.Join(key.Scopes, ","), projectsOf(key), expiryOf(key), cmp.Or(key.RedirectHost, "-"), key.ID)
	}
	return table.Flush()
}

func projectsOf(key keys.Key) string { return cmp.Or(strings.Join(key.Projects, ","), "(all)") }

func expiryOf(key keys.Key) string {
	if key.Expires.IsZero() {
		return "never"
	}
	return key.Expires.Format(time.RFC3339)
}
