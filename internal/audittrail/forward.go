package audittrail

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	forwardKey    = "audit/forwarded.json"
	forwardFormat = 1
	forwardLock   = "locks/forward"
	// batchRecords bounds the memory of one delivery, and what is sent twice after an outage.
	batchRecords = 20_000

	pollEvery    = 500 * time.Millisecond
	longestPause = 30 * time.Second
)

// Forwarder copies the journal to a collector, in order and at least once. It
// reads the journal like any other reader, so no call ever waits for it, and the
// journal itself is its queue during an outage.
type Forwarder struct {
	Journal   ports.Journal
	Store     ports.Store
	Collector ports.Collector
	// Address names the collector. Under a new one, forwarding starts again from the first record.
	Address string
}

// Progress names the last record that a collector has received.
type Progress struct {
	Address string         `json:"address"`
	Seq     uint64         `json:"seq"`
	End     ports.Position `json:"end"`
}

// Progress returns what has been delivered so far, by any process.
func (f *Forwarder) Progress() (Progress, error) {
	sent, err := state.Load[Progress](f.Store, forwardKey, forwardFormat)
	if errors.Is(err, fs.ErrNotExist) || err == nil && sent.Address != f.Address {
		return Progress{Address: f.Address}, nil
	}
	return sent, err
}

// Run forwards until ctx is done. It calls report once for each outage, when that begins.
func (f *Forwarder) Run(ctx context.Context, report func(error)) {
	pause, failing := pollEvery, false
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		err := f.CatchUp(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			report(fmt.Errorf("records are not reaching the collector, and wait in the journal until they do: %w", err))
		}
		failing = err != nil
		if failing {
			pause = min(2*pause, longestPause)
		} else {
			pause = pollEvery
		}
	}
}

// CatchUp delivers all that the collector lacks. Processes take turns, which keeps the order.
func (f *Forwarder) CatchUp(ctx context.Context) error {
	unlock, err := f.Store.Lock(ctx, forwardLock, ports.Exclusive)
	if err != nil {
		return err
	}
	defer unlock()
	sent, err := f.Progress()
	if err != nil {
		return err
	}
	for {
		batch, reached, err := f.nextBatch(sent)
		if err != nil || len(batch) == 0 {
			return err
		}
		if err := f.deliver(ctx, batch, reached); err != nil || len(batch) < batchRecords {
			return err
		}
		sent = reached
	}
}

func (f *Forwarder) deliver(ctx context.Context, batch []ports.Forwarded, reached Progress) error {
	// If a power cut lost a record that the collector has, the journal would later seem rewritten.
	if err := f.Journal.Sync(); err != nil {
		return err
	}
	if err := f.Collector.Deliver(ctx, batch); err != nil {
		return err
	}
	return state.Save(f.Store, forwardKey, forwardFormat, reached)
}

func (f *Forwarder) nextBatch(sent Progress) (batch []ports.Forwarded, after Progress, err error) {
	for line, err := range f.Journal.Lines(sent.End) {
		if err != nil {
			return nil, sent, err
		}
		sent.End = line.End
		if record, intact := audit.Parse(line.Text); intact {
			sent.Seq = record.Seq
			batch = append(batch, ports.Forwarded{Time: record.Time, Text: bytes.Clone(line.Text)})
		}
		if len(batch) == batchRecords {
			break
		}
	}
	return batch, sent, nil
}
