package audittrail_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/adapters/journal"
	"github.com/hostkeep/hostkeep/adapters/statedir"
	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/internal/audittrail"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

// chain is a journal and its store, with a clock that the test sets.
type chain struct {
	t       testing.TB
	journal *journal.Journal
	store   ports.Store
	now     time.Time
}

func newChain(t testing.TB) *chain {
	store, err := statedir.Open(t.TempDir())
	testkit.Must(t, err)
	days, err := journal.Open(filepath.Join(t.TempDir(), "journal"))
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, errors.Join(days.Close(), store.Close())) })
	return &chain{t, days, store, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
}

func (c *chain) clock() time.Time { return c.now }

func (c *chain) newLog() *audit.Log {
	return audit.NewLog(c.journal, c.store, "a", c.clock, func(error) {})
}

func (c *chain) fill(records int, used ...audit.Use) {
	log := c.newLog()
	for range records {
		log.Append(audit.Record{Client: "laptop", Tool: "read_file", Outcome: audit.OK, Project: "shop", Used: used})
		c.now = c.now.Add(time.Millisecond)
	}
	testkit.Must(c.t, log.Close())
}

// logFile is a collector that writes as syslog daemons do.
type logFile struct {
	strings.Builder
	down bool
}

func (l *logFile) Deliver(_ context.Context, lines []ports.Forwarded) error {
	for _, line := range lines {
		fmt.Fprintf(l, "Jan  1 00:00:00 box hostkeep %s\r\nJan  1 00:00:00 box cron: {unrelated}\n", line.Text)
		if l.down {
			return errors.New("connection reset")
		}
	}
	return nil
}

func (c *chain) against(collected *logFile) (audittrail.Summary, error) {
	witness, err := audittrail.ReadWitness(strings.NewReader(collected.String()))
	testkit.Must(c.t, err)
	return audittrail.Verify(c.journal, c.store, witness)
}

func (c *chain) forwarder(to *logFile) *audittrail.Forwarder {
	return &audittrail.Forwarder{Journal: c.journal, Store: c.store, Collector: to, Address: "collector"}
}

func TestARewrittenJournalShowsAgainstTheCollectorsCopy(t *testing.T) {
	honest, collected := newChain(t), &logFile{down: true}
	honest.fill(6)
	if honest.forwarder(collected).CatchUp(t.Context()) == nil {
		t.Fatal("the outage went unnoticed")
	}
	collected.down = false
	testkit.Must(t, honest.forwarder(collected).CatchUp(t.Context()))
	honest.fill(2)
	if summary, err := honest.against(collected); err != nil || summary.Witnessed != 6 {
		t.Fatalf("the honest journal gave %+v, %v", summary, err)
	}

	shorter, other := newChain(t), newChain(t)
	shorter.fill(4)
	other.fill(3)
	other.now = other.now.Add(time.Second)
	other.fill(6)
	exposed := func(forged *chain, want string) {
		if _, err := audittrail.Verify(forged.journal, forged.store, nil); err != nil {
			t.Errorf("by itself the forged journal gave %v", err)
		}
		if _, err := forged.against(collected); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	exposed(shorter, "the collector has record 6")
	exposed(other, "rewritten")
	// Sending the new chain too does not make the collector forget the old one.
	testkit.Must(t, other.forwarder(collected).CatchUp(t.Context()))
	exposed(other, "rewritten")
}

func TestPrunedDaysVerifyAndRemovedOnesDoNot(t *testing.T) {
	c := newChain(t)
	days, start, log := c.journal, c.now, c.newLog()
	defer log.Close()
	for n := range 10 {
		c.now = start.AddDate(0, 0, n/2)
		log.Append(audit.Record{Client: fmt.Sprint("client", n%2), Tool: "read_file", Outcome: audit.OK})
	}
	pruner := audittrail.Pruner{Journal: days, Store: c.store, Log: log, Now: c.clock}
	behind := pruner
	behind.Forwarder = c.forwarder(nil)
	if _, err := behind.Prune(start.AddDate(0, 0, 2)); err == nil {
		t.Error("records were removed that the collector lacks")
	}
	for _, day := range []int{1, 2} {
		if removed, err := pruner.Prune(start.AddDate(0, 0, day)); removed != 2 {
			t.Fatalf("removed %d, %v", removed, err)
		}
	}
	if summary, err := audittrail.Verify(days, c.store, nil); err != nil || summary.Pruned != 4 || summary.Records != 8 {
		t.Errorf("got %+v, %v", summary, err)
	}
	var selected []uint64
	for record := range audittrail.Select(t.Context(), days, audittrail.Filter{Since: start.AddDate(0, 0, 3), Client: "client1", Tool: "read_file"}) {
		selected = append(selected, record.Seq)
	}
	if !slices.Equal(selected, []uint64{8, 10}) {
		t.Errorf("selected %v", selected)
	}

	testkit.Must(t, days.RemoveBefore("2026-01-04"))
	if _, err := audittrail.Verify(days, c.store, nil); err == nil || !strings.HasPrefix(err.Error(), "2026-01-04.jsonl, line 1") {
		t.Errorf("a day that was removed by hand gave %v", err)
	}
	if _, err := pruner.Prune(c.now); err == nil {
		t.Error("pruning covered it up")
	}
}

// BenchmarkMillionRecords shows what a long journal costs to verify, and that start-up does not feel it.
func BenchmarkMillionRecords(b *testing.B) {
	for _, records := range []int{1, 1_000_000} {
		c := newChain(b)
		c.fill(records, audit.Use{Path: "a"})
		b.Run(fmt.Sprint("verify/", records), func(b *testing.B) {
			for b.Loop() {
				_, err := audittrail.Verify(c.journal, c.store, nil)
				testkit.Must(b, err)
			}
		})
		b.Run(fmt.Sprint("start/", records), func(b *testing.B) {
			for b.Loop() {
				c.newLog().Recover(nil, func(string) bool { return true })
			}
		})
	}
}
