// Package apply carries out a planned change, all of it or none, and rolls back one that failed or was interrupted.
// It checks no rules, since core/change has checked every path. It runs each operation only if that finds the
// entry that was planned with, so it never destroys anything of which there is no copy.
//
// Read apply.go, then stage.go for what is written before the first operation, and trash.go for large deletions.
// recover.go finds interrupted changes. rollback.go takes one back, with revert.go for each operation, finished.go
// for a change that turns out to be complete, sweep.go for its hidden files, and remainder.go for what has to stay.
package apply

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/core/history/handles"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// Change is a planned change.
type Change struct {
	history.Record
	// Steps are the latest result of [delta.Tree.Steps] for Tree.
	Tree  *delta.Tree
	Steps []delta.Step
	// Source holds the handles through which the steps read the project. They are released before anything is renamed.
	Source *handles.Folders
}

// Run makes a change durably and keeps it in the history, or else leaves the project as it was. The caller holds [Lock].
// Prepare runs while the new files are written under hidden names, and nothing in the project shows a change unless
// it succeeds. The notes are for the answer.
func Run(ctx context.Context, h *history.History, planned Change, prepare func() error) (notes []string, err error) {
	if err := h.WidenLeases(planned.Root, planned.Steps); err != nil {
		return nil, err
	}
	size, err := attempt(ctx, h, planned, prepare, true)
	if errors.Is(err, errNoTrash) {
		size, err = attempt(ctx, h, planned, prepare, false)
	}
	if err != nil {
		return nil, err
	}
	return h.MakeRoom(planned.ID, size), nil
}

// openChange is a change that is not finished yet, with the handles for working on it.
type openChange struct {
	*history.Change
	history *history.History
	disk    *handles.Folders
	reader  *history.Reader
}

// release makes all that was done durable, and lets go of every handle.
func (c openChange) release() error { return errors.Join(c.disk.Close(), c.reader.Close()) }

// applier makes one attempt at a change.
type applier struct {
	openChange
	ctx    context.Context // of the one call that it lives in
	source *handles.Folders
	// file is the stored change, and out writes to it.
	file ports.Draft
	out  *history.Writer
}

// attempt returns the room that the change takes in the history.
func attempt(ctx context.Context, h *history.History, planned Change, prepare func() error, mayTrash bool) (size int64, err error) {
	change := &history.Change{Record: planned.Record, Steps: planned.Steps, Operations: planned.Tree.Schedule(planned.ID, mayTrash)}
	a := &applier{openChange: openChange{change, h, handles.New(h.Files, change.Root), h.NewReader()}, ctx: ctx, source: planned.Source}
	defer a.release() //nolint:errcheck // all that matters is synced by then
	if a.Has(delta.Trash) && !a.canTrash() {
		return 0, errNoTrash
	}
	if a.file, err = h.Begin(change); err != nil {
		return 0, err
	}
	a.out = history.NewWriter(a.file, a.Record, a.Operations...)
	err = a.prepareAndRun(prepare)
	a.Length = a.out.Len()
	if err == nil {
		size, err = h.Commit(change, false)
	}
	if err != nil {
		return 0, a.abandon(err)
	}
	if a.Scratch > 0 {
		size = h.ForgetScratch(a.Key, size)
	}
	return size, nil
}

func (a *applier) prepareAndRun(alongside func() error) (err error) {
	defer func() { err = errors.Join(err, a.file.Close()) }()
	if err := a.prepare(alongside); err != nil {
		return err
	}
	if err := a.ctx.Err(); err != nil {
		return err
	}
	a.Ready = true
	for _, o := range a.Operations {
		if err := a.operate(o); err != nil {
			return err
		}
		a.out.AddDone(a.Done)
		if err := a.out.Flush(); err != nil {
			return err
		}
	}
	return a.release()
}

// operate counts the operation as done as soon as it has taken effect, even if a check after it fails.
func (a *applier) operate(o delta.Operation) (err error) {
	if o.Verb != delta.Place {
		if err := a.disk.Expect(o.From, a.StepOf(o).Before); err != nil {
			return err
		}
	}
	switch o.Verb {
	case delta.Trash:
		return a.trash(o)
	case delta.Remove:
		err = a.disk.Remove(o.From)
	case delta.Chmod:
		err = a.disk.SetMode(o.From, a.StepOf(o).After.Permissions.Mode)
	default:
		return a.rename(o)
	}
	if err == nil {
		a.Done++
	}
	return err
}

func (a *applier) rename(o delta.Operation) error {
	s, overwritten := a.StepOf(o), a.Overwritten(o)
	if overwritten != nil {
		// Staging took a while, and an editor may have saved meanwhile.
		if err := a.disk.Expect(o.To, overwritten); err != nil {
			return err
		}
	}
	if err := a.disk.Rename(o.From, a.disk, o.To, overwritten != nil); errors.Is(err, fs.ErrExist) {
		return delta.Conflict(s.Path())
	} else if err != nil {
		return project.Explain(s.Path(), err)
	}
	a.Done++
	info, err := a.disk.Lookup(o.To)
	if err != nil || info.Kind == ports.Absent {
		return err
	}
	// The rename has changed the entry's stamp. If someone has already written
	// to it, the old stamp is kept, so that it does not count as this change's work.
	if s.After != nil && s.After.Resembles(info) && !s.SetsMode() {
		a.out.AddIdentity(a.Steps, o.Steps[0], info)
	}
	// Windows may give a new file the long name of one that was just removed.
	if _, name := o.To.Split(); !hostpath.SameName(info.Name, name) {
		return delta.Conflict(s.Path())
	}
	return nil
}

// abandon rolls back a change that failed, and returns the cause, with a remark if some of the change is left.
func (a *applier) abandon(cause error) error {
	r := &rollback{openChange: a.openChange}
	err := r.run()
	if err == nil && len(r.stays) == 0 {
		return cause
	}
	remark := "someone had changed part of the result already, which stays, and is listed as change " + a.ID
	if err != nil {
		a.history.Report(fmt.Errorf("roll back change %s: %w", a.ID, err))
		remark = "part of the change could not be taken back yet, which Hostkeep tries again before the next one"
	}
	refused := refusal.From(cause)
	return refusal.New(refused.Code, "%s; %s", refused.Message, remark)
}
