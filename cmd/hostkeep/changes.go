package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/console"
	"github.com/hostkeep/hostkeep/internal/history"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/review"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

type changesFlags struct {
	since        string
	filter       history.Filter
	files        []string
	bounds       review.Bounds
	limit        int
	diff, single bool
}

func changesCommand() *cobra.Command {
	var flags changesFlags
	command := &cobra.Command{
		Use:   "changes [CHANGE]",
		Short: "Show what was done to your files, as stretches of work or as a diff",
		Long: `Show what was done to your files, as stretches of work or as a diff.

A stretch is one client's changes in one project, up to a pause of half an hour.
It goes by the id of any of them. Its diff is their net effect, less what has
been taken back. Secrets in it are not masked.`,
		Example: `  hostkeep changes                              list the latest stretches
  hostkeep changes --diff                       the diff of the latest
  hostkeep changes 66170c1f3a2b4e7d             the files, changes and runs of one
  hostkeep changes 66170c1f3a2b4e7d --diff --file src/app.js
  hostkeep undo 66170c1f3a2b4e7d --stretch      take it all back`,
		Args:    cobra.MaximumNArgs(1),
		PreRunE: flags.parse,
		RunE: withKeeper(everything, func(s session) error {
			out := bufio.NewWriter(os.Stdout)
			return errors.Join(flags.run(s.ctx, out, s.Keeper, s.args), out.Flush())
		}),
	}
	set := command.Flags()
	set.BoolVar(&flags.diff, "diff", false, "print the diff: of CHANGE's stretch, else of the latest, or of all that --since or --limit choose")
	set.BoolVar(&flags.single, "single", false, "show CHANGE alone, and not its stretch")
	set.StringArrayVar(&flags.files, "file", nil, "only this file or folder, by its `PATH` in the project; may be repeated")
	set.StringVar(&flags.since, "since", "", "only the stretches that went on after a `TIME`, like 30m, 2d or 14:05")
	set.StringVar(&flags.filter.ClientName, "client", "", "only the work of the client with this `NAME`")
	set.StringVar(&flags.filter.Project, "project", "", "only the work in the project with this `NAME`")
	set.IntVar(&flags.limit, "limit", 10, "show at most `N` stretches")
	return command
}

func (f *changesFlags) parse(command *cobra.Command, ids []string) (err error) {
	named, since, limited := len(ids) > 0, command.Flag("since").Changed, command.Flag("limit").Changed
	switch {
	case named && (since || limited || f.filter.ClientName+f.filter.Project != ""):
		return usagef("--since, --limit, --client and --project choose among stretches; leave them out when you name one")
	case !named && f.single:
		return usagef("--single needs the CHANGE to show")
	case f.limit < 1:
		return usagef("--limit must be 1 or more")
	case since:
		if f.filter.Since, err = parseMoment("--since", f.since); err != nil {
			return err
		}
		if !limited {
			f.limit = math.MaxInt
		}
	case f.diff && !limited:
		f.limit = 1
	}
	if named || f.diff {
		f.bounds.Files = math.MaxInt
	}
	if f.diff {
		f.bounds.PatchBytes, f.bounds.TotalBytes = math.MaxInt, math.MaxInt
	}
	f.bounds.Paths, err = parseFiles(f.files)
	return err
}

func (f *changesFlags) run(ctx context.Context, out io.Writer, keeper *wiring.Keeper, ids []string) error {
	kept := keeper.History()
	if len(ids) == 0 {
		return f.list(ctx, out, keeper)
	}
	if f.single {
		one, err := kept.Find(ids[0])
		if err != nil {
			return explainUnknown(ids[0], err)
		}
		diff, err := review.Compare(ctx, kept, []history.Listed{one}, f.bounds)
		if err == nil {
			fmt.Fprintf(out, "%s in %s, %s: %s%s\n", clientLabel(one.Client), one.Project, one.Time.Local().Format(time.DateTime), quote.Name(one.Summary), one.Status())
			f.printFiles(out, diff)
		}
		return err
	}
	stretch, err := review.StretchOf(kept, ids[0])
	if err != nil {
		return explainUnknown(ids[0], err)
	}
	return f.show(ctx, out, keeper, stretch)
}

