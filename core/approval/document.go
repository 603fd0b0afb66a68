package approval

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	documentKey    = "approvals/ledger.json"
	documentFormat = 2
	documentLock   = "locks/approvals"
	lockWait       = 30 * time.Second

	// Proposals are large and never change, so they lie outside the document, which is read often.
	proposalGroup  = "approvals/proposals"
	proposalFormat = 1

	// An ended request can be read for this long, unless that many have ended since.
	keepEndedFor = 24 * time.Hour
	maxEnded     = 200
)

func proposalKey(id string) string { return proposalGroup + "/" + id }

// callLock is a lock that is shared by the calls that wait for a request or run under it,
// so it is free once their processes die.
func callLock(id string) string { return "locks/requests/" + id }

// document holds both requests and grants, so that an answer and its grant are stored together or not at all.
type document struct {
	Requests []*Request `json:"requests"`
	Grants   []Grant    `json:"grants"`

	now     time.Time
	changed bool
	// events are recorded once the document is stored.
	events []audit.Record
}

func (d *document) request(id string) *Request {
	if at := slices.IndexFunc(d.Requests, func(r *Request) bool { return r.ID == id }); at >= 0 {
		return d.Requests[at]
	}
	return nil
}

func (d *document) granted(r Request) bool {
	return slices.ContainsFunc(d.Grants, func(g Grant) bool { return g.covers(r) })
}

func (d *document) record(event audit.Record) {
	d.changed = true
	d.events = append(d.events, event)
}

func (d *document) advance(r *Request, to string) {
	d.changed = true
	r.State = to
	if !r.pending() && to != stateRunning {
		r.Ended = d.now
	}
}

func (d *document) revokeGrants(revoked func(Grant) bool) {
	for _, grant := range d.Grants {
		if revoked(grant) {
			d.record(newEvent(eventGrantRevoked, grant.ID, grant.Scope, grant.Description))
		}
	}
	d.Grants = slices.DeleteFunc(d.Grants, revoked)
}

// expire ends the grants and requests whose time is up, whose grant was revoked or whose process has died.
func (d *document) expire(hasCall func(id string) bool) {
	d.Grants = slices.DeleteFunc(d.Grants, func(g Grant) bool { return !g.Until.IsZero() && !d.now.Before(g.Until) })
	for _, r := range d.Requests {
		switch overdue := !d.now.Before(r.Lapses); {
		case r.State == stateWaiting && overdue:
			d.record(r.event(eventLapsed))
			d.advance(r, stateLapsed)
			r.Ended = r.Lapses
		case r.State == stateAllowed && overdue:
			d.advance(r, stateUnused)
			r.Ended = r.Lapses
		case r.State == stateAllowed && r.Choice != Once && !d.granted(*r):
			d.advance(r, stateWithdrawn)
		case r.State == stateRunning && !hasCall(r.ID):
			d.advance(r, stateInterrupted)
		}
	}
}

// dropOld forgets the ended requests that are too old or too many.
func (d *document) dropOld() {
	ended := 0
	for i, r := range slices.Backward(d.Requests) {
		if r.Ended.IsZero() {
			continue
		}
		ended++
		if ended > maxEnded || d.now.Sub(r.Ended) >= keepEndedFor {
			d.Requests = slices.Delete(d.Requests, i, i+1)
			d.changed = true
		}
	}
}

// update calls edit on the current document, under a lock that all processes share, and stores any change.
func (q *Queue) update(edit func(*document) error) error {
	unlock, err := q.lock(documentLock, ports.Exclusive)
	if err != nil {
		return fmt.Errorf("lock the approvals: %w", err)
	}
	defer unlock()
	d, err := q.load()
	if err != nil {
		return err
	}
	d.now = q.options.Now().UTC()
	d.expire(q.hasCall)
	d.dropOld()
	if err := edit(&d); err != nil || !d.changed {
		return err
	}
	if err := state.Save(q.options.Store, documentKey, documentFormat, d); err != nil {
		return err
	}
	for _, event := range d.events {
		q.options.Log().Append(event)
	}
	q.removeOrphans(&d)
	return nil
}

func (q *Queue) lock(key string, mode ports.LockMode) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	return q.options.Store.Lock(ctx, key, mode)
}

func (q *Queue) load() (document, error) {
	d, err := state.Load[document](q.options.Store, documentKey, documentFormat)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return d, nil
	}
	if old, notOld := state.Load[documentV1](q.options.Store, documentKey, 1); notOld == nil {
		return old.migrate(q), nil
	}
	return d, err
}

// hasCall reports whether a call waits for the request or runs under it. The caller holds the document's lock,
// or two such probes would take each other for a call.
func (q *Queue) hasCall(id string) bool { return state.Held(q.options.Store, callLock(id)) }

// removeOrphans removes the proposals that no request needs, also those that a crash left. They hold files' contents.
func (q *Queue) removeOrphans(d *document) {
	items, _ := q.options.Store.List(proposalGroup) // the next change tries again
	for _, item := range items {
		if d.request(item.Name) == nil {
			_ = q.options.Store.Delete(callLock(item.Name))
			_ = q.options.Store.Delete(proposalKey(item.Name))
		}
	}
}
