package change

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core/internal/manifest"
	"github.com/hostkeep/hostkeep/core/project"
	shared "github.com/hostkeep/hostkeep/internal/lib/state"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// baselineGroup has a group for each project and list of writes. That holds packs, each with the copies
	// that one run had to add, and indexes, each a manifest and then a [copyPlace] for every entry.
	baselineGroup = "changes/baselines"
	indexSuffix   = ".index"
	// coarsestClock is the longest time in which a second write can leave a file's stamp as it was.
	coarsestClock = 2 * time.Second
	// spareBytes of outdated copies are never worth copying a project again.
	spareBytes = 64 << 20
)

// baseline is the earlier state of the files that a task writes in place.
type baseline struct {
	group   string
	entries manifest.Manifest
	places  []copyPlace
}

// copyPlace is where an entry's line starts in a pack. It is zero for an entry that has no copy.
type copyPlace struct{ Pack, At int64 }

func (b *baseline) packKey(pack int64) string { return fmt.Sprintf("%s/%016x", b.group, pack) }

// watches reports whether a baseline for this run takes in an entry.
func watches(run *project.Project, writes []project.Path, path project.Path, kind ports.Kind) bool {
	return slices.ContainsFunc(writes, path.Within) && !run.InScratch(path, kind)
}

// KeepBaseline copies those of the files that a run may write, outside scratch,
// and that have changed since it last did so. It then calls hold with the
// baseline's key, which must put that in a [Lease]. Run is from [project.Project.ForRun].
func (h *History) KeepBaseline(ctx context.Context, run *project.Project, files manifest.Manifest, hold func(key string) error) error {
	writes := run.Settings().Write
	name := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", run.Root(), writes)))[:24]
	unlock, err := h.options.Store.Lock(ctx, baselineLock(name), ports.Exclusive)
	if err != nil {
		return err
	}
	defer unlock()
	next := &baseline{group: baselineGroup + "/" + name, entries: make(manifest.Manifest, 0, len(files))}
	for _, entry := range files {
		if watches(run, writes, entry.Path, entry.Kind) {
			next.entries = append(next.entries, entry)
		}
	}
	key, err := h.refresh(ctx, run, next)
	if err == nil {
		err = hold(key)
	}
	h.reportPruning(h.pruneReplaced(next, key))
	_, failed := h.pruneBaselines()
	h.reportPruning(failed)
	return err
}

func baselineLock(name string) string { return "locks/baseline-" + name }

// refresh fills in a baseline's places and stores it, unless the latest one is the same.
func (h *History) refresh(ctx context.Context, run *project.Project, next *baseline) (key string, err error) {
	reserved := h.options.KeepBytes / reservedShare
	fits, size := next.fitting(h.options.KeepBytes - reserved)
	key, latest := h.latestBaseline(next.group, size+min(size+spareBytes, reserved))
	next.places = make([]copyPlace, len(next.entries))
	for earlier, i := range manifest.Pairs(latest.entries, next.entries) {
		if earlier >= 0 && i >= 0 && fits[i] && latest.entries[earlier] == next.entries[i] {
			next.places[i] = latest.places[earlier]
		}
	}
	now := h.options.Now()
	number := max(now.UnixNano(), 1)
	if err := h.addCopies(ctx, run, next, fits, number); err != nil {
		return "", err
	}
	for i, entry := range next.entries {
		// With a stamp that matches none, a file this young is compared by content, and copied again.
		if age := now.Sub(time.Unix(0, max(entry.Modified, entry.Touched))); age.Abs() < coarsestClock {
			next.entries[i].Touched = -1
		}
	}
	if key != "" && slices.Equal(latest.entries, next.entries) && slices.Equal(latest.places, next.places) {
		return key, nil
	}
	key = next.packKey(number) + indexSuffix
	encoded, err := binary.Append(next.entries.Encode(), binary.LittleEndian, next.places)
	return key, cmp.Or(err, h.options.Store.Put(key, encoded))
}

// fitting says which entries get a copy: all but the largest files, if they are over the limit together.
func (b *baseline) fitting(limit int64) (fits []bool, size int64) {
	fits, order := make([]bool, len(b.entries)), make([]int, len(b.entries))
	for i, entry := range b.entries {
		fits[i], order[i], size = true, i, size+entry.Size
	}
	if size > limit {
		slices.SortStableFunc(order, func(x, y int) int { return cmp.Compare(b.entries[y].Size, b.entries[x].Size) })
	}
	for ; size > limit; order = order[1:] {
		fits[order[0]], size = false, size-b.entries[order[0]].Size
	}
	// Each entry has a line too.
	return fits, size + int64(len(fits))*256
}

// latestBaseline gives an empty one if there is none to be read, or if its packs have grown past a size.
func (h *History) latestBaseline(group string, outgrown int64) (key string, latest *baseline) {
	items, _ := h.options.Store.List(group) // without them all is copied again
	for _, item := range items {
		if strings.HasSuffix(item.Name, indexSuffix) {
			key = group + "/" + item.Name
		}
	}
	latest, err := h.loadBaseline(key)
	if err != nil {
		return "", &baseline{}
	}
	needed := latest.keys()
	for _, item := range items {
		if needed[group+"/"+item.Name] {
			outgrown -= item.Size
			delete(needed, group+"/"+item.Name)
		}
	}
	if outgrown < 0 || len(needed) > 0 {
		return "", &baseline{}
	}
	return key, latest
}

