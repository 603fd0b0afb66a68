package history

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"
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
