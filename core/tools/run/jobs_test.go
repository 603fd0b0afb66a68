package run_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/adapters/journal"
	"github.com/hostkeep/hostkeep/adapters/statedir"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/runner"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/core/tools/run"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/lib/digest"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

// world is a state folder that several keepers share, and the scripted programs that they run.
type world struct {
	*testing.T
	ports.Processes
	folder  string
	started atomic.Int32
	alive   atomic.Int32
	release chan struct{}
	later   atomic.Int64
	full    atomic.Bool
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return &world{T: t, folder: t.TempDir(), release: make(chan struct{})}
}

func (*world) Host() ports.Host { return ports.Host{Env: []string{"HOSTKEEP_TOKEN=open sesame"}} }

func (w *world) Run(ctx context.Context, command ports.Command) (int, error) {
	w.alive.Add(1)
	defer w.alive.Add(-1)
	w.started.Add(1)
	switch command.Program.Path {
	case "flood":
		out := bufio.NewWriterSize(command.Stdout, 30_001)
		for line := range 400_000 {
			fmt.Fprintf(out, "%07d\n", line)
		}
		return 0, out.Flush()
	case "panics while it runs":
		panic("as planned")
	case "greedy":
		return 0, ports.ErrMemoryLimit
	case "broken":
		return 0, errors.New("starting broken: exec format error")
	case "fills the disk", "fills the disk for a while":
		for _, line := range []string{"before\n", "during\n", "still\n"} {
			if _, err := io.WriteString(command.Stdout, line+strings.Repeat(".\n", 5000)); err != nil {
				return 0, err
			}
			w.full.Store(true)
		}
		w.full.Store(command.Program.Path == "fills the disk")
		return 0, nil
	case "quick", "panics afterwards":
		_, _ = io.WriteString(command.Stdout, "said open sesame")
		return 3, nil
	}
	_, _ = io.WriteString(command.Stdout, "begun\n")
	select {
	case <-w.release:
		_, _ = io.WriteString(command.Stdout, "finished\n")
		return 4, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

type goArgs struct {
	Program    string `arg:"program"`
	RequestID  string `arg:"request_id"`
	Background bool   `arg:"background"`
	Millis     int    `arg:"millis"`
}

// goTool is a tool outside any project, built on the runner as host_run is.
func goTool(runs *runner.Runner, full *atomic.Bool) core.Tool {
	return core.Actor(core.Spec{Name: "go", NoProject: true, Scope: core.ScopeTasks}, func(_ context.Context, call *core.Call, args goArgs) (core.Action, error) {
		order := runner.Order{Name: "program", RequestID: args.RequestID, Request: digest.Of(args.Program), Background: args.Background, Timeout: time.Minute}
		if args.Millis > 0 {
			order.Timeout = time.Duration(args.Millis) * time.Millisecond
		}
		order.Prepare = func(string) (ports.Command, error) {
			switch args.Program {
			case "unready":
				return ports.Command{}, refusal.New(refusal.Unavailable, "not ready")
			case "fills the disk and waits":
				full.Store(true)
			case "panics":
				panic("as planned")
			}
			return ports.Command{Program: ports.Program{Path: args.Program}, Limits: &ports.Limits{MemoryBytes: 7}}, nil
		}
		order.Finish = func(context.Context, *runner.Record) {
			if args.Program == "panics afterwards" {
				panic("as planned")
			}
		}
		if action, found, err := runs.Repeat(call, order); found || err != nil {
			return action, err
		}
		return core.Action{Run: func(ctx context.Context) (core.Answer, error) { return runs.Run(ctx, call, order) }}, nil
	})
}

type session struct {
	*world
	keeper *core.Keeper
	client core.Client
	ctx    context.Context
}

func (w *world) open(limits core.Limits) session {
	store, err := statedir.Open(w.folder)
	w.must(err)
	days, err := journal.Open(filepath.Join(w.folder, "journal"))
	w.must(err)
	keeper, err := core.New(w.Context(), core.Options{
		Files: struct{ ports.FileSystem }{}, Journal: days, Store: fillingStore{store, &w.full}, Limits: limits,
		Now: func() time.Time { return time.Now().Add(time.Duration(w.later.Load())) },
	})
	w.must(err)
	starter := programs.NewStarter(w, keeper)
	engine, err := tasks.NewEngine(keeper, tasks.Options{Starter: starter, Files: struct{ ports.FileSystem }{}})
	w.must(err)
	w.must(keeper.SetTools(append(run.Tools(engine, run.Options{Jobs: true}), goTool(engine.Runner(), &w.full))))
	w.Cleanup(func() { w.must(errors.Join(keeper.Close(), days.Close(), store.Close())) })
	return session{w, keeper, core.Unrestricted("one"), w.Context()}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) soon(what string, condition func() bool) {
	w.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatal("never happened: " + what)
		}
	}
}

