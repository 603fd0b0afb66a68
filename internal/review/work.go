// Package review tells the owner what a client did to their files, in the
// console and at the terminal, and lets them take it back. Nothing in it is masked, so none of it is for a client.
//
// stretch.go groups changes, work.go works out what a stretch comes to, and diff.go compares the
// files. runs.go finds the tasks and commands around a stretch, and undo.go has the owner's undo.
package review

import (
	"context"
	"slices"

	"github.com/hostkeep/hostkeep/internal/core/history"
)

// Work is what a stretch of changes comes to.
type Work struct {
	Stretch
	// Diff is the net effect of the stretch with its undos. If TakenBack is set they cancel it, and Diff is the work before them.
	Diff      Diff `json:"diff"`
	TakenBack bool `json:"taken_back,omitempty"`
	// Redo is the undo to take back in order to have the work again. It is empty if that undo reached beyond the stretch.
	Redo string `json:"redo,omitempty"`
	// Steps are oldest first, and Changes counts those of them that are the client's own work.
	Steps   []Step `json:"steps,omitempty"`
	Changes int    `json:"changes"`
}

// Step is one change of a stretch.
type Step struct {
	history.Listed
	// Redo is the undo of this change alone, unless that was undone. It is not listed as a step of its own.
	Redo string `json:"redo,omitempty"`
	// Reverts says that it took back other steps. If it did so only in part, Reverted has the first few files that it took back.
	Reverts  bool  `json:"reverts,omitempty"`
	Reverted *Diff `json:"reverted,omitempty"`
}

// Read works out what a stretch comes to.
func Read(ctx context.Context, kept *history.History, stretch Stretch, bounds Bounds) (Work, error) {
	all, run, err := stretch.members(kept)
	if err != nil {
		return Work{}, err
	}
	work := Work{Stretch: stretch, Steps: stepsOf(all)}
	for i, step := range work.Steps {
		if !step.Reverts {
			work.Changes++
		} else if step.Partial {
			reverted, err := Compare(ctx, kept, []history.Listed{step.Listed}, Brief)
			if err != nil {
				return Work{}, err
			}
			work.Steps[i].Reverted = &reverted
		}
	}
	if work.Diff, err = Compare(ctx, kept, run, bounds); err != nil || !work.Diff.empty {
		return work, err
	}
	// The client's own undos are part of its work, unless they are all that took it back.
	done := trimEnd(all, func(listed history.Listed) bool { return listed.Client != stretch.Client })
	if len(done) == len(all) {
		done = trimEnd(all, func(listed history.Listed) bool { return len(listed.Undoes) > 0 })
	}
	if len(done) < len(all) {
		work.Redo = all[len(all)-1].ID
	} else if !slices.ContainsFunc(all, func(listed history.Listed) bool { return listed.UndoneBy != "" }) {
		// Nothing was undone. What recovery removed is in no run, so it is shown on its own.
		done = slices.DeleteFunc(all, func(listed history.Listed) bool { return listed.Recovers == "" })
		work.Diff, err = Compare(ctx, kept, done, bounds)
		return work, err
	}
	work.TakenBack = true
	work.Diff, err = Compare(ctx, kept, done, bounds)
	return work, err
}

// trimEnd drops the last changes for as long as they match, but never the first.
func trimEnd(changes []history.Listed, matches func(history.Listed) bool) []history.Listed {
	for len(changes) > 1 && matches(changes[len(changes)-1]) {
		changes = changes[:len(changes)-1]
	}
	return changes
}

// stepsOf leaves out the undos that were undone or that took back one whole step, so going back and forth adds nothing to the list.
func stepsOf(all []history.Listed) (steps []Step) {
	ours, single := make(map[string]bool, len(all)), map[string]bool{}
	for _, listed := range all {
		ours[listed.ID] = true
		single[listed.ID] = len(listed.Undoes) == 1 && !listed.Partial
	}
	for _, listed := range all {
		step := Step{Listed: listed, Reverts: len(listed.Undoes) > 0 && ours[listed.Undoes[0]]}
		if step.Reverts && (listed.UndoneBy != "" || single[listed.ID]) {
			continue
		}
		if single[listed.UndoneBy] {
			step.Redo = listed.UndoneBy
		}
		steps = append(steps, step)
	}
	return steps
}
