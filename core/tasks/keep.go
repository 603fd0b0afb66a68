package tasks

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/internal/manifest"
	"github.com/hostkeep/hostkeep/core/internal/runner"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/internal/lib/digest"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// waitsFor is how long a draft waits: time for the owner to answer, and for the client to call again.
	waitsFor = 30 * time.Minute
	// callsGroup has, for each call that came with no request id, the one that it was given.
	callsGroup = "jobs/calls"
	// manifestsGroup has, for each run whose draft waits, how the project stood when it began.
	manifestsGroup = "jobs/manifests"
)

// keeping is one call of a command with keep. The command runs as a request that happens once, and leaves its draft
// waiting in the store. The call then lands that, so the same call again, in any process, goes on where this one stopped.
type keeping struct {
	engine    *Engine
	call      *core.Call
	command   []string
	requestID string
}

// prepareKept is prepareCommand, followed by the landing. A call that has no request id is given one.
func (l *launch) prepareKept(ctx context.Context, call *core.Call, order runner.Order, folder project.Path) (core.Action, error) {
	k := &keeping{l.engine, call, l.definition.Run, order.RequestID}
	store, callKey := l.engine.keeper.Store(), callsGroup+"/"+digest.Of(call.Client.Name, order.Request)[:24]
	isNew := k.requestID == "" && !k.resume(callKey)
	if isNew {
		k.requestID = "keep " + state.NewID() + state.NewID()
	}
	order.RequestID = k.requestID
	action, err := l.prepareCommand(ctx, call, order, folder)
	run := action.Run
	action.Run = func(ctx context.Context) (core.Answer, error) {
		if isNew {
			if err := store.Put(callKey, []byte(k.requestID)); err != nil {
				return core.Answer{}, err
			}
		}
		answer, err := run(ctx)
		if err != nil {
			return answer, err
		}
		return k.land(ctx, answer)
	}
	return action, err
}

func (k *keeping) record() (runner.Record, error) {
	return k.engine.runner.Get(k.call.Client.Name, runner.RequestedID(k.call.Client.Name, k.requestID))
}

// resume takes the request id that the same call was given earlier, and reports whether that run still goes on or its draft still waits.
func (k *keeping) resume(callKey string) bool {
	stored, err := k.engine.keeper.Store().Get(callKey)
	if err != nil {
		return false
	}
	k.requestID = string(stored)
	record, err := k.record()
	return err == nil && (record.State == runner.Running || record.Draft != "" && k.call.Now().Sub(record.Ended) < waitsFor)
}

// setWaiting keeps the draft of a command that has exited. If that has become a job, its call has ended by now.
func (l *launch) setWaiting(record *runner.Record) error {
	store, now := l.engine.keeper.Store(), l.engine.keeper.Now()
	for group, age := range map[string]time.Duration{callsGroup: runner.LongestTimeout + waitsFor, manifestsGroup: waitsFor} {
		items, _ := store.List(group) // The next command tries again.
		for _, item := range items {
			if now.Sub(item.Modified) > age {
				_ = store.Delete(group + "/" + item.Name)
			}
		}
	}
	if err := store.Put(manifestsGroup+"/"+record.ID, l.survey.files.Encode()); err != nil {
		return err
	}
	if err := l.draft.Keep(now.Add(waitsFor)); err != nil {
		return err
	}
	record.Draft = l.draft.ID()
	return nil
}

// land proposes the run's draft, if it has one waiting, and adds what came of that to the run's answer.
func (k *keeping) land(ctx context.Context, ran core.Answer) (core.Answer, error) {
	record, err := k.record()
	if err != nil {
		return ran, err
	}
	if slices.ContainsFunc(ran.Facts, func(fact refusal.Fact) bool { return fact.Key == "job" }) {
		return ran.Note("once it has ended, send this same call again to land what it wrote; it will not run twice"), nil
	}
	if record.Draft == "" {
		return ran, nil
	}
	// The answer has the run's own notes already, so those of the landing are collected apart.
	result := runner.Record{Name: record.Name, State: record.State}
	draft, err := k.open(record)
	if err == nil {
		defer draft.Files.Close()
		err = k.propose(ctx, draft, &result)
	}
	goesOnWaiting := ctx.Err() != nil || refusal.Is(err, refusal.ApprovalRequired, refusal.Busy, refusal.JournalUnavailable)
	if err == nil || !goesOnWaiting {
		k.settle(record, draft.Files, result, err)
	}
	if err == nil {
		return result.WithEffects(ran), nil
	}
	result.Refuse(err)
	ran.Facts = slices.Concat(ran.Facts, refusal.From(err).Facts)
	return core.Answer{}, result.AsRefusal(ran)
}

// open takes hold of a draft that waits. After an error its Files are nil.
func (k *keeping) open(record runner.Record) (change.Draft, error) {
	drafter, err := k.engine.drafter(k.call.Project)
	if err != nil {
		return change.Draft{}, err
	}
	files, err := drafter.OpenDraft(record.Draft)
	if err != nil {
		return change.Draft{}, whyNotOpened(err)
	}
	draft := change.Draft{Origin: history.Origin{Run: record.ID, Command: k.command}, Files: files}
	stored, err := k.engine.keeper.Store().Get(manifestsGroup + "/" + record.ID)
	if err == nil {
		draft.Before, _, err = manifest.Decode(stored)
	}
	if err != nil {
		_ = files.Close() // It goes when its time is up.
		return change.Draft{}, whyNotOpened(err)
	}
	return draft, nil
}

func whyNotOpened(err error) error {
	switch {
	case errors.Is(err, ports.ErrBusy):
		return refusal.New(refusal.Busy, "an identical call is waiting to land it; look at that one's result")
	case errors.Is(err, fs.ErrNotExist):
		return refusal.New(refusal.NotFound, "its draft is no longer kept; run it again, with a new request_id if it had one")
	}
	return err
}

// propose lands the draft as any change to files would, under the rules of this call.
func (k *keeping) propose(ctx context.Context, draft change.Draft, result *runner.Record) error {
	answer, err := k.call.Change(ctx, func(plan *change.Plan) (core.Answer, error) {
		in := k.call.Project
		outcome, err := k.engine.planLanding(plan, draft, in.Settings().Write, k.call.Limits.UnpackedBytes)
		notes := outcomeNotes(in, outcome, ", as the project's write setting does not cover it")
		if len(notes) == 0 {
			notes = []string{"it changed no file"}
		}
		return core.Answer{}.Notes(notes), err
	})
	if err != nil {
		return err
	}
	for _, fact := range answer.Facts {
		if fact.Key == "change" {
			result.Change = fact.Value
		} else {
			result.Note(fact.Value)
		}
	}
	return nil
}

// settle ends the wait, and stores the result for a retry with the run's request id. Files may be nil.
func (k *keeping) settle(record runner.Record, files ports.FolderDraft, result runner.Record, failure error) {
	record.Draft, record.Change, record.Notes = "", result.Change, slices.Concat(record.Notes, result.Notes)
	if failure != nil {
		record.Refuse(failure)
	}
	var err error
	if files != nil {
		err = cmp.Or(k.engine.runner.Save(record), files.Keep(time.Time{}))
	} else if now, _ := k.record(); now.Draft != "" {
		// An identical call may just have landed it, and its result stands.
		err = k.engine.runner.Save(record)
	}
	if err = errors.Join(err, k.engine.keeper.Store().Delete(manifestsGroup+"/"+record.ID)); err != nil {
		k.engine.keeper.Report(err)
	}
}
