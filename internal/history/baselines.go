package history

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/internal/lib/state"
	"github.com/hostkeep/hostkeep/ports"
)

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
