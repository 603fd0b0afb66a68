package commands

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
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/internal/lib/state"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// waitsFor outlasts a request to the owner together with their answer's wait for the client.
	waitsFor = 30 * time.Minute
	// callsGroup leads from a call that has no request id to the one that it was given.
	callsGroup = "jobs/calls"
	// manifestsGroup has, for each run whose draft waits, how the project stood when it began.
	manifestsGroup = "jobs/manifests"
)

// keeping is one call with keep. The command runs as a request that happens once, and leaves its draft
// waiting in the store. A call lands that, so the same call again, in any process, goes on where this one stopped.
type keeping struct {
	engine  *tasks.Engine
	call    *core.Call
	command tasks.Command
}

func (k keeping) prepare(ctx context.Context) (core.Action, error) {
	isNew := false
	if k.command.RequestID == "" {
		k.command.RequestID, isNew = k.requestID()
	}
	k.command.Keep = k.setWaiting
	action, err := k.engine.PrepareCommand(ctx, k.call, k.command)
	run := action.Run
	action.Run = func(ctx context.Context) (core.Answer, error) {
		if isNew {
			if err := k.engine.Store.Put(k.callKey(), []byte(k.command.RequestID)); err != nil {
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

func (k keeping) callKey() string {
	return callsGroup + "/" + programs.Digest(k.call.Client.Name, k.command.Request)[:24]
}

func (k keeping) record(requestID string) (programs.Record, error) {
	return k.engine.Runner.Get(k.call.Client.Name, programs.RequestedID(k.call.Client.Name, requestID))
}

// requestID is that of the same call's earlier run, if it still runs or its draft still waits.
func (k keeping) requestID() (id string, isNew bool) {
	if stored, err := k.engine.Store.Get(k.callKey()); err == nil {
		record, err := k.record(string(stored))
		if err == nil && (record.State == programs.Running || record.Draft != "" && k.engine.Now().Sub(record.Ended) < waitsFor) {
			return string(stored), false
		}
	}
	return "keep " + state.NewID() + state.NewID(), true
}

// setWaiting may be called after the call has ended, if the command has become a job.
func (k keeping) setWaiting(record *programs.Record, draft change.Draft) error {
	k.prune(callsGroup, programs.LongestTimeout+waitsFor)
	k.prune(manifestsGroup, waitsFor)
	if err := k.engine.Store.Put(manifestsGroup+"/"+record.ID, draft.Before.Encode()); err != nil {
		return err
	}
	if err := draft.Files.Keep(k.engine.Now().Add(waitsFor)); err != nil {
		return err
	}
	record.Draft = draft.Files.ID()
	return nil
}

func (k keeping) prune(group string, age time.Duration) {
	items, _ := k.engine.Store.List(group) // The next command tries again.
	for _, item := range items {
		if k.engine.Now().Sub(item.Modified) > age {
			_ = k.engine.Store.Delete(group + "/" + item.Name)
		}
	}
}

// land proposes the run's draft, if it has one waiting, and adds what came of that to the run's answer.
func (k keeping) land(ctx context.Context, ran core.Answer) (core.Answer, error) {
	record, err := k.record(k.command.RequestID)
	if err != nil {
		return ran, err
	}
	if slices.ContainsFunc(ran.Facts, func(fact refusal.Fact) bool { return fact.Key == "job" }) {
		return ran.Note("once it has ended, send this same call again to land what it wrote; it will not run twice"), nil
	}
	if record.Draft == "" {
		return ran, nil
	}
	result := programs.Record{Name: record.Name, State: record.State}
	draft, err := k.open(record)
	if err == nil {
		defer draft.Files.Close()
		err = k.propose(ctx, draft, &result)
	}
	if !mayPass(ctx, err) {
		k.settle(record, draft.Files, result, err)
	}
	if err == nil {
		return programs.WithEffects(ran, result), nil
	}
	result.Refuse(err)
	ran.Facts = slices.Concat(ran.Facts, refusal.From(err).Facts)
	return core.Answer{}, programs.Refused(result, ran)
}

// mayPass is true of a failure after which the draft goes on waiting.
func mayPass(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || refusal.Is(err, refusal.ApprovalRequired, refusal.Busy, refusal.JournalUnavailable))
}

func (k keeping) open(record programs.Record) (change.Draft, error) {
	draft := change.Draft{Origin: change.Origin{Run: record.ID, Command: k.command.Run}}
	drafter, err := k.engine.Drafter(k.call.Project)
	var files ports.FolderDraft
	if err == nil {
		files, err = drafter.OpenDraft(record.Draft)
	}
	if errors.Is(err, ports.ErrBusy) {
		return draft, refusal.New(refusal.Busy, "an identical call is waiting to land it; look at that one's result")
	}
	var stored []byte
	if err == nil {
		if stored, err = k.engine.Store.Get(manifestsGroup + "/" + record.ID); err == nil {
			draft.Before, _, err = manifest.Decode(stored)
		}
		if err != nil {
			_ = files.Close() // It goes when its time is up.
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = refusal.New(refusal.NotFound, "its draft is no longer kept; run it again, with a new request_id if it had one")
	}
	if err == nil {
		draft.Files = files
	}
	return draft, err
}

// propose lands the draft as any change to files would, under the rules of this call.
func (k keeping) propose(ctx context.Context, draft change.Draft, result *programs.Record) error {
	answer, err := k.call.Change(ctx, func(plan *change.Plan) (answer core.Answer, err error) {
		in := k.call.Project
		outcome, err := tasks.Land(plan, draft, in.Settings().Write, k.call.Limits.UnpackedBytes)
		for _, note := range tasks.Notes(in, outcome, ", as the project's write setting does not cover it") {
			answer = answer.With("note", note)
		}
		if len(answer.Facts) == 0 {
			answer = answer.Note("it changed no file")
		}
		return answer, err
	})
	if err != nil {
		return err
	}
	for _, fact := range answer.Facts {
		if fact.Key == "change" {
			result.Change = fact.Value
		} else {
			result.Notes = append(result.Notes, fact.Value)
		}
	}
	return nil
}

// settle ends the wait, and stores the result for a retry with the run's request id. Files may be nil.
func (k keeping) settle(record programs.Record, files ports.FolderDraft, result programs.Record, failure error) {
	record.Draft, record.Change, record.Notes = "", result.Change, slices.Concat(record.Notes, result.Notes)
	if failure != nil {
		record.Refuse(failure)
	}
	var err error
	if files != nil {
		err = cmp.Or(k.engine.Runner.Save(record), files.Keep(time.Time{}))
	} else if now, _ := k.record(k.command.RequestID); now.Draft != "" {
		// An identical call may just have landed it, and its result stands.
		err = k.engine.Runner.Save(record)
	}
	if err = errors.Join(err, k.engine.Store.Delete(manifestsGroup+"/"+record.ID)); err != nil {
		k.engine.Report(err)
	}
}
