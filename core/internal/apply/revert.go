package apply

import (
	"errors"
	"io"
	"strconv"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/ports"
)

// revert takes back one operation, if it ran. It returns errStays if that would undo someone else's work.
func (r *rollback) revert(i int) error {
	o := r.Operations[i]
	// The pending files' paths hold only until a folder is renamed.
	if o.Verb == delta.Park || o.Verb != delta.Remove && r.StepOf(o).Kind() == ports.Directory {
		if err := r.restorePending(); err != nil {
			return err
		}
	}
	switch o.Verb {
	case delta.Trash:
		return r.revertTrash(o)
	case delta.Park:
		if info, err := r.disk.Lookup(o.To); err != nil || info.Kind == ports.Absent {
			return err
		}
		return r.unpark(o.To, o.From)
	case delta.Remove:
		return r.revertRemove(i)
	case delta.Chmod:
		if shown, _, err := r.showsEffect(o); err != nil || !shown {
			return err
		}
		return r.disk.SetMode(o.From, r.StepOf(o).Before.Permissions.Mode)
	}
	return r.revertRename(i)
}

func (r *rollback) revertTrash(o delta.Operation) error {
	trash, err := r.reader.Trash()
	if err != nil {
		return err
	}
	if info, err := trash.Lookup(o.To); err != nil || info.Kind == ports.Absent {
		return err
	}
	return trash.Rename(o.To, r.disk, o.From, false)
}

// unpark gives a parked entry a visible name again.
func (r *rollback) unpark(parked, back project.Path) error {
	if taken, err := r.disk.Lookup(back); err != nil {
		return err
	} else if taken.Kind != ports.Absent {
		// Under its staging name the entry would be as good as lost.
		back += project.Path(".recovered-" + r.ID)
	}
	return r.rename(parked, back)
}

func (r *rollback) revertRemove(i int) error {
	o := r.Operations[i]
	removed := r.StepOf(o).Before
	// An empty folder too many does no harm, and the operations before this one may need it.
	counted := i < r.Done || i == r.Done && removed.Kind == ports.Directory
	info, err := r.disk.Lookup(o.From)
	switch {
	case err != nil || removed.Resembles(info) || removed.Kind == ports.Special:
		return err
	case info.Kind != ports.Absent || !counted:
		return errStays
	case removed.Kind == ports.RegularFile:
		return r.stageDestroyed(i)
	}
	return r.disk.Create(o.From, removed, nil)
}

func (r *rollback) revertRename(i int) error {
	o := r.Operations[i]
	overwritten, counted := r.Overwritten(o), i < r.Done
	start, err := r.atStart(o)
	if err != nil {
		return err
	}
	there, err := r.disk.Lookup(o.To)
	if err != nil {
		return err
	}
	if start != project.Top {
		// It never ran, or an earlier rollback got this far.
		if counted && o.Verb == delta.Place {
			r.withdrawn = append(r.withdrawn, i)
		}
		if counted && overwritten != nil && there.Kind == ports.Absent {
			return r.stageDestroyed(i)
		}
		return nil
	}
	// Anyone can move an entry, but only this change could have used a staging name.
	ours := counted || o.Verb == delta.Place || r.parks
	switch {
	case overwritten == nil && (there.Kind == ports.Absent || !ours && there.ID.Index != r.StepOf(o).After.Index):
		return nil
	case overwritten != nil && overwritten.Describes(there):
		return nil
	case !ours:
		return errStays
	}
	if err := r.checkUntouched(i); err != nil {
		return err
	}
	if overwritten != nil {
		return r.stageDestroyed(i)
	}
	return r.renameBack(i)
}

// rename puts an entry back under a name that must be free.
func (r *rollback) rename(from, to project.Path) error {
	err := r.disk.Rename(from, r.disk, to, false)
	r.own[to] = err == nil
	return err
}

func (r *rollback) renameBack(i int) error {
	o := r.Operations[i]
	err := r.rename(o.To, o.From)
	if err == nil && o.Verb == delta.Place {
		r.withdrawn = append(r.withdrawn, i)
	}
	return err
}

// destroyed returns the file that an operation removed or overwrote, its path, and the staging path for writing it again.
func (r *rollback) destroyed(i int) (file *delta.State, path, staged project.Path) {
	o := r.Operations[i]
	file, path = r.StepOf(o).Before, o.From
	if o.Replaces != nil {
		file, path = r.Overwritten(o), o.To
	}
	above, _ := path.Split()
	return file, path, above.Join(project.StagingName(r.ID + "-old-" + strconv.Itoa(i)))
}

// stageDestroyed writes a destroyed file again from its copy. It gets its name in restorePending, after one sync for many.
func (r *rollback) stageDestroyed(i int) error {
	file, path, staged := r.destroyed(i)
	if err := r.disk.RemoveAll(staged); err != nil {
		return err
	}
	kept := r.withCopy(file)
	if kept.Open == nil {
		return errStays
	}
	if err := r.disk.Create(staged, kept, func(to io.Writer) error { return kept.CopyTo(to, path) }); err != nil {
		return errors.Join(err, r.disk.RemoveAll(staged))
	}
	r.pending = append(r.pending, i)
	return nil
}

// withCopy returns a state that reads from the stored change, or that cannot be read if that has no copy.
func (r *rollback) withCopy(file *delta.State) *delta.State {
	return file.WithOpener(r.reader.Copy(r.Key, file))
}

func (r *rollback) restorePending() error {
	if len(r.pending) == 0 {
		return nil
	}
	if err := r.disk.Sync(); err != nil {
		return err
	}
	for _, i := range r.pending {
		if err := r.noteResult(i, r.restore(i)); err != nil {
			return err
		}
	}
	r.pending = nil
	return nil
}

// restore gives a file from stageDestroyed its name, after moving away what had overwritten it.
func (r *rollback) restore(i int) error {
	file, path, staged := r.destroyed(i)
	r.disk.SetTime(staged, file)
	there, err := r.disk.Lookup(path)
	if err == nil && r.Operations[i].Replaces != nil && there.Kind != ports.Absent {
		if err = r.checkUntouched(i); err == nil {
			err = r.renameBack(i)
		}
	}
	if err == nil {
		err = r.rename(staged, path)
	}
	if err != nil {
		return errors.Join(err, r.disk.RemoveAll(staged))
	}
	return nil
}
