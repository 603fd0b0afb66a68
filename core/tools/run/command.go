package run

import (
	"context"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/runner"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/ports"
)

type commandArgs struct {
	Command        []string `arg:"command,required" help:"The program and its arguments; for a shell, [\"sh\",\"-c\",\"…\"]."`
	Directory      string   `arg:"directory"`
	Keep           bool     `arg:"keep" help:"Land what it writes as one change, which can be undone."`
	Network        bool     `arg:"network" help:"Admit the hosts that the owner listed."`
	TimeoutSeconds int      `arg:"timeout_seconds" help:"Default 120."`
	RequestID      string   `arg:"request_id" help:"Any unique text. A retry with it gets the first result and runs nothing."`
}

func (f family) commandTool() core.Tool {
	return core.Actor(core.Spec{
		Name: "run_command",
		Description: "Run any command on a draft of the project, without its secrets or .git. Gives output and exit_code. " +
			"What it writes is thrown away unless keep is set.",
		Scope: ScopeCommands,
		Hints: core.Hints{Destructive: true, OpenWorld: len(f.CommandHosts) > 0},
		Offered: func(core.Client, []*project.Project) bool {
			return f.engine.Starter().Confinement() == ports.ConfinementFull
		},
	}, f.prepareCommand)
}

func (f family) prepareCommand(ctx context.Context, call *core.Call, args commandArgs) (core.Action, error) {
	if longest := int(runner.LongestTimeout.Seconds()); args.TimeoutSeconds < 0 || args.TimeoutSeconds > longest {
		return core.Action{}, refusal.New(refusal.InvalidArgument, "give timeout_seconds from 1 to %d", longest)
	}
	if args.Network && len(f.CommandHosts) == 0 {
		return core.Action{}, refusal.New(refusal.Unavailable,
			"commands have no network; leave network out, or ask the owner to list hosts under modules.commands")
	}
	command := tasks.Command{
		Run: args.Command, Directory: args.Directory, Keep: args.Keep, RequestID: args.RequestID,
		Timeout: time.Duration(args.TimeoutSeconds) * time.Second,
	}
	if args.Network {
		command.Hosts = f.CommandHosts
	}
	if f.CommandDefaults != nil {
		command.Defaults = f.CommandDefaults(call.Project)
	}
	return f.engine.PrepareCommand(ctx, call, command)
}
