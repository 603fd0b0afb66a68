package porttest

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/hostkeep/hostkeep/ports"
)

// Journal checks a [ports.Journal]. Each test gets a new folder, and every call
// of open with that folder stands for one more process that uses the same journal.
func Journal(t *testing.T, open func(t *testing.T, folder string) ports.Journal) {
	const day, nextDay = "2026-01-01", "2026-01-02"
	pair := func(t *testing.T) (ports.Journal, ports.Journal) {
		folder := t.TempDir()
		return open(t, folder), open(t, folder)
	}
	t.Run("YieldsLinesInOrderAcrossDays", func(t *testing.T) {
		writer, reader := pair(t)
		wantLines(t, reader, ports.Position{})
		first := appendLine(t, writer, day, "one")
		wantLines(t, reader, first)
		appendLine(t, reader, day, "two")
		last := appendLine(t, writer, nextDay, "three")
		succeed(t, reader.Sync())
		wantLines(t, reader, ports.Position{}, "one", "two", "three")
		if end := wantLines(t, reader, first, "two", "three"); end != last {
			t.Errorf("the last line ends at %v, but Append said %v", end, last)
		}
		wantLines(t, reader, last)
		for range reader.Lines(ports.Position{}) {
			break // an iterator that goes on panics
		}
	})
	t.Run("LockKeepsOtherWritersOut", func(t *testing.T) {
		a, b := pair(t)
		var writers sync.WaitGroup
		var want []string
		for n := range 40 {
			want = append(want, fmt.Sprint(n))
			writers.Go(func() { appendCount(t, []ports.Journal{a, b}[n%2], day) })
		}
		writers.Wait()
		wantLines(t, a, ports.Position{}, want...)
	})
}

func appendLine(t *testing.T, journal ports.Journal, day, text string) ports.Position {
	t.Helper()
	unlock, err := journal.Lock()
	succeed(t, err)
	defer unlock()
	end, err := journal.Append(day, []byte(text+"\n"))
	succeed(t, err)
	return end
}

// appendCount adds a line that says how many there were, as the chain does with its numbers.
func appendCount(t *testing.T, journal ports.Journal, day string) {
	unlock, err := journal.Lock()
	if err != nil {
		t.Error(err)
		return
	}
	defer unlock()
	count := 0
	for range journal.Lines(ports.Position{}) {
		count++
	}
	if _, err := journal.Append(day, fmt.Appendln(nil, count)); err != nil {
		t.Error(err)
	}
}

func wantLines(t *testing.T, journal ports.Journal, after ports.Position, want ...string) (end ports.Position) {
	t.Helper()
	var got []string
	for line, err := range journal.Lines(after) {
		succeed(t, err)
		got, end = append(got, string(line.Text)), line.End
	}
	if !slices.Equal(got, want) {
		t.Errorf("after %v: got %q, want %q", after, got, want)
	}
	return end
}
