package audit

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	headKey  = "audit/head.json"
	headLock = "locks/head"
)

// Head is the end of the chain: all that is needed to go on with it, so that start-up
// does not grow with the journal. Its stored copy lies outside the journal, where it
// shows that records were cut off the end. It is saved only after a sync, so a power
// cut never leaves it ahead of the journal.
type Head struct {
	// Seq and Hash are those of the last record, and End is the position after it.
	Seq  uint64         `json:"seq"`
	Hash string         `json:"hash"`
	End  ports.Position `json:"end"`
	// Open are the intents whose calls have no record yet.
	Open []Record `json:"open,omitempty"`
}

// advance moves the head past the next record.
func (h *Head) advance(record Record) {
	h.Seq, h.Hash = record.Seq, record.Hash
	switch {
	case record.Event == EventIntent:
		h.Open = append(h.Open, record)
	case record.Intent != "":
		h.Open = slices.DeleteFunc(h.Open, func(intent Record) bool { return intent.Intent == record.Intent })
	}
}

// catchUp moves the head past what other processes have written. It never steps
// back, so records that were cut off leave a break in the chain.
func (h *Head) catchUp(journal ports.Journal) error {
	for line, err := range journal.Lines(h.End) {
		if err != nil {
			return err
		}
		if record, intact := Parse(line.Text); intact && record.Seq > h.Seq {
			h.advance(record)
		}
		h.End = line.End
	}
	return nil
}

// LoadHead returns the stored head. If there is none, the error is [fs.ErrNotExist].
func LoadHead(store ports.Store) (Head, error) {
	return state.Load[Head](store, headKey, formatVersion)
}

// saveHead stores h unless another process has stored a later head.
func saveHead(store ports.Store, h Head) error {
	unlock, err := state.Lock(context.Background(), store, headLock, state.ShortWait)
	if err != nil {
		return err
	}
	defer unlock()
	stored, err := LoadHead(store)
	if errors.Is(err, fs.ErrNotExist) || err == nil && stored.Seq < h.Seq {
		return state.Save(store, headKey, formatVersion, h)
	}
	return err
}
