package apply

import (
	"cmp"
	"errors"
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// rollback takes back the operations of a change that did not finish, last first. It takes back only what that
// change is known to have done, by its count of operations or because a staging name is gone, and only while
// the entry is the very one that the change left. Everything else stays, and is kept as an interrupted change.
type rollback struct {
	openChange
	// crashed says that more may have been done than was counted, and that someone may have relied on it since.
	crashed bool
	// parks says that some existing entry passes through a staging name.
	parks bool
	// finished and helped are the results of [rollback.isFinished].
	finished, helped bool

	// stays has the operations that are not taken back, and that may have left something.
	stays map[int]bool
	// withdrawn has the Place operations whose entries have their staging names again.
	withdrawn []int
	// pending has the operations whose destroyed files have been written again under staging names, but not yet synced.
	pending []int
	// own has the paths of the staged entries, and of those that were put back.
	own map[project.Path]bool
}

// run ends with the change no longer open. After an error it can be run again.
func (r *rollback) run() error {
	// A drive that is missing must not be mistaken for one on which everything has moved.
	if _, err := r.disk.Root(); err != nil {
		return err
	}
	r.parks, r.stays, r.own = r.Has(delta.Park), map[int]bool{}, map[project.Path]bool{}
	for _, o := range r.With(delta.Place) {
		r.own[o.From] = true
	}
	mayHaveRun := r.Done
	if r.crashed && r.Ready {
		var err error
		if r.finished, r.helped, err = r.isFinished(); err != nil {
			return err
		}
		mayHaveRun = len(r.Operations)
	}
	if r.finished {
		if err := errors.Join(r.sweep(), r.disk.Close()); err != nil {
			return err
		}
		return r.keepWhole(r.helped)
	}
	for i := mayHaveRun - 1; i >= 0; i-- {
		if err := r.noteResult(i, r.revert(i)); err != nil {
			return err
		}
	}
	if err := r.restorePending(); err != nil {
		return err
	}
	if err := r.dropNeverRun(); err != nil {
		return err
	}
	if r.crashed && len(r.withdrawn) > 0 {
		if err := r.keepWithdrawn(); err != nil {
			return err
		}
	}
	if err := errors.Join(r.sweep(), r.release()); err != nil {
		return err
	}
	return r.keepRemainder()
}

// errStays says that an operation is not to be taken back.
var errStays = errors.New("the operation stays")

// noteResult lets an operation stay if the files no longer allow it to be taken back. Other errors are worth another try.
func (r *rollback) noteResult(i int, err error) error {
	if errors.Is(err, errStays) || delta.IsStale(project.Explain(project.Top, err)) {
		r.stays[i] = true
		return nil
	}
	return err
}

// dropNeverRun takes the operations that never ran out of those that stay.
// Their entries could not be found earlier, while a folder above them was parked.
func (r *rollback) dropNeverRun() error {
	for i := range r.stays {
		o := r.Operations[i]
		if i < r.Done || o.Verb == delta.Trash {
			continue
		}
		start, err := r.atStart(o)
		if err != nil {
			return err
		}
		if start != project.Top {
			delete(r.stays, i)
		}
	}
	return nil
}

// atStart returns the path of an operation's entry if that is where it was before the operation, or else [project.Top].
func (r *rollback) atStart(o delta.Operation) (project.Path, error) {
	if o.Verb == delta.Place {
		return r.stagedAt(o)
	}
	s := r.StepOf(o)
	for _, path := range slices.Compact([]project.Path{o.From, s.From}) {
		info, err := r.disk.Lookup(path)
		if err != nil {
			return project.Top, err
		}
		// Where letter case is ignored, an entry whose case was changed is found under its first path too.
		respelt := path != o.From && hostpath.SameName(string(path), string(o.To))
		isEntry := info.Kind != ports.Absent && info.ID.Index == s.Before.Index && (o.Verb != delta.Remove || s.Before.Resembles(info))
		if isEntry && !respelt {
			return path, nil
		}
	}
	return project.Top, nil
}

// checkUntouched returns errStays if anyone has touched what a rename put in place, or worked inside it.
func (r *rollback) checkUntouched(i int) error {
	o := r.Operations[i]
	top := r.StepOf(o).After
	same := func(entry *delta.State, info ports.Info) bool {
		// The stamp that the rename gave is stored with the count, so an uncounted operation lacks it.
		return entry.IsUntouched(info) || entry == top && i >= r.Done && entry.Describes(info)
	}
	if o.Verb == delta.Place {
		changed, err := r.firstChanged(r.disk, o, same, func(ports.Folder) error { return nil })
		if changed != project.Top {
			return errStays
		}
		return err
	}
	info, err := r.disk.Lookup(o.To)
	if err != nil || !same(top, info) {
		return cmp.Or(err, errStays)
	}
	if top.Kind == ports.Directory && r.crashed {
		return r.checkMovedFolder(o.To)
	}
	return nil
}

// checkMovedFolder returns errStays for a file that is younger than the change, and that neither it nor the rollback put there.
func (r *rollback) checkMovedFolder(folder project.Path) error {
	entries, err := r.disk.List(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := folder.Join(entry.Name)
		if r.own[path] {
			continue
		}
		info, err := r.disk.Lookup(path)
		if err == nil && info.Kind == ports.Directory {
			err = r.checkMovedFolder(path)
		} else if r.isYounger(info) {
			err = errStays
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isYounger reports whether an entry was touched after the change began.
func (r *rollback) isYounger(info ports.Info) bool {
	return cmp.Or(info.Touched, info.Modified).After(r.Time)
}
