package runner

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/internal/lib/digest"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	formatVersion = 1
	recordsGroup  = "jobs/records"
	aliveGroup    = "jobs/running"

	// keepFor is also how long a request id is remembered.
	keepFor = 7 * 24 * time.Hour
	// keepOutputs is the number of runs whose output is kept.
	keepOutputs = 200
	// pruneEvery is the number of runs that start between two prunings.
	pruneEvery = 32
)

// State says how far a run has come.
type State string

// The states. Every one but Running is final.
const (
	Running  State = "running"
	Exited   State = "exited"
	TimedOut State = "timed out"
	// Stopped follows stop_job, a cancelled call, or a revoked key.
	Stopped State = "stopped"
	// Interrupted means that the Hostkeep process that started the run has ended.
	Interrupted State = "interrupted"
	// Failed means that the program could not be started or followed.
	Failed State = "failed"
)

// Record describes a run. It is stored, so it holds none of the program's arguments.
type Record struct {
	ID      string `json:"id"`
	Client  string `json:"client"`
	Project string `json:"project,omitempty"`
	// Name is the task's or the program's.
	Name string `json:"name"`
	// Request is equal for two runs only if the same was asked for.
	Request  string        `json:"request"`
	Timeout  time.Duration `json:"timeout"`
	Started  time.Time     `json:"started"`
	Ended    time.Time     `json:"ended,omitzero"`
	State    State         `json:"state"`
	ExitCode int           `json:"exit_code"`
	// Bytes counts all the output of a run that has ended, kept or not.
	Bytes int64 `json:"bytes"`
	// Failure says why a run is Failed, or why nothing landed of one that has Exited.
	Failure string `json:"failure,omitempty"`
	// Interpreter is that of a script that could not be started. It is not kept, since it is a path of the machine.
	Interpreter string `json:"-"`
	// Performed marks a run of [Order.Perform], which has no exit code. Refusal is the code of its Failure, if it gave one.
	Performed bool         `json:"performed,omitempty"`
	Refusal   refusal.Code `json:"refusal,omitempty"`
	Notes     []string     `json:"notes,omitempty"`
	// OnDraft marks a run that works on a draft of its project. Draft is that draft's id for as long as it waits to land.
	OnDraft bool   `json:"on_draft,omitempty"`
	Draft   string `json:"draft,omitempty"`
	// Change is the id of the change that the run made.
	Change string `json:"change,omitempty"`

	// cause is the refusal behind Failure, in the process that met it. Only it can be reworded for the owner.
	cause refusal.Error
}

func (r Record) hasExitCode() bool { return r.State == Exited && !r.Performed }

// Note adds to what the run's answer tells the client.
func (r *Record) Note(notes ...string) { r.Notes = append(r.Notes, notes...) }

// Refuse notes why nothing landed of a run that has exited.
func (r *Record) Refuse(err error) {
	r.cause = *refusal.From(err).WithPrefix("%s has run, but nothing that it wrote has landed: ", r.Name)
	r.Refusal, r.Failure = r.cause.Code, r.cause.Message
}

func recordKey(id string) string { return recordsGroup + "/" + id }

// aliveKey names a lock that is held for as long as a run goes on. If it is free and the record says Running, Hostkeep died.
func aliveKey(id string) string { return aliveGroup + "/" + id }

// stopKey exists once another process has asked for a run to stop.
func stopKey(id string) string { return "jobs/stop/" + id }

// forgetOutput removes all of a run but its record.
func (r *Runner) forgetOutput(id string) (err error) {
	for _, key := range []string{pieceKey(id, 0), laterPieces(id), imageKey(id), stopKey(id), aliveKey(id)} {
		if err = r.store.Delete(key); err != nil {
			break
		}
	}
	return err
}

// RequestedID makes the run's id from the request id, so that a retry finds it with no index.
func RequestedID(client, requestID string) string { return digest.Of(client, requestID)[:20] }

