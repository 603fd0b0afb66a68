package tasks

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// Command is a run that a client wrote. It has a draft and full confinement, or it does not run.
type Command struct {
	// Run is the program and its arguments, in which nothing stands for anything.
	Run       []string
	Directory project.Path
	Timeout   time.Duration
	Defaults  Defaults
	// Hosts are all that it reaches. With none it has no network.
	Hosts []string
	// RequestID and Request are as in [programs.Order].
	RequestID, Request string
	// Keep, when set, is handed the draft if the command exits. Otherwise that is thrown away.
	Keep func(*programs.Record, change.Draft) error
}

// CommandsSubject is the subject of the grant for all commands with these defaults and hosts.
func CommandsSubject(defaults Defaults, hosts []string) string {
	if len(hosts) == 0 {
		return "commands " + defaults.hash()
	}
	return "commands " + defaults.hash() + " network " + programs.Digest(slices.Sorted(slices.Values(hosts))...)[:32]
}

// PrepareCommand is the work of an [core.Actor] that runs a command in the call's project.
func (e *Engine) PrepareCommand(ctx context.Context, call *core.Call, command Command) (core.Action, error) {
	if err := command.check(); err != nil {
		return core.Action{}, err
	}
	call.Concerns(programs.CommandName, "")
	order := programs.Order{Name: programs.CommandName, RequestID: command.RequestID, Request: command.Request, Timeout: command.Timeout}
	if action, found, err := e.Runner.Repeat(call, order); found || err != nil {
		return action, err
	}
	task := &Task{name: programs.CommandName, definition: Definition{Run: command.Run, Timeout: command.Timeout, Defaults: command.Defaults, Hosts: command.Hosts}}
	if err := errors.Join(task.checkSandbox(call.Project), task.checkNetwork(call.Project)); err != nil {
		return core.Action{}, err
	}
	l := &launch{Task: task, engine: e, keep: command.Keep, whyDiscarded: ", as keep was not set"}
	program, err := l.commandProgram(call.Project, command)
	if err != nil {
		return core.Action{}, err
	}
	if err := l.plan(ctx, call, program, nil); err != nil {
		return core.Action{}, err
	}
	if l.drafter == nil {
		return core.Action{}, refusal.New(refusal.Unavailable, "commands run only on a draft, and in this project %v; use its tasks, or tell the owner", l.noDraft)
	}
	l.command.Dir = hostpath.Join(l.in.Root(), command.Directory)
	ask := l.proposal("Run a command")
	if command.Directory != project.Top {
		ask.Summary += " in " + command.Directory.String()
	}
	ask.Subject = CommandsSubject(command.Defaults, command.Hosts)
	return l.action(call, order, ask), nil
}

func (c Command) check() error {
	all := strings.Join(c.Run, " ")
	switch {
	case len(c.Run) == 0 || c.Run[0] == "":
		return refusal.New(refusal.InvalidArgument, `give the program and its arguments as a list, like ["go", "test", "./..."]`)
	case len(c.Run) > longestList || len(all) > longestCommand || strings.ContainsRune(all, 0):
		return refusal.New(refusal.InvalidArgument, "give at most %d arguments, of %d bytes in all and with no NUL character; put a longer script in a file", longestList, longestCommand)
	}
	return nil
}

// longestCommand has room for a script, and is inside what Linux lets one argument be.
const longestCommand = 100 << 10

// commandProgram admits a program on the owner's PATH, with its installation if it has one. One that is given by
// its path is not even looked for outside the sandbox, or the client would choose what becomes readable.
func (l *launch) commandProgram(in *project.Project, command Command) (ports.Program, error) {
	name := command.Run[0]
	if strings.Contains(name, "/") {
		if !isAbsolute(name) {
			name = path.Join(hostpath.Join(in.Root(), command.Directory), name)
		}
		return ports.Program{Path: name, Target: name}, nil
	}
	program, err := l.engine.Runner.Starter().Program(name)
	if err == nil && l.leadsThroughProject(program.Path) {
		err = ports.ErrNoProgram
	}
	switch {
	case errors.Is(err, ports.ErrNoProgram) && strings.Contains(name, " "):
		err = refusal.New(refusal.InvalidArgument, `there is no shell to split the command; give each argument as an item, or use ["sh", "-c", "…"]`)
	case errors.Is(err, ports.ErrNoProgram):
		err = refusal.New(refusal.NotFound, "%.70q is not on Hostkeep's PATH; give a program of the project by its path, like ./node_modules/.bin/tsc", name)
	}
	if err != nil {
		return program, err
	}
	for _, file := range []string{program.Path, program.Target} {
		if l.hasLibraries(path.Dir(path.Dir(file))) {
			l.installed = append(l.installed, ports.Program{Path: file, Target: file})
		} else {
			l.programFiles = append(l.programFiles, file)
		}
	}
	return program, nil
}

// leadsThroughProject is true of a program like one that npm link installs, where a client has put a link of its own on the way.
func (l *launch) leadsThroughProject(file string) bool {
	links := hostpath.Machine{Files: l.engine.Files}.Resolve(file).Links
	return slices.ContainsFunc(l.engine.Runner.Starter().Projects(), func(in *project.Project) bool {
		return slices.ContainsFunc(links, func(link string) bool {
			_, inside := in.Contains(link)
			return inside
		})
	})
}

// hasLibraries tells an installation from a folder like ~/.docker, where a program lies beside its owner's credentials.
func (l *launch) hasLibraries(folder string) bool {
	tree := dirtree.New(l.engine.Files, folder)
	return tree.KindAt("lib") == ports.Directory || tree.KindAt("libexec") == ports.Directory
}
