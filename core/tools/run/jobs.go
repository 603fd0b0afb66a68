package run

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/runner"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
)

const (
	mostListed = 50
	// mostWaitSeconds ends before the minute after which many clients give up.
	mostWaitSeconds = 50
	// stopWait is enough for a job's processes to be asked to end, given time for that, and killed.
	stopWait = 10 * time.Second
)

type outputArgs struct {
	Job         string `arg:"job,required"`
	Offset      int    `arg:"offset" help:"The last next_offset. Default 0."`
	WaitSeconds int    `arg:"wait_seconds" help:"Wait this long for the job to end, 50 at most."`
}

type stopArgs struct {
	Job string `arg:"job,required"`
}

// jobs has the tools that follow a job, whichever tool started it.
type jobs struct{ *runner.Runner }

func (f family) jobTools() []core.Tool {
	spec := func(name, description string) core.Spec {
		return core.Spec{Name: name, Description: description, Scope: ScopeJobs, NoProject: true}
	}
	start := core.Spec{
		Name: "start_job", Description: "Start a task in the background. Gives a job for job_output and stop_job.", Scope: ScopeJobs,
	}
	j := jobs{f.engine.Runner()}
	// It is not an Actor, since stopping must work even when the journal cannot be written.
	stop := core.Reader(spec("stop_job", "End a job and every process that it started."), j.stop)
	stop.Hints = core.Hints{Destructive: true, Idempotent: true}
	return []core.Tool{
		f.taskTool(start, true),
		core.Reader(spec(runner.OutputTool, "Read a job's output. exit_code comes once it has ended."), j.readOutput),
		core.Reader(spec("list_jobs", "List your jobs: id, project, task, start and state."), j.list),
		stop,
	}
}

// visible hides the jobs of projects that the client does not see: an earlier key of the same name may have seen more.
func visible(call *core.Call, job runner.Record) bool {
	return job.Project == "" || slices.ContainsFunc(call.Projects, func(p *project.Project) bool { return p.Name() == job.Project })
}

func (j jobs) find(call *core.Call, id string) (runner.Record, error) {
	job, err := j.Get(call.Client.Name, id)
	if err != nil {
		return job, err
	}
	if !visible(call, job) {
		return runner.Record{}, runner.ErrNoSuchJob
	}
	call.Concerns(job.Name, job.ID)
	return job, nil
}

func (j jobs) readOutput(ctx context.Context, call *core.Call, args outputArgs) (core.Answer, error) {
	if args.Offset < 0 || args.WaitSeconds < 0 {
		return core.Answer{}, refusal.New(refusal.InvalidArgument, "offset and wait_seconds cannot be negative; leave them out for 0")
	}
	job, err := j.find(call, args.Job)
	if err == nil {
		job, err = j.Wait(ctx, job, time.Duration(min(args.WaitSeconds, mostWaitSeconds))*time.Second)
	}
	if err != nil {
		return core.Answer{}, err
	}
	return j.WithOutput(core.Answer{}, job, int64(args.Offset), call.Limits.AnswerBytes)
}

func (j jobs) list(_ context.Context, call *core.Call, _ struct{}) (core.Answer, error) {
	all, err := j.List(call.Client.Name)
	if err != nil {
		return core.Answer{}, err
	}
	all = slices.DeleteFunc(all, func(job runner.Record) bool { return !visible(call, job) })
	if len(all) == 0 {
		return core.Answer{}.Note("you have no jobs"), nil
	}
	lines := core.Lines{Budget: call.Limits.AnswerBytes}
	for i, job := range all {
		state := string(job.State)
		if job.State == runner.Exited {
			state += " " + strconv.Itoa(job.ExitCode)
		}
		line := fmt.Sprintf("%s\t%s\t%s\t%s\t%s", job.ID, job.Project, job.Name, job.Started.Format(time.RFC3339), state)
		if i == mostListed || !lines.Add(line) {
			return lines.Answer().Note("%d older jobs are not shown", len(all)-i), nil
		}
	}
	return lines.Answer(), nil
}

func (j jobs) stop(ctx context.Context, call *core.Call, args stopArgs) (core.Answer, error) {
	job, err := j.find(call, args.Job)
	if err == nil {
		err = j.Stop(job)
	}
	if err != nil {
		return core.Answer{}, err
	}
	job, err = j.Wait(ctx, job, stopWait)
	if err == nil && job.State == runner.Running {
		err = refusal.New(refusal.Busy, "the job has been told to stop and has not yet; look again with job_output")
	}
	return job.WithState(core.Answer{}), err
}
