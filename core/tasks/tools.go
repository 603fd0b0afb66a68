package tasks

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/jobs"
	"github.com/hostkeep/hostkeep/internal/lib/lookalike"
	"github.com/hostkeep/hostkeep/internal/lib/state"
	"github.com/hostkeep/hostkeep/ports"
)

// Source gives the tasks that a client has in a project. It is asked on every
// call, so the set may change while Hostkeep runs. Of two with one name, the first counts.
type Source func(client core.Client, in *project.Project) []*Task

// Fixed is the Source of tasks that are known at start-up, by project name.
func Fixed(tasks map[string][]*Task) Source {
	return func(_ core.Client, in *project.Project) []*Task { return tasks[in.Name()] }
}

// Join is the Source of all that its sources give.
func Join(sources ...Source) Source {
	return func(client core.Client, in *project.Project) (all []*Task) {
		for _, source := range sources {
			for _, task := range source(client, in) {
				if !slices.ContainsFunc(all, func(earlier *Task) bool { return earlier.name == task.name }) {
					all = append(all, task)
				}
			}
		}
		return all
	}
}

// Engine runs tasks, with what that takes. All of its exported fields are required.
type Engine struct {
	Runner *programs.Runner
	// Files makes the folders that a task writes, and sets aside what it may not make.
	Files ports.FileSystem
	// Web makes the connections of tasks that have a list of hosts, if it is a [ports.Dialer].
	Web ports.Web
	// Store keeps how the files stood at each task's last approved run.
	Store   ports.Store
	History *change.History
	Log     *audit.Log
	Process *state.Process
	Now     func() time.Time
	// Report is told of trouble that no client is to hear of.
	Report func(error)

	makeCache sync.Once
	cache     *statcache.Cache
}

type runArgs struct {
	Task      string                     `arg:"task,required" help:"A name from list_projects."`
	Params    map[string]json.RawMessage `arg:"params" help:"The task's parameters, by name."`
	RequestID string                     `arg:"request_id" help:"Any unique text. A retry with it gets the first result and runs nothing."`
}

// RunTool returns run_task.
func (e *Engine) RunTool(s Source) core.Tool {
	return e.tool(s, core.Spec{
		Name: "run_task", Description: "Run one of the project's tasks; there is no shell. Gives its output and exit_code.",
		Scope: core.ScopeTasks, Offered: s.offered,
	}, false)
}

// StartTool returns start_job, which belongs with [jobs.Tools].
func (e *Engine) StartTool(s Source) core.Tool {
	return e.tool(s, core.Spec{
		Name: "start_job", Description: "Start a task in the background. Gives a job for job_output and stop_job.",
		Scope: jobs.Scope,
		Offered: func(client core.Client, projects []*project.Project) bool {
			return !client.Transient && s.offered(client, projects)
		},
	}, true)
}

func (s Source) offered(client core.Client, projects []*project.Project) bool {
	return client.Has(core.ScopeTasks) && slices.ContainsFunc(projects, func(p *project.Project) bool { return len(s(client, p)) > 0 })
}

func (e *Engine) tool(s Source, spec core.Spec, background bool) core.Tool {
	spec.Hints = core.Hints{Destructive: true, OpenWorld: true}
	return core.Actor(spec, func(ctx context.Context, call *core.Call, args runArgs) (core.Action, error) {
		l := &launch{engine: e, tool: spec.Name, source: s, whyDiscarded: ", as the task's writes do not cover it"}
		return l.prepareTask(ctx, call, args, background)
	})
}

// Prepare is run_task for another [core.Actor], whose call's project is a folder of Hostkeep's
// own with these tasks. They write it in place, and nothing of that is kept for undo.
func (e *Engine) Prepare(ctx context.Context, call *core.Call, all []*Task, name string, params map[string]json.RawMessage) (core.Action, error) {
	l := &launch{engine: e, source: func(core.Client, *project.Project) []*Task { return all }, unrecorded: true}
	return l.prepareTask(ctx, call, runArgs{Task: name, Params: params}, false)
}

func (l *launch) prepareTask(ctx context.Context, call *core.Call, args runArgs, background bool) (_ core.Action, err error) {
	all := l.source(call.Client, call.Project)
	if l.Task, err = pick(all, args.Task); err != nil {
		return core.Action{}, err
	}
	call.Concerns(l.name, "")
	values, err := l.values(call.Project, args.Params)
	if err != nil {
		return core.Action{}, err
	}
	order := programs.Order{
		Name: l.name, RequestID: args.RequestID, Request: l.digest(call.Project, values),
		Timeout: l.definition.Timeout, Background: background, Revoked: l.definition.Withdrawn,
	}
	if action, found, err := l.engine.Runner.Repeat(call, order); found || err != nil {
		return action, err
	}
	if err := l.checkPaths(call, values); err != nil {
		return core.Action{}, err
	}
	program, err := l.Program(l.engine.Runner.Starter(), call.Project)
	if err != nil {
		return core.Action{}, err
	}
	l.installed = []ports.Program{program}
	if err := l.plan(ctx, call, program, values); err != nil {
		return core.Action{}, err
	}
	ask := l.proposal("Run task " + l.name)
	ask.Subject, ask.NeverAlways = l.GrantTerms(call.Project, all, l.level)
	return l.action(call, order, ask), nil
}

func pick(tasks []*Task, name string) (*Task, error) {
	names := make([]string, len(tasks))
	for i, task := range tasks {
		names[i] = task.name
		if task.name == name {
			return task, nil
		}
	}
	if alike := lookalike.Nearest(name, names); alike != "" {
		return nil, refusal.New(refusal.NotFound, "the project has no such task; did you mean %s?", alike)
	}
	return nil, refusal.New(refusal.NotFound, "the project has no such task, and only the owner can add one; it has %s", cmp.Or(strings.Join(names, ", "), "none"))
}

// Describer returns the lines about a project's tasks for list_projects. The
// level is asked for only when there is a task to describe.
func (s Source) Describer(level func() ports.Confinement) func(core.Client, *project.Project) []string {
	return func(client core.Client, in *project.Project) (lines []string) {
		if !client.Has(core.ScopeTasks) {
			return nil
		}
		for _, task := range s(client, in) {
			line := "task " + task.name + " (" + task.reach(level()) + ")"
			if task.definition.Description != "" {
				line += ": " + oneLine(task.definition.Description)
			}
			lines = append(lines, line)
			for _, name := range slices.Sorted(maps.Keys(task.params)) {
				lines = append(lines, "  "+name+": "+task.params[name].describe())
			}
		}
		return lines
	}
}

// Level is the task's confinement on a machine that gives the stated one.
func (t *Task) Level(machine ports.Confinement) ports.Confinement {
	if t.definition.Unconfined {
		return ports.ConfinementNone
	}
	return machine
}

// reach says in a few words what the task can do on such a machine. It names no path outside the project.
func (t *Task) reach(machine ports.Confinement) string {
	if t.Level(machine) == ports.ConfinementNone {
		return "full access as you"
	}
	writes := "writes nothing in " + cmp.Or(t.definition.Folder, "the project")
	if len(t.writes) > 0 {
		writes = "writes " + listPaths(t.writes)
	}
	if t.definition.Live {
		writes = "live; " + writes
	}
	return string(machine) + " confinement; " + writes + "; " + t.describeNetwork(machine)
}