type reply string

func (s session) call(tool, format string, args ...any) reply {
	var texts []string
	for _, block := range s.keeper.Call(s.ctx, s.client, tool, json.RawMessage(fmt.Sprintf(format, args...))).Blocks {
		texts = append(texts, block.Text)
	}
	return reply(strings.Join(texts, "\n"))
}

func (r reply) fact(key string) string {
	_, after, _ := strings.Cut("\n"+string(r), "\n"+key+": ")
	value, _, _ := strings.Cut(after, "\n")
	return value
}

func (w *world) has(r reply, parts ...string) reply {
	w.Helper()
	testkit.Contains(w.T, string(r), parts...)
	return r
}

func (s session) job(program string) string {
	s.Helper()
	return s.has(s.call("go", `{"program": %q, "background": true}`, program), "job: ").fact("job")
}

func (w *world) stored(group string) int {
	entries, _ := os.ReadDir(filepath.Join(w.folder, "jobs", group))
	return len(entries)
}

func TestAPlainRunIsRedactedAndLeavesNothingStored(t *testing.T) {
	s := newWorld(t).open(core.Limits{})
	s.has(s.call("go", `{"program": "quick"}`), "said [redacted]\nexit_code: 3")
	s.has(s.call("go", `{"program": "broken"}`), "failed: ", "exec format error")
	s.has(s.call("go", `{"millis": 50}`), "timeout: ", "begun")
	s.has(s.call("go", `{"program": "panics"}`), "failed: ")
	if n := s.stored("output") + s.stored("records"); n != 0 {
		t.Errorf("%d things are left", n)
	}
}

func TestRetriesAcrossKeepersRunOnce(t *testing.T) {
	w := newWorld(t)
	sessions := []session{w.open(core.Limits{}), w.open(core.Limits{})}
	var calls sync.WaitGroup
	for i := range 8 {
		calls.Go(func() { w.has(sessions[i%2].call("go", `{"request_id": "r"}`), "begun\nfinished", "exit_code: 4") })
	}
	w.soon("a start", func() bool { return w.started.Load() > 0 })
	close(w.release)
	calls.Wait()
	w.must(sessions[0].keeper.Close())
	s := w.open(core.Limits{})
	w.has(s.call("go", `{"request_id": "r"}`), "finished", "exit_code: 4", "nothing new was started")
	w.has(s.call("go", `{"request_id": "r", "program": "quick"}`), "conflict: ")
	if n := w.started.Load(); n != 1 {
		t.Errorf("it ran %d times", n)
	}
	s.client.Name = "two"
	w.has(s.call("go", `{"request_id": "r", "program": "quick"}`), "exit_code: 3")
}

func TestARequestThatNeverStartedCanBeRetried(t *testing.T) {
	s := newWorld(t).open(core.Limits{})
	s.has(s.call("go", `{"request_id": "r", "program": "unready"}`), "unavailable: ")
	s.has(s.call("go", `{"request_id": "r", "program": "quick"}`), "exit_code: 3")
	s.has(s.call("go", `{"request_id": %q}`, strings.Repeat("r", 201)), "invalid_argument: ")
}

