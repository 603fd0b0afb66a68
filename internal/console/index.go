package console

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/segmentio/encoding/json"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/review"
	"github.com/hostkeep/hostkeep/ports"
)

var errStaleIndex = errors.New("the journal is being rewritten")

// kind sorts records by how they ended. The page knows each by its name.
type kind uint8

const (
	kindDone kind = iota
	kindWaited
	kindRefused
	kindEvent
)

var kindNames = [...]string{kindDone: "done", kindWaited: "waited", kindRefused: "refused", kindEvent: "event"}

// journalIndex holds 32 bytes for each record, so that the whole journal can be filtered, counted
// and paged backwards while only the new lines and the shown ones are read.
type journalIndex struct {
	journal ports.Journal

	mu sync.Mutex
	// knownBreak is the break in the chain that was there when the index was built.
	knownBreak        string
	entries           []indexEntry
	days              []string
	clients, projects nameTable
	// first and last are the journal's outermost lines. If either has moved, the journal was cut or pruned.
	first, last indexEntry
}

type indexEntry struct {
	offset, time            int64
	length, client, project int32
	day                     uint16
	kind                    kind
	// run is as in [review.IsRun].
	run bool
}

// nameTable numbers names from 1. The empty name is 0.
type nameTable map[string]int32

func (t nameTable) add(name string) int32 {
	if name != "" && t[name] == 0 {
		t[name] = int32(len(t) + 1)
	}
	return t[name]
}

// find returns -1 for a name that no record has.
func (t nameTable) find(name string) int32 {
	if number, known := t[name]; known {
		return number
	}
	return -1
}

func (t nameTable) sorted() []string { return slices.Sorted(maps.Keys(t)) }

func newJournalIndex(journal ports.Journal) *journalIndex {
	x := &journalIndex{journal: journal}
	x.reset()
	return x
}

func (x *journalIndex) reset() {
	x.entries, x.days = nil, nil
	x.clients, x.projects = nameTable{}, nameTable{}
}

// withIndex runs a search on an index that is up to date, and builds that anew if the journal was rewritten.
func withIndex[T any](x *journalIndex, search func() (T, error)) (found T, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for range 2 {
		if err = x.catchUp(); err == nil {
			found, err = search()
		}
		if !errors.Is(err, errStaleIndex) {
			break
		}
		x.reset()
	}
	return found, err
}

// read returns an entry's line, or [errStaleIndex] if that is no longer where it was.
func (x *journalIndex) read(entry indexEntry) ([]byte, error) {
	day := x.days[entry.day]
	for line, err := range x.journal.Lines(ports.Position{Day: day, Offset: entry.offset}) {
		if err == nil && line.End != x.end(entry) {
			break
		}
		return bytes.Clone(line.Text), err
	}
	return nil, errStaleIndex
}

func (x *journalIndex) end(entry indexEntry) ports.Position {
	return ports.Position{Day: x.days[entry.day], Offset: entry.offset + int64(entry.length)}
}

// catchUp adds the lines that were written since the last call.
func (x *journalIndex) catchUp() error {
	var at ports.Position
	if len(x.days) > 0 {
		for _, edge := range []indexEntry{x.first, x.last} {
			if _, err := x.read(edge); err != nil {
				return err
			}
		}
		at = x.end(x.last)
	}
	for line, err := range x.journal.Lines(at) {
		if err != nil {
			return err
		}
		x.add(line)
	}
	return nil
}

func (x *journalIndex) add(line ports.Line) {
	if len(x.days) == 0 || x.days[len(x.days)-1] != line.End.Day {
		x.days = append(x.days, line.End.Day)
	}
	length := len(line.Text) + len("\n")
	entry := indexEntry{offset: line.End.Offset - int64(length), length: int32(length), day: uint16(len(x.days) - 1)}
	x.last = entry
	if entry.day == 0 && entry.offset == 0 {
		x.first = entry
	}

	// Hashes are checked when the chain is, and for the rows that are shown.
	var record audit.Record
	if json.Unmarshal(line.Text, &record) != nil || record.Event == audit.EventIntent {
		return
	}
	entry.time = record.Time.Unix()
	entry.client = x.clients.add(record.Caller())
	entry.project = x.projects.add(record.Project)
	switch {
	case record.Outcome == string(refusal.ApprovalRequired):
		entry.kind = kindWaited
	case record.Outcome != audit.OK:
		entry.kind = kindRefused
	case record.Tool == "":
		entry.kind = kindEvent
	}
	entry.run = review.IsRun(record)
	x.entries = append(x.entries, entry)
}
