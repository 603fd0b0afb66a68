package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// maxWaiting is how many records may wait for a failing journal before reads stop too.
	maxWaiting = 10_000
	// checkpointDelay is how long a record may stay unsynced and ahead of the stored head.
	checkpointDelay = time.Second
	// behindGroup has a mark for each process that holds unwritten records, so that their loss is noticed.
	behindGroup = "audit/behind"
)

// Log appends to the chain, which it shares with other processes. It is safe for concurrent use.
type Log struct {
	journal ports.Journal
	store   ports.Store
	process string
	now     func() time.Time
	report  func(error)

	checkpointing sync.Mutex

	mu   sync.Mutex
	head Head
	// digestKey is loaded when the first record names a path.
	digestKey []byte
	// waiting are the records that the journal has not taken yet.
	waiting []Record
	// dropped counts the records that were lost because waiting was full.
	dropped int
	// failing says that the last write failed.
	failing bool
	// timer is set while a checkpoint is due.
	timer  *time.Timer
	closed bool
}

// NewLog returns the log of the process with this id. It calls report when the journal starts to fail.
func NewLog(journal ports.Journal, store ports.Store, process string, now func() time.Time, report func(error)) *Log {
	return &Log{journal: journal, store: store, process: process, now: now, report: report}
}

// Append writes a record, or keeps it until the journal takes records again.
func (l *Log) Append(record Record) {
	record.Time = l.now()
	l.mu.Lock()
	defer l.mu.Unlock()
	// Calls that were admitted before the limit was reached still find room.
	if len(l.waiting) < 2*maxWaiting {
		l.waiting = append(l.waiting, record)
	} else {
		l.dropped++
	}
	_ = l.flush(nil) // the record waits
}

// Admit says whether a new call may start. It fails while too many records wait for the journal.
func (l *Log) Admit() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) < maxWaiting {
		return nil
	}
	return l.flush(nil)
}

// Intend writes that a call is about to have an effect. The effect must not begin until this
// and then [Log.Sync] have succeeded. The call's own record carries the returned id as its Intent.
func (l *Log) Intend(call Record) (id string, err error) {
	intent := Record{
		Client: call.Client, Event: EventIntent, Outcome: OK, Project: call.Project, For: call.Tool,
		Subject: call.Subject, Ref: call.Ref, Intent: state.NewID(), Process: l.process, Used: call.Used,
	}
	if err := l.writeNow(intent); err != nil {
		return "", err
	}
	return intent.Intent, nil
}

// Sync makes the records that were written durable.
func (l *Log) Sync() error { return l.journal.Sync() }

// Commit puts an event on disk before it happens. If that fails, the event must not happen.
func (l *Log) Commit(event Record) error {
	if err := l.writeNow(event); err != nil {
		return err
	}
	return l.Sync()
}

// writeNow is Append for a record that is dropped if the journal does not take it at once.
func (l *Log) writeNow(record Record) error {
	record.Time = l.now()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.flush(&record)
}

// flush writes the waiting records and then last, which is not kept if that fails.
func (l *Log) flush(last *Record) error {
	err := l.write(last)
	if err != nil && !l.failing {
		l.report(fmt.Errorf("the journal cannot be written, so changes are refused until it can: %w", err))
		if mark, err := l.store.Create(behindGroup + "/" + l.process); err == nil {
			_ = mark.Close()
		}
	} else if err == nil && l.failing {
		_ = l.store.Delete(behindGroup + "/" + l.process) // a mark that stays only causes a false gap record
	}
	l.failing = err != nil
	if l.timer == nil && !l.closed {
		l.timer = time.AfterFunc(checkpointDelay, func() { _ = l.checkpoint() })
	}
	return err
}

func (l *Log) write(last *Record) error {
	unlock, err := l.journal.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	if err := l.refresh(); err != nil {
		return err
	}
	for i, record := range l.waiting {
		if err := l.link(record); err != nil {
			l.waiting = l.waiting[i:]
			return err
		}
	}
	l.waiting = l.waiting[:0]
	if l.dropped > 0 {
		if err := l.link(l.gap(l.process)); err != nil {
			return err
		}
		l.dropped = 0
	}
	if last != nil {
		return l.link(*last)
	}
	return nil
}

// refresh finds the end of the chain. After a pause it starts from the stored
// head, which skips what others wrote and notices if that was cut off since.
func (l *Log) refresh() error {
	if l.timer != nil && !l.failing {
		return l.head.catchUp(l.journal)
	}
	stored, err := LoadHead(l.store)
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing {
		return err
	}
	if stored.Seq > l.head.Seq {
		l.head = stored
	}
	if err := l.head.catchUp(l.journal); err != nil || !missing {
		return err
	}
	// The head is stored before the first record, so one that is missing later was removed.
	if l.head.Seq > 0 {
		if err := errors.Join(l.link(l.gap("")), l.journal.Sync()); err != nil {
			return err
		}
	}
	return saveHead(l.store, l.head)
}

func (l *Log) gap(process string) Record {
	return Record{Time: l.now(), Event: EventGap, Outcome: OK, Process: process}
}

// link appends one record after the head. The journal is locked.
func (l *Log) link(record Record) error {
	if len(record.Used) > 0 && l.digestKey == nil {
		key, err := loadKey(l.store)
		if err != nil {
			return err
		}
		l.digestKey = key
	}
	record.Paths = appendDigests(record.Paths, l.digestKey, record.Project, record.Used)
	if name, key, has := strings.Cut(record.Client, KeyMark); has {
		record.Client, record.Key = name, key
	}
	record.Time = record.Time.UTC().Truncate(time.Microsecond)
	record.Seq, record.Prev = l.head.Seq+1, l.head.Hash
	line, hash, err := seal(record)
	if err != nil {
		return err
	}
	// A clock that is set back must not reopen an earlier day.
	end, err := l.journal.Append(max(record.Time.Format(time.DateOnly), l.head.End.Day), line)
	if err != nil {
		return err
	}
	record.Hash = hash
	l.head.advance(record)
	l.head.End = end
	return nil
}

// checkpoint retries what waits, syncs the journal and stores the head.
func (l *Log) checkpoint() error {
	l.checkpointing.Lock()
	defer l.checkpointing.Unlock()
	l.mu.Lock()
	if l.timer == nil {
		l.mu.Unlock()
		return nil
	}
	l.timer.Stop()
	l.timer = nil
	var unwritten error
	if len(l.waiting) > 0 {
		unwritten = l.flush(nil)
	}
	reached := l.head
	reached.Open = slices.Clone(reached.Open)
	l.mu.Unlock()

	err := l.journal.Sync()
	if err == nil {
		err = saveHead(l.store, reached)
	}
	if err != nil && unwritten == nil {
		l.report(fmt.Errorf("store the journal's head: %w", err))
	}
	return errors.Join(unwritten, err)
}

// Close makes the last records durable. If some could not be written, the next start records the gap.
func (l *Log) Close() error {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	return l.checkpoint()
}
