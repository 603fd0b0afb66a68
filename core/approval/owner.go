package approval

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

var errGone = refusal.New(refusal.NotFound, "this request has lapsed or was withdrawn")

// Overview is the queue's contents, oldest first.
type Overview struct {
	// Requests include those that have ended in the last day.
	Requests []Request
	Grants   []Grant
}

// Overview returns the requests and the grants.
func (q *Queue) Overview() (overview Overview, err error) {
	err = q.update(func(d *document) error {
		overview.Grants = d.Grants
		for _, stored := range d.Requests {
			request := *stored
			if request.pending() {
				request.CallWaits = q.hasCall(request.ID)
			}
			overview.Requests = append(overview.Requests, request)
		}
		return nil
	})
	return overview, err
}

// Proposal returns what a request shows. It never changes, so an answer to the id is an answer to what was shown.
func (q *Queue) Proposal(id string) (ports.Proposal, error) {
	if !state.IsID(id) {
		return ports.Proposal{}, errGone
	}
	proposal, err := state.Load[ports.Proposal](q.options.Store, proposalKey(id), proposalFormat)
	if errors.Is(err, fs.ErrNotExist) {
		err = errGone
	}
	return proposal, err
}

// Decide answers a waiting request. Only what a person pressed may lead here.
func (q *Queue) Decide(id string, choice Choice) error {
	if choice != Deny {
		release, err := q.notSuspended()
		if err != nil {
			return err
		}
		defer release()
	}
	return q.update(func(d *document) error {
		request := d.request(id)
		switch {
		case request != nil && request.Choice != "":
			return refusal.New(refusal.Conflict, "this request has been answered already")
		case request == nil || request.State != stateWaiting:
			return errGone
		case !slices.Contains(request.Choices(), choice):
			return refusal.New(refusal.InvalidArgument, "this request cannot be answered that way; allow it once, or deny it")
		case choice != Deny:
			return q.allow(d, request, choice)
		}
		// Unlike a permission, a denial must work while the journal does not.
		d.record(request.event(choiceEvents[Deny]))
		d.advance(request, stateDenied)
		request.Choice = Deny
		request.CallWaits = q.hasCall(id)
		return nil
	})
}

// allow records the permission first. A grant also answers the other waiting requests that it covers.
func (q *Queue) allow(d *document, request *Request, choice Choice) error {
	event := choiceEvents[choice]
	if q.options.Log().Commit(request.event(event)) != nil {
		return refusal.New(refusal.JournalUnavailable,
			"the journal cannot be written, so nothing can be allowed; check the state folder's disk")
	}
	answer := func(r *Request) {
		d.advance(r, stateAllowed)
		r.Choice = choice
		r.Lapses = d.now.Add(Lifetime)
	}
	answer(request)
	if choice == Once {
		return nil
	}
	grant := newGrant(*request, d.now)
	d.Grants = slices.DeleteFunc(d.Grants, func(g Grant) bool { return g.Scope == grant.Scope })
	d.Grants = append(d.Grants, grant)
	for _, other := range d.Requests {
		if other.State == stateWaiting && grant.covers(*other) {
			answer(other)
			d.record(other.event(event))
		}
	}
	return nil
}

// Revoke ends a grant, and so the requests that it allowed and that have not run. One that has ended already is no error.
func (q *Queue) Revoke(id string) error {
	return q.update(func(d *document) error {
		d.revokeGrants(func(g Grant) bool { return g.ID == id })
		d.expire(q.hasCall)
		return nil
	})
}

// Forget ends a client's grants, requests and unused answers, so that none passes to a later client of that name.
func (q *Queue) Forget(client string) error {
	return q.update(func(d *document) error {
		d.revokeGrants(func(g Grant) bool { return g.Client == client })
		for _, request := range d.Requests {
			if request.Client == client && request.pending() {
				d.record(request.event(eventWithdrawn))
				d.advance(request, stateWithdrawn)
			}
		}
		return nil
	})
}

const suspendedLock = "locks/approvals-suspended"

// Suspend keeps every queue that shares the store from allowing anything until
// resume is called. It is for while Hostkeep itself makes key presses or clicks,
// which a console could not tell from the owner's. Callers take turns.
func Suspend(ctx context.Context, store ports.Store) (resume func(), err error) {
	return store.Lock(ctx, suspendedLock, ports.Exclusive)
}

// notSuspended refuses during a suspension, and else keeps one from starting until release is called.
// It does not wait, since a press during a suspension may be Hostkeep's own and must not count afterwards.
func (q *Queue) notSuspended() (release func(), err error) {
	release, err = state.TryLock(q.options.Store, suspendedLock, ports.Shared)
	if errors.Is(err, context.Canceled) {
		err = refusal.New(refusal.Busy,
			"Hostkeep is using the keyboard or mouse for an assistant, so nothing can be allowed; press again in a moment")
	}
	return release, err
}
