package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/keys"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

func keysCommand() *cobra.Command {
	create := newKeyCommand(&cobra.Command{
		Use: "create NAME", Short: "Print a new key, for a client that can send a bearer credential",
		Example: "  hostkeep keys create laptop --project shop --scope read,write --expires 30d",
	}, (*keys.Manager).Create, "The key is shown only this once. The client sends it as: Authorization: Bearer KEY")
	pair := newKeyCommand(&cobra.Command{
		Use: "pair NAME", Short: "Print a one-time code, for a client that signs in with OAuth",
		Example: "  hostkeep keys pair claude --project shop --scope read,write --expires 30d",
	}, (*keys.Manager).Pair,
		fmt.Sprintf("Type the code into Hostkeep's sign-in page within %.0f minutes, and nowhere else.", keys.PairingLifetime.Minutes()))
	list := &cobra.Command{Use: "list", Short: "List the keys and sign-ins", Args: cobra.NoArgs, RunE: withKeys(listKeys)}
	revoke := &cobra.Command{
		Use: "revoke NAME", Short: "End a key or sign-in now, with its calls, jobs, links and grants", Args: cobra.ExactArgs(1),
		RunE: withKeys(revokeKey),
	}
	return group("keys", "Give each remote client a key of its own, and take it back", create, pair, list, revoke)
}

// issueFunc makes a key, and the secret that goes with it.
type issueFunc func(*keys.Manager, context.Context, keys.Spec) (keys.Key, string, error)

// newKeyCommand prints the secret alone on standard output, so that a script can take it.
func newKeyCommand(command *cobra.Command, issue issueFunc, advice string) *cobra.Command {
	var spec keys.Spec
	var scopes []string
	set := command.Flags()
	set.StringArrayVar(&spec.Projects, "project", nil, "a `PROJECT` that the client sees; repeat it for more (default: all)")
	set.StringSliceVar(&scopes, "scope", []string{string(core.ScopeRead)},
		"what the client may do, a `LIST` from "+text.Join(wiring.Scopes(), ", "))
	const expires = "how long the key lasts, a `TIME` such as 12h or 30d (default: until it is revoked)"
	set.Func("expires", expires, func(written string) (err error) {
		spec.Lifetime, err = parseLifetime(written)
		return err
	})
	command.Args = cobra.ExactArgs(1)
	command.PreRunE = func(_ *cobra.Command, args []string) error {
		spec.Name = args[0]
		for _, scope := range scopes {
			spec.Scopes = append(spec.Scopes, core.Scope(strings.TrimSpace(scope)))
		}
		if err := spec.Check(wiring.Scopes()); err != nil {
			return usageError{err}
		}
		return nil
	}
	command.RunE = withKeeper(stateOnly, func(s session) error {
		key, secret, err := issue(s.Keys(), s.ctx, spec)
		if err != nil {
			return err
		}
		fmt.Println(secret)
		fmt.Fprintf(os.Stderr, "%s: scopes %s; projects %s; expires %s.\n%s\n",
			key.Name, text.Join(key.Scopes, ","), projectsOf(key), expiryOf(key), advice)
		for _, name := range key.Projects {
			if _, known := s.settings.Projects[name]; !known && len(s.settings.Projects) > 0 {
				fmt.Fprintf(os.Stderr, "Note: the configuration has no project %q. "+
					"The key sees it only if serve is given a folder of that name.\n", name)
			}
		}
		return nil
	})
	return command
}

// withKeys is the RunE of a command that no fault in the configuration may stop.
func withKeys(run func(session) error) runFunc {
	return func(command *cobra.Command, args []string) error {
		keeper, err := openDespiteFault(command, stateOnly, ownersWiring())
		if err != nil {
			return err
		}
		return errors.Join(run(session{Keeper: keeper, ctx: command.Context(), args: args}), keeper.Close())
	}
}

func revokeKey(s session) error {
	err := s.Keys().Revoke(s.ctx, s.args[0])
	if err == nil {
		fmt.Fprintf(os.Stderr, "Revoked %s.\n", s.args[0])
	}
	return err
}

// listKeys prints the keys that can be read, and then fails if some cannot.
func listKeys(s session) error {
	all, err := s.Keys().List()
	if len(all) == 0 {
		fmt.Fprintln(os.Stderr, "There are no keys. Make one with: hostkeep keys create NAME")
		return err
	}
	table := newTable(os.Stdout, "NAME", "STATUS", "SCOPES", "PROJECTS", "EXPIRES", "SIGNED IN VIA", "ID")
	for _, key := range all {
		via := cmp.Or(key.RedirectHost, "-")
		table.row(key.Name, key.Status, text.Join(key.Scopes, ","), projectsOf(key), expiryOf(key), via, key.ID)
	}
	return errors.Join(table.Flush(), err)
}

func projectsOf(key keys.Key) string { return cmp.Or(strings.Join(key.Projects, ","), "(all)") }

func expiryOf(key keys.Key) string {
	if key.Expires.IsZero() {
		return "never"
	}
	return key.Expires.Format(time.RFC3339)
}
