package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/console"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/review"
)

// undoer is one run of hostkeep undo.
type undoer struct {
	session
	selection
	// options are what all of its undos have in common.
	options             change.Undo
	andLater, stretch   bool
	dryRun, autoApprove bool
}

func undoCommand() *cobra.Command {
	var u undoer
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
		PreRunE: u.parse,
		RunE:    withKeeper(everything, u.run),
	}
	set := command.Flags()
	set.StringVar(&u.since, "since", "", "undo everything since a `TIME`, like 30m, 2d, 14:05 or \"2026-03-01 09:00\"")
	set.BoolVar(&u.andLater, "and-later", false, "undo CHANGE and all that came after it in its project")
	set.BoolVar(&u.stretch, "stretch", false, "undo all of CHANGE's stretch of work, as \"hostkeep changes\" shows it")
	set.StringVar(&u.filter.ClientName, "client", "", "only the changes of the client with this `NAME`")
	set.StringVar(&u.filter.Project, "project", "", "only the changes in the project with this `NAME`")
	set.StringArrayVar(&u.files, "file", nil, "undo only this file or folder, by its `PATH` in the project; may be repeated")
	set.BoolVar(&u.options.SkipConflicts, "skip-conflicts", false, "leave alone the files that have changed since, and undo the rest")
	set.IntVar(&u.limit, "limit", 20, "list at most `N` changes")
	set.BoolVar(&u.dryRun, "dry-run", false, "show what the undo would do, or why it cannot be done")
	set.BoolVar(&u.autoApprove, "auto-approve", false,
		"do not ask in a folder that was served as a DIR and is in no configuration file")
	return command
}

func (u *undoer) parse(command *cobra.Command, ids []string) (err error) {
	named, since := len(ids) > 0, command.Flag("since").Changed
	switch {
	case named && (since || u.filter.Project != "" || u.filter.ClientName != "" && !u.andLater):
		return usagef("--since, --client and --project choose among changes; leave them out when you name one")
	case u.stretch && (!named || u.andLater):
		return usagef("--stretch needs a CHANGE of the stretch, and does not go with --and-later")
	case !named && u.andLater:
		return usagef("--and-later needs the CHANGE to go back to")
	case !named && !since && (u.options.SkipConflicts || len(u.files) > 0):
		return usagef("name a CHANGE to undo, or give --since")
	}
	u.options.Paths, err = u.selection.parse(command)
	return err
}

func (u *undoer) run(s session) error {
	u.session = s
	switch {
	case len(u.args) > 0:
		return u.undoNamed(u.args[0])
	case u.since != "":
		return u.undoChosen()
	}
	return u.list()
}

func (u *undoer) list() error {
	var changes []history.Listed
	for listed, err := range u.History().List(u.filter) {
		if err != nil {
			return err
		}
		if len(changes) >= max(u.limit, 1) {
			defer fmt.Fprintln(os.Stderr, "There are older changes; raise --limit to see them.")
			break
		}
		changes = append(changes, listed)
	}
	return u.print(changes)
}

func (u *undoer) print(changes []history.Listed) error {
	if len(changes) == 0 {
		fmt.Fprintln(os.Stderr, "There is nothing to undo.")
		if u.filter.ClientName+u.filter.Project != "" {
			fmt.Fprintln(os.Stderr, "Check the name: `hostkeep undo` alone lists the changes of every client and project.")
		}
		return nil
	}
	table := newTable(os.Stdout, "CHANGE", "TIME", "CLIENT", "PROJECT", "WHAT")
	for _, listed := range changes {
		table.row(listed.ID, listed.Time.Local().Format(time.DateTime), clientLabel(listed.Client), listed.Project, summaryOf(listed))
	}
	return table.Flush()
}

