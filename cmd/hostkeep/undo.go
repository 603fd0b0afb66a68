package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/console"
	"github.com/hostkeep/hostkeep/internal/history"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/review"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

type undoFlags struct {
	since               string
	filter              history.Filter
	files               []string
	options             change.Undo
	limit               int
	andLater, stretch   bool
	dryRun, autoApprove bool
}

func undoCommand() *cobra.Command {
	var flags undoFlags
	command := &cobra.Command{
		Use:   "undo [CHANGE]",
		Short: "List the changes to files, or take back one, or all since a time",
		Long: `List the changes to files, or take back one, or all since a time.

An undo is one change for each project, however many it takes back. It obeys the
project's rules as they are today, is asked for in the console unless the
project's approval setting says otherwise, and can be undone. If a file has
changed since, nothing is undone.`,
		Example: `  hostkeep undo                                 list the latest changes
  hostkeep undo 66170c1f3a2b4e7d                take one back
  hostkeep undo 66170c1f3a2b4e7d --and-later    go back to before it
  hostkeep undo 66170c1f3a2b4e7d --stretch      take back its whole stretch of work
  hostkeep undo --since 30m --dry-run           see what going back half an hour would do
  hostkeep undo --since 14:05 --client claude --file src/app.js`,
		Args:    cobra.MaximumNArgs(1),
		PreRunE: flags.parse,
		RunE: withKeeper(everything, func(s session) error {
			switch {
			case len(s.args) > 0:
				return flags.undoFrom(s.ctx, s.Keeper, s.args[0])
			case flags.since != "":
				return flags.undoRuns(s.ctx, s.Keeper)
			}
			return flags.list(s.History())
		}),
	}
	set := command.Flags()
	set.StringVar(&flags.since, "since", "", "undo everything since a `TIME`, like 30m, 2d, 14:05 or \"2026-03-01 09:00\"")
	set.BoolVar(&flags.andLater, "and-later", false, "undo CHANGE and all that came after it in its project")
	set.BoolVar(&flags.stretch, "stretch", false, "undo all of CHANGE's stretch of work, as \"hostkeep changes\" shows it")
	set.StringVar(&flags.filter.ClientName, "client", "", "only the changes of the client with this `NAME`")
	set.StringVar(&flags.filter.Project, "project", "", "only the changes in the project with this `NAME`")
	set.StringArrayVar(&flags.files, "file", nil, "undo only this file or folder, by its `PATH` in the project; may be repeated")
	set.BoolVar(&flags.options.SkipConflicts, "skip-conflicts", false, "leave alone the files that have changed since, and undo the rest")
	set.IntVar(&flags.limit, "limit", 20, "list at most `N` changes")
	set.BoolVar(&flags.dryRun, "dry-run", false, "show what the undo would do, or why it cannot be done")
	set.BoolVar(&flags.autoApprove, "auto-approve", false, "do not ask in a folder that was served as a DIR and is in no configuration file")
	return command
}

func (f *undoFlags) parse(command *cobra.Command, ids []string) (err error) {
	named, since := len(ids) > 0, command.Flag("since").Changed
	switch {
	case named && (since || f.filter.Project != "" || f.filter.ClientName != "" && !f.andLater):
		return usagef("--since, --client and --project choose among changes; leave them out when you name one")
	case f.stretch && (!named || f.andLater):
		return usagef("--stretch needs a CHANGE of the stretch, and does not go with --and-later")
	case !named && f.andLater:
		return usagef("--and-later needs the CHANGE to go back to")
	case !named && !since && (f.options.SkipConflicts || len(f.files) > 0):
		return usagef("name a CHANGE to undo, or give --since")
	case since:
		if f.filter.Since, err = parseMoment("--since", f.since); err != nil {
			return err
		}
	}
	f.options.Paths, err = parseFiles(f.files)
	return err
}

func (f *undoFlags) list(kept *history.History) error {
	var changes []history.Listed
	for listed, err := range kept.List(f.filter) {
		if err != nil {
			return err
		}
		if len(changes) >= max(f.limit, 1) {
			defer fmt.Fprintln(os.Stderr, "There are older changes; raise --limit to see them.")
			break
		}
		changes = append(changes, listed)
	}
	return f.print(changes)
}

