package audit_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/adapters/statedir"
	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/internal/audittrail"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

// memory is a journal that a test can damage and make fail.
type memory struct {
	turn, mu sync.Mutex
	lines    []ports.Line
	full     bool
}

func (m *memory) Lock() (func(), error) { m.turn.Lock(); return m.turn.Unlock, nil }
func (m *memory) Sync() error           { return nil }

func (m *memory) setFull(full bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.full = full
}

func (m *memory) Append(day string, line []byte) (ports.Position, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.full {
		return ports.Position{}, errors.New("disk full")
	}
	end := ports.Position{Day: day, Offset: int64(len(m.lines) + 1)}
	m.lines = append(m.lines, ports.Line{Text: bytes.Clone(line[:len(line)-1]), End: end})
	return end, nil
}

func (m *memory) Lines(after ports.Position) iter.Seq2[ports.Line, error] {
	m.mu.Lock()
	defer m.mu.Unlock()
	lines := m.lines[min(int(after.Offset), len(m.lines)):]
	return func(yield func(ports.Line, error) bool) {
		for _, line := range lines {
			if !yield(line, nil) {
				return
			}
		}
	}
}

type chain struct {
	t       testing.TB
	journal *memory
	store   ports.Store
	now     time.Time
}

func newChain(t testing.TB) *chain {
	store, err := statedir.Open(t.TempDir())
	testkit.Must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return &chain{t, &memory{}, store, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
}

// start stands for a new process, beside which no other lives.
func (c *chain) start(process string) *audit.Log {
	log := audit.NewLog(c.journal, c.store, process, func() time.Time { return c.now }, func(error) {})
	log.Recover(nil, func(other string) bool { return other == process })
	c.t.Cleanup(func() { _ = log.Close() })
	return log
}

func (c *chain) fill(records int) {
	log := c.start("filler")
	for range records {
		log.Append(audit.Record{Client: "c", Tool: "read_file", Outcome: audit.OK})
		c.now = c.now.Add(7 * time.Hour)
	}
	testkit.Must(c.t, log.Close())
}

func (c *chain) outline() string {
	_, err := audittrail.Verify(c.journal, c.store, nil)
	testkit.Must(c.t, err)
	var parts []string
	for record := range audittrail.Select(c.t.Context(), c.journal, audittrail.Filter{}) {
		parts = append(parts, record.Tool+record.Event+":"+record.Outcome)
	}
	return strings.Join(parts, " ")
}

func TestAnyTamperingBreaksTheChain(t *testing.T) {
	c := newChain(t)
	c.fill(12)
	if summary, err := audittrail.Verify(c.journal, c.store, nil); err != nil || summary.Records != 12 {
		t.Fatalf("the untouched chain gave %+v, %v", summary, err)
	}
	random := rand.New(rand.NewPCG(5, 5))
	for round := range 2000 {
		lines := slices.Clone(c.journal.lines)
		i := random.IntN(len(lines))
		switch j := (i + 1 + random.IntN(len(lines)-1)) % len(lines); round % 6 {
		case 0:
			lines[i].Text = bytes.Clone(lines[i].Text)
			lines[i].Text[random.IntN(len(lines[i].Text))] ^= 1 << random.IntN(8)
		case 1:
			lines = slices.Delete(lines, i, i+1)
		case 2:
			lines[i], lines[j] = lines[j], lines[i]
		case 3:
			lines = lines[:i]
		case 4:
			lines = slices.Insert(lines, j, lines[i])
		case 5:
			lines = slices.DeleteFunc(lines, func(line ports.Line) bool { return line.End.Day == c.journal.lines[i].End.Day })
		}
		_, err := audittrail.Verify(&memory{lines: lines}, c.store, nil)
		if broken, ok := errors.AsType[*audittrail.Break](err); !ok || broken.Day == "" || broken.Line == 0 {
			t.Fatalf("tampering of kind %d at record %d gave %v", round%6, i+1, err)
		}
	}
}

func TestARecordThatIsForgedWithItsHashBreaksTheChain(t *testing.T) {
	c := newChain(t)
	c.fill(4)
	for i, line := range c.journal.lines {
		body, _, _ := bytes.Cut(bytes.Replace(line.Text, []byte("read_file"), []byte("file_info"), 1), []byte(`,"hash":`))
		lines := slices.Clone(c.journal.lines)
		lines[i].Text = fmt.Appendf(nil, `%s,"hash":"%x"}`, body, sha256.Sum256(body))
		if _, sound := audit.Parse(lines[i].Text); !sound {
			t.Fatalf("the forgery is no record: %s", lines[i].Text)
		}
		if _, err := audittrail.Verify(&memory{lines: lines}, c.store, nil); err == nil {
			t.Errorf("record %d was forged unnoticed", i+1)
		}
	}
}

func FuzzVerify(f *testing.F) {
	c := newChain(f)
	c.fill(3)
	f.Add(c.journal.lines[1].Text)
	f.Fuzz(func(t *testing.T, line []byte) {
		lines := slices.Clone(c.journal.lines)
		lines[1].Text = line
		if _, err := audittrail.Verify(&memory{lines: lines}, c.store, nil); (err == nil) != bytes.Equal(line, c.journal.lines[1].Text) {
			t.Errorf("%q gave %v", line, err)
		}
	})
}

func TestGoingOnDoesNotCoverACutTail(t *testing.T) {
	c := newChain(t)
	c.fill(5)
	c.journal.lines = c.journal.lines[:3]
	c.fill(5)
	if _, err := audittrail.Verify(c.journal, c.store, nil); err == nil {
		t.Error("the cut went unnoticed")
	}
}

func TestARemovedHeadLeavesAMark(t *testing.T) {
	c := newChain(t)
	c.fill(1)
	testkit.Must(t, c.store.Delete("audit/head.json"))
	if _, err := audittrail.Verify(c.journal, c.store, nil); err == nil {
		t.Error("the missing head went unnoticed")
	}
	c.fill(1)
	if got := c.outline(); got != "read_file:ok gap:ok read_file:ok" {
		t.Error(got)
	}
}

func TestAClockSetBackKeepsTheOrder(t *testing.T) {
	c := newChain(t)
	c.fill(5)
	c.now = c.now.AddDate(0, 0, -10)
	c.fill(1)
	if days := c.journal.lines; days[5].End.Day != days[4].End.Day {
		t.Errorf("wrote to %s after %s", days[5].End.Day, days[4].End.Day)
	}
}

func TestRecordsWaitForAFailingJournal(t *testing.T) {
	c := newChain(t)
	log := c.start("a")
	c.journal.setFull(true)
	if _, err := log.Intend(audit.Record{Tool: "write_file"}); err == nil {
		t.Error("an intent was taken that is not on disk")
	}
	for range 10_000 {
		testkit.Must(t, log.Admit())
		log.Append(audit.Record{Tool: "read_file", Outcome: audit.OK})
	}
	if log.Admit() == nil {
		t.Error("reads go on without bound")
	}
	c.journal.setFull(false)
	testkit.Must(t, log.Admit())
	if got := c.outline(); got != strings.TrimSpace(strings.Repeat("read_file:ok ", 10_000)) {
		t.Errorf("%.100s", got)
	}
}

func TestTheNextStartRecordsWhatADeadProcessLost(t *testing.T) {
	c := newChain(t)
	log := c.start("a")
	_, err := log.Intend(audit.Record{Tool: "run_task"})
	testkit.Must(t, err)
	c.journal.setFull(true)
	log.Append(audit.Record{Tool: "read_file", Outcome: audit.OK})
	if log.Close() == nil {
		t.Error("records were lost in silence")
	}
	c.journal.setFull(false)
	c.start("b")
	c.start("c")
	if got := c.outline(); got != "intent:ok gap:ok run_task:interrupted" {
		t.Error(got)
	}
}
