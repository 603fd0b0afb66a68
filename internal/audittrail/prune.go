package audittrail

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/ports"
)

// eventPrune says that the owner removed the records up to the number in its Ref.
const eventPrune = "prune"

// Pruner removes old days from a journal, in such a way that the rest still verifies.
type Pruner struct {
	Journal ports.Journal
	Store   ports.Store
	Log     *audit.Log
	Now     func() time.Time
	// Forwarder, if there is one, keeps back what its collector does not have yet.
	Forwarder *Forwarder
}

// Prune removes the whole days that ended before a moment, and returns how many records went.
func (p Pruner) Prune(before time.Time) (uint64, error) {
	journal, can := p.Journal.(ports.Pruner)
	if !can {
		return 0, errors.New("this journal cannot be pruned")
	}
	summary, err := Verify(p.Journal, p.Store, nil)
	if err != nil {
		return 0, fmt.Errorf("nothing was removed, since it would destroy evidence: %w", err)
	}
	firstKept := min(dayOf(before), dayOf(p.Now()))
	through := summary.Pruned
	for line, err := range p.Journal.Lines(ports.Position{}) {
		if err != nil {
			return 0, err
		}
		if line.End.Day >= firstKept {
			break
		}
		through++
	}
	if through == summary.Pruned {
		return 0, nil
	}
	if p.Forwarder != nil {
		if sent, err := p.Forwarder.Progress(); err != nil || sent.Seq < through {
			return 0, errors.Join(err, errors.New("nothing was removed, since the collector does not have all of those records yet"))
		}
	}
	event := audit.Record{Event: eventPrune, Outcome: audit.OK, Ref: strconv.FormatUint(through, 10)}
	if err := p.Log.Commit(event); err != nil {
		return 0, err
	}
	return through - summary.Pruned, journal.RemoveBefore(firstKept)
}