func TestARunCutShortIsNotRunAgain(t *testing.T) {
	w := newWorld(t)
	first := w.open(core.Limits{})
	job := first.call("go", `{"request_id": "r", "background": true}`).fact("job")
	w.soon("a start", func() bool { return w.started.Load() > 0 })
	record := filepath.Join(w.folder, "jobs", "records", job)
	running, err := os.ReadFile(record)
	w.must(errors.Join(err, first.keeper.Close()))
	if w.alive.Load() != 0 {
		t.Error("the job outlived its keeper")
	}
	s := w.open(core.Limits{})
	w.has(s.call("go", `{"request_id": "r"}`), "failed: ", "ended when Hostkeep did", "begun")
	// A process that is killed leaves the record as it was.
	w.must(os.WriteFile(record, running, 0o600))
	w.has(s.call("go", `{"request_id": "r"}`), "failed: ", "ended when Hostkeep did", "begun")
	if n := w.started.Load(); n != 1 {
		t.Errorf("it ran %d times", n)
	}
}

func TestCancellingStopsTheCallsOwnRunOnly(t *testing.T) {
	s := newWorld(t).open(core.Limits{})
	job := s.call("go", `{"request_id": "r", "background": true}`).fact("job")
	for _, args := range []string{`{"request_id": "r"}`, `{}`} {
		impatient := s
		ctx, cancel := context.WithCancel(s.ctx)
		impatient.ctx = core.WithProgress(ctx, func(string) { cancel() })
		s.has(impatient.call("go", "%s", args), "cancelled")
		cancel()
	}
	s.has(s.call("job_output", `{"job": %q}`, job), "state: running")
	if started, alive := s.started.Load(), s.alive.Load(); started != 2 || alive != 1 {
		t.Errorf("%d started and %d are alive", started, alive)
	}
}

func TestALongRunBecomesAJobForAClientThatCanFollowIt(t *testing.T) {
	s := newWorld(t).open(core.Limits{JobAfter: 20 * time.Millisecond})
	job := s.has(s.call("go", `{}`), "state: running").fact("job")
	for _, client := range []core.Client{{Name: "one", Scopes: []core.Scope{core.ScopeTasks}}, {Name: "one", Scopes: s.client.Scopes, Transient: true}} {
		other := s
		other.client = client
		s.has(other.call("go", `{"millis": 300}`), "timeout: ")
	}
	close(s.release)
	s.has(s.call("job_output", `{"job": %q, "wait_seconds": 30, "offset": 6}`, job), "finished\n\nstate: exited\nexit_code: 4")
	s.must(s.keeper.Close())
	days, _ := filepath.Glob(filepath.Join(s.folder, "journal", "*.jsonl"))
	lines, err := os.ReadFile(days[len(days)-1])
	s.must(err)
	s.has(reply(lines), `"event":"job_ended","outcome":"ok"`)
}

func TestAnotherKeeperFollowsAndStopsAJob(t *testing.T) {
	w := newWorld(t)
	job, s := w.open(core.Limits{}).job("slow"), w.open(core.Limits{})
	w.soon("output", func() bool { return s.call("job_output", `{"job": %q}`, job).fact("next_offset") == "6" })
	w.has(s.call("list_jobs", `{}`), job, "running")

	stranger := s
	stranger.client.Name = "two"
	w.has(stranger.call("list_jobs", `{}`), "no jobs")
	for _, tool := range []string{"job_output", "stop_job"} {
		w.has(stranger.call(tool, `{"job": %q}`, job), "not_found: ")
		w.has(s.call(tool, `{"job": "../records/%s"}`, job), "not_found: ")
	}
	w.has(s.call("stop_job", `{"job": %q}`, job), "state: stopped", "exit_code: -1")
	if w.alive.Load() != 0 {
		t.Error("it still runs")
	}
}

func TestRevokingAKeyEndsItsJobs(t *testing.T) {
	s := newWorld(t).open(core.Limits{})
	kept := s.job("slow")
	var revoked atomic.Bool
	s.client.Revoked = revoked.Load
	job := s.job("slow")
	revoked.Store(true)
	s.client.Revoked = nil // The revoked client could not ask.
	s.has(s.call("job_output", `{"job": %q, "wait_seconds": 30}`, job), "state: stopped")
	s.has(s.call("job_output", `{"job": %q}`, kept), "state: running")
}

