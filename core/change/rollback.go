package change

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// rollback takes back the operations of a change that did not finish, last
// first. It takes back only what that change is known to have done, by its count
// of operations or because a staging name is used up, and only while the entry
// is the very one that the change left. All else stays, and is kept as a change.
type rollback struct {
	*stored
	key    string
	disk   *folders
	copies *copies
	// crashed says that more may have been done than was counted, and that someone may have relied on it since.
	crashed bool
	// parks says that some entry passes through a staging name.
	parks bool
	// finished and helped are what [rollback.isFinished] has found.
	finished, helped bool

	// stays has the operations that are not taken back, and that may have left something.
	stays map[int]bool
	// withdrawn has the place operations whose entries have their staging names again.
	withdrawn []int
	// pending has the files to restore once their copies in the project are durable.
	pending []int
	// own has the paths of the staged entries, and of those that were put back.
	own map[project.Path]bool
}

// run ends with the change gone from among the open ones. After an error it can be run again.
func (r *rollback) run() error {
	// A drive that is not there must not pass for one on which everything has moved.
	if _, err := r.disk.at(project.Top); err != nil {
		return err
	}
	r.stays, r.own = map[int]bool{}, map[project.Path]bool{}
	for _, o := range r.operations {
		r.parks = r.parks || o.Verb == park
		if o.Verb == place {
			r.own[o.From] = true
		}
	}
	last := r.done
	if r.crashed && r.ready {
		var err error
		if r.finished, r.helped, err = r.isFinished(); err != nil {
			return err
		}
		last = len(r.operations)
	}
	if r.finished {
		if err := errors.Join(r.sweep(), r.disk.sync()); err != nil {
			return err
		}
		return r.keepWhole(r.helped)
	}
	for i := last - 1; i >= 0; i-- {
		if err := r.note(i, r.revert(i)); err != nil {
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
	if err := errors.Join(r.sweep(), r.disk.sync(), r.copies.Close()); err != nil {
		return err
	}
	return r.conclude()
}

// dropNeverRun looks again at the operations that were not counted. Their
// entries could not be found while a folder above them was parked.
func (r *rollback) dropNeverRun() error {
	for i := range r.stays {
		o := r.operations[i]
		if i < r.done || o.Verb == stow {
			continue
		}
		origin, err := r.origin(o)
		if err != nil {
			return err
		}
		if origin != project.Top {
			delete(r.stays, i)
		}
	}
	return nil
}

// errStays says that an operation is not to be taken back.
var errStays = errors.New("the operation stays")

// note passes on only the errors that another try might not meet.
func (r *rollback) note(i int, err error) error {
	if errors.Is(err, errStays) || isStale(project.Explain(project.Top, err)) {
		r.stays[i] = true
		return nil
	}
	return err
}

func (r *rollback) revert(i int) error {
	o := r.operations[i]
	// The pending files' paths hold only until a folder is renamed.
	if o.Verb == park || o.Verb != remove && r.steps[o.Steps[0]].kind() == ports.Directory {
		if err := r.restorePending(); err != nil {
			return err
		}
	}
	switch o.Verb {
	case stow:
		return r.unstow(o)
	case park:
		return r.unpark(o)
	case remove:
		return r.unremove(i)
	case chmod:
		if shown, _, err := r.showsEffect(o); err != nil || !shown {
			return err
		}
		return r.disk.setMode(o.From, r.steps[o.Steps[0]].Before.Permissions.Mode)
	}
	return r.unrename(i)
}

func (r *rollback) unstow(o operation) error {
	stowed, err := r.copies.stowedFolders()
	if err != nil {
		return err
	}
	if info, err := stowed.lookup(o.To); err != nil || info.Kind == ports.Absent {
		return err
	}
	return stowed.rename(o.To, r.disk, o.From, false)
}

func (r *rollback) unpark(o operation) error {
	if info, err := r.disk.lookup(o.To); err != nil || info.Kind == ports.Absent {
		return err
	}
	return r.putBack(o.To, o.From)
}

// putBack gives a parked entry a visible name again.
func (r *rollback) putBack(parked, back project.Path) error {
	if taken, err := r.disk.lookup(back); err != nil {
		return err
	} else if taken.Kind != ports.Absent {
		// Under its staging name the entry would be as good as lost.
		back += project.Path(".recovered-" + r.ID)
	}
	return r.rename(parked, back)
}

func (r *rollback) unremove(i int) error {
	o := r.operations[i]
	s, counted := r.steps[o.Steps[0]], i < r.done
	// An empty folder too many does no harm, and the operations before this one may need it.
	counted = counted || i == r.done && s.Before.Kind == ports.Directory
	info, err := r.disk.lookup(o.From)
	switch {
	case err != nil || s.Before.resembles(info) || s.Before.Kind == ports.Special:
		return err
	case info.Kind != ports.Absent || !counted:
		return errStays
	case s.Before.Kind == ports.RegularFile:
		return r.prepareRestore(i, s.Before, o.From)
	}
	return r.disk.create(located{state: s.Before, path: o.From}, nil)
}

func (r *rollback) unrename(i int) error {
	o := r.operations[i]
	s, counted := r.steps[o.Steps[0]], i < r.done
	origin, err := r.origin(o)
	if err != nil {
		return err
	}
	there, err := r.disk.lookup(o.To)
	if err != nil {
		return err
	}
	var victim *state
	if o.Replaces != nil {
		victim = r.steps[*o.Replaces].Before
	}
	if origin != project.Top {
		// It never ran, or an earlier rollback got this far.
		if counted && o.Verb == place {
			r.withdrawn = append(r.withdrawn, i)
		}
		if counted && victim != nil && there.Kind == ports.Absent {
			return r.prepareRestore(i, victim, o.To)
		}
		return nil
	}
	// Anyone can move an entry, but only this change could use a staging name.
	ours := counted || o.Verb == place || r.parks
	switch {
	case victim == nil && (there.Kind == ports.Absent || !ours && there.ID.Index != s.After.Index):
		return nil
	case victim != nil && victim.describes(there):
		return nil
	case !ours:
		return errStays
	}
	if err := r.checkUntouched(i); err != nil {
		return err
	}
	if victim != nil {
		return r.prepareRestore(i, victim, o.To)
	}
	return r.withdraw(i)
}

// origin returns the path at which an operation still finds its entry, if it does.
func (r *rollback) origin(o operation) (project.Path, error) {
	if o.Verb == place {
		return r.stagedAt(o)
	}
	s := r.steps[o.Steps[0]]
	for _, path := range slices.Compact([]project.Path{o.From, s.From}) {
		info, err := r.disk.lookup(path)
		if err != nil {
			return project.Top, err
		}
		// Where letter case is ignored, a respelt entry is found under its first path too.
		respelt := path != o.From && hostpath.SameName(string(path), string(o.To))
		if info.Kind != ports.Absent && info.ID.Index == s.Before.Index && !respelt && (o.Verb != remove || s.Before.resembles(info)) {
			return path, nil
		}
	}
	return project.Top, nil
}

// checkUntouched leaves a whole folder alone if anyone has worked in it.
func (r *rollback) checkUntouched(i int) error {
	o := r.operations[i]
	top := r.steps[o.Steps[0]].After
	same := func(entry *state, info ports.Info) bool {
		// The stamp after the rename is stored with the count.
		return entry.isUntouched(info) || entry == top && i >= r.done && entry.describes(info)
	}
	if o.Verb == place {
		changed, err := r.disk.firstChanged(o, r.steps, o.To, same, func(ports.Folder) error { return nil })
		if changed != project.Top {
			return errStays
		}
		return err
	}
	info, err := r.disk.lookup(o.To)
	if err != nil || !same(top, info) {
		return cmp.Or(err, errStays)
	}
	if top.Kind == ports.Directory && r.crashed {
		return r.checkMovedFolder(o.To)
	}
	return nil
}

// checkMovedFolder looks for a file that is younger than the change, and that neither it nor the rollback put there.
func (r *rollback) checkMovedFolder(folder project.Path) error {
	entries, err := r.disk.list(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := folder.Join(entry.Name)
		if r.own[path] {
			continue
		}
		info, err := r.disk.lookup(path)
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

func (r *rollback) isYounger(info ports.Info) bool {
	return cmp.Or(info.Touched, info.Modified).After(r.Time)
}

// rename puts an entry back under a name that must be free.
func (r *rollback) rename(from, to project.Path) error {
	err := r.disk.rename(from, r.disk, to, false)
	r.own[to] = err == nil
	return err
}

func (r *rollback) withdraw(i int) error {
	o := r.operations[i]
	err := r.rename(o.To, o.From)
	if err == nil && o.Verb == place {
		r.withdrawn = append(r.withdrawn, i)
	}
	return err
}

// restoring is where the file that an operation destroyed at path is written first.
func (r *rollback) restoring(i int, path project.Path) project.Path {
	above, _ := path.Split()
	return above.Join(project.StagingName(r.ID + "-old-" + strconv.Itoa(i)))
}

func (r *rollback) prepareRestore(i int, file *state, path project.Path) error {
	kept := *file
	kept.open = r.copies.inChange(r.key, file.At, file.Size)
	staged := located{state: &kept, path: r.restoring(i, path)}
	if err := r.disk.removeAll(staged.path); err != nil {
		return err
	}
	err := r.disk.create(staged, func(to io.Writer) error { return kept.writeTo(to, path) })
	if err != nil {
		return errors.Join(err, r.disk.removeAll(staged.path))
	}
	r.pending = append(r.pending, i)
	return nil
}

func (r *rollback) restorePending() error {
	if len(r.pending) == 0 {
		return nil
	}
	if err := r.disk.batch.Sync(); err != nil {
		return err
	}
	for _, i := range r.pending {
		if err := r.note(i, r.restore(i)); err != nil {
			return err
		}
	}
	r.pending = nil
	return nil
}

func (r *rollback) restore(i int) (err error) {
	o := r.operations[i]
	path, file := o.From, r.steps[o.Steps[0]].Before
	if o.Replaces != nil {
		path, file = o.To, r.steps[*o.Replaces].Before
	}
	staged := r.restoring(i, path)
	r.disk.date(located{state: file, path: staged})
	there, err := r.disk.lookup(path)
	if err == nil && o.Replaces != nil && there.Kind != ports.Absent {
		if err = r.checkUntouched(i); err == nil {
			err = r.withdraw(i)
		}
	}
	if err == nil {
		err = r.rename(staged, path)
	}
	if err != nil {
		return errors.Join(err, r.disk.removeAll(staged))
	}
	return nil
}
