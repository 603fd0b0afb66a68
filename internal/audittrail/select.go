// Package audittrail is the owner's side of the audit trail that package audit writes.
//
// Read select.go for listing records, verify.go and witness.go for checking the
// chain, forward.go for copying it to a collector, and prune.go for removing old days.
package audittrail

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/ports"
)

// Filter picks records. A zero field lets all through.
type Filter struct {
	// After is where in the journal to start reading.
	After        ports.Position
	Since, Until time.Time
	Client       string
	// Tool is a tool's or an event's name.
	Tool    string
	Outcome string
	// Follow goes on with new records until the context is done.
	Follow bool
}

func (f Filter) matches(r audit.Record) bool {
	return !r.Time.Before(f.Since) && (f.Until.IsZero() || r.Time.Before(f.Until)) &&
		(f.Client == "" || f.Client == r.Client) &&
		(f.Tool == "" || f.Tool == r.Tool || f.Tool == r.Event) &&
		(f.Outcome == "" || f.Outcome == r.Outcome)
}

// Select yields the records that pass the filter, oldest first. The days before Since are not read.
// A line that does not match its hash is skipped; [Verify] reports it.
func Select(ctx context.Context, journal ports.Journal, filter Filter) iter.Seq2[audit.Record, error] {
	const followEvery = 200 * time.Millisecond
	return func(yield func(audit.Record, error) bool) {
		at := cmp.Or(filter.After, ports.Position{Day: dayOf(filter.Since)})
		for {
			for line, err := range journal.Lines(at) {
				if err != nil {
					yield(audit.Record{}, err)
					return
				}
				at = line.End
				if ctx.Err() != nil {
					return
				}
				record, intact := audit.Parse(line.Text)
				if intact && filter.matches(record) && !yield(record, nil) {
					return
				}
			}
			if !filter.Follow {
				return
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(followEvery):
			}
		}
	}
}

func dayOf(moment time.Time) string { return moment.UTC().Format(time.DateOnly) }

// Touched returns a test for the records that named path, or a folder above it with all that it holds.
func Touched(store ports.Store, projectName string, path project.Path) (func(audit.Record) bool, error) {
	uses := []audit.Use{{Path: path}, {Path: project.Top, Tree: true}}
	for above := range path.Descent() {
		uses = append(uses, audit.Use{Path: above, Tree: true})
	}
	wanted, err := audit.Digests(store, projectName, uses)
	isWanted := func(digest string) bool { return slices.Contains(wanted, digest) }
	return func(record audit.Record) bool {
		return record.Event != audit.EventIntent && slices.ContainsFunc(record.Paths, isWanted)
	}, err
}
