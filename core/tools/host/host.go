// Package host lets a client start any program as the owner, outside the project
// walls. Nothing confines such a program: the one guard is that the owner reads
// and allows every single run.
package host

import (
	"cmp"
	"context"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/runner"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/internal/lib/digest"
	"github.com/hostkeep/hostkeep/ports"
)

// Scope is what a client needs for the tools of this package.
const Scope core.Scope = "host"

const (
	defaultSeconds = 120
	outside        = " Outside the project walls, with the owner's full access; they are asked every time. Prefer a task."
	// Without this, PowerShell on Windows writes in the console's old code page.
	utf8Preamble = "[Console]::OutputEncoding = [Text.UTF8Encoding]::new($false); "
)

// Options are what the tools work with.
type Options struct {
	// Engine makes a retry run once, and keeps its result.
	Engine *tasks.Engine
	// Privilege says how Hostkeep outranks an ordinary user, if it does: "as root".
	Privilege string
}

// Manner holds the arguments that both tools have.
type Manner struct {
	Directory      string `arg:"directory" help:"Absolute working folder. Default: the owner's home."`
	TimeoutSeconds int    `arg:"timeout_seconds" help:"Default 120."`
	Background     bool   `arg:"background" help:"Answer at once, with a job."`
	RequestID      string `arg:"request_id,required" help:"Any unique text. A retry with it gets the first result and runs nothing."`
}

type runArgs struct {
	Program   string   `arg:"program,required" help:"A name on PATH, or an absolute path."`
	Arguments []string `arg:"arguments"`
	Input     string   `arg:"input" help:"Standard input."`
	Manner
}

type scriptArgs struct {
	Script string `arg:"script,required"`
	Manner
}

// Tools returns host_run and host_powershell.
func Tools(options Options) []core.Tool {
	spec := func(name, description string) core.Spec {
		return core.Spec{Name: name, Description: description + outside, Scope: Scope, NoProject: true, Hints: core.Hints{Destructive: true, OpenWorld: true}}
	}
	return []core.Tool{
		core.Actor(spec("host_run", "Run any program; there is no shell."), func(_ context.Context, call *core.Call, args runArgs) (core.Action, error) {
			return options.action(call, request{name: "program", programs: []string{args.Program}, arguments: args.Arguments, input: args.Input, Manner: args.Manner})
		}),
		core.Actor(spec("host_powershell", "Run a PowerShell script."), func(_ context.Context, call *core.Call, args scriptArgs) (core.Action, error) {
			if args.Script == "" {
				return core.Action{}, refusal.New(refusal.InvalidArgument, "script is empty; give the commands to run")
			}
			// The script goes as plain text and not encoded, so that the command which the owner reads is the one that runs.
			arguments := []string{"-NoLogo", "-NoProfile", "-NonInteractive", "-Command", utf8Preamble + args.Script}
			return options.action(call, request{name: "PowerShell", programs: []string{"pwsh", "powershell"}, arguments: arguments, Manner: args.Manner})
		}),
	}
}

func (o Options) action(call *core.Call, r request) (core.Action, error) {
	call.Concerns(r.name, "")
	if err := r.check(); err != nil {
		return core.Action{}, err
	}
	if r.Background && !runner.CanFollow(call) {
		return core.Action{}, refusal.New(refusal.Unavailable, "background needs modules.jobs, the scope jobs and a server that stays; leave it out")
	}
	order := runner.Order{
		Name: r.name, RequestID: r.RequestID, Background: r.Background,
		Request: digest.Of("host", digest.Of(r.programs...), digest.Of(r.arguments...), r.input, r.Directory),
		Timeout: time.Duration(cmp.Or(r.TimeoutSeconds, defaultSeconds)) * time.Second,
	}
	if action, found, err := o.Engine.Runner().Repeat(call, order); found || err != nil {
		return action, err
	}
	command, err := r.command(o.Engine.Runner().Starter)
	if err != nil {
		return core.Action{}, err
	}
	order.Prepare = func(string) (ports.Command, error) { return command, nil }
	order.Finish = func(_ context.Context, record *runner.Record) {
		// The system's error does not say whether the program or the folder was missing.
		if record.State == runner.Failed && r.Directory != "" {
			record.Notes = append(record.Notes, "check that directory names a folder that exists")
		}
	}
	return core.Action{
		Ask: o.proposal(r, command, order.Timeout), AlwaysAsk: true,
		Run: func(ctx context.Context) (core.Answer, error) { return o.Engine.Runner().Run(ctx, call, order) },
	}, nil
}
