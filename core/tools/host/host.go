// Package host lets a client start any program as the owner, outside the project
// walls. Nothing confines such a program: the one guard is that the owner reads
// and allows every single run.
//
// host.go has the tools, request.go checks what was asked for, and proposal.go is what the owner reads.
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

// Options are what the tools work with. Engine is required.
type Options struct {
	// Engine makes a retry run once, and keeps its result.
	Engine *tasks.Engine
	// Privilege tells the owner that Hostkeep has more rights than an ordinary user, like "as root". It is empty if it has not.
	Privilege string
}

// common holds the arguments that both tools have.
type common struct {
	Directory      string `arg:"directory" help:"Absolute working folder. Default: the owner's home."`
	TimeoutSeconds int    `arg:"timeout_seconds" help:"Default 120."`
	Background     bool   `arg:"background" help:"Answer at once, with a job."`
	RequestID      string `arg:"request_id,required" help:"Any unique text. A retry with it gets the first result and runs nothing."`
}

type runArgs struct {
	Program   string   `arg:"program,required" help:"A name on PATH, or an absolute path."`
	Arguments []string `arg:"arguments"`
	Input     string   `arg:"input" help:"Standard input."`
	common
}

type scriptArgs struct {
	Script string `arg:"script,required"`
	common
}

// Tools returns host_run and host_powershell.
func Tools(options Options) []core.Tool {
	spec := func(name, description string) core.Spec {
		hints := core.Hints{Destructive: true, OpenWorld: true}
		return core.Spec{Name: name, Description: description + outside, Scope: Scope, NoProject: true, Hints: hints}
	}
	return []core.Tool{
		core.Actor(spec("host_run", "Run any program; there is no shell."), options.program),
		core.Actor(spec("host_powershell", "Run a PowerShell script."), options.script),
	}
}

func (o Options) program(_ context.Context, call *core.Call, args runArgs) (core.Action, error) {
	return o.action(call, request{
		name: "program", programs: []string{args.Program}, arguments: args.Arguments, input: args.Input, common: args.common,
	})
}

func (o Options) script(_ context.Context, call *core.Call, args scriptArgs) (core.Action, error) {
	if args.Script == "" {
		return core.Action{}, refusal.New(refusal.InvalidArgument, "script is empty; give the commands to run")
	}
	// The script goes as plain text and not encoded, so that the command which the owner reads is the one that runs.
	arguments := []string{"-NoLogo", "-NoProfile", "-NonInteractive", "-Command", utf8Preamble + args.Script}
	return o.action(call, request{name: "PowerShell", programs: []string{"pwsh", "powershell"}, arguments: arguments, common: args.common})
}

func (o Options) action(call *core.Call, r request) (core.Action, error) {
	call.Concerns(r.name, "")
	if err := r.check(call); err != nil {
		return core.Action{}, err
	}
	order := runner.Order{
		Name: r.name, RequestID: r.RequestID, Background: r.Background,
		Request: digest.Of("host", digest.Of(r.programs...), digest.Of(r.arguments...), r.input, r.Directory),
		Timeout: time.Duration(cmp.Or(r.TimeoutSeconds, defaultSeconds)) * time.Second,
		Finish: func(_ context.Context, record *runner.Record) {
			// The system's error does not say whether the program or the folder was missing.
			if record.State == runner.Failed && r.Directory != "" {
				record.Note("check that directory names a folder that exists")
			}
		},
	}
	return o.Engine.Runner().AskEveryTime(call, order, func(order *runner.Order) (*ports.Proposal, error) {
		command, err := r.command(o.Engine.Starter())
		if err != nil {
			return nil, err
		}
		order.Prepare = func(string) (ports.Command, error) { return command, nil }
		return o.proposal(r, command, order.Timeout), nil
	})
}
