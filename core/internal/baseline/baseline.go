// Package baseline makes an undoable change of what a task writes in place, where it has no draft.
// Before the run, [Keep] in baseline.go copies the files that it may write. After it, [Observe] in observe.go compares.
//
// Each project and list of writes has a group in the store. That holds packs, each with the copies
// that one run had to add, and indexes, each a manifest followed by a [place] for every entry.
package baseline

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
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/core/history/handles"
	"github.com/hostkeep/hostkeep/internal/lib/filetime"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	indexSuffix = ".index"
	// spareBytes of outdated copies in the packs are never worth copying a project again.
	spareBytes = 64 << 20
)

// index is the earlier state of the files that a task writes in place.
type index struct {
	group   string
	entries manifest.Manifest
	places  []place
}

// place is where an entry is stored in a pack. It is zero for an entry that has no copy.
type place struct{ Pack, At int64 }

func (x *index) packKey(pack int64) string { return fmt.Sprintf("%s/%016x", x.group, pack) }

// packs returns the keys of those that the index needs.
func (x *index) packs() map[string]bool {
	keys, seen := map[string]bool{}, map[int64]bool{0: true}
	for _, place := range x.places {
		if !seen[place.Pack] {
			seen[place.Pack], keys[x.packKey(place.Pack)] = true, true
		}
	}
	return keys
}

// scope says which entries a baseline covers: those that a run may write, outside scratch folders.
type scope struct {
	run    *project.Project
	writes []project.Path
}

func scopeOf(run *project.Project) scope { return scope{run, run.Settings().Write} }

func (s scope) covers(path project.Path, kind ports.Kind) bool {
	return slices.ContainsFunc(s.writes, path.Within) && !s.run.InScratch(path, kind)
}

// Keep copies those of the files that a run may write which have changed since it last did so. It then calls
// lease with the baseline's key, which must store that in a [history.Lease]. Run is from [project.Project.ForRun].
func Keep(ctx context.Context, h *history.History, run *project.Project, files manifest.Manifest, lease func(key string) error) error {
	scope := scopeOf(run)
	name := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", run.Root(), scope.writes)))[:24]
	group, unlock, err := h.LockBaselines(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	next := &index{group: group, entries: make(manifest.Manifest, 0, len(files))}
	for _, entry := range files {
		if scope.covers(entry.Path, entry.Kind) {
			next.entries = append(next.entries, entry)
		}
	}
	key, err := next.store(ctx, h, run.Root())
	if err == nil {
		err = lease(key)
	}
	h.PruneBaselines(group, key, next.packs())
	return err
}

// store fills in the places, reusing the copies of unchanged files, and stores the index unless the latest one is the same.
func (x *index) store(ctx context.Context, h *history.History, root string) (key string, err error) {
	fits, size := x.fitting(h.KeepBytes - h.ReservedBytes())
	key, latest := latestIndex(h.Store, x.group, size+min(size+spareBytes, h.ReservedBytes()))
	x.places = make([]place, len(x.entries))
	for earlier, i := range manifest.Pairs(latest.entries, x.entries) {
		if earlier >= 0 && i >= 0 && fits[i] && latest.entries[earlier] == x.entries[i] {
			x.places[i] = latest.places[earlier]
		}
	}
	now := h.Now()
	number := max(now.UnixNano(), 1)
	if err := x.addPack(ctx, h, root, fits, number); err != nil {
		return "", err
	}
	for i, entry := range x.entries {
		// A file this young can be written again without getting another stamp. With
		// a stamp that matches none, it is compared by content, and copied again next time.
		modified, touched := time.Unix(0, entry.Modified), time.Unix(0, entry.Touched)
		if age := min(now.Sub(modified), now.Sub(touched)); age.Abs() < filetime.Tick(modified, touched) {
			x.entries[i].Touched = -1
		}
	}
	if key != "" && slices.Equal(latest.entries, x.entries) && slices.Equal(latest.places, x.places) {
		return key, nil
	}
	encoded, err := binary.Append(x.entries.Encode(), binary.LittleEndian, x.places)
	if err == nil {
		key = x.packKey(number) + indexSuffix
		err = h.Store.Put(key, encoded)
	}
	return key, err
}

// fitting says which entries get a copy: all but the largest files, if they are over the limit together.
// It also returns about how many bytes a pack of them takes.
func (x *index) fitting(limit int64) (fits []bool, size int64) {
	fits, order := make([]bool, len(x.entries)), make([]int, len(x.entries))
	for i, entry := range x.entries {
		fits[i], order[i] = true, i
		size += entry.Size
	}
	if size > limit {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(x.entries[b].Size, x.entries[a].Size) })
	}
	for ; size > limit; order = order[1:] {
		fits[order[0]] = false
		size -= x.entries[order[0]].Size
	}
	const lineBytes = 256
	return fits, size + int64(len(fits))*lineBytes
}

