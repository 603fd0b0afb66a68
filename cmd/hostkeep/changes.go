package main

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/internal/console"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/review"
)

// reviewer is one run of hostkeep changes.
type reviewer struct {
	session
	selection
	bounds       review.Bounds
	diff, single bool
	out          *bufio.Writer
}

func changesCommand() *cobra.Command {
	var r reviewer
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
		PreRunE: r.parse,
		RunE: withKeeper(everything, func(s session) error {
			r.session, r.out = s, bufio.NewWriter(os.Stdout)
			return errors.Join(r.run(), r.out.Flush())
		}),
	}
	set := command.Flags()
	set.BoolVar(&r.diff, "diff", false,
		"print the diff: of CHANGE's stretch, else of the latest, or of all that --since or --limit choose")
	set.BoolVar(&r.single, "single", false, "show CHANGE alone, and not its stretch")
	set.StringArrayVar(&r.files, "file", nil, "only this file or folder, by its `PATH` in the project; may be repeated")
	set.StringVar(&r.since, "since", "", "only the stretches that went on after a `TIME`, like 30m, 2d or 14:05")
	set.StringVar(&r.filter.ClientName, "client", "", "only the work of the client with this `NAME`")
	set.StringVar(&r.filter.Project, "project", "", "only the work in the project with this `NAME`")
	set.IntVar(&r.limit, "limit", 10, "show at most `N` stretches")
	return command
}

func (r *reviewer) parse(command *cobra.Command, ids []string) (err error) {
	named, since, limited := len(ids) > 0, command.Flag("since").Changed, command.Flag("limit").Changed
	switch {
	case named && (since || limited || r.filter.ClientName+r.filter.Project != ""):
		return usagef("--since, --limit, --client and --project choose among stretches; leave them out when you name one")
	case !named && r.single:
		return usagef("--single needs the CHANGE to show")
	case r.limit < 1:
		return usagef("--limit must be 1 or more")
	case since && !limited:
		r.limit = math.MaxInt
	case r.diff && !limited:
		r.limit = 1
	}
	if named || r.diff {
		r.bounds.Files = math.MaxInt
	}
	if r.diff {
		r.bounds.PatchBytes, r.bounds.TotalBytes = math.MaxInt, math.MaxInt
	}
	r.bounds.Paths, err = r.selection.parse(command)
	return err
}

func (r *reviewer) run() error {
	if len(r.args) == 0 {
		return r.list()
	}
	id := r.args[0]
	if r.single {
		return r.showChange(id)
	}
	stretch, err := review.StretchOf(r.History(), id)
	if err != nil {
		return explainUnknown(id, err)
	}
	return r.showStretch(stretch)
}

func (r *reviewer) showChange(id string) error {
	one, err := r.History().Find(id)
	if err != nil {
		return explainUnknown(id, err)
	}
	diff, err := review.Compare(r.ctx, r.History(), []history.Listed{one}, r.bounds)
	if err == nil {
		when := one.Time.Local().Format(time.DateTime)
		fmt.Fprintf(r.out, "%s in %s, %s: %s\n", clientLabel(one.Client), one.Project, when, summaryOf(one))
		r.printFiles(diff)
	}
	return err
}

func (r *reviewer) list() error {
	stretches, more, err := review.Stretches(r.History(), r.filter, r.limit)
	if err != nil {
		return err
	}
	if len(stretches) == 0 {
		fmt.Fprintln(os.Stderr, "No such changes are kept.")
		return nil
	}
	if r.diff {
		for _, stretch := range stretches {
			if err := r.showStretch(stretch); err != nil {
				return err
			}
		}
		return nil
	}
	table := newTable(r.out, "STRETCH", "TIME", "CLIENT", "PROJECT", "WHAT")
	for _, stretch := range stretches {
		work, err := review.Read(r.ctx, r.History(), stretch, r.bounds)
		if err != nil {
			return errors.Join(table.Flush(), err)
		}
		table.row(stretch.ID, period(stretch), clientLabel(stretch.Client), stretch.Project, totals(work))
	}
	err = table.Flush()
	if more {
		fmt.Fprintln(r.out, "There is older work; raise --limit to see it.")
	}
	return err
}

func (r *reviewer) showStretch(stretch review.Stretch) error {
	work, err := review.Read(r.ctx, r.History(), stretch, r.bounds)
	if err != nil {
		return err
	}
	fmt.Fprintf(r.out, "%s: %s in %s, %s: %s\n", stretch.ID, clientLabel(stretch.Client), stretch.Project, period(stretch), totals(work))
	r.printFiles(work.Diff)
	if r.diff {
		return nil
	}
	runs, err := review.Runs(r.ctx, r.Journal(), stretch)
	r.printSteps(work.Steps, runs)
	return err
}

// printSteps lists the changes and the runs by time. A run's time is that of its end.
func (r *reviewer) printSteps(steps []review.Step, runs []audit.Record) {
	fmt.Fprintln(r.out)
	line := func(id string, at time.Time, what string) {
		fmt.Fprintf(r.out, "%16s  %s  %s\n", id, at.Local().Format(time.TimeOnly), what)
	}
	for len(steps)+len(runs) > 0 {
		if len(runs) == 0 || len(steps) > 0 && steps[0].Time.Before(runs[0].Time) {
			line(steps[0].ID, steps[0].Time, summaryOf(steps[0].Listed))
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

func (r *reviewer) printFiles(diff review.Diff) {
	fmt.Fprintln(r.out)
	if r.diff {
		printPatches(r.out, diff)
	} else {
		printTallies(r.out, diff)
	}
	if diff.Count == 0 && len(r.files) > 0 {
		fmt.Fprintln(r.out, "Nothing differs there. --file is relative to the project's folder.")
	}
	if diff.Missed > 0 {
		fmt.Fprintf(r.out, "Left out, since the copies had to make room for later ones: %s.\n", plural(diff.Missed, "change"))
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
	diff := work.Diff
	text := fmt.Sprintf("%s, %s, +%d -%d", plural(work.Changes, "change"), plural(diff.Count, "file"), diff.Added, diff.Removed)
	switch {
	case work.TakenBack:
		return text + " (taken back)"
	case diff.Missed+diff.Unread > 0:
		return text + " (not all counted)"
	}
	return text
}