func TestTheLimitOnJobsHoldsAcrossKeepers(t *testing.T) {
	w := newWorld(t)
	first, second := w.open(core.Limits{}), w.open(core.Limits{})
	var job string
	for range runner.MostJobs {
		job = first.job("slow")
	}
	w.has(second.call("go", `{"background": true}`), "busy: ")
	w.has(second.call("go", `{"program": "quick"}`), "exit_code: 3")
	first.call("stop_job", `{"job": %q}`, job)
	second.job("slow")
}

func TestAFloodIsCappedAndPagedWithoutLosingItsPlace(t *testing.T) {
	s := newWorld(t).open(core.Limits{AnswerBytes: 100_003})
	s.has(s.call("go", `{"program": "flood"}`), "0000000\n0000001", "bytes left out]\n", "0399999\n\nexit_code: 0")
	job, kept, gaps := s.job("flood"), 0, 0
	for offset := "0"; offset != ""; {
		page := s.call("job_output", `{"job": %q, "offset": %s, "wait_seconds": 50}`, job, offset)
		text, _, _ := strings.Cut(string(page), "\n\n")
		at, _ := strconv.Atoi(offset)
		var dropped int
		if _, err := fmt.Sscanf(page.fact("note"), "the %d bytes", &dropped); err == nil {
			gaps++
		}
		for i, line := range strings.Split(text, "\n") {
			if want := fmt.Sprintf("%07d", (at+dropped)/8+i); line != want {
				t.Fatalf("from offset %d: got %q, want %q", at, line, want)
			}
		}
		kept += len(text) + 1
		if offset = page.fact("next_offset"); offset == "" {
			s.has(page, "0399999\n")
		}
	}
	if gaps != 1 || kept > runner.OutputCap || kept < runner.OutputCap*3/4 {
		t.Errorf("%d bytes were kept, with %d gaps", kept, gaps)
	}
}

func TestOldJobsAreClearedAwayButRunningOnesKeepTheirOutput(t *testing.T) {
	w := newWorld(t)
	s := w.open(core.Limits{})
	old := s.job("quick")
	s.call("job_output", `{"job": %q, "wait_seconds": 30}`, old)
	running := s.job("slow")
	w.soon("output", func() bool { return w.stored("output") == 2 })
	w.later.Store(int64(8 * 24 * time.Hour))
	w.open(core.Limits{}).call("go", `{"program": "quick"}`)
	w.has(s.call("job_output", `{"job": %q}`, old), "not_found: ")
	if _, err := os.Stat(filepath.Join(w.folder, "jobs", "output", running)); err != nil || w.stored("output") != 1 {
		t.Errorf("%d outputs are left: %v", w.stored("output"), err)
	}
}

func TestALinkInPlaceOfOutputIsNotFollowed(t *testing.T) {
	s := newWorld(t).open(core.Limits{})
	job := s.job("quick")
	s.call("job_output", `{"job": %q, "wait_seconds": 30}`, job)
	output := filepath.Join(s.folder, "jobs", "output", job)
	s.must(errors.Join(os.WriteFile(filepath.Join(s.folder, "secret"), []byte("classified"), 0o600), os.Remove(output)))
	fixture.Symlink(t, filepath.Join("..", "..", "secret"), output)
	if got := s.call("job_output", `{"job": %q}`, job); strings.Contains(string(got), "classified") {
		t.Errorf("got %q", got)
	}
}

func TestTheOwnerIsToldWhichLimitEndedARun(t *testing.T) {
	s := newWorld(t).open(core.Limits{})
	result := s.keeper.Call(s.ctx, s.client, "go", json.RawMessage(`{"program": "greedy"}`))
	want := "program was ended for using over 7 bytes of memory. You can raise limits.task_memory_bytes"
	if got := refusal.From(result.Err()).ForOwner(); got != want {
		t.Errorf("got %q", got)
	}
}

func TestAPanicInARunEndsOnlyThatRun(t *testing.T) {
	s := newWorld(t).open(core.Limits{})
	for _, program := range []string{"panics while it runs", "panics afterwards"} {
		for range 2 {
			s.has(s.call("go", `{"program": %q, "request_id": %[1]q}`, program), "failed (it broke down)")
		}
	}
}
