package apply

import (
	"cmp"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/ports"
)

// slowBytes is the size from which staging a single file is taken to be slow.
const slowBytes = 1 << 20

// prepare stores the change with its copies, and writes all that is new under hidden staging names.
func (a *applier) prepare(alongside func() error) error {
	if err := a.out.Flush(); err != nil {
		return err
	}
	// These syncs overlap. If the change's key reaches the disk and its bytes do not, recovery finds it incomplete and drops it.
	var syncs errgroup.Group
	syncs.Go(alongside)
	syncs.Go(a.history.SyncOpen)
	if len(a.Steps) > 1 || a.Steps[0].Writes() && a.Steps[0].After.Size > slowBytes {
		// Staging takes a while, and after a power cut recovery needs the operations to find the staged files.
		syncs.Go(a.file.Sync)
	}
	err := a.writeAll()
	if err == nil {
		syncs.Go(a.file.Sync)
	}
	if err = cmp.Or(err, a.syncStaged(), syncs.Wait()); err != nil {
		return err
	}
	if err := a.identifyStaged(); err != nil {
		return err
	}
	// Recovery needs the identities only for a change of several operations, since it never rolls back a single one.
	if len(a.Operations) > 1 && a.Has(delta.Place) {
		return cmp.Or(a.out.Flush(), a.file.Sync())
	}
	return nil
}

// writeAll copies what the change destroys, stages what it makes, and stores its steps.
func (a *applier) writeAll() error {
	defer a.source.Release(project.Top)
	if err := a.copyDestroyed(); err != nil {
		return err
	}
	if err := a.stageAll(); err != nil {
		return err
	}
	a.out.AddSteps(a.Steps)
	return a.out.Flush()
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(data []byte) (int, error) { return w(data) }

// cancellable stops a long copy when the call ends.
func (a *applier) cancellable(to io.Writer) io.Writer {
	return writerFunc(func(data []byte) (int, error) {
		if err := a.ctx.Err(); err != nil {
			return 0, err
		}
		return to.Write(data)
	})
}

// copyDestroyed copies the files that are deleted or replaced. One that goes
// to the trash needs no copy, unless it could be changed through another hard link.
func (a *applier) copyDestroyed() error {
	trashed := make([]bool, len(a.Steps))
	for _, o := range a.With(delta.Trash) {
		for _, i := range o.Steps {
			trashed[i] = true
		}
	}
	for i, s := range a.Steps {
		if !s.Destroys() || s.Before.Kind != ports.RegularFile || trashed[i] && !s.Before.Linked {
			continue
		}
		a.out.BeginCopy(s.Before)
		if err := s.Before.CopyTo(a.cancellable(a.out), s.From); err != nil {
			return err
		}
	}
	return nil
}

// stageAll makes each new entry beside its place, so that it inherits what a file made there would.
func (a *applier) stageAll() error {
	var files []delta.Located
	for _, o := range a.With(delta.Place) {
		for entry := range o.Entries(a.Steps, o.Staged) {
			if entry.Kind == ports.RegularFile {
				files = append(files, entry)
			} else if err := a.disk.Create(entry.Path, entry.State, nil); err != nil {
				return project.Explain(a.Steps[entry.Step].To, err)
			}
		}
	}
	// The content may come from an archive, which is read from front to back.
	slices.SortFunc(files, func(a, b delta.Located) int { return cmp.Compare(a.Order, b.Order) })
	room := a.history.ShownBytes()
	for _, file := range files {
		s := a.Steps[file.Step]
		err := a.disk.Create(file.Path, file.State, func(to io.Writer) error {
			if !s.Scratch {
				to = a.alsoKeeping(to, file.State, &room)
			}
			return file.CopyTo(a.cancellable(to), s.To)
		})
		if err != nil {
			return project.Explain(s.To, err)
		}
	}
	return nil
}

// alsoKeeping copies what is written into the stored change too, if it fits the room and begins as text that a diff would show.
func (a *applier) alsoKeeping(to io.Writer, file *delta.State, room *int64) io.Writer {
	file.At = 0
	if file.Size == 0 {
		a.out.BeginCopy(file)
	}
	undecided := file.Size > 0 && file.Size <= min(*room, delta.ComparedBytes)
	return writerFunc(func(data []byte) (int, error) {
		if undecided && delta.MayBeText(data) {
			*room -= file.Size
			a.out.BeginCopy(file)
		}
		undecided = false
		if file.At > 0 {
			if _, err := a.out.Write(data); err != nil {
				return 0, err
			}
		}
		return to.Write(data)
	})
}

// syncStaged makes the staged entries durable. The folders in which they will be renamed stay held.
func (a *applier) syncStaged() error {
	for _, o := range a.With(delta.Place) {
		a.disk.Release(o.Staged)
	}
	return a.disk.Sync()
}

// identifyStaged sets the times that are to be kept, and stores each new entry's stamp, which is final only once it is closed.
func (a *applier) identifyStaged() error {
	for _, o := range a.With(delta.Place) {
		for entry := range o.Entries(a.Steps, o.Staged) {
			if entry.KeepsTime {
				a.disk.SetTime(entry.Path, entry.State)
			}
			info, err := a.disk.Lookup(entry.Path)
			if err != nil {
				return err
			} else if info.Kind != entry.Kind {
				return delta.Conflict(a.Steps[entry.Step].To)
			}
			a.out.AddIdentity(a.Steps, entry.Step, info)
		}
	}
	return nil
}
