package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/internal/audittrail"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

func auditCommand() *cobra.Command {
	show := listingCommand(&cobra.Command{
		Use: "show", Short: "Print the records, oldest first", Args: cobra.NoArgs,
		Example: "  hostkeep audit show --since 2h --client laptop --outcome hidden",
	})
	touched := listingCommand(&cobra.Command{
		Use: "touched PROJECT PATH", Short: "Print the calls that used a file, or a whole folder that holds it", Args: cobra.ExactArgs(2),
		Example: "  hostkeep audit touched shop src/main.go",
	})
	return group("audit", "Read and check the record of every call", verifyCommand(), show, touched, pruneCommand())
}

// withState opens the state folder for as long as use takes.
func withState(command *cobra.Command, use func(*wiring.State) error) error {
	settings, err := configSource(command).Load()
	if err != nil {
		return err
	}
	state, err := wiring.OpenState(settings)
	if err != nil {
		return err
	}
	return errors.Join(use(state), state.Close())
}

func verifyCommand() *cobra.Command {
	var against string
	command := &cobra.Command{
		Use: "verify", Short: "Check that no record was edited, removed or reordered; exit 1 if one was", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			// In a script, an unset variable must not turn the comparison off.
			if against == "" && command.Flags().Changed("against") {
				return usagef("--against needs the collector's file")
			}
			witness, err := readWitness(against)
			if err != nil {
				return fmt.Errorf("%s: %w", against, err)
			}
			return withState(command, func(state *wiring.State) error { return verify(state, witness) })
		},
	}
	command.Flags().StringVar(&against, "against", "",
		"also compare with this `FILE` from the collector, which exposes a journal that was rewritten whole")
	return command
}

func readWitness(name string) (*audittrail.Witness, error) {
	if name == "" {
		return nil, nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	return audittrail.ReadWitness(file)
}

func verify(state *wiring.State, witness *audittrail.Witness) error {
	summary, err := audittrail.Verify(state.Journal, state.Store, witness)
	if _, broken := errors.AsType[*audittrail.Break](err); broken {
		return fmt.Errorf("the chain is broken: %w", err)
	} else if err != nil {
		return err
	}
	fmt.Printf("The chain holds. Records: %d.\n", summary.Records)
	if summary.Pruned > 0 {
		fmt.Printf("Pruned before them: %d.\n", summary.Pruned)
	}
	if witness != nil {
		fmt.Printf("The collector's copy agrees on %d, and lacks %d.\n", summary.Witnessed, summary.Records-summary.Witnessed)
	}
	if summary.Gaps > 0 {
		fmt.Printf("Places where records may be missing: %d. See: hostkeep audit show --tool gap\n", summary.Gaps)
	}
	return nil
}

// listingFlags say which records to print, and how.
type listingFlags struct {
	audittrail.Filter
	since, until string
	asJSON       bool
}

// listingCommand makes a command print records: all, or with the arguments PROJECT and PATH those that used the path.
func listingCommand(command *cobra.Command) *cobra.Command {
	var f listingFlags
	command.PreRunE = f.parse
	command.RunE = func(command *cobra.Command, args []string) error {
		return withState(command, func(state *wiring.State) error { return f.print(command.Context(), state, args) })
	}
	set := command.Flags()
	set.StringVar(&f.since, "since", "", "from this `TIME` on: 30m, 2d, 14:05 or \"2026-03-01 09:00\"")
	set.StringVar(&f.until, "until", "", "before this `TIME`")
	set.StringVar(&f.Client, "client", "", "only this client's")
	set.StringVar(&f.Tool, "tool", "", "only this tool's, or this event's")
	set.StringVar(&f.Outcome, "outcome", "", "only those that ended so: ok, or a refusal's code")
	set.BoolVarP(&f.Follow, "follow", "f", false, "go on printing new records")
	set.BoolVar(&f.asJSON, "json", false, "print the journal's own lines, intents included")
	return command
}

func (f *listingFlags) parse(*cobra.Command, []string) (err error) {
	if f.since != "" {
		if f.Since, err = parseMoment("--since", f.since); err != nil {
			return err
		}
	}
	if f.until != "" {
		f.Until, err = parseMoment("--until", f.until)
	}
	return err
}

func (f *listingFlags) print(ctx context.Context, state *wiring.State, args []string) error {
	wanted := func(audit.Record) bool { return true }
	if len(args) > 0 {
		path, err := system.Syntax.Parse(args[1])
		if err == nil {
			wanted, err = audittrail.Touched(state.Store, args[0], path)
		}
		if err != nil {
			return err
		}
	}
	printed := false
	for r, err := range audittrail.Select(ctx, state.Journal, f.Filter) {
		if err == nil && wanted(r) && (r.Event != audit.EventIntent || f.asJSON || f.Tool == audit.EventIntent) {
			printed, err = true, f.printOne(r)
		}
		if err != nil {
			return err
		}
	}
	if !printed && !f.Follow {
		fmt.Fprintln(os.Stderr, "No such records.")
	}
	return nil
}

func (f *listingFlags) printOne(r audit.Record) error {
	if f.asJSON {
		return json.NewEncoder(os.Stdout).Encode(r)
	}
	details := strings.Join(strings.Fields(r.Project+" "+r.For+" "+r.Subject+" "+r.Ref), " ")
	if r.Count > 1 {
		details = fmt.Sprint(r.Count, " times")
	}
	who, what := cmp.Or(r.Client, "-"), cmp.Or(r.Tool, "["+r.Event+"]")
	line := fmt.Sprintf("%6d  %s  %-12s %-18s %-18s %s", r.Seq, r.Time.Format(time.RFC3339), who, what, r.Outcome, details)
	_, err := fmt.Println(strings.TrimRight(line, " "))
	return err
}

func pruneCommand() *cobra.Command {
	var before string
	var moment time.Time
	command := &cobra.Command{
		Use: "prune --before TIME", Short: "Remove old days, in a way that still verifies", Args: cobra.NoArgs,
		Example: "  hostkeep audit prune --before 90d",
		PreRunE: func(*cobra.Command, []string) (err error) {
			moment, err = parseMoment("--before", before)
			return err
		},
		RunE: withKeeper(everything, func(s session) error {
			removed, err := s.Prune(moment)
			if err == nil {
				fmt.Printf("Records removed: %d.\n", removed)
			}
			return err
		}),
	}
	command.Flags().StringVar(&before, "before", "", "remove the whole days (UTC) that ended before this `TIME`: 90d or 2026-03-01")
	return command
}
