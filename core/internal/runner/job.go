package runner

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/digest"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// OutputTool is the tool by which a client comes back to a job.
	OutputTool = "job_output"
	// MostJobs is how many jobs one client may have running at once.
	MostJobs = 8
)

// CanFollow reports whether the call's client could come back to a job.
func CanFollow(call *core.Call) bool { return !call.Client.Transient && call.Offers(OutputTool) }

// takeSlot counts a job against its client's limit. A slot is a lock, so it is freed even if the process dies.
func (r *Runner) takeSlot(client string) (free func(), err error) {
	for slot := range MostJobs {
		if free, ok := r.tryLock(fmt.Sprintf("jobs/slots/%.20s-%d", digest.Of(client), slot), ports.Exclusive); ok {
			return free, nil
		}
	}
	return nil, refusal.New(refusal.Busy, "you have %d jobs running, which is the limit; wait for one, or end one with stop_job", MostJobs)
}

// local returns a run if this process is running it, or else nil.
func (r *Runner) local(id string) *run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.runs[id]
}

// Wait returns a stored run's record when the run has ended, or as it stands when the time is up or ctx ends.
func (r *Runner) Wait(ctx context.Context, record Record, longest time.Duration) (Record, error) {
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	if own := r.local(record.ID); own != nil {
		own.wait(ctx, longest)
	}
	for {
		now, err := r.Get(record.Client, record.ID)
		if err != nil || now.State != Running || pause(ctx, pollEvery) != nil {
			return now, err
		}
	}
}

// Stop tells a run to end, whichever process runs it. It does not wait.
func (r *Runner) Stop(record Record) error {
	if own := r.local(record.ID); own != nil {
		own.cancel(errStopped)
	} else if record.State == Running {
		return r.store.Put(stopKey(record.ID), nil)
	}
	return nil
}

// WithOutput adds to an answer at most limit bytes of a job's output from an offset on, and the job's state.
func (r *Runner) WithOutput(answer core.Answer, record Record, offset int64, limit int) (core.Answer, error) {
	page, err := r.readPage(record, offset, limit)
	if err != nil {
		return answer, err
	}
	answer = withPayload(answer, page.text)
	if page.more || record.State == Running {
		answer = answer.With("next_offset", strconv.FormatInt(page.end, 10))
	}
	if page.start > offset {
		answer = answer.Note("the %d bytes from that offset on are no longer kept", page.start-offset)
	}
	if record.State == Running && r.isOvertaken(record) {
		answer = answer.Note("files have changed since it started, and it runs on a draft that may not show that; start it again. " +
			"For a server or watcher, the owner can give the task live: true")
	}
	return record.WithState(answer), nil
}

// WithState adds the job's state to an answer.
func (r Record) WithState(answer core.Answer) core.Answer {
	answer = answer.With("state", string(r.State))
	if r.State == Exited {
		answer = answer.With("exit_code", strconv.Itoa(r.ExitCode))
	} else if r.State != Running {
		answer = answer.With("exit_code", "-1").Note("%s", r.ending().Message)
	}
	if r.State == Exited && r.Refusal != "" {
		answer = answer.Note("%s: %s", r.Refusal, r.Failure)
	}
	if r.Draft != "" {
		answer = answer.Note("what it wrote has not landed yet; for that, send the call that started it again, which will not run it twice")
	}
	return r.WithEffects(answer)
}

// overtakenSearch bounds the walk, which is only for a note.
const overtakenSearch = 5 * time.Second

// isOvertaken reports whether the real project has changed since a run on a draft of it started. Logs
// and build output change all the time, so ignored and scratch files do not count.
func (r *Runner) isOvertaken(record Record) (changed bool) {
	projects := r.starter.Projects()
	at := slices.IndexFunc(projects, func(p *project.Project) bool { return p.Name() == record.Project })
	if !record.OnDraft || at < 0 {
		return false
	}
	top, err := projects[at].Locate(project.Top)
	if err != nil {
		return false
	}
	defer top.Close()
	// A folder's time shows what was deleted in it.
	visit := func(entry project.Entry) error {
		if projects[at].InScratch(entry.Path, entry.Kind) {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && info.Touched.After(record.Started) {
			changed = true
			return fs.SkipAll
		}
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), overtakenSearch)
	defer cancel()
	if visit(top.Entry()) == nil {
		_ = top.Walk(ctx, project.Walk{
			Ahead: true, Describe: true, Visit: visit,
			Ignored: func(project.Path, ports.Kind) {}, Unreadable: func(project.Path, error) {},
		})
	}
	return changed
}
