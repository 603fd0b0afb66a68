package apply

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/history/handles"
)

// Lock keeps all other changes out of the folder at root, from planning to applying.
// It first rolls back any change that was left half done there, or in a folder above or below.
func Lock(ctx context.Context, h *history.History, root string) (unlock func(), err error) {
	// One that cannot be rolled back must not block the folder for good. It is safe to try again later.
	tried := map[string]bool{}
	for {
		if unlock, err = h.Lock(ctx, root); err != nil {
			return nil, err
		}
		// These were interrupted, since a process still at work on one would hold a lock that excludes ours.
		left := slices.DeleteFunc(h.Unfinished(), func(u history.Unfinished) bool { return tried[u.Key] || !history.Overlap(u.Root, root) })
		if len(left) == 0 {
			return unlock, nil
		}
		newest := left[0]
		if newest.Root != root {
			unlock()
			if unlock, err = h.Lock(ctx, newest.Root); err != nil {
				return nil, err
			}
		}
		tried[newest.Key] = true
		if err := recoverChange(h, newest.Key, unlock); err != nil {
			h.Report(fmt.Errorf("recover change %s: %w", newest.ID, err))
		}
	}
}

// startWait is how long a start waits for recovery, so that a first read seldom sees half a change.
const startWait = 250 * time.Millisecond

// Recover begins to roll back what dead processes left half done in these projects.
// It need not wait for the end, since [Lock] lets no other change come first.
func Recover(h *history.History, projects []*project.Project) {
	left := slices.DeleteFunc(h.Unfinished(), func(u history.Unfinished) bool { return h.Alive(u.Process) })
	ended, begun := make(chan struct{}, len(projects)), 0
	for _, p := range projects {
		if !slices.ContainsFunc(left, func(u history.Unfinished) bool { return history.Overlap(u.Root, p.Root()) }) {
			continue
		}
		begun++
		h.Go(func(ctx context.Context) {
			if unlock, err := Lock(ctx, h, p.Root()); err == nil {
				unlock()
			}
			ended <- struct{}{}
		})
	}
	tooLong := time.After(startWait)
	for range begun {
		select {
		case <-ended:
		case <-tooLong:
			return
		}
	}
}

// recoverChange rolls back an interrupted change whose folder is locked, tells the owner, and unlocks.
func recoverChange(h *history.History, key string, unlock func()) error {
	defer unlock()
	reader := h.NewReader()
	defer reader.Close()
	change, err := reader.Load(key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // another process has recovered it
	} else if err != nil {
		return err
	}
	r := &rollback{openChange: openChange{change, h, handles.New(h.Files, change.Root), reader}, crashed: true}
	defer r.disk.Close()
	if change.Version == 1 {
		return r.keepFormat1()
	}
	if err := r.run(); err != nil {
		return err
	}
	outcome := "it was rolled back"
	switch {
	case r.helped:
		outcome = "someone has finished it since, so all of it stays"
	case r.finished:
		outcome = "it had been made, and stays"
	case len(r.stays) > 0:
		outcome = "the part that someone has touched since, or may have done, stays, and is listed as interrupted"
	}
	if len(r.withdrawn) > 0 {
		outcome += "; `hostkeep undo` lists a change that brings back what was removed"
	}
	h.Recovered(change.Record, outcome)
	return nil
}

// keepFormat1 removes the staged files and leaves the rest for the owner to undo,
// since that format cannot tell a change's own work from someone else's.
func (r *rollback) keepFormat1() error {
	for _, staged := range r.StagedInFormat1() {
		if err := r.disk.RemoveAll(staged); err != nil {
			return err
		}
	}
	if !r.Ready {
		return errors.Join(r.reader.Close(), r.history.Forget(r.Change))
	}
	if err := r.keepWhole(true); err != nil {
		return err
	}
	r.history.Recovered(r.Record, "what it had done stays, and is listed as interrupted")
	return nil
}
