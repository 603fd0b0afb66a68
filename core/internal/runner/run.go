package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

// watchEvery is how often a run checks whether it is to stop.
const watchEvery = 250 * time.Millisecond

// Why a run's context ends.
var (
	errStopped     = errors.New("stopped")
	errTimedOut    = errors.New("timed out")
	errInterrupted = errors.New("interrupted")
)

// stateAfter gives the state of a run that was ended from outside.
var stateAfter = map[error]State{errStopped: Stopped, errTimedOut: TimedOut, errInterrupted: Interrupted}

// run is one that this process has started.
type run struct {
	runner *Runner
	id     string
	order  Order
	client core.Client

	mu     sync.Mutex
	record Record
	// stored is set once the record is in the store. A run that its call waits
	// for, and that no retry can ask about, is spared those durable writes.
	stored  bool
	isJob   bool
	unlocks []func()

	ctx    context.Context //nolint:containedctx // The run outlives the call that starts it.
	cancel context.CancelCauseFunc
	done   chan struct{}
}

// newRun takes over the lock on the run's id.
func (r *Runner) newRun(call *core.Call, order Order, id string, unlock func()) *run {
	own := &run{runner: r, id: id, order: order, client: call.Client, done: make(chan struct{}), unlocks: []func(){unlock}}
	own.ctx, own.cancel = context.WithCancelCause(context.Background())
	own.record = Record{
		ID: id, Client: call.Client.Name, Name: order.Name, Request: order.Request,
		Timeout: min(order.Timeout, LongestTimeout), Started: r.keeper.Now().UTC(), State: Running,
		Performed: order.Perform != nil, OnDraft: order.OnDraft,
	}
	if call.Project != nil {
		own.record.Project = call.Project.Name()
	}
	return own
}

// start prepares the command and lets it run. After an error nothing is left of the run.
func (r *run) start() error {
	started := false
	// This is deferred so that a panic in Prepare does not leave Close waiting for good.
	defer func() {
		if started {
			return
		}
		if r.stored {
			_ = r.runner.store.Delete(recordKey(r.id)) // At worst a retry is told that it was interrupted.
		}
		r.end()
	}()
	err := r.runner.admit(r)
	switch {
	case err != nil:
	case r.order.Background:
		err = r.becomeJob()
	case r.order.RequestID != "":
		err = r.save()
	}
	var command ports.Command
	if err == nil && r.order.Perform == nil {
		command, err = r.order.Prepare(r.id)
	}
	if err != nil {
		return err
	}
	started = true
	go r.execute(command, r.record)
	return nil
}

func (r *run) save() error {
	err := r.runner.Save(r.record)
	r.stored = r.stored || err == nil
	return err
}

// becomeJob lets the run outlast its call. The client can come back to it by its id.
func (r *run) becomeJob() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	freeSlot := func() {}
	if r.record.State == Running {
		if freeSlot, err = r.runner.takeSlot(r.client.Name); err != nil {
			return err
		}
	}
	if err := r.save(); err != nil {
		freeSlot()
		return err
	}
	r.isJob, r.unlocks = true, append(r.unlocks, freeSlot)
	return nil
}

// execute is the run's goroutine. It fills in its own copy of the record, and publishes that at the end.
func (r *run) execute(command ports.Command, record Record) {
	defer r.end()
	keeper := r.runner.keeper
	output := &outputWriter{store: r.runner.store, id: r.id}
	redactor := r.runner.starter.Redact(output, command.Env...)
	r.catchPanic(&record, func() { r.work(command, redactor, &record) })
	// The program's effects remain, even if its output was lost.
	if err := errors.Join(redactor.Close(), output.Close()); err != nil {
		record.Note("not all of its output could be kept: " + refusal.From(err).Message)
	}
	record.Ended, record.Bytes = keeper.Now().UTC(), output.size

	r.catchPanic(&record, func() { r.finish(&record) })

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.isJob {
		keeper.Log().Append(jobEnded(record))
	}
	r.record = record
	if r.stored {
		if err := r.save(); err != nil {
			keeper.Report(fmt.Errorf("save the result of job %s: %w", r.id, err))
		}
	}
}

// work runs the command, or the order's Perform, until it ends or has to stop, and puts in the record how it ended.
func (r *run) work(command ports.Command, output io.Writer, record *Record) {
	ctx, cancel := context.WithTimeoutCause(r.ctx, record.Timeout, errTimedOut)
	var watching sync.WaitGroup
	watching.Go(func() { r.watch(ctx) })
	defer watching.Wait()
	defer cancel()

	var err error
	if r.order.Perform != nil {
		err = r.perform(ctx, output)
	} else {
		command.Stdout, command.Stderr = output, output
		record.ExitCode, err = r.runner.starter.Run(ctx, command)
		err = explain(err, record.Name, command.Limits)
	}
	if unstarted, ok := errors.AsType[ports.InterpreterError](err); ok {
		record.Interpreter = unstarted.Interpreter
	}
	refused, isRefusal := errors.AsType[*refusal.Error](err)
	_, namesPath := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		record.State = Exited
	case isRefusal:
		record.State, record.cause = Failed, *refused
		record.Refusal, record.Failure = refused.Code, refused.Message
	case ctx.Err() != nil:
		record.State = stateAfter[context.Cause(ctx)]
	case namesPath:
		// The process port keeps the machine's paths out of its errors; the store may not.
		record.State, record.Failure = Failed, refusal.From(err).Message
	default:
		record.State, record.Failure = Failed, err.Error()
	}
}