func (f *undoFlags) print(changes []history.Listed) error {
	if len(changes) == 0 {
		fmt.Fprintln(os.Stderr, "There is nothing to undo.")
		if f.filter.ClientName+f.filter.Project != "" {
			fmt.Fprintln(os.Stderr, "Check the name: `hostkeep undo` alone lists the changes of every client and project.")
		}
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CHANGE\tTIME\tCLIENT\tPROJECT\tWHAT")
	for _, listed := range changes {
		what := quote.Name(listed.Summary) + listed.Status()
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", listed.ID, listed.Time.Local().Format(time.DateTime), clientLabel(listed.Client), listed.Project, what)
	}
	return table.Flush()
}

func (f *undoFlags) undoFrom(ctx context.Context, keeper *wiring.Keeper, id string) error {
	first, err := keeper.History().Find(id)
	if err != nil {
		return explainUnknown(id, err)
	}
	if f.stretch {
		stretch, err := review.StretchOf(keeper.History(), id)
		if err != nil {
			return explainUnknown(id, err)
		}
		f.filter = stretch.Filter()
		return f.undoRuns(ctx, keeper)
	}
	if f.andLater {
		f.filter.First, f.filter.Roots = id, []string{first.Root}
		return f.undoRuns(ctx, keeper)
	}
	undo := f.options
	undo.Change = id
	what := fmt.Sprintf("%s (%s)", id, quote.Name(first.Summary))
	return f.undoAll(ctx, keeper, []namedUndo{{undo, what}})
}

// namedUndo is an undo, and what to call it.
type namedUndo struct {
	change.Undo
	what string
}

// undoRuns takes back the chosen changes, with one undo for each folder.
func (f *undoFlags) undoRuns(ctx context.Context, keeper *wiring.Keeper) error {
	if keptFor := keeper.History().KeepFor; f.since != "" && time.Since(f.filter.Since) > keptFor+time.Minute {
		fmt.Fprintf(os.Stderr, "Changes are kept for %d days (limits.undo_days), so any before that stay.\n", keptFor/(24*time.Hour))
	}
	all, err := keeper.History().Run(f.filter)
	if err != nil {
		return err
	}
	byRoot := map[string][]history.Listed{}
	for _, listed := range all {
		byRoot[listed.Root] = append(byRoot[listed.Root], listed)
	}
	if len(byRoot) > 1 && len(f.files) > 0 {
		return errors.New("those changes are in several projects; say with --project which one --file is in")
	}
	var undos []namedUndo
	for _, root := range slices.Sorted(maps.Keys(byRoot)) {
		run, undo := byRoot[root], f.options
		undo.Run = f.filter
		undo.Run.Roots = []string{root}
		undos = append(undos, namedUndo{undo, plural(len(run), "change") + " in " + run[0].Project})
	}
	if f.dryRun || len(all) == 0 {
		slices.Reverse(all)
		if err := f.print(all); err != nil {
			return err
		}
	}
	return f.undoAll(ctx, keeper, undos)
}

func (f *undoFlags) undoAll(ctx context.Context, keeper *wiring.Keeper, undos []namedUndo) error {
	// A conflict in one project keeps the others from being undone too.
	if f.dryRun || len(undos) > 1 {
		possible := true
		for _, undo := range undos {
			result := keeper.PreviewUndo(ctx, "cli", undo.Undo)
			if result.Refusal != "" {
				possible = false
				f.explain(undo, result)
			} else if f.dryRun {
				fmt.Printf("\nUndoing %s would do this:\n", undo.what)
				printBlocks(result)
			}
		}
		if !possible {
			return errReported
		} else if f.dryRun {
			return nil
		}
	}
	unlisted := project.Ask
	if f.autoApprove {
		unlisted = project.Auto
	}
	except := ""
	if f.options.SkipConflicts {
		except = ", but for any files named below"
	}
	for _, undo := range undos {
		result := keeper.Undo(ctx, "cli", undo.Undo, unlisted)
		if result.Refusal != "" {
			f.explain(undo, result)
			return errReported
		}
		if facts := result.Blocks[len(result.Blocks)-1].Text; strings.Contains("\n"+facts, "\nchange: ") {
			fmt.Printf("Undid %s%s.\n", undo.what, except)
		} else {
			fmt.Printf("Left %s.\n", undo.what)
		}
		printBlocks(result)
	}
	return nil
}

// printBlocks quotes any line that could garble a terminal, since files' contents are among them.
func printBlocks(result core.Result) {
	for _, block := range result.Blocks {
		for line := range strings.Lines(block.Text) {
			fmt.Println(quote.Name(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
		}
	}
}

func (f *undoFlags) explain(undo namedUndo, result core.Result) {
	if result.Refusal == refusal.ApprovalRequired {
		fmt.Fprintf(os.Stderr, "Left %s: approval_required: allow it in `hostkeep console` and run this again\n", undo.what)
		return
	}
	reason := result.Blocks[0].Text
	if strings.Contains(reason, "the owner") {
		reason = string(result.Refusal) + ": " + console.Explain(result)
	}
	fmt.Fprintf(os.Stderr, "Left %s: %s\n", undo.what, reason)
	if !f.options.SkipConflicts && strings.Contains(result.Blocks[0].Text, "nothing was undone") {
		fmt.Fprintln(os.Stderr, "--skip-conflicts leaves just that alone, and undoes the rest.")
	}
}
