// Package run has the tools that run programs in a project: run_task, run_command, and start_job with the
// tools that follow a job. They only read their arguments; package tasks decides what a run may reach.
//
// tools.go has the constructor and the tools for tasks, command.go has run_command, and jobs.go the rest.
package run

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/tasks"
)

// What a client needs for the tools that [Options] add. For run_task it is [core.ScopeTasks].
const (
	ScopeJobs     core.Scope = "jobs"
	ScopeCommands core.Scope = "commands"
)

// Options say which tools there are beside run_task.
type Options struct {
	// Jobs adds start_job, job_output, list_jobs and stop_job. A run that takes long then becomes a job.
	Jobs bool
	// Commands adds run_command, which is offered only where programs are fully confined.
	Commands bool
	// CommandHosts are all that a command reaches when it asks for the network.
	CommandHosts []string
	// CommandDefaults gives what every command in a project gets. It may be nil.
	CommandDefaults func(*project.Project) tasks.Defaults
}

type family struct {
	Options
	engine *tasks.Engine
}

// Tools returns run_task, for the engine's tasks, and the tools that the options ask for.
func Tools(engine *tasks.Engine, options Options) []core.Tool {
	f := family{options, engine}
	tools := []core.Tool{f.taskTool(core.Spec{
		Name: "run_task", Description: "Run one of the project's tasks; there is no shell. Gives its output and exit_code.",
		Scope: core.ScopeTasks,
	}, false)}
	if f.Jobs {
		tools = append(tools, f.jobTools()...)
	}
	if f.Commands {
		tools = append(tools, f.commandTool())
	}
	return tools
}

type taskArgs struct {
	Task      string                     `arg:"task,required" help:"A name from list_projects."`
	Params    map[string]json.RawMessage `arg:"params" help:"The task's parameters, by name."`
	RequestID string                     `arg:"request_id" help:"Any unique text. A retry with it gets the first result and runs nothing."`
}

// taskTool completes the spec of a tool that runs a task. It is offered to a client that has a task to run.
func (f family) taskTool(spec core.Spec, background bool) core.Tool {
	hasTasks := func(in *project.Project) bool { return len(f.engine.Tasks(in)) > 0 }
	spec.Hints = core.Hints{Destructive: true, OpenWorld: true}
	spec.Offered = func(client core.Client, projects []*project.Project) bool {
		return client.Has(core.ScopeTasks) && (!background || !client.Transient) && slices.ContainsFunc(projects, hasTasks)
	}
	return core.Actor(spec, func(ctx context.Context, call *core.Call, args taskArgs) (core.Action, error) {
		return f.engine.PrepareTask(ctx, call, tasks.Request{
			Tool: spec.Name, Task: args.Task, Params: args.Params, RequestID: args.RequestID, Background: background,
		})
	})
}
