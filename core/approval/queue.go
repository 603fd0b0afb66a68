// Package approval keeps the questions that wait for the owner, and the grants
// that the owner gave. Both lie in the store, so a console in one process
// answers the calls of every other.
//
// Read request.go for requests and grants, queue.go for a call's side, owner.go for
// the owner's side, and document.go and migrate.go for how they are stored.
package approval

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// Lifetime is how long a request waits for the owner, and how long an answer waits for its client.
	Lifetime = 10 * time.Minute
	// maxWaiting is how many unanswered requests one client can have.
	maxWaiting = 20
	// pollEvery is how often a waiting call looks for its answer.
	pollEvery = 100 * time.Millisecond
)

// Options are what a [Queue] works with. Store and Log are required.
type Options struct {
	Store ports.Store
	// Log is a function because the log comes with the keeper, which needs its approver first.
	Log func() *audit.Log
	// Now is the clock; the default is [time.Now].
	Now func() time.Time
	// Arrived is called for each new request, in the process that made it. It must not block.
	Arrived func()
	// Advice tells a client how the owner can be reached.
	Advice func() string
}

// Queue is where calls leave their questions and the owner answers them. It is safe for concurrent use.
type Queue struct{ options Options }

var _ ports.Approver = (*Queue)(nil)

// NewQueue returns a queue on the store. All queues on one store share their requests and grants.
func NewQueue(options Options) *Queue {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Arrived == nil {
		options.Arrived = func() {}
	}
	if options.Advice == nil {
		options.Advice = func() string { return "" }
	}
	return &Queue{options}
}

// Approve implements [ports.Approver].
func (q *Queue) Approve(ctx context.Context, proposal ports.Proposal) (ports.Verdict, error) {
	// A caller that has gone must not use up an answer.
	if errors.Is(ctx.Err(), context.Canceled) {
		return ports.Verdict{}, nil
	}
	asked := newRequest(proposal, q.options.Now())
	id, leave, err := q.submit(asked, proposal)
	if err != nil {
		return ports.Verdict{}, err
	}
	if id == "" {
		return ports.Verdict{Decision: ports.Granted}, nil
	}
	if id == asked.ID {
		q.options.Arrived()
	}
	asked.ID = id
	verdict, running, err := q.await(ctx, asked)
	if running {
		verdict.Done = func(outcome ports.Outcome) {
			defer leave()
			q.finish(id, outcome)
		}
		return verdict, nil
	}
	leave()
	if err == nil && errors.Is(ctx.Err(), context.Canceled) {
		err = q.cancel(id)
	}
	return verdict, err
}

// Granted implements [ports.Granter]. A request that the owner has answered is left for Approve, which follows it to its end.
func (q *Queue) Granted(proposal ports.Proposal) (granted bool) {
	asked := newRequest(proposal, q.options.Now())
	err := q.update(func(d *document) error {
		pendingHere := func(r *Request) bool { return r.pending() && r.Scope == asked.Scope }
		granted = d.granted(asked) && !slices.ContainsFunc(d.Requests, pendingHere)
		return nil
	})
	return granted && err == nil
}

// submit returns the request that the call has made or joined, or "" if a grant covers it.
// The call counts as waiting for that request, or running under it, until it calls leave.
func (q *Queue) submit(asked Request, proposal ports.Proposal) (id string, leave func(), err error) {
	err = q.update(func(d *document) (err error) {
		same := slices.IndexFunc(d.Requests, func(r *Request) bool { return r.pending() && r.Fingerprint == asked.Fingerprint })
		switch {
		case same >= 0:
			id = d.Requests[same].ID
		case d.granted(asked):
			return nil
		default:
			id = asked.ID
			if err := q.add(d, asked, proposal); err != nil {
				return err
			}
		}
		leave, err = q.lock(callLock(id), ports.Shared)
		return err
	})
	if err != nil && leave != nil {
		leave()
	}
	return id, leave, err
}

// add stores a new request, unless its client has too many waiting.
func (q *Queue) add(d *document, asked Request, proposal ports.Proposal) error {
	waiting := 0
	for _, other := range d.Requests {
		if other.Client == asked.Client && other.State == stateWaiting {
			waiting++
		}
	}
	if waiting >= maxWaiting {
		return refusal.New(refusal.Busy, "%d requests of yours already wait for the owner, so nothing was done; "+
			"ask them to answer those in the console (hostkeep console)", waiting)
	}
	d.Requests = append(d.Requests, &asked)
	d.record(asked.event(eventAsked))
	return state.Save(q.options.Store, proposalKey(asked.ID), proposalFormat, proposal)
}

// await polls for the answer until ctx is done. Running says that this call is the one that runs the request.
func (q *Queue) await(ctx context.Context, asked Request) (verdict ports.Verdict, running bool, err error) {
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	for {
		err := q.update(func(d *document) error {
			verdict, running = d.collect(asked)
			return nil
		})
		if err != nil {
			return ports.Verdict{}, false, err
		}
		if verdict.Decision != ports.Undecided || verdict.Advice != "" {
			return verdict, running, nil
		}
		select {
		case <-poll.C:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			verdict.Advice = q.options.Advice()
			return verdict, false, nil
		}
	}
}

// collect takes the owner's answer. While the request waits, the verdict has neither a decision nor advice.
func (d *document) collect(asked Request) (verdict ports.Verdict, running bool) {
	verdict.Request = asked.ID
	request := cmp.Or(d.request(asked.ID), &Request{State: stateLapsed})
	switch {
	case request.State == stateDenied:
		verdict.Decision = ports.Denied
		return verdict, false
	case d.granted(asked):
		verdict.Decision = ports.Granted
	case request.State == stateAllowed:
		verdict.Decision = ports.AllowedOnce
	case request.State == stateWaiting:
		return verdict, false
	case request.Choice == Once && request.State != stateUnused && request.State != stateWithdrawn:
		verdict.Advice = "they allowed it once, and an identical call that waited beside this one has run; " +
			"look at its result before you send it again"
	default:
		verdict.Advice = "the request has lapsed or was withdrawn; send the call again to ask anew"
	}
	if !request.pending() {
		return verdict, false
	}
	d.advance(request, stateRunning)
	return verdict, true
}

// finish stores what came of a request. If that fails, the request is later listed as interrupted.
func (q *Queue) finish(id string, outcome ports.Outcome) {
	_ = q.update(func(d *document) error {
		if request := d.request(id); request != nil {
			request.Outcome = &outcome
			d.advance(request, stateFinished)
		}
		return nil
	})
}

// cancel ends a request whose last waiting call was cancelled.
func (q *Queue) cancel(id string) error {
	return q.update(func(d *document) error {
		if request := d.request(id); request != nil && request.State == stateWaiting && !q.hasCall(id) {
			d.record(request.event(eventCancelled))
			d.advance(request, stateCancelled)
		}
		return nil
	})
}
