package apply

import (
	"errors"
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
)

// keepWithdrawn stores what recovery is about to remove as a change of its own, whose undo brings it back.
func (r *rollback) keepWithdrawn() error {
	var steps []delta.Step
	for _, i := range slices.Backward(r.withdrawn) {
		o := r.Operations[i]
		staged, err := r.stagedAt(o)
		if err != nil {
			return err
		}
		for entry := range o.Entries(r.Steps, staged) {
			s, removed := r.Steps[entry.Step], entry.WithOpener(r.disk.Opener(entry.Path, entry.State))
			if s.Before != nil && !s.Moved {
				steps = append(steps, delta.Step{From: s.From, To: s.From, Before: removed, After: s.Before})
			} else {
				steps = append(steps, delta.Step{From: s.To, Before: removed})
			}
		}
	}
	record := r.Record
	record.ID, record.Recovers, record.Undoes, record.Partial = r.history.NewID(), r.ID, nil, false
	record.Summary = "roll back the interrupted " + r.Summary
	_, err := r.history.Keep(record, steps, false)
	return err
}

// keepRemainder keeps what stays as an interrupted change, so that it can be seen and undone, and forgets the rest.
func (r *rollback) keepRemainder() error {
	if len(r.stays) > 0 && len(r.stays) == len(r.Operations) {
		return r.keepWhole(true)
	}
	if len(r.stays) > 0 {
		record := r.Record
		record.Partial = len(record.Undoes) > 0
		_, err := r.history.Keep(record, r.remainder(), true)
		if err := errors.Join(err, r.reader.Close()); err != nil {
			return err
		}
	}
	return r.history.Forget(r.Change)
}

// keepWhole marks the stored change as finished just as it is.
func (r *rollback) keepWhole(interrupted bool) error {
	if err := r.reader.Close(); err != nil {
		return err
	}
	_, err := r.history.Commit(r.Change, interrupted)
	return err
}

// remainder returns the steps of the operations that stay. Where one operation of a
// step destroys and another writes, and only one of them stays, the step has only that side.
func (r *rollback) remainder() (steps []delta.Step) {
	left := make([]delta.Step, len(r.Steps))
	destroyed := func(i int32, before *delta.State) { left[i].From, left[i].Before = r.Steps[i].From, before }
	for i := range r.stays {
		o := r.Operations[i]
		if o.Replaces != nil {
			destroyed(*o.Replaces, r.withCopy(r.Overwritten(o)))
		}
		for entry := range o.Entries(r.Steps, o.To) {
			switch {
			case o.Verb == delta.Move, o.Verb == delta.Chmod:
				left[entry.Step] = r.Steps[entry.Step]
			case o.Verb == delta.Place:
				left[entry.Step].To, left[entry.Step].After = r.Steps[entry.Step].To, r.withCopy(entry.State)
			case o.Verb == delta.Trash && entry.At == 0:
				r.reader.FindInTrash(entry)
				destroyed(entry.Step, entry.State)
			case o.Verb != delta.Park:
				destroyed(entry.Step, r.withCopy(entry.State))
			}
		}
	}
	for i, s := range left {
		if s.Path() != project.Top {
			s.Moved = r.Steps[i].Moved && s.Before != nil && s.After != nil
			steps = append(steps, s)
		}
	}
	return steps
}
