// Package runner runs a program for a client's call: a task, a command or a host program. It stores
// the output, makes a retried request run only once, and lets a run outlast its call as a job.
// What the program may reach is decided before, by packages programs and tasks.
//
// Read runner.go (how a run starts), run.go (its life in this process), answer.go (what the call answers),
// record.go and output.go (what is stored), and job.go (how a later call follows it, from any process).
package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// LongestTimeout is well inside the time for which a record is kept.
	LongestTimeout = 24 * time.Hour
	// mostRuns bounds one process's runs, those that calls wait for included.
	mostRuns = 64
	// pollEvery is how often the store is read for the state of another process's run.
	pollEvery = 50 * time.Millisecond
	// longestID bounds a request id, in bytes.
	longestID = 200
)

// ErrNoRequestID is for a tool that must never do its work twice.
var ErrNoRequestID = refusal.New(refusal.InvalidArgument, "request_id is empty; give any unique text, and the same again on a retry")

// Runner starts runs and keeps their records. It is safe for concurrent use.
type Runner struct {
	starter    *programs.Starter
	keeper     *core.Keeper
	store      ports.Store
	background sync.WaitGroup

	mu     sync.Mutex
	runs   map[string]*run
	starts int
	closed bool
}

// New returns a Runner that is closed with the keeper.
func New(keeper *core.Keeper, starter *programs.Starter) *Runner {
	r := &Runner{starter: starter, keeper: keeper, store: keeper.Store(), runs: map[string]*run{}}
	keeper.CloseWith(r)
	return r
}

// Order asks for one run.
type Order struct {
	// Name goes into the journal, so it must not be the client's text.
	Name string
	// RequestID, when set, makes the run happen at most once for this client.
	// Request is a digest of what was asked, to tell a retry from a reuse of the id.
	RequestID, Request string
	Timeout            time.Duration
	// Background makes the run a job from the start. It is refused if the client has too many.
	Background bool
	// Withdrawn, when set, is called several times a second, and true stops the run. So does revoking the client's key.
	Withdrawn func() bool
	// OnDraft says that the command's sandbox will have a draft of the project.
	OnDraft bool
	// Prepare returns the command of the run with that id, without its output. It is called
	// only if the run is really to start; when it fails, the request id stays unused.
	Prepare func(id string) (ports.Command, error)
	// Perform takes the place of Prepare for work that Hostkeep does itself and that must not happen twice either.
	Perform Work
	// Finish, when set, is called once all of the command's processes have ended, however they
	// ended, and adds to its record. Its context ends if the run is stopped or interrupted.
	Finish func(context.Context, *Record)
}

// Repeat is for a [core.Actor] to call before it asks the owner. If the order's
// request id has been used, it returns the action that answers with that run's result.
func (r *Runner) Repeat(call *core.Call, order Order) (action core.Action, found bool, err error) {
	if len(order.RequestID) > longestID {
		return action, false, refusal.New(refusal.InvalidArgument, "request_id is longer than %d bytes; choose a shorter one", longestID)
	}
	earlier, found, err := r.earlier(call.Client.Name, order)
	action.Run = func(ctx context.Context) (core.Answer, error) { return r.await(ctx, call, order, earlier, nil) }
	return action, found, err
}

// AskEveryTime is the work of a [core.Actor] whose every run the owner must allow, whatever their
// settings. Unless the call is a retry, plan is called to complete the order and say what to ask.
func (r *Runner) AskEveryTime(call *core.Call, order Order, plan func(*Order) (*ports.Proposal, error)) (core.Action, error) {
	if action, found, err := r.Repeat(call, order); found || err != nil {
		return action, err
	}
	ask, err := plan(&order)
	run := func(ctx context.Context) (core.Answer, error) { return r.Run(ctx, call, order) }
	return core.Action{Ask: ask, AlwaysAsk: true, Run: run}, err
}

// Run starts the order for the call's client, and answers with its output and exit code. A background
// order answers at once with its job; so does one that runs for long, if the client can follow jobs.
// If the request id has been used, it starts nothing and answers for that earlier run.
func (r *Runner) Run(ctx context.Context, call *core.Call, order Order) (core.Answer, error) {
	id := state.NewID()
	if order.RequestID != "" {
		id = RequestedID(call.Client.Name, order.RequestID)
	}
	for {
		// The lock comes first: whoever holds it is the only one who may write the record.
		unlock, lockErr := state.TryLock(r.store, aliveKey(id), ports.Exclusive)
		if lockErr != nil && !errors.Is(lockErr, context.Canceled) {
			return core.Answer{}, lockErr
		}
		earlier, found, err := r.earlier(call.Client.Name, order)
		if lockErr == nil {
			if !found && err == nil {
				return r.runNew(ctx, call, r.newRun(call, order, id, unlock))
			}
			unlock()
		}
		if found {
			return r.await(ctx, call, order, earlier, nil)
		}
		if err == nil {
			// A call with the same request id holds the lock, and is about to store its record.
			err = pause(ctx, pollEvery)
		}
		if err != nil {
			return core.Answer{}, err
		}
	}
}

// runNew starts a run and answers for it. Unless it has become a job by then, the run ends with the call.
func (r *Runner) runNew(ctx context.Context, call *core.Call, own *run) (core.Answer, error) {
	record := own.record
	if err := own.start(); err != nil {
		return core.Answer{}, err
	}
	defer own.release()
	return r.await(ctx, call, own.order, record, own)
}

// admit adds a run to those of this process, and now and then removes what old ones have left in the store.
func (r *Runner) admit(own *run) error {
	r.mu.Lock()
	if r.closed || len(r.runs) >= mostRuns {
		r.mu.Unlock()
		return refusal.New(refusal.Busy, "Hostkeep can start no more programs just now; try again when one has ended")
	}
	r.runs[own.id] = own
	due := r.starts%pruneEvery == 0
	r.starts++
	r.mu.Unlock()
	if due {
		if err := r.prune(); err != nil {
			r.keeper.Report(fmt.Errorf("remove old job output: %w", err))
		}
	}
	return nil
}

// Close interrupts this process's runs and waits until their processes have ended.
func (r *Runner) Close() error {
	r.mu.Lock()
	r.closed = true
	running := slices.Collect(maps.Values(r.runs))
	r.mu.Unlock()
	for _, own := range running {
		own.cancel(errInterrupted)
	}
	for _, own := range running {
		<-own.done
	}
	r.background.Wait()
	return nil
}

// Go is for an [Order.Finish] that has clearing up to do for which no answer should wait. Close waits for it.
func (r *Runner) Go(work func()) { r.background.Go(work) }

// pause waits for a time, unless ctx ends first.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
