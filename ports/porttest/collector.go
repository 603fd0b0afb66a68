package porttest

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/ports"
)

// Collector checks a [ports.Collector]. Received returns all that the other end
// has kept so far, and stop takes that end away.
func Collector(t *testing.T, collector ports.Collector, received func() string, stop func()) {
	var lines []ports.Forwarded
	for n := range 2000 {
		text := fmt.Appendf(nil, `{"n":%d,"text":"größe \"%s\""}`, n, strings.Repeat("x", n))
		lines = append(lines, ports.Forwarded{Time: time.Now(), Text: text})
	}
	succeed(t, collector.Deliver(t.Context(), lines))
	last := string(lines[len(lines)-1].Text)
	eventually(func() bool { return strings.Contains(received(), last) }) // If it does not come, the next check says what is missing.
	rest := received()
	for n, line := range lines {
		var found bool
		if _, rest, found = strings.Cut(rest, string(line.Text)); !found {
			t.Fatalf("line %d is missing, changed or out of order", n)
		}
	}

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if collector.Deliver(ended, lines) == nil {
		t.Error("a delivery went on after its context had ended")
	}
	stop()
	if collector.Deliver(t.Context(), lines[:1]) == nil {
		t.Error("a delivery to nobody was called a success")
	}
}
