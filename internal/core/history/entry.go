package history

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// openGroup holds the changes under way, each named PROCESS.ID.
	openGroup = "changes/open"
	// doneGroup holds the finished ones, each named as an [Entry].
	doneGroup = "changes/done"
	// trashGroup holds the files and folders that were deleted by renaming, each named ID.NUMBER.
	trashGroup = "changes/deleted"
)

// Entry is what a finished change's name in the store says: ID.CLIENT.PROJECT.ROOT.SIZE.FLAGS.
// Filtering, grouping and pruning changes thus take one listing, and need no index that could fall behind.
type Entry struct {
	ID string
	// Client, Project and Root are checksums of those in the [Record].
	Client, Project, Root string
	size                  int64
	// Undoes says that the change is an undo. The other two are as in [Listed].
	Undoes, interrupted, Gone bool
}

func checksum(name string) string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(name))), 36)
}

// clientChecksum is that of the name, followed by a dash and that of any key's id.
func clientChecksum(client string) string {
	if name, key, hasKey := strings.Cut(client, audit.KeyMark); hasKey {
		return checksum(name) + "-" + checksum(key)
	}
	return checksum(client)
}

func entryFor(record Record, size int64, interrupted bool) Entry {
	return Entry{
		ID: record.ID, Client: clientChecksum(record.Client), Project: checksum(record.Project), Root: checksum(record.Root),
		size: size, Undoes: len(record.Undoes) > 0, interrupted: interrupted,
	}
}

func (e Entry) key() string {
	flags := []byte("---")
	for i, set := range []bool{e.Undoes, e.interrupted, e.Gone} {
		if set {
			flags[i] = "uig"[i]
		}
	}
	return doneGroup + "/" + strings.Join([]string{e.ID, e.Client, e.Project, e.Root, strconv.FormatInt(e.size, 10), string(flags)}, ".")
}

func parseEntry(name string) (Entry, bool) {
	parts := strings.Split(name, ".")
	if len(parts) != 6 || len(parts[5]) != 3 {
		return Entry{}, false
	}
	size, err := strconv.ParseInt(parts[4], 10, 64)
	flags := parts[5]
	return Entry{parts[0], parts[1], parts[2], parts[3], size, flags[0] == 'u', flags[1] == 'i', flags[2] == 'g'}, err == nil
}

func (h *History) names(group string) ([]string, error) {
	if store, able := h.Store.(ports.FolderStore); able {
		return store.Names(group)
	}
	items, err := h.Store.List(group)
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.Name
	}
	return names, err
}

// Entries returns the finished changes, newest first.
func (h *History) Entries() ([]Entry, error) {
	names, err := h.names(doneGroup)
	slices.Sort(names)
	all := make([]Entry, 0, len(names))
	for _, name := range slices.Backward(names) {
		e, named := parseEntry(name)
		if !named {
			var err error
			if e, err = h.renameFormat1(doneGroup + "/" + name); err != nil {
				h.reportUnread(name, err)
				continue
			}
		}
		all = append(all, e)
	}
	return all, err
}

// renameFormat1 gives the name of an entry to a change that is stored under its id alone.
func (h *History) renameFormat1(key string) (Entry, error) {
	record, size, err := h.readRecord(key)
	if err != nil {
		return Entry{}, err
	}
	e := entryFor(record, size, false)
	if err := h.Store.Rename(key, e.key()); !errors.Is(err, fs.ErrNotExist) {
		return e, err
	}
	return e, nil // another process was first
}

// RecordOf reads an entry's record. If that is damaged, the owner is told too.
func (h *History) RecordOf(e Entry) (Record, error) {
	record, _, err := h.readRecord(e.key())
	h.reportUnread(e.ID, err)
	return record, err
}

func (h *History) reportUnread(name string, err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		h.Report(fmt.Errorf("read change %s: %w", name, err))
	}
}

// readRecord returns a stored change's record and length.
func (h *History) readRecord(key string) (Record, int64, error) {
	blob, err := h.Store.Open(key)
	if err != nil {
		return Record{}, 0, err
	}
	defer blob.Close()
	in, err := newLineReader(blob, lineBuffer)
	if err != nil {
		return Record{}, 0, err
	}
	record, err := in.record()
	return record, in.size, err
}
