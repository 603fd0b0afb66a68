package runner

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/refusal"
)

const (
	firstProgress = time.Second
	progressEvery = 5 * time.Second
)

// await answers for a run once it has ended or become a job. Own is nil if an earlier call started it.
func (r *Runner) await(ctx context.Context, call *core.Call, order Order, record Record, own *run) (answer core.Answer, err error) {
	call.Concerns(order.Name, record.ID)
	if own == nil {
		answer = answer.Note("this call was made before, so nothing new was started")
	}
	if order.Background {
		return answer.With("job", record.ID), nil
	}
	for wait := min(firstProgress, call.Limits.JobAfter); ; {
		if own != nil {
			record = own.wait(ctx, wait)
		} else {
			record, err = r.Wait(ctx, record, wait)
		}
		// This counts from the start of the call, since the client's timeout includes the wait for the owner.
		untilJob := call.Began.Add(call.Limits.JobAfter).Sub(r.keeper.Now())
		switch {
		case err != nil:
			return answer, err
		case record.State != Running:
			return r.outcome(call, record, answer)
		case ctx.Err() != nil:
			return answer, ctx.Err()
		case untilJob > 0:
			wait = min(progressEvery, untilJob)
		case !record.Performed && CanFollow(call) && (own == nil || own.becomeJob() == nil):
			answer = answer.With("job", record.ID).Note("it is still running, as a job; follow it with job_output")
			return r.WithOutput(answer, record, 0, call.Limits.AnswerBytes)
		default:
			// The run cannot become a job, at least not now, so the call goes on waiting.
			wait = progressEvery
		}
		core.Progress(ctx, fmt.Sprintf("%s has run for %s", record.Name, r.keeper.Now().Sub(record.Started).Round(time.Second)))
	}
}

// outcome is the answer for a run that has exited, and the refusal for one that ended in any other way.
func (r *Runner) outcome(call *core.Call, record Record, answer core.Answer) (core.Answer, error) {
	output, omitted, err := r.Excerpt(record, call.Limits.AnswerBytes)
	if err != nil {
		return answer, err
	}
	answer = withPayload(answer, output)
	if record.hasExitCode() {
		answer = answer.With("exit_code", strconv.Itoa(record.ExitCode))
	}
	if omitted > 0 {
		answer = answer.Note("%d bytes of the output are left out", omitted)
	}
	answer = record.WithEffects(answer)
	if record.State == Exited && record.Refusal == "" {
		return r.withImage(answer, record)
	}
	return core.Answer{}, record.AsRefusal(answer)
}

func withPayload(answer core.Answer, output string) core.Answer {
	if output != "" {
		answer.Payload = core.Text(output).Payload
	}
	return answer
}

// WithEffects adds the run's change and notes to an answer.
func (r Record) WithEffects(answer core.Answer) core.Answer {
	if r.Change != "" {
		answer = answer.With("change", r.Change)
	}
	return answer.Notes(r.Notes)
}

// AsRefusal is the refusal for a run that did not end well, with the output and facts of what would have been its answer.
func (r Record) AsRefusal(answer core.Answer) *refusal.Error {
	refused := r.ending()
	refused.Facts = answer.Facts
	switch {
	case len(answer.Payload) == 0:
	case r.State == Exited:
		refused.Message += ". Its output:\n" + answer.Payload[0].Text
	default:
		refused.Message += ". Its output so far:\n" + answer.Payload[0].Text
	}
	return refused
}

// ending says why a run did not end well, and what to do.
func (r Record) ending() *refusal.Error {
	const again, timedOut = "; to run it again, use a new request_id", "%s was ended after %s"
	isCommand := r.Name == programs.CommandName
	switch {
	case r.State == TimedOut && r.Project == "": // Only a project's task has a timeout setting.
		return refusal.New(refusal.Timeout, timedOut+", its time limit"+again, r.Name, r.Timeout)
	case r.State == TimedOut && isCommand:
		return refusal.New(refusal.Timeout, timedOut+"; give it less to do, or raise timeout_seconds", r.Name, r.Timeout)
	case r.State == TimedOut:
		return refusal.New(refusal.Timeout, timedOut+"; give it less to do, or ask the owner to raise its timeout setting", r.Name, r.Timeout)
	case r.State == Stopped:
		return refusal.New(refusal.Failed, "%s was stopped before it finished"+again, r.Name)
	case r.State == Interrupted && r.OnDraft:
		return refusal.New(refusal.Failed, "%s ended when Hostkeep did, before its draft was through"+again, r.Name)
	case r.State == Interrupted:
		return refusal.New(refusal.Failed, "%s ended when Hostkeep did, and may have done part of its work"+again, r.Name)
	case r.Refusal != "":
		refused := r.cause
		refused.Code, refused.Message = r.Refusal, r.Failure
		return &refused
	case isCommand:
		return refusal.New(refusal.Failed,
			"%s failed (%s); check that its program exists and is executable, or else tell the owner", r.Name, r.Failure)
	}
	return refusal.New(refusal.Failed, "%s failed (%s); tell the owner", r.Name, r.Failure)
}
