// Package tasks is the wall around running a project's code: the tasks that the owner defined, with typed parameters and
// no shell, and the commands that a client writes. It decides what a run may reach, what the owner is asked, and what
// becomes of the files that the run wrote. The tools that call it are in core/tools/run.
//
// Read the files in the order of a run:
//
//   - definition.go, task.go, params.go: what a task is, and how it and a client's values are checked
//   - engine.go, command.go, launch.go: from a call to the program that starts
//   - survey.go, approval.go, snapshot.go: the walk before a run, and what the owner is shown
//   - sandbox.go, network.go, home.go: what the run can reach
//   - draft.go, keep.go: how what it wrote on a draft lands
//   - lease.go, settle.go, setaside.go: the same for a run on the real files
//   - notes.go, obstacles.go, symptoms.go: what the client is told afterwards
package tasks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/lookalike"
	"github.com/hostkeep/hostkeep/core/internal/runner"
	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/ports"
)

// Options are what an [Engine] works with. Starter and Files are required.
type Options struct {
	Starter *programs.Starter
	// Files makes the folders that a task writes, and sets aside what it may not make.
	Files ports.FileSystem
	// Web makes the connections of runs that have a list of hosts. It must be a [ports.Dialer] for that.
	Web ports.Web
	// Tasks gives a project's tasks. It is called for every call, so the set
	// may change while Hostkeep runs. Of two with one name, the first counts.
	Tasks func(*project.Project) []*Task
}

// Engine runs tasks and commands for a keeper's tools. It is safe for concurrent use.
type Engine struct {
	keeper  *core.Keeper
	history *history.History
	starter *programs.Starter
	runner  *runner.Runner
	files   ports.FileSystem
	web     ports.Web
	tasks   func(*project.Project) []*Task
	cache   func() *statcache.Cache
}

// NewEngine returns an Engine whose runs end when the keeper is closed.
// It first clears up after runs that were writing real files when an earlier Hostkeep died.
func NewEngine(keeper *core.Keeper, options Options) (*Engine, error) {
	if options.Starter == nil || options.Files == nil {
		return nil, errors.New("an engine for tasks needs Starter and Files")
	}
	e := &Engine{
		keeper: keeper, history: keeper.History(), starter: options.Starter, runner: runner.New(keeper, options.Starter),
		files: options.Files, web: options.Web, tasks: options.Tasks,
		cache: sync.OnceValue(func() *statcache.Cache { return statcache.New(listingsBytes) }),
	}
	return e, e.recoverLeases()
}

// Starter is the one in the engine's options.
func (e *Engine) Starter() *programs.Starter { return e.starter }

// Runner is for the families of core/tools, which share it so that one set of job tools follows all their runs.
func (e *Engine) Runner() *runner.Runner { return e.runner }

// Tasks returns the tasks that a project has now.
func (e *Engine) Tasks(in *project.Project) (all []*Task) {
	if e.tasks == nil {
		return nil
	}
	for _, task := range e.tasks(in) {
		if !slices.ContainsFunc(all, func(earlier *Task) bool { return earlier.name == task.name }) {
			all = append(all, task)
		}
	}
	return all
}

// Describe returns the lines about a project's tasks for list_projects. Pass it to files.Tools.
func (e *Engine) Describe(client core.Client, in *project.Project) (lines []string) {
	if !client.Has(core.ScopeTasks) {
		return nil
	}
	for _, task := range e.Tasks(in) {
		line := "task " + task.name + " (" + task.reach(e.starter.Confinement()) + ")"
		if task.definition.Description != "" {
			line += ": " + oneLine(task.definition.Description)
		}
		lines = append(lines, line)
		for _, p := range task.params {
			lines = append(lines, "  "+p.name+": "+p.describe())
		}
	}
	return lines
}

// Request is what a client sent to have a task run.
type Request struct {
	// Tool is the one that it called, which the task's change will name.
	Tool   string
	Task   string
	Params map[string]json.RawMessage
	// RequestID, when set, makes a retry get the first result and run nothing.
	RequestID string
	// Background answers at once, with a job.
	Background bool
}

// PrepareTask is the work of a [core.Actor] that runs one of the tasks of the call's project.
func (e *Engine) PrepareTask(ctx context.Context, call *core.Call, request Request) (core.Action, error) {
	l := &launch{engine: e, tool: request.Tool}
	return l.prepareTask(ctx, call, e.Tasks(call.Project), request)
}

// PrepareInOwnFolder is PrepareTask for a call whose project is a folder of Hostkeep's own,
// such as a pack's, with these tasks. They write it in place, and nothing of that is kept for undo.
func (e *Engine) PrepareInOwnFolder(ctx context.Context, call *core.Call, all []*Task, request Request) (core.Action, error) {
	l := &launch{engine: e, tool: request.Tool, ownFolder: true}
	return l.prepareTask(ctx, call, all, request)
}

func (l *launch) prepareTask(ctx context.Context, call *core.Call, all []*Task, request Request) (_ core.Action, err error) {
	if l.Task, err = pick(all, request.Task); err != nil {
		return core.Action{}, err
	}
	call.Concerns(l.name, "")
	values, err := l.values(call.Project, request.Params)
	if err != nil {
		return core.Action{}, err
	}
	order := runner.Order{
		Name: l.name, RequestID: request.RequestID, Request: l.requestDigest(call.Project, values),
		Timeout: l.definition.Timeout, Background: request.Background, Withdrawn: l.definition.Withdrawn,
	}
	if action, found, err := l.engine.runner.Repeat(call, order); found || err != nil {
		return action, err
	}
	if err := l.checkPaths(call, values); err != nil {
		return core.Action{}, err
	}
	program, err := l.Program(l.engine.starter, call.Project)
	if err != nil {
		return core.Action{}, err
	}
	l.installed = []ports.Program{program}
	if err := l.plan(ctx, call, program, l.arguments(values)); err != nil {
		return core.Action{}, err
	}
	ask := l.proposal("Run task " + l.name)
	ask.Subject, ask.NeverAlways = l.grantTerms(call.Project, all, l.level)
	return l.action(call, order, ask), nil
}

// pick returns the task of that name, or a refusal that names the others.
func pick(all []*Task, name string) (*Task, error) {
	names := make([]string, len(all))
	for i, task := range all {
		if task.name == name {
			return task, nil
		}
		names[i] = task.name
	}
	if alike := lookalike.Nearest(name, names); alike != "" {
		return nil, refusal.New(refusal.NotFound, "the project has no such task; did you mean %s?", alike)
	}
	others := cmp.Or(strings.Join(names, ", "), "none")
	return nil, refusal.New(refusal.NotFound, "the project has no such task, and only the owner can add one; it has %s", others)
}
