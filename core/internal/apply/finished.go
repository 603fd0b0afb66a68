package apply

import (
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/ports"
)

// isFinished reports whether the project shows the effect of every operation of an interrupted change, and whether
// someone else must have helped. Such a change stays whole. Taking back its first part would lose files, since
// `cp -n` and `unzip -n` do not write again what is there, and the originals may have been deleted since.
func (r *rollback) isFinished() (finished, helped bool, err error) {
	// Where letter case is ignored, an entry whose case is to change is found under its new name before it has moved.
	if r.parks && r.Done < len(r.Operations)-1 {
		return false, false, nil
	}
	for i, o := range r.Operations {
		// Whoever finishes a move by hand may leave the emptied folders.
		if helped && o.Verb == delta.Remove && r.StepOf(o).Kind() == ports.Directory {
			continue
		}
		shown, byOthers, err := r.showsEffect(o)
		if err != nil || !shown {
			return false, false, err
		}
		helped = helped || byOthers || i > r.Done
	}
	return true, helped, nil
}

// showsEffect reports whether the project looks as it would after an operation, and whether that is clearly someone else's work.
func (r *rollback) showsEffect(o delta.Operation) (shown, byOthers bool, err error) {
	s := r.StepOf(o)
	switch o.Verb {
	case delta.Park:
		return true, false, nil // the entry's next operation decides
	case delta.Trash:
		trash, err := r.reader.Trash()
		if err != nil {
			return false, false, err
		}
		there, err := trash.Lookup(o.To)
		return there.Kind != ports.Absent, false, err
	case delta.Remove:
		there, err := r.disk.Lookup(o.From)
		return !s.Before.Resembles(there), false, err
	case delta.Chmod:
		there, err := r.disk.Lookup(o.From)
		return s.Before.Describes(there) && there.Mode == s.After.Permissions.Mode, false, err
	}
	there, err := r.disk.Lookup(o.To)
	if err != nil || there.Kind != s.After.Kind {
		return false, false, err
	}
	if o.Replaces != nil && r.Overwritten(o).Resembles(there) && !s.After.Describes(there) {
		return false, false, nil
	}
	source, err := r.disk.Lookup(o.From)
	switch {
	case o.Verb == delta.Move:
		return there.ID.Index == s.After.Index && !s.After.Describes(source), false, err
	case source.Kind == ports.Absent:
		return true, false, err
	}
	// The staged entry was never used, so what has its name came from someone else.
	return r.isYounger(there) && (there.Kind != ports.RegularFile || there.Size == s.After.Size), true, err
}
