package programs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

// Run is one run of a program, as one call sees it.
type Run struct {
	runner *Runner
	// own is set for the call that started the run. Only that one has the fields below record.
	own bool

	mu     sync.Mutex
	record Record
	// A run is listed once it has a stored record. One that a call waits for,
	// and that no retry can ask about, is spared the durable writes.
	listed   bool
	detached bool
	unlocks  []func()

	ctx    context.Context //nolint:containedctx // The run outlives the call that starts it.
	cancel context.CancelCauseFunc
	done   chan struct{}
}

// ID names the run, and its job if it becomes one.
func (r *Run) ID() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.record.ID
}

func (r *Run) prepare(order Order) (command ports.Command, err error) {
	switch {
	case order.Background:
		err = r.detach()
	case order.RequestID != "":
		err = r.list()
	}
	if err != nil || order.Perform != nil {
		return command, err
	}
	return order.Prepare(r.record.ID)
}

func (r *Run) list() error {
	err := r.runner.Save(r.record)
	r.listed = r.listed || err == nil
	return err
}

// detach makes the run a job, which the client can come back to by its id.
func (r *Run) detach() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.own {
		return nil
	}
	if r.record.State == Running {
		unlock, err := r.runner.takeSlot(r.record.Client)
		if err != nil {
			return err
		}
		r.unlocks = append(r.unlocks, unlock)
	}
	err := r.list()
	r.detached = err == nil
	return err
}

func (r *Run) execute(command ports.Command, order Order) {
	defer r.end()
	r.mu.Lock()
	record, options := r.record, r.runner.options
	r.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(r.ctx, record.Timeout, errTimedOut)
	var watching sync.WaitGroup
	watching.Go(func() { r.watch(ctx, record.ID, order.Revoked) })

	output := &outputWriter{store: options.Store, id: record.ID}
	redactor := options.Starter.Redact(output, command.Env...)
	var err error
	record.State = Exited
	if order.Perform != nil {
		err = r.runner.perform(ctx, record.ID, order, redactor)
	} else {
		command.Stdout, command.Stderr = redactor, redactor
		record.ExitCode, err = options.Starter.Run(ctx, command)
		err = explain(err, record.Name, command.Limits)
	}
	if unstarted, ok := errors.AsType[ports.InterpreterError](err); ok {
		record.Interpreter = unstarted.Interpreter
	}
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		record.State, record.Refusal, record.Failure, err = Failed, refused.Code, refused.Message, nil
	}
	if err != nil && ctx.Err() != nil {
		record.State, err = map[error]State{errStopped: Stopped, errTimedOut: TimedOut, errInterrupted: Interrupted}[context.Cause(ctx)], nil
	}
	cancel()
	watching.Wait()
	if err != nil {
		record.State, record.Failure = Failed, err.Error()
		// The process port keeps the machine's paths out of its errors; the store may not.
		if _, namesPath := errors.AsType[*fs.PathError](err); namesPath {
			record.Failure = refusal.From(err).Message
		}
	}
	// What the program did stands, whatever became of its output.
	if err := errors.Join(redactor.Close(), output.Close()); err != nil {
		record.Notes = append(record.Notes, "not all of its output could be kept: "+refusal.From(err).Message)
	}
	record.Ended, record.Bytes = options.Now().UTC(), output.size
	if record.State == Exited && r.isJob() && r.runner.isOvertaken(record) {
		record.Notes = append(record.Notes, "files were changed while it ran on its draft, so its result may not hold for them; run it again")
	}
	if order.Finish != nil {
		order.Finish(r.ctx, &record)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.detached {
		options.Log.Append(jobEnded(record))
	}
	r.record = record
	if r.listed {
		if err := r.list(); err != nil {
			options.Report(fmt.Errorf("save the result of job %s: %w", record.ID, err))
		}
	}
}

func (r *Run) isJob() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.detached
}

// watch notices what other processes decide about the run.
func (r *Run) watch(ctx context.Context, id string, revoked func() bool) {
	for pause(ctx, watchEvery) == nil {
		if _, err := r.runner.options.Store.Get(stopKey(id)); err == nil || revoked != nil && revoked() {
			r.cancel(errStopped)
		}
	}
}

func (r *Run) end() {
	r.mu.Lock()
	id, unlocks := r.record.ID, r.unlocks
	r.mu.Unlock()
	r.runner.mu.Lock()
	// Whoever finds the run gone also finds its place for a job free.
	delete(r.runner.runs, id)
	for _, unlock := range slices.Backward(unlocks) {
		unlock()
	}
	r.runner.mu.Unlock()
	r.cancel(nil)
	close(r.done)
}

// discard forgets a run that never started.
func (r *Run) discard() {
	if r.listed {
		_ = r.runner.options.Store.Delete(recordKey(r.record.ID)) // At worst a retry is told that it was interrupted.
	}
}

// local is the run as its starter has it, if that is this process and it has not ended.
func (r *Run) local() *Run {
	if r.own {
		return r
	}
	r.runner.mu.Lock()
	defer r.runner.mu.Unlock()
	return r.runner.runs[r.record.ID]
}

// Wait returns the run's record when it has ended, when the time is up, or when ctx is done.
func (r *Run) Wait(ctx context.Context, longest time.Duration) (Record, error) {
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	if local := r.local(); local != nil {
		select {
		case <-local.done:
		case <-ctx.Done():
		}
	}
	if r.own {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.record, nil
	}
	for {
		record, err := r.runner.Get(r.record.Client, r.record.ID)
		if err != nil || record.State != Running || pause(ctx, pollEvery) != nil {
			return record, err
		}
	}
}

// Stop tells the run to end, whichever process runs it. It does not wait.
func (r *Run) Stop() error {
	if local := r.local(); local != nil {
		local.cancel(errStopped)
		return nil
	}
	if r.record.State != Running {
		return nil
	}
	return r.runner.options.Store.Put(stopKey(r.record.ID), nil)
}

// release is for when the call is over. If the call started the run and did not
// make a job of it, the run is stopped; output that nobody can ask for is removed.
func (r *Run) release() {
	if !r.own || r.detached {
		return
	}
	r.cancel(errStopped)
	<-r.done
	if !r.listed {
		_ = r.runner.forgetOutput(r.record.ID) // Pruning takes what is left.
	}
}

// EventJobEnded is the journal's event for the end of a job.
const EventJobEnded = "job_ended"

func jobEnded(record Record) audit.Record {
	outcome := map[State]string{
		TimedOut: string(refusal.Timeout), Failed: string(refusal.Failed), Interrupted: audit.Interrupted, Stopped: audit.Interrupted, Exited: audit.OK,
	}[record.State]
	outcome = cmp.Or(string(record.Refusal), outcome)
	ended := audit.Record{Client: record.Client, Event: EventJobEnded, Outcome: outcome, Project: record.Project, Subject: record.Name, Ref: record.ID}
	if record.State == Exited && !record.Performed {
		ended.ExitCode = &record.ExitCode
	}
	return ended
}
