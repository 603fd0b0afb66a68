package history

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/ports"
)

// Begin creates the stored form of a change that this process is about to make, and sets its key.
// The change is open until [History.Commit] or [History.Forget]. The key is durable after [History.SyncOpen].
func (h *History) Begin(c *Change) (ports.Draft, error) {
	c.Key = openGroup + "/" + h.Process + "." + c.ID
	return h.Store.Create(c.Key)
}

// SyncOpen makes the keys of the open changes durable.
func (h *History) SyncOpen() error { return h.Store.Sync(openGroup) }

// Commit marks an open change as finished, updates its key, and returns the room that it takes.
func (h *History) Commit(c *Change, interrupted bool) (size int64, err error) {
	size = c.Length
	for _, o := range c.With(delta.Trash) {
		for _, i := range o.Steps {
			size += (c.Steps[i].Before.Size + blockBytes - 1) / blockBytes * blockBytes
		}
	}
	key := entryFor(c.Record, size, interrupted).key()
	if err := h.Store.Rename(c.Key, key); err != nil {
		return 0, err
	}
	c.Key = key
	// A single operation is atomic by itself, and recovery never rolls one back that has run.
	if len(c.Operations) == 1 && !interrupted {
		return size, nil
	}
	var syncs errgroup.Group
	syncs.Go(func() error { return h.Store.Sync(doneGroup) })
	if err := errors.Join(h.SyncOpen(), syncs.Wait()); err != nil {
		h.Report(fmt.Errorf("change %s is made, but a power cut could still roll it back: %w", c.ID, err))
	}
	return size, nil
}

// Forget deletes a stored change and what it has in the trash.
func (h *History) Forget(c *Change) error {
	if err := h.emptyTrash(c); err != nil {
		return err
	}
	return h.Store.Delete(c.Key)
}

func (h *History) emptyTrash(c *Change) (err error) {
	for _, o := range c.With(delta.Trash) {
		err = errors.Join(err, h.Store.Delete(trashGroup+"/"+string(o.To)))
	}
	return err
}

// Keep stores steps that have already happened as a finished change, with a copy of
// each file that can be opened. It returns the room that this takes.
func (h *History) Keep(record Record, steps []delta.Step, interrupted bool) (size int64, err error) {
	record.Time = TimeOf(record.ID)
	// No listing shows this key, and a second try after a crash clears it.
	key := doneGroup + "/." + cmp.Or(record.Recovers, record.ID)
	if err := h.Store.Delete(key); err != nil {
		return 0, err
	}
	draft, err := h.Store.Create(key)
	if err != nil {
		return 0, err
	}
	out := NewWriter(draft, record)
	for i := 0; i < len(steps) && err == nil; i++ {
		if s := &steps[i]; s.Before != s.After {
			if s.Before, err = out.copyOf(s.Before, s.From); err == nil {
				s.After, err = out.copyOf(s.After, s.To)
			}
		}
	}
	out.AddSteps(steps)
	if err = errors.Join(err, out.Flush(), draft.Sync(), draft.Close()); err != nil {
		return 0, errors.Join(err, h.Store.Delete(key))
	}
	return out.length, errors.Join(h.Store.Rename(key, entryFor(record, out.length, interrupted).key()), h.Store.Sync(doneGroup))
}

// ForgetScratch stores a finished change again without its steps in scratch folders,
// which only a rollback needed. It takes and returns the room that the change takes.
func (h *History) ForgetScratch(key string, size int64) int64 {
	reader := h.NewReader()
	var smaller int64
	change, err := reader.Load(key)
	if err == nil {
		if steps := delta.WithoutScratch(change.Steps); len(steps) > 0 {
			smaller, err = h.Keep(change.Record, steps, false)
		}
	}
	if err = errors.Join(err, reader.Close()); err != nil {
		h.Report(fmt.Errorf("remove the scratch files from %s: %w", key, err))
		return size
	}
	h.reportPruning(h.Store.Delete(key))
	h.background.Go(func() { h.reportPruning(h.emptyTrash(change)) })
	return smaller
}

// Unfinished is an open change. If its folder's lock is free, it was interrupted.
type Unfinished struct {
	Record
	Key, Process string
}

// Unfinished returns the open changes, newest first.
func (h *History) Unfinished() (all []Unfinished) {
	names, err := h.names(openGroup)
	if err != nil {
		h.Report(fmt.Errorf("look for unfinished changes: %w", err))
	}
	for _, name := range names {
		u := Unfinished{Key: openGroup + "/" + name}
		u.Process, _, _ = strings.Cut(name, ".")
		u.Record, _, err = h.readRecord(u.Key)
		switch {
		case err == nil:
			all = append(all, u)
		case errors.Is(err, fs.ErrNotExist) || h.Alive(u.Process):
		case errors.Is(err, errIncomplete):
			_ = h.Store.Delete(u.Key) // it never touched the project
		default:
			h.Report(fmt.Errorf("read the unfinished change %s: %w", name, err))
		}
	}
	slices.SortFunc(all, func(a, b Unfinished) int { return strings.Compare(b.ID, a.ID) })
	return all
}