// undoNamed takes back a change, alone or with those that the flags add to it.
func (u *undoer) undoNamed(id string) error {
	first, err := u.History().Find(id)
	switch {
	case err != nil:
		return explainUnknown(id, err)
	case u.stretch:
		stretch, err := review.StretchOf(u.History(), id)
		if err != nil {
			return explainUnknown(id, err)
		}
		u.filter = stretch.Filter()
	case u.andLater:
		u.filter.First, u.filter.Roots = id, []string{first.Root}
	default:
		undo := namedUndo{u.options, fmt.Sprintf("%s (%s)", id, quote.Name(first.Summary))}
		undo.Change = id
		return u.apply(undo)
	}
	return u.undoChosen()
}

// namedUndo is an undo, and what to call it.
type namedUndo struct {
	change.Undo
	what string
}

// undoChosen takes back the changes that pass the filter, with one undo for each folder.
func (u *undoer) undoChosen() error {
	if keptFor := u.History().KeepFor; u.since != "" && time.Since(u.filter.Since) > keptFor+time.Minute {
		fmt.Fprintf(os.Stderr, "Changes are kept for %d days (limits.undo_days), so any before that stay.\n", keptFor/(24*time.Hour))
	}
	all, err := u.History().Run(u.filter)
	if err != nil {
		return err
	}
	byRoot := map[string][]history.Listed{}
	for _, listed := range all {
		byRoot[listed.Root] = append(byRoot[listed.Root], listed)
	}
	if len(byRoot) > 1 && len(u.files) > 0 {
		return errors.New("those changes are in several projects; say with --project which one --file is in")
	}
	var undos []namedUndo
	for _, root := range slices.Sorted(maps.Keys(byRoot)) {
		run, undo := byRoot[root], u.options
		undo.Run = u.filter
		undo.Run.Roots = []string{root}
		undos = append(undos, namedUndo{undo, plural(len(run), "change") + " in " + run[0].Project})
	}
	if u.dryRun || len(all) == 0 {
		slices.Reverse(all)
		if err := u.print(all); err != nil {
			return err
		}
	}
	return u.apply(undos...)
}

// preview reports whether all the undos can be done. In a dry run it also prints what each would do.
func (u *undoer) preview(undos []namedUndo) (possible bool) {
	possible = true
	for _, undo := range undos {
		if result := u.PreviewUndo(u.ctx, undo.Undo); result.Refusal != "" {
			possible = false
			u.explain(undo, result)
		} else if u.dryRun {
			fmt.Printf("\nUndoing %s would do this:\n", undo.what)
			printBlocks(result)
		}
	}
	return possible
}

func (u *undoer) apply(undos ...namedUndo) error {
	// A conflict in one project keeps the others from being undone too.
	if (u.dryRun || len(undos) > 1) && !u.preview(undos) {
		return errReported
	}
	if u.dryRun {
		return nil
	}
	for _, undo := range undos {
		result := u.Undo(u.ctx, undo.Undo, u.autoApprove)
		if result.Refusal != "" {
			u.explain(undo, result)
			return errReported
		}
		switch facts := result.Blocks[len(result.Blocks)-1].Text; {
		case !strings.Contains("\n"+facts, "\nchange: "):
			fmt.Printf("Left %s.\n", undo.what)
		case u.options.SkipConflicts:
			fmt.Printf("Undid %s, but for any files named below.\n", undo.what)
		default:
			fmt.Printf("Undid %s.\n", undo.what)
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

// explain prints a refusal, reworded for the owner where it tells a client to ask them.
func (u *undoer) explain(undo namedUndo, result core.Result) {
	if result.Refusal == refusal.ApprovalRequired {
		fmt.Fprintf(os.Stderr, "Left %s: approval_required: allow it in `hostkeep console` and run this again\n", undo.what)
		return
	}
	reason := result.Blocks[0].Text
	if strings.Contains(reason, "the owner") {
		reason = string(result.Refusal) + ": " + console.Explain(result)
	}
	fmt.Fprintf(os.Stderr, "Left %s: %s\n", undo.what, reason)
	if !u.options.SkipConflicts && strings.Contains(result.Blocks[0].Text, "nothing was undone") {
		fmt.Fprintln(os.Stderr, "--skip-conflicts leaves just that alone, and undoes the rest.")
	}
}
