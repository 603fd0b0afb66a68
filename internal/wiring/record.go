package wiring

import (
	"context"
	"errors"
	"iter"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/internal/trail"
)

// Record is the journal, opened for the owner to read. Unlike [Open], opening it adds nothing to it.
type Record struct{ state *Keeper }

// OpenRecord opens the journal in the configuration's state folder.
func OpenRecord(given config.Config) (*Record, error) {
	c, err := config.Resolve(given)
	if err != nil {
		return nil, err
	}
	state := &Keeper{started: c}
	if err := state.openState(); err != nil {
		return nil, errors.Join(err, state.Close())
	}
	return &Record{state}, nil
}

// Close lets go of the journal.
func (r *Record) Close() error { return r.state.Close() }

// Forwarder is nil if no collector is configured.
func (r *Record) Forwarder() (*trail.Forwarder, error) { return r.state.forwarder() }

// Verify checks the whole chain. Tampering is an [*trail.Break].
func (r *Record) Verify() (trail.Summary, error) {
	return trail.Verify(r.state.journal, r.state.store, nil)
}

// VerifyAgainst is Verify with a collector's copy, or nil, as a second opinion.
func (r *Record) VerifyAgainst(witness *trail.Witness) (trail.Summary, error) {
	return trail.Verify(r.state.journal, r.state.store, witness)
}

// Select yields the records that pass a filter, oldest first.
func (r *Record) Select(ctx context.Context, filter trail.Filter) iter.Seq2[audit.Record, error] {
	return trail.Select(ctx, r.state.journal, filter)
}

// Touched returns a test for the records of calls that used a path in a project.
func (r *Record) Touched(projectName, path string) (func(audit.Record) bool, error) {
	parsed, err := system.Syntax.Parse(path)
	if err != nil {
		return nil, err
	}
	return trail.Touched(r.state.store, projectName, parsed)
}