func (h *History) loadBaseline(key string) (*baseline, error) {
	if key == "" {
		return nil, fs.ErrNotExist
	}
	encoded, err := h.options.Store.Get(key)
	if err != nil {
		return nil, err
	}
	b := &baseline{group: key[:strings.LastIndexByte(key, '/')]}
	if b.entries, encoded, err = manifest.Decode(encoded); err != nil {
		return nil, err
	}
	b.places = make([]copyPlace, len(b.entries))
	_, err = binary.Decode(encoded, binary.LittleEndian, b.places)
	return b, err
}

// keys are those of the packs that the baseline needs.
func (b *baseline) keys() map[string]bool {
	keys, seen := map[string]bool{}, map[int64]bool{0: true}
	for _, place := range b.places {
		if !seen[place.Pack] {
			seen[place.Pack], keys[b.packKey(place.Pack)] = true, true
		}
	}
	return keys
}

// addCopies writes a pack, in the form of a stored change, with the entries that have no copy yet.
func (h *History) addCopies(ctx context.Context, run *project.Project, b *baseline, fits []bool, pack int64) (err error) {
	plan := h.NewPlan(ctx, run)
	defer plan.Close()
	var file ports.Draft
	var out *recorder
	for i, entry := range b.entries {
		if b.places[i].Pack != 0 || !fits[i] || ctx.Err() != nil {
			continue
		}
		// One that cannot be read, that is being written, or that would have to be downloaded goes without a copy.
		found, err := plan.stateAt(entry)
		if err != nil || found.offline {
			continue
		}
		if out == nil {
			if file, err = h.options.Store.Create(b.packKey(pack)); err != nil {
				return err
			}
			out = newRecorder(file, Record{})
		}
		if found, err = out.copyOf(found, entry.Path); err == nil {
			b.places[i] = copyPlace{pack, out.length}
			out.add(line{Step: &step{Before: found}})
		}
	}
	if out != nil {
		err = errors.Join(out.flush(), file.Sync(), file.Close())
	}
	return cmp.Or(ctx.Err(), err)
}

// stateAt describes an entry that a walk has found visible, if it is still that one.
func (p *Plan) stateAt(entry manifest.Entry) (*state, error) {
	n := &node{kind: entry.Kind, home: p.tree.top, from: entry.Path}
	if err := p.describe(n); err != nil {
		return nil, err
	}
	if n.before.Index != entry.Index {
		return nil, movedOn(entry.Path)
	}
	return n.before, nil
}

func stateOfEntry(entry manifest.Entry) *state {
	return &state{Kind: entry.Kind, Size: entry.Size, Permissions: ports.Permissions{Mode: entry.Mode}, stamp: stamp{entry.Index, entry.Modified, entry.Touched}}
}

// stateIn returns an entry as a baseline has it. It is not complete if it has no copy.
func (c *copies) stateIn(b *baseline, i int) *state {
	entry, place := b.entries[i], b.places[i]
	bare := stateOfEntry(entry)
	if place.Pack == 0 {
		return bare
	}
	key := b.packKey(place.Pack)
	blob, err := c.hold(key)
	if err != nil {
		return bare
	}
	in, err := newLineReader(blob, 1<<10)
	if err != nil {
		return bare
	}
	in.skip(place.At)
	var l line
	if in.next(&l) != nil || l.Step == nil || l.Step.Before == nil {
		return bare
	}
	found := l.Step.Before
	found.complete = true
	if found.Kind == ports.RegularFile {
		found.open = c.inChange(key, found.At, found.Size)
	}
	return found
}

// isLeased reports whether a lease holds an index of the group, other than except. It errs towards true.
func (h *History) isLeased(group, except string) bool {
	leases, err := h.Leases()
	return err != nil || slices.ContainsFunc(leases, func(l *Lease) bool { return l.Baseline != except && strings.HasPrefix(l.Baseline, group+"/") })
}

// pruneReplaced removes the packs and indexes that the baseline at key has replaced, unless a run still needs one.
func (h *History) pruneReplaced(current *baseline, key string) error {
	if key == "" || h.isLeased(current.group, key) {
		return nil
	}
	needed := current.keys()
	needed[key] = true
	items, err := h.options.Store.List(current.group)
	for _, item := range items {
		if itemKey := current.group + "/" + item.Name; !needed[itemKey] {
			err = errors.Join(err, h.options.Store.Delete(itemKey))
		}
	}
	return err
}

// pruneBaselines removes the groups that are too old, and then the oldest until the rest fit
// the room for undo. It spares those in use, and returns the size of what is left.
func (h *History) pruneBaselines() (total int64, err error) {
	store := h.options.Store
	groups, err := store.List(baselineGroup)
	for i, group := range groups {
		items, _ := store.List(baselineGroup + "/" + group.Name) // One that has just gone takes no room.
		groups[i].Size = 0
		for _, item := range items {
			groups[i].Size += item.Size
		}
		total += groups[i].Size
	}
	slices.SortFunc(groups, func(a, b ports.Item) int { return a.Modified.Compare(b.Modified) })
	for _, item := range groups {
		// Alone, even one that is too large is better kept than copied again for every run.
		crowded := total > h.options.KeepBytes && total > item.Size
		if !crowded && h.options.Now().Sub(item.Modified) < h.options.KeepFor {
			continue
		}
		if unlock, busy := shared.TryLock(store, baselineLock(item.Name), ports.Exclusive); busy == nil {
			if group := baselineGroup + "/" + item.Name; !h.isLeased(group, "") {
				err, total = errors.Join(err, store.Delete(group)), total-item.Size
			}
			unlock()
		}
	}
	return total, err
}
