package change

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// errNotStowed says that a deletion has to be done by copying after all.
var errNotStowed = errors.New("the entry cannot be renamed into the store")

// Apply carries out the whole plan durably, or none of it. The record needs its
// ID, Client and Tool. Prepare runs while the new files are written under hidden
// names, and nothing in the project shows a change unless it succeeds.
// The result is the changes whose copies had to go to make room.
func (h *History) Apply(plan *Plan, record Record, prepare func() error) (dropped []Record, err error) {
	record.Time = timeOf(record.ID)
	record.Project, record.Root, record.Source = plan.project.Name(), plan.project.Root(), plan.project.Settings().Source
	record.Summary, record.Undoes, record.Partial = plan.Summary, plan.undoes, plan.partial
	record.Origin = plan.origin
	if err := h.followMoves(plan); err != nil {
		return nil, err
	}
	size, err := h.attempt(plan, record, prepare, true)
	if errors.Is(err, errNotStowed) {
		size, err = h.attempt(plan, record, prepare, false)
	}
	if err != nil {
		return nil, err
	}
	if record.Scratch > 0 {
		size = h.forgetScratch(entryFor(record, size))
	}
	return h.grow(record.ID, size), nil
}

// applier carries out the operations of one change. Each runs only if it finds
// what was planned with, so nothing is destroyed of which there is no copy.
type applier struct {
	stored
	plan     *Plan
	disk     *folders
	copies   *copies
	draft    ports.Draft
	recorder *recorder
}

func (h *History) attempt(plan *Plan, record Record, prepare func() error, stows bool) (size int64, err error) {
	a := &applier{stored: stored{Record: record, steps: plan.steps()}, plan: plan, disk: newFolders(h.options.Files, record.Root), copies: &copies{history: h}}
	defer a.disk.sync() //nolint:errcheck // all that matters is synced by then
	defer a.copies.Close()
	a.operations = schedule(plan.tree, record.ID, stows)
	if a.operations[0].Verb == stow && !a.canStow() {
		return 0, errNotStowed
	}
	key := openGroup + "/" + h.options.Process + "." + record.ID
	if a.draft, err = h.options.Store.Create(key); err != nil {
		return 0, err
	}
	if err = a.prepareAndRun(prepare); err == nil {
		size = a.recorder.length + a.stowedBytes()
		err = h.commit(key, entryFor(record, size), len(a.operations) > 1)
	}
	if err != nil {
		return 0, a.abandon(key, err)
	}
	return size, nil
}

func (a *applier) prepareAndRun(alongside func() error) (err error) {
	defer func() { err = errors.Join(err, a.draft.Close()) }()
	if err := a.prepare(alongside); err != nil {
		return err
	}
	return a.run()
}

// prepare stores the change with its copies, and writes all that is new under hidden names.
func (a *applier) prepare(alongside func() error) error {
	a.recorder = newRecorder(a.draft, a.Record)
	for i := range a.operations {
		a.recorder.add(line{Operation: &a.operations[i]})
	}
	if err := a.recorder.flush(); err != nil {
		return err
	}
	// All these wait for the disk together. A change whose name outlives its bytes is found incomplete, and was never begun.
	var syncs errgroup.Group
	syncs.Go(alongside)
	syncs.Go(func() error { return a.copies.history.options.Store.Sync(openGroup) })
	if len(a.steps) > 1 || a.steps[0].writes() && a.steps[0].After.Size > stowedBytes {
		// Staging takes a while, and a power cut must not leave its files unknown.
		syncs.Go(a.draft.Sync)
	}
	err := a.writeAll()
	if err == nil {
		syncs.Go(a.draft.Sync)
	}
	if err = cmp.Or(err, a.syncStaged(), syncs.Wait()); err != nil {
		return err
	}
	if err := a.identifyStaged(); err != nil {
		return err
	}
	// Only a change of several operations is ever rolled back after a crash.
	if len(a.operations) > 1 && slices.ContainsFunc(a.operations, func(o operation) bool { return o.Verb == place }) {
		return cmp.Or(a.recorder.flush(), a.draft.Sync())
	}
	return nil
}

func (a *applier) run() error {
	if err := a.plan.ctx.Err(); err != nil {
		return err
	}
	a.ready = true
	for _, o := range a.operations {
		if err := a.operate(o); err != nil {
			return err
		}
		a.recorder.add(line{Done: a.done})
		if err := a.recorder.flush(); err != nil {
			return err
		}
	}
	return errors.Join(a.disk.sync(), a.copies.Close())
}

// operate counts the operation as done as soon as it has taken effect, even if a check after it fails.
func (a *applier) operate(o operation) error {
	if o.Verb != place {
		if err := a.disk.expect(o.From, a.steps[o.Steps[0]].Before); err != nil {
			return err
		}
	}
	var err error
	switch o.Verb {
	case stow:
		return a.stow(o)
	case remove:
		err = a.disk.remove(o.From)
	case chmod:
		err = a.disk.setMode(o.From, a.steps[o.Steps[0]].After.Permissions.Mode)
	default:
		return a.rename(o)
	}
	if err == nil {
		a.done++
	}
	return err
}

