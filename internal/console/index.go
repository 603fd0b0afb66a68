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

// journalIndex holds 32 bytes for each record, so that the whole journal can be filtered, counted
// and paged backwards while only the new lines and the shown ones are read.
type journalIndex struct {
	journal ports.Journal

	mu sync.Mutex
	// knownBreak is the break in the chain that was there when the index was built.
	knownBreak string
	entries    []indexEntry
	// shared holds each set of labels once.
	shared map[labels]*labels
	// first and last are the journal's outermost lines. If either has moved, the journal was cut or pruned.
	first, last indexEntry
}

type indexEntry struct {
	*labels
	offset, length, time int64
}

// labels are what many records have in common.
type labels struct {
	day, client, project, kind string
	// run is as in [review.IsRun].
	run bool
}

func (e indexEntry) end() ports.Position {
	return ports.Position{Day: e.day, Offset: e.offset + e.length}
}

func (x *journalIndex) reset() {
	x.entries, x.first = nil, indexEntry{}
	clear(x.shared)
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
	for line, err := range x.journal.Lines(ports.Position{Day: entry.day, Offset: entry.offset}) {
		if err == nil && line.End != entry.end() {
			break
		}
		return bytes.Clone(line.Text), err
	}
	return nil, errStaleIndex
}

// catchUp adds the lines that were written since the last call.
func (x *journalIndex) catchUp() error {
	var at ports.Position
	if x.first.labels != nil {
		for _, edge := range []indexEntry{x.first, x.last} {
			if _, err := x.read(edge); err != nil {
				return err
			}
		}
		at = x.last.end()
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
	// Hashes are checked when the chain is, and for the rows that are shown.
	var record audit.Record
	listed := json.Unmarshal(line.Text, &record) == nil && record.Event != audit.EventIntent
	found := labels{day: line.End.Day}
	if listed {
		found = labels{line.End.Day, record.Caller(), record.Project, kindOf(record), review.IsRun(record)}
	}
	length := int64(len(line.Text) + len("\n"))
	x.last = indexEntry{labels: x.shared[found], offset: line.End.Offset - length, length: length, time: record.Time.Unix()}
	if x.last.labels == nil {
		x.last.labels = new(found)
		x.shared[found] = x.last.labels
	}
	if x.first.labels == nil {
		x.first = x.last
	}
	if listed {
		x.entries = append(x.entries, x.last)
	}
}

// kindOf sorts records by how they ended, under the names that the page knows.
func kindOf(record audit.Record) string {
	switch {
	case record.Outcome == string(refusal.ApprovalRequired):
		return "waited"
	case record.Outcome != audit.OK:
		return "refused"
	case record.Tool == "":
		return "event"
	}
	return "done"
}

// names returns the values that one label has in the index, sorted.
func (x *journalIndex) names(label func(labels) string) []string {
	found := map[string]bool{}
	for shared := range x.shared {
		found[label(shared)] = true
	}
	delete(found, "")
	return slices.Sorted(maps.Keys(found))
}
