package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// blockBytes is the least that a file is taken to cost on disk.
	blockBytes = 4096
	// maxGone bounds the changes that stay listed without their copies.
	maxGone = 10_000
)

// ReservedBytes is the part of the room that the newest change and the baselines cannot take from the other changes.
func (h *History) ReservedBytes() int64 { return h.KeepBytes / 8 }

// ShownBytes bounds the new text that one change keeps only so that it can be shown.
func (h *History) ShownBytes() int64 { return h.KeepBytes / 8 }

// MakeRoom counts the size of a change that has just been kept, and prunes when that is due.
// If earlier changes lose their copies, it returns a note for the answer.
func (h *History) MakeRoom(id string, size int64) (notes []string) {
	now := h.Now()
	h.mu.Lock()
	h.grown += max(size, blockBytes)
	due := h.grown > h.KeepBytes/64 || now.Sub(h.pruned) > time.Hour
	if due {
		h.grown, h.pruned = 0, now
	}
	h.mu.Unlock()
	if !due {
		return nil
	}
	dropped, err := h.prune(now, id, size)
	h.reportPruning(err)
	// Deleting a large tree takes long, and no call needs to wait for it.
	h.background.Go(func() { h.reportPruning(h.pruneTrash()) })
	if len(dropped) == 0 {
		return nil
	}
	const note = "to make room, earlier changes lost their copies and can no longer be undone (%d, the largest %s); " +
		"the owner can raise limits.undo_bytes"
	return []string{fmt.Sprintf(note, len(dropped), dropped[0])}
}

func (h *History) reportPruning(err error) {
	if err != nil {
		h.Report(fmt.Errorf("remove old undo copies: %w", err))
	}
}

// prune forgets the changes that are too old. If the rest do not fit beside the newest and the baselines,
// the largest lose their copies, and among those of about equal size the oldest. It returns their ids.
func (h *History) prune(now time.Time, newest string, newestSize int64) (dropped []string, err error) {
	entries, err := h.Entries()
	var kept []Entry
	var total int64
	gone := 0
	for _, e := range entries {
		if e.Gone {
			gone++
		}
		switch {
		case now.Sub(TimeOf(e.ID)) > h.KeepFor || e.Gone && gone > maxGone:
			err = errors.Join(err, h.Store.Delete(e.key()))
		case !e.Gone && e.ID != newest:
			kept = append(kept, e)
			total += max(e.size, blockBytes)
		}
	}
	room := max(h.KeepBytes-newestSize-h.pruneBaselines(), h.ReservedBytes())
	if total <= room {
		return nil, err
	}
	magnitude := func(e Entry) int { return bits.Len64(uint64(e.size / blockBytes)) }
	slices.SortFunc(kept, func(a, b Entry) int { return cmp.Or(magnitude(b)-magnitude(a), strings.Compare(a.ID, b.ID)) })
	for _, e := range kept {
		if total <= room {
			break
		}
		total -= max(e.size, blockBytes)
		failed := h.dropCopies(e)
		if failed == nil {
			dropped = append(dropped, e.ID)
		}
		err = errors.Join(err, failed)
	}
	return dropped, err
}

// dropCopies replaces a change with its record alone.
func (h *History) dropCopies(e Entry) error {
	record, _, err := h.readRecord(e.key())
	// The room is needed even if the record cannot be kept.
	if err = errors.Join(err, h.Store.Delete(e.key())); err != nil {
		return err
	}
	e.size, e.Gone = 0, true
	draft, err := h.Store.Create(e.key())
	if err != nil {
		return err
	}
	return errors.Join(NewWriter(draft, record).Flush(), draft.Close())
}

// pruneTrash deletes the trashed entries that no change needs any more.
func (h *History) pruneTrash() error {
	// Listed in this order, a change that finishes meanwhile is seen at least once.
	trashed, err := h.names(trashGroup)
	if err != nil || len(trashed) == 0 {
		return err
	}
	open, openErr := h.names(openGroup)
	entries, err := h.Entries()
	if err = errors.Join(openErr, err); err != nil {
		return err
	}
	needed := map[string]bool{}
	for _, name := range open {
		_, id, _ := strings.Cut(name, ".")
		needed[id] = true
	}
	for _, e := range entries {
		needed[e.ID] = needed[e.ID] || !e.Gone
	}
	for _, name := range trashed {
		if id, _, _ := strings.Cut(name, "."); !needed[id] {
			err = errors.Join(err, h.Store.Delete(trashGroup+"/"+name))
		}
	}
	return err
}

// baselineGroup has a group for each project and list of writes. core/internal/baseline decides
// what is in one. They are pruned here because they share the room for undo with the changes.
const baselineGroup = "changes/baselines"

func baselineLock(name string) string { return "locks/baseline-" + name }

// LockBaselines locks the group of baselines that has a name, and returns its key.
func (h *History) LockBaselines(ctx context.Context, name string) (group string, unlock func(), err error) {
	unlock, err = h.Store.Lock(ctx, baselineLock(name), ports.Exclusive)
	return baselineGroup + "/" + name, unlock, err
}

// PruneBaselines deletes all in a locked group but its latest index and the packs that this needs,
// unless a lease holds an older index. It then prunes the other groups. Latest is "" if it could not be stored.
func (h *History) PruneBaselines(group, latest string, packs map[string]bool) {
	if latest != "" && !h.isLeased(group, latest) {
		items, err := h.Store.List(group)
		for _, item := range items {
			if key := group + "/" + item.Name; key != latest && !packs[key] {
				err = errors.Join(err, h.Store.Delete(key))
			}
		}
		h.reportPruning(err)
	}
	h.pruneBaselines()
}

// isLeased reports whether a lease holds an index of the group, other than except. In doubt it says yes.
func (h *History) isLeased(group, except string) bool {
	leases, err := h.Leases()
	return err != nil || slices.ContainsFunc(leases, func(l *Lease) bool {
		return l.Baseline != except && strings.HasPrefix(l.Baseline, group+"/")
	})
}

// pruneBaselines removes the groups that are too old, and then the oldest until the rest fit
// the room for undo. It spares those in use, and returns the size of what is left.
func (h *History) pruneBaselines() (total int64) {
	groups, err := h.Store.List(baselineGroup)
	h.reportPruning(err)
	for i, group := range groups {
		items, _ := h.Store.List(baselineGroup + "/" + group.Name) // one that has just gone takes no room
		groups[i].Size = 0
		for _, item := range items {
			groups[i].Size += item.Size
		}
		total += groups[i].Size
	}
	slices.SortFunc(groups, func(a, b ports.Item) int { return a.Modified.Compare(b.Modified) })
	for _, item := range groups {
		// The only one left is kept even if it is too large, or it would be copied again for every run.
		crowded := total > h.KeepBytes && total > item.Size
		if !crowded && h.Now().Sub(item.Modified) < h.KeepFor {
			continue
		}
		unlock, err := state.TryLock(h.Store, baselineLock(item.Name), ports.Exclusive)
		if err != nil {
			continue
		}
		if group := baselineGroup + "/" + item.Name; !h.isLeased(group, "") {
			h.reportPruning(h.Store.Delete(group))
			total -= item.Size
		}
		unlock()
	}
	return total
}
