package console_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/adapters/journal"
	"github.com/hostkeep/hostkeep/adapters/statedir"
	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

type activity struct {
	Rows []struct {
		Number      int
		Seq         uint64
		Kind, Words string
	}
	Total, Newer      int
	Hours             []struct{ Counts map[string]int }
	Clients, Projects []string
}

func (a activity) charted(kind string) (sum int) {
	for _, hour := range a.Hours {
		sum += hour.Counts[kind]
	}
	return sum
}

func get[T any](c *caller, path string) (found T) {
	c.t.Helper()
	testkit.Must(c.t, json.Unmarshal(c.send(200, "GET", path), &found))
	return found
}

// writeDays records calls on each of the last days. Every fiftieth is refused, and every tenth is a key's.
func writeDays(t testing.TB, state string, days, calls int) (first time.Time) {
	store, err := statedir.Open(state)
	testkit.Must(t, err)
	defer store.Close()
	lines, err := journal.Open(filepath.Join(state, "journal"))
	testkit.Must(t, err)
	defer lines.Close()
	first = time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, 1-days)
	now := first
	log := audit.NewLog(lines, store, "00", func() time.Time { return now }, func(err error) { t.Error(err) })
	for n := range days * calls {
		now = first.AddDate(0, 0, n/calls)
		record := audit.Record{Client: "claude", Tool: "read_file", Project: "shop", Outcome: audit.OK}
		if n%10 == 0 {
			record.Client, record.Project = "claude#0a", "blog"
		}
		if n%50 == 1 {
			record.Outcome = "hidden"
		}
		log.Append(record)
	}
	testkit.Must(t, log.Close())
	return first
}

func TestEveryRecordCanBeReached(t *testing.T) {
	w := testkit.New(t)
	first := writeDays(t, w.State, 3, 150)
	c := newCaller(t, w.Open().Keeper)

	var seen []uint64
	for page := get[activity](c, "/api/activity"); len(page.Rows) > 0; {
		if page.Newer != len(seen) {
			t.Fatalf("after %d rows, %d are said to be newer", len(seen), page.Newer)
		}
		for _, row := range page.Rows {
			seen = append(seen, row.Seq)
		}
		page = get[activity](c, fmt.Sprint("/api/activity?before=", page.Rows[len(page.Rows)-1].Number))
	}
	slices.Reverse(seen)
	if len(slices.Compact(seen)) != 451 || !slices.IsSorted(seen) {
		t.Errorf("paging gave %d records, want 450 calls and the sign-in, in order", len(seen))
	}

	firstDay := "since=" + first.Format(time.RFC3339) + "&until=" + first.AddDate(0, 0, 1).Format(time.RFC3339)
	for query, want := range map[string]int{
		"kind=refused": 9, "client=claude": 405, "client=claude%230a": 45, "project=blog": 45, "client=nobody": 0,
		firstDay: 150, firstDay + "&kind=refused&project=shop": 3,
	} {
		if page := get[activity](c, "/api/activity?"+query); page.Total != want || len(page.Rows) != min(want, 50) {
			t.Errorf("%s: %d rows of %d, want %d", query, len(page.Rows), page.Total, want)
		}
	}
	if page := get[activity](c, "/api/activity?kind=refused&"+firstDay); page.charted("done") != 147 || page.Rows[0].Words != "the path is hidden, as secrets are" {
		t.Errorf("the first day: %+v", page)
	}
	if page := get[activity](c, "/api/activity"); fmt.Sprint(page.Clients, page.Projects) != "[claude claude#0a console] [blog shop]" {
		t.Errorf("the filters offer %q and %q", page.Clients, page.Projects)
	}
	c.send(409, "GET", "/api/activity?since=yesterday")
}

func TestTotalsFollowAJournalThatGetsShorter(t *testing.T) {
	w := testkit.New(t)
	writeDays(t, w.State, 3, 100)
	c := newCaller(t, w.Open().Keeper)
	days, _ := filepath.Glob(filepath.Join(w.State, "journal", "*.jsonl"))
	keep := func(day string, lines int) {
		content, err := os.ReadFile(day)
		testkit.Must(t, err)
		testkit.Must(t, os.WriteFile(day, bytes.Join(bytes.SplitAfter(content, []byte("\n"))[:lines], nil), 0o600))
	}
	want := func(total int) {
		t.Helper()
		if page := get[activity](c, "/api/activity?project=shop"); page.Total != total {
			t.Errorf("%d calls are counted, want %d", page.Total, total)
		}
	}
	want(270)
	keep(days[2], 50)
	want(225)
	keep(days[0], 0)
	want(135)
	testkit.Must(t, os.WriteFile(days[2], nil, 0o600))
	want(90)
}

func BenchmarkActivity(b *testing.B) {
	w := testkit.New(b)
	writeDays(b, w.State, 20, 10_000)
	keeper := w.Open().Keeper
	b.Run("first look at 200,000 records", func(b *testing.B) {
		for b.Loop() {
			get[activity](newCaller(b, keeper), "/api/activity")
		}
	})
	c := newCaller(b, keeper)
	get[activity](c, "/api/activity")
	for name, path := range map[string]string{"a page": "/api/activity", "a page of refusals": "/api/activity?kind=refused", "the chain": "/api/chain"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				c.send(200, "GET", path)
			}
		})
	}
}