// finish does what is left once the run's processes have ended.
func (r *run) finish(record *Record) {
	r.mu.Lock()
	isJob := r.isJob
	r.mu.Unlock()
	if isJob && record.State == Exited && r.runner.isOvertaken(*record) {
		record.Note("files were changed while it ran on its draft, so its result may not hold for them; run it again")
	}
	if r.order.Finish != nil {
		r.order.Finish(r.ctx, record)
	}
}

// catchPanic is for the run's goroutine, where the dispatcher cannot keep a panic from ending the process.
func (r *run) catchPanic(record *Record, step func()) {
	defer func() {
		if cause := recover(); cause != nil {
			r.runner.keeper.Report(fmt.Errorf("%s panicked: %v\n%s", r.order.Name, cause, debug.Stack()))
			record.State, record.Failure = Failed, "it broke down"
		}
	}()
	step()
}

// explain gives a refusal for the failures of a program that a client or the owner can do something about.
func explain(err error, name string, limits *ports.Limits) error {
	if taken, ok := errors.AsType[ports.PortError](err); ok {
		return refusal.New(refusal.Busy,
			"%s did not start, as port %d is in use; stop the job that has it, or tell the owner", name, taken.Port)
	}
	const advice = "; give it less to do, or ask the owner to "
	ended := func(why string, limit int64) error {
		return refusal.New(refusal.TooLarge, "%s was ended for "+why, name, limit)
	}
	switch {
	case errors.Is(err, ports.ErrMemoryLimit):
		return ended("using over %d bytes of memory"+advice+"raise limits.task_memory_bytes", limits.MemoryBytes)
	case errors.Is(err, ports.ErrDiskLimit):
		return ended("writing over %d bytes"+advice+"raise limits.task_disk_bytes", limits.DiskBytes)
	case errors.Is(err, ports.ErrThreadLimit):
		return ended("having over %d processes and threads; have it do less at once", int64(limits.Threads))
	case errors.Is(err, ports.ErrDiskFull):
		return refusal.New(refusal.TooLarge, "%s was ended, as the disk that it writes to is nearly full"+advice+"make room", name)
	}
	return err
}

// watch stops the run when another process has asked for that, or when the client has lost its right to it.
func (r *run) watch(ctx context.Context) {
	says := func(test func() bool) bool { return test != nil && test() }
	for pause(ctx, watchEvery) == nil {
		if _, err := r.runner.store.Get(stopKey(r.id)); err == nil || says(r.order.Withdrawn) || says(r.client.Revoked) {
			r.cancel(errStopped)
		}
	}
}

// end releases the run's locks, and wakes those who wait for it.
func (r *run) end() {
	r.mu.Lock()
	unlocks := r.unlocks
	r.mu.Unlock()
	r.runner.mu.Lock()
	// Whoever finds the run gone also finds its slot free.
	delete(r.runner.runs, r.id)
	for _, unlock := range slices.Backward(unlocks) {
		unlock()
	}
	r.runner.mu.Unlock()
	r.cancel(nil)
	close(r.done)
}

// wait returns the record when the run has ended, or as it stands when the time is up or ctx ends.
func (r *run) wait(ctx context.Context, longest time.Duration) Record {
	select {
	case <-r.done:
	case <-time.After(longest):
	case <-ctx.Done():
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.record
}

// release is for when the run's call is over. It stops a run that is not a job, and removes output that nobody can ask for.
func (r *run) release() {
	if r.isJob {
		return
	}
	r.cancel(errStopped)
	<-r.done
	if !r.stored {
		_ = r.runner.forgetOutput(r.id) // Pruning takes what is left.
	}
}

// jobEnded is what the journal says of the end of a job.
func jobEnded(record Record) audit.Record {
	outcomes := map[State]string{
		Exited: audit.OK, TimedOut: string(refusal.Timeout), Failed: string(refusal.Failed),
		Interrupted: audit.Interrupted, Stopped: audit.Interrupted,
	}
	ended := audit.Record{
		Client: record.Client, Event: programs.EventJobEnded, Outcome: cmp.Or(string(record.Refusal), outcomes[record.State]),
		Project: record.Project, Subject: record.Name, Ref: record.ID,
	}
	if record.hasExitCode() {
		ended.ExitCode = &record.ExitCode
	}
	return ended
}