// Save stores a record. Outside this package, only whoever holds the draft of a run that has ended may do that.
func (r *Runner) Save(record Record) error {
	return state.Save(r.store, recordKey(record.ID), formatVersion, record)
}

// load reads a record, and finds out whether a run that it calls Running was interrupted.
func (r *Runner) load(id string) (Record, error) {
	read := func() (Record, error) { return state.Load[Record](r.store, recordKey(id), formatVersion) }
	record, err := read()
	if err != nil || record.State != Running {
		return record, err
	}
	unlock, free := r.tryLock(aliveKey(id), ports.Shared)
	if !free {
		return record, nil
	}
	defer unlock()
	// It may just have ended in good order.
	record, err = read()
	if record.State == Running {
		record.State = Interrupted
	}
	return record, err
}

func (r *Runner) tryLock(key string, mode ports.LockMode) (unlock func(), ok bool) {
	unlock, err := state.TryLock(r.store, key, mode)
	return unlock, err == nil
}

// ErrNoSuchJob is the refusal for a job that is unknown, or not the caller's to know.
var ErrNoSuchJob = refusal.New(refusal.NotFound, "there is no such job; list_jobs shows yours")

// Get returns one of a client's runs. Another client's does not exist.
func (r *Runner) Get(client, id string) (Record, error) {
	if !state.IsID(id) {
		return Record{}, ErrNoSuchJob
	}
	record, err := r.load(id)
	if errors.Is(err, fs.ErrNotExist) || err == nil && record.Client != client {
		return Record{}, ErrNoSuchJob
	}
	return record, err
}

// earlier returns the run that the order's request id has already started, if any. It is a conflict if that was for another request.
func (r *Runner) earlier(client string, order Order) (record Record, found bool, err error) {
	if order.RequestID == "" {
		return Record{}, false, nil
	}
	record, err = r.load(RequestedID(client, order.RequestID))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Record{}, false, nil
	case err == nil && record.Request != order.Request:
		err = refusal.New(refusal.Conflict, "this request_id was used before, for something else; choose a new one")
	}
	return record, err == nil, err
}

// List returns a client's runs: those that are running, then the others, newest first.
func (r *Runner) List(client string) ([]Record, error) {
	items, err := r.store.List(recordsGroup)
	var records []Record
	for _, item := range items {
		if record, err := r.Get(client, item.Name); err == nil {
			records = append(records, record)
		}
	}
	rank := func(record Record) int {
		if record.State == Running {
			return 0
		}
		return 1
	}
	slices.SortFunc(records, func(x, y Record) int { return cmp.Or(rank(x)-rank(y), y.Started.Compare(x.Started)) })
	return records, err
}

// prune removes old records, and output that is old or beyond the newest.
func (r *Runner) prune() error {
	store, now := r.store, r.keeper.Now()
	records, recordsErr := store.List(recordsGroup)
	outputs, outputsErr := store.List(aliveGroup)
	err := errors.Join(recordsErr, outputsErr)
	// Each run with output has a lock file, which dates from its start. Its record, if it has one, dates from its end.
	byName := func(x, y ports.Item) int { return cmp.Compare(x.Name, y.Name) }
	for i, item := range outputs {
		if at, found := slices.BinarySearchFunc(records, item, byName); found {
			outputs[i].Modified = records[at].Modified
		}
	}
	slices.SortFunc(outputs, func(x, y ports.Item) int { return y.Modified.Compare(x.Modified) })
	for rank, item := range outputs {
		// A run that has only just ended may still be on its way to the client.
		if age := now.Sub(item.Modified); age < time.Minute || age < keepFor && rank < keepOutputs {
			continue
		}
		if unlock, ended := r.tryLock(aliveKey(item.Name), ports.Shared); ended {
			unlock()
			err = errors.Join(err, r.forgetOutput(item.Name))
		}
	}
	for _, item := range records {
		if now.Sub(item.Modified) > keepFor {
			err = errors.Join(err, store.Delete(recordKey(item.Name)))
		}
	}
	return err
}
