package change

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/core/text"
)

// Undo says what to take back: one change, or else a run of changes in one folder.
type Undo struct {
	Change string
	Run    history.Filter
	// Paths limits the undo to these files and folders, by their earlier or later names.
	Paths []project.Path
	// SkipConflicts leaves alone what cannot be taken back, instead of refusing the whole.
	SkipConflicts bool
	// Advice follows the paths in the refusal for a conflict.
	Advice string
	// Inspect, when set, sees what the undo comes to, and may refuse it.
	Inspect func(UndoResult) error
}

// UndoResult is what an undo will do, and what it leaves alone.
type UndoResult struct {
	Steps []delta.Step
	// Conflicts have changed since, and Gone are the changes that have lost their copies.
	Conflicts []project.Path
	Gone      []history.Listed
	// Protected were changed while a task ran without a draft. They are left alone even without SkipConflicts.
	Protected []project.Path
}

// Fill fills in an empty plan with the inverse of the changes' net effect, under today's rules, and returns notes for
// the answer. It is a conflict if a file has changed since, unless it is again as it was before those changes.
// The history must be the one that the plan was begun with.
func (u Undo) Fill(h *history.History, plan *Plan) (notes []string, err error) {
	if err := plan.checkKeeper(h); err != nil {
		return nil, err
	}
	run, err := u.changes(h)
	if err != nil {
		return nil, err
	}
	result, err := u.invert(plan, run)
	notes = result.notes()
	idle := err == nil && plan.Empty() && len(notes) == 0
	switch {
	case u.Change != "" && run[0].UndoneBy != "" && (idle || refusal.Is(err, refusal.Conflict)):
		// Otherwise the conflict of a repeated undo would look like someone's later work.
		return nil, refusal.New(refusal.Conflict,
			"change %s has been undone already, so nothing was done; to have it back, undo %s", u.Change, run[0].UndoneBy)
	case err != nil:
		return nil, err
	case idle && len(u.Paths) > 0:
		return nil, refusal.New(refusal.NotFound,
			"there is nothing to undo for %s; check the path, which is relative to the project's folder", listPaths(u.Paths))
	case idle && u.Change != "":
		return nil, refusal.New(refusal.Conflict,
			"nothing of change %s is left to undo; its files are as they were, and any folders that it made are gone or in use", u.Change)
	case idle:
		return []string{"there is nothing to undo: the files are as they were"}, nil
	case u.Inspect != nil:
		result.Steps = plan.steps()
		return notes, u.Inspect(result)
	}
	return notes, nil
}

// changes returns those that the undo would take back now, oldest first.
func (u Undo) changes(h *history.History) ([]history.Listed, error) {
	if u.Change == "" {
		return h.Run(u.Run)
	}
	one, err := h.Find(u.Change)
	return []history.Listed{one}, err
}

// invert fills in the plan, and returns what it leaves alone.
func (u Undo) invert(p *Plan, run []history.Listed) (result UndoResult, err error) {
	for _, listed := range run {
		if listed.Root != p.project.Root() {
			return result, refusal.New(refusal.Conflict,
				"change %s was made in another folder than project %s has now, so it cannot be undone here", listed.ID, p.project.Name())
		}
	}
	run, result.Gone = history.SplitGone(run)
	if len(result.Gone) > 0 && !u.SkipConflicts {
		return result, result.Gone[0].CopiesGone()
	}
	if len(run) == 0 {
		return result, nil
	}
	v := &inverter{plan: p, run: run, reader: p.history.NewReader(), conflicts: map[int]bool{}}
	p.Hold(v.reader)
	if v.steps, err = v.reader.Net(p.ctx, run, delta.CompareTimes); err != nil {
		return result, err
	}
	p.beginUndo(run)
	result.Protected = v.choose(u.Paths)
	// Leaving one entry alone can keep another from its place, so the plan is made afresh until no new conflict comes up.
	for known := -1; known < len(v.conflicts); {
		known = len(v.conflicts)
		if err := v.fill(); err != nil {
			return result, err
		}
		if !u.SkipConflicts {
			break
		}
	}
	for _, i := range slices.Sorted(maps.Keys(v.conflicts)) {
		result.Conflicts = append(result.Conflicts, v.steps[i].Path())
	}
	result.Conflicts = slices.Compact(result.Conflicts)
	if len(result.Conflicts) > 0 && !u.SkipConflicts {
		return result, u.refuseConflicts(result.Conflicts)
	}
	p.partial = len(result.Conflicts) > 0 || slices.Contains(v.chosen, false)
	p.Summary = undoSummary(run, u.Paths)
	return result, nil
}

// beginUndo marks the plan as the undo of a run, and lets it write wherever the tasks could that made those changes.
func (p *Plan) beginUndo(run []history.Listed) {
	var writes []project.Path
	for _, listed := range run {
		p.undoes = append(p.undoes, listed.ID)
		writes = append(writes, listed.Writes...)
	}
	if len(writes) > 0 {
		slices.Sort(writes)
		p.origin.Writes = slices.Compact(writes)
		p.project = p.project.ForRun(p.history.Files, slices.Concat(p.project.Settings().Write, p.origin.Writes))
	}
}

func (u Undo) refuseConflicts(paths []project.Path) error {
	const cause = "nothing was undone, because of later changes to %s"
	if u.Advice == "" {
		return refusal.New(refusal.Conflict, cause, listPaths(paths))
	}
	return refusal.New(refusal.Conflict, cause+"; %s", listPaths(paths), u.Advice)
}

func (r UndoResult) notes() (notes []string) {
	if len(r.Conflicts) > 0 {
		notes = append(notes, "left alone, because of later changes: "+listPaths(r.Conflicts))
	}
	if len(r.Protected) > 0 {
		notes = append(notes, "left alone for the owner to look at, because they are protected: "+listPaths(r.Protected))
	}
	if len(r.Gone) > 0 {
		const note = "left alone, because their copies are gone: %d of the changes, from %s on"
		notes = append(notes, fmt.Sprintf(note, len(r.Gone), r.Gone[0].ID))
	}
	return notes
}

func undoSummary(run []history.Listed, paths []project.Path) string {
	verb, what := "undo", run[0].Summary
	if len(run) > 1 {
		what = fmt.Sprintf("%d changes, from %s on", len(run), what)
	} else if undone, isUndo := strings.CutPrefix(what, "undo: "); isUndo {
		verb, what = "redo", undone
	} else {
		what = strings.TrimPrefix(what, "redo: ")
	}
	if len(paths) > 0 {
		what += ", for " + listPaths(paths)
	}
	return verb + ": " + what
}

// listPaths names the first few paths, and counts the rest.
func listPaths(paths []project.Path) string { return text.FirstFew(paths, 20) }