func explainUnknown(id string, err error) error {
	if refusal.Is(err, refusal.NotFound) {
		return fmt.Errorf("no change %q is kept; `hostkeep undo` lists those that are", id)
	}
	return err
}

func (f *changesFlags) list(ctx context.Context, out io.Writer, keeper *wiring.Keeper) error {
	stretches, more, err := review.Stretches(keeper.History(), f.filter, f.limit)
	if err != nil {
		return err
	}
	if len(stretches) == 0 {
		fmt.Fprintln(os.Stderr, "No such changes are kept.")
		return nil
	}
	if f.diff {
		for _, stretch := range stretches {
			if err := f.show(ctx, out, keeper, stretch); err != nil {
				return err
			}
		}
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "STRETCH\tTIME\tCLIENT\tPROJECT\tWHAT")
	for _, stretch := range stretches {
		work, err := review.Read(ctx, keeper.History(), stretch, f.bounds)
		if err != nil {
			return errors.Join(table.Flush(), err)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", stretch.ID, period(stretch), clientLabel(stretch.Client), stretch.Project, totals(work))
	}
	err = table.Flush()
	if more {
		fmt.Fprintln(out, "There is older work; raise --limit to see it.")
	}
	return err
}

func (f *changesFlags) show(ctx context.Context, out io.Writer, keeper *wiring.Keeper, stretch review.Stretch) error {
	work, err := review.Read(ctx, keeper.History(), stretch, f.bounds)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s: %s in %s, %s: %s\n", stretch.ID, clientLabel(stretch.Client), stretch.Project, period(stretch), totals(work))
	f.printFiles(out, work.Diff)
	if f.diff {
		return nil
	}
	runs, err := review.Runs(ctx, keeper.Journal(), stretch)
	printSteps(out, work.Steps, runs)
	return err
}

// printSteps lists the changes and the runs by time. A run's time is that of its end.
func printSteps(out io.Writer, steps []review.Step, runs []audit.Record) {
	fmt.Fprintln(out)
	line := func(id string, at time.Time, what string) {
		fmt.Fprintf(out, "%16s  %s  %s\n", id, at.Local().Format(time.TimeOnly), what)
	}
	for len(steps)+len(runs) > 0 {
		if len(runs) == 0 || len(steps) > 0 && steps[0].Time.Before(runs[0].Time) {
			line(steps[0].ID, steps[0].Time, quote.Name(steps[0].Summary)+steps[0].Status())
			steps = steps[1:]
		} else {
			line("", runs[0].Time, describeRun(runs[0]))
			runs = runs[1:]
		}
	}
}

func describeRun(run audit.Record) string {
	name := run.Subject
	if name == programs.CommandName {
		name = "a command"
	}
	switch {
	case run.Outcome != audit.OK:
		return fmt.Sprintf("ran %s: %s", name, console.DescribeOutcome(run.Outcome))
	case run.ExitCode != nil:
		return fmt.Sprintf("ran %s: exit code %d", name, *run.ExitCode)
	case run.Event != "":
		return "ran " + name
	}
	return "started " + name
}

func (f *changesFlags) printFiles(out io.Writer, diff review.Diff) {
	fmt.Fprintln(out)
	if f.diff {
		printPatches(out, diff)
	} else {
		printTallies(out, diff)
	}
	if diff.Count == 0 && len(f.files) > 0 {
		fmt.Fprintln(out, "Nothing differs there. --file is relative to the project's folder.")
	}
	if diff.Missed > 0 {
		fmt.Fprintf(out, "Left out, since the copies had to make room for later ones: %s.\n", plural(diff.Missed, "change"))
	}
}

func period(stretch review.Stretch) string {
	began, ended := stretch.Began.Local().Format("2006-01-02 15:04"), stretch.Ended.Local().Format("15:04")
	if strings.HasSuffix(began, ended) {
		return began
	}
	return began + "-" + ended
}

func totals(work review.Work) string {
	text := fmt.Sprintf("%s, %s, +%d -%d", plural(work.Changes, "change"), plural(work.Diff.Count, "file"), work.Diff.Added, work.Diff.Removed)
	switch {
	case work.TakenBack:
		return text + " (taken back)"
	case work.Diff.Missed+work.Diff.Unread > 0:
		return text + " (not all counted)"
	}
	return text
}