// latestIndex gives an empty index if there is none to be read, if one of its packs is missing, or if they are over the limit together.
func latestIndex(store ports.Store, group string, limit int64) (key string, latest *index) {
	items, _ := store.List(group) // without them, everything is copied again
	for _, item := range items {
		if strings.HasSuffix(item.Name, indexSuffix) {
			key = group + "/" + item.Name
		}
	}
	latest, err := loadIndex(store, key)
	if err != nil {
		return "", &index{}
	}
	missing := latest.packs()
	for _, item := range items {
		if pack := group + "/" + item.Name; missing[pack] {
			limit -= item.Size
			delete(missing, pack)
		}
	}
	if limit < 0 || len(missing) > 0 {
		return "", &index{}
	}
	return key, latest
}

func loadIndex(store ports.Store, key string) (*index, error) {
	if key == "" {
		return nil, fs.ErrNotExist
	}
	encoded, err := store.Get(key)
	if err != nil {
		return nil, err
	}
	x := &index{group: key[:strings.LastIndexByte(key, '/')]}
	if x.entries, encoded, err = manifest.Decode(encoded); err != nil {
		return nil, err
	}
	x.places = make([]place, len(x.entries))
	_, err = binary.Decode(encoded, binary.LittleEndian, x.places)
	return x, err
}

// addPack copies the entries that have no copy yet into a new pack, which has the format of a stored change.
func (x *index) addPack(ctx context.Context, h *history.History, root string, fits []bool, pack int64) (err error) {
	disk := handles.New(h.Files, root)
	defer disk.Close()
	var file ports.Draft
	var out *history.Writer
	for i, entry := range x.entries {
		if x.places[i].Pack != 0 || !fits[i] || ctx.Err() != nil {
			continue
		}
		// A file that cannot be read, is being written, or would have to be downloaded goes without a copy.
		found := describe(disk, entry)
		if !found.Complete || found.Offline {
			continue
		}
		if out == nil {
			if file, err = h.Store.Create(x.packKey(pack)); err != nil {
				return err
			}
			out = history.NewWriter(file, history.Record{})
		}
		if at, err := out.AddState(found, entry.Path); err == nil {
			x.places[i] = place{pack, at}
		}
	}
	if out != nil {
		err = errors.Join(out.Flush(), file.Sync(), file.Close())
	}
	return cmp.Or(ctx.Err(), err)
}

// describe returns the complete state of an entry that a walk has found
// visible. If it cannot be read or has been replaced since, the state is its stamp alone.
func describe(disk *handles.Folders, entry manifest.Entry) *delta.State {
	n := delta.NewTree().Top.Discover(entry.Path, entry.Kind)
	if disk.Describe(n) != nil || n.Before.Index != entry.Index {
		return stampOnly(entry)
	}
	return n.Before
}

func stampOnly(entry manifest.Entry) *delta.State {
	stamp := delta.Stamp{Index: entry.Index, Modified: entry.Modified, Touched: entry.Touched}
	return &delta.State{Kind: entry.Kind, Size: entry.Size, Permissions: ports.Permissions{Mode: entry.Mode}, Stamp: stamp}
}

// state returns an entry as the index has it. If it has no copy, the state is its stamp alone.
func (x *index) state(reader *history.Reader, i int) *delta.State {
	if place := x.places[i]; place.Pack != 0 {
		if found := reader.StateAt(x.packKey(place.Pack), place.At); found != nil {
			return found
		}
	}
	return stampOnly(x.entries[i])
}