func (a *applier) rename(o operation) error {
	if o.Replaces != nil {
		// Writing took a while, and an editor may have saved meanwhile.
		if err := a.disk.expect(o.To, a.steps[*o.Replaces].Before); err != nil {
			return err
		}
	}
	path := a.steps[o.Steps[0]].path()
	if err := a.disk.rename(o.From, a.disk, o.To, o.Replaces != nil); errors.Is(err, fs.ErrExist) {
		return movedOn(path)
	} else if err != nil {
		return project.Explain(path, err)
	}
	a.done++
	info, err := a.disk.lookup(o.To)
	if err != nil || info.Kind == ports.Absent {
		return err
	}
	// The rename has changed its stamp. A file that someone has written in this instant keeps the old one.
	if s := a.steps[o.Steps[0]]; s.After != nil && s.After.resembles(info) && !s.setsMode() {
		a.identify(o.Steps[0], info)
	}
	// Windows may give a new file the long name of one that was just removed.
	if _, name := o.To.Split(); !hostpath.SameName(info.Name, name) {
		return movedOn(path)
	}
	return nil
}

func (a *applier) identify(step int32, info ports.Info) {
	m := &made{Step: step, Mode: info.Mode, stamp: stampOf(info)}
	m.update(a.steps[step].After)
	a.recorder.add(line{Made: m})
}

// canStow reports whether the project and the store lie on one mount, and no
// task runs in the project, whose rights to a folder would follow it into the store.
func (a *applier) canStow() bool {
	leases, err := a.copies.history.Leases()
	if err != nil || slices.ContainsFunc(leases, func(lease *Lease) bool { return overlap(lease.Root, a.Root) }) {
		return false
	}
	stowed, err := a.copies.stowedFolders()
	if err != nil {
		return false
	}
	store, storeErr := stowed.at(project.Top)
	root, rootErr := a.disk.at(project.Top)
	return storeErr == nil && rootErr == nil && shareMount(root, store)
}

func shareMount(a, b ports.Folder) bool {
	first, firstErr := a.ID()
	second, secondErr := b.ID()
	// Linux refuses a rename between two mounts of one volume before it looks for the name.
	absent := project.StagingName("absent")
	return firstErr == nil && secondErr == nil && first.Volume == second.Volume && !errors.Is(a.Rename(absent, b, absent, false), ports.ErrOtherVolume)
}

// stow renames first and checks second, when nothing can reach the entry by its path any more.
func (a *applier) stow(o operation) error {
	stowed := a.copies.stowed
	if err := a.disk.rename(o.From, stowed, o.To, false); err != nil {
		// An overlay cannot rename a folder from below, nor Windows one in which anything is open.
		return errNotStowed
	}
	a.done++
	store, err := stowed.at(project.Top)
	if err != nil {
		return err
	}
	changed, err := stowed.firstChanged(o, a.steps, o.To, (*state).describes, func(folder ports.Folder) error {
		if !shareMount(folder, store) {
			// What is mounted there would be emptied when the copy expires.
			return errNotStowed
		}
		return nil
	})
	if changed != project.Top {
		return movedOn(o.From.Join(string(changed.Below(o.To))))
	}
	return err
}

// firstChanged compares the tree at top with an operation's steps, and returns
// a path that differs or has gained an entry, if there is one. Each folder is also shown to inspect.
func (f *folders) firstChanged(o operation, steps []step, top project.Path, same func(*state, ports.Info) bool, inspect func(ports.Folder) error) (project.Path, error) {
	missing := map[project.Path]int{}
	for entry := range o.entries(steps, top) {
		info, err := f.lookup(entry.path)
		if err != nil {
			return project.Top, err
		} else if !same(entry.state, info) {
			return entry.path, nil
		}
		if above, _ := entry.path.Split(); entry.path != top {
			missing[above]--
		}
		if entry.Kind != ports.Directory {
			continue
		}
		listed, err := f.list(entry.path)
		if err == nil {
			err = inspect(f.held[entry.path])
		}
		if err != nil {
			return project.Top, err
		}
		missing[entry.path] = len(listed)
	}
	for folder, count := range missing {
		if count != 0 {
			return folder, nil
		}
	}
	return project.Top, nil
}

// stowedBytes is about what the stowed entries take on disk.
func (c *stored) stowedBytes() (size int64) {
	for _, o := range c.operations {
		if o.Verb != stow {
			continue
		}
		for _, i := range o.Steps {
			size += (c.steps[i].Before.Size + blockBytes - 1) / blockBytes * blockBytes
		}
	}
	return size
}

// commit marks a change as finished. Recovery never rolls back a single
// operation, which is atomic by itself, so only a longer change waits for the mark to be durable.
func (h *History) commit(key string, finished entry, durably bool) error {
	store := h.options.Store
	if err := store.Rename(key, finished.key()); err != nil || !durably {
		return err
	}
	var syncs errgroup.Group
	syncs.Go(func() error { return store.Sync(doneGroup) })
	if err := errors.Join(store.Sync(openGroup), syncs.Wait()); err != nil {
		h.options.Report(fmt.Errorf("change %s is made, but a power cut could still roll it back: %w", finished.id, err))
	}
	return nil
}

// abandon rolls back a change that failed, and returns the cause.
func (a *applier) abandon(key string, cause error) error {
	history := a.copies.history
	r := &rollback{stored: &a.stored, key: key, disk: a.disk, copies: a.copies}
	err := r.run()
	if err == nil && len(r.stays) == 0 {
		return cause
	}
	refused := refusal.From(cause)
	if err == nil {
		return refusal.New(refused.Code, "%s; someone had changed part of the result already, which stays, and is listed as change %s", refused.Message, a.ID)
	}
	history.options.Report(fmt.Errorf("roll back change %s: %w", a.ID, err))
	return refusal.New(refused.Code, "%s; part of the change could not be taken back yet, which Hostkeep tries again before the next one", refused.Message)
}
