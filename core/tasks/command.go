package tasks

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/internal/runner"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/internal/lib/digest"
	"github.com/hostkeep/hostkeep/ports"
)

// longestCommand has room for a script, and is inside what Linux lets one argument be.
const longestCommand = 100 << 10

// Command is a run that a client wrote. It has a draft and full confinement, or it does not run.
type Command struct {
	// Run is the program and its arguments, which are passed as they are.
	Run []string
	// Directory is the working folder, as the client wrote it.
	Directory string
	// Timeout is [DefaultTimeout] if it is zero.
	Timeout  time.Duration
	Defaults Defaults
	// Hosts are all that it reaches. With none it has no network.
	Hosts []string
	// RequestID is as in [Request].
	RequestID string
	// Keep proposes what the command wrote as a change. Otherwise that is thrown away.
	Keep bool
}

// PrepareCommand is the work of a [core.Actor] that runs a command in the call's project.
func (e *Engine) PrepareCommand(ctx context.Context, call *core.Call, command Command) (core.Action, error) {
	folder, err := workingFolder(call, command.Directory)
	if err == nil {
		err = command.check(call)
	}
	if err != nil {
		return core.Action{}, err
	}
	call.Concerns(programs.CommandName, "")
	order := runner.Order{
		Name: programs.CommandName, RequestID: command.RequestID, Timeout: cmp.Or(command.Timeout, DefaultTimeout),
		Request: digest.Of("command", call.Project.Root(), string(folder), digest.Of(command.Run...),
			strconv.FormatBool(command.Keep), strconv.FormatBool(len(command.Hosts) > 0)),
	}
	definition := Definition{Run: command.Run, Timeout: order.Timeout, Defaults: command.Defaults, Hosts: command.Hosts}
	l := &launch{Task: &Task{name: programs.CommandName, definition: definition}, engine: e, keep: command.Keep}
	if command.Keep {
		return l.prepareKept(ctx, call, order, folder)
	}
	return l.prepareCommand(ctx, call, order, folder)
}

// workingFolder checks a command's directory, and returns it as the folders spell it.
func workingFolder(call *core.Call, written string) (project.Path, error) {
	path, err := call.Path(written)
	if err != nil {
		return path, err
	}
	place, err := call.Project.Find(path)
	if err != nil {
		return path, err
	}
	defer place.Close()
	switch place.Info.Kind {
	case ports.Directory:
		return place.Path, nil
	case ports.Link:
		return path, call.Project.RefuseLink(path, path)
	}
	return path, project.Explain(path, ports.ErrNotFolder)
}

func (c Command) check(call *core.Call) error {
	all := strings.Join(c.Run, " ")
	switch {
	case c.Keep && !core.AnyWritable(call.Client, []*project.Project{call.Project}):
		return refusal.New(refusal.ReadOnly,
			"keep needs a project that may be written and a key with the scope write; leave it out, or ask the owner")
	case len(c.Run) == 0 || c.Run[0] == "":
		return refusal.New(refusal.InvalidArgument, `give the program and its arguments as a list, like ["go", "test", "./..."]`)
	case len(c.Run) > longestList || len(all) > longestCommand || strings.ContainsRune(all, 0):
		return refusal.New(refusal.InvalidArgument, "give at most %d arguments, of %d bytes in all and with no NUL character; "+
			"put a longer script in a file", longestList, longestCommand)
	}
	return nil
}

func (l *launch) prepareCommand(ctx context.Context, call *core.Call, order runner.Order, folder project.Path) (core.Action, error) {
	if action, found, err := l.engine.runner.Repeat(call, order); found || err != nil {
		return action, err
	}
	if err := errors.Join(l.checkSandbox(call.Project), l.checkNetwork(call.Project)); err != nil {
		return core.Action{}, err
	}
	dir := hostpath.Join(call.Project.Root(), folder)
	program, err := l.commandProgram(dir)
	if err == nil {
		err = l.plan(ctx, call, program, l.definition.Run[1:])
	}
	if err != nil {
		return core.Action{}, err
	}
	if l.drafter == nil {
		return core.Action{}, refusal.New(refusal.Unavailable,
			"commands run only on a draft, and in this project %v; use its tasks, or tell the owner", l.noDraft)
	}
	l.command.Dir = dir
	ask := l.proposal("Run a command")
	if folder != project.Top {
		ask.Summary += " in " + folder.String()
	}
	ask.Subject = l.definition.Defaults.commandsSubject(l.definition.Hosts)
	return l.action(call, order, ask), nil
}

// commandProgram admits a program on the owner's PATH, with its installation if it has one. One that is given by
// its path is not even looked for outside the sandbox, or the client would choose what becomes readable.
func (l *launch) commandProgram(dir string) (ports.Program, error) {
	name := l.definition.Run[0]
	if strings.Contains(name, "/") {
		if !isAbsolute(name) {
			name = path.Join(dir, name)
		}
		return ports.Program{Path: name, Target: name}, nil
	}
	program, err := l.engine.starter.Program(name)
	if err == nil && l.engine.leadsThroughProject(program.Path) {
		err = ports.ErrNoProgram
	}
	switch {
	case errors.Is(err, ports.ErrNoProgram) && strings.Contains(name, " "):
		return program, refusal.New(refusal.InvalidArgument,
			`there is no shell to split the command; give each argument as an item, or use ["sh", "-c", "…"]`)
	case errors.Is(err, ports.ErrNoProgram):
		return program, refusal.New(refusal.NotFound,
			"%.70q is not on Hostkeep's PATH; give a program of the project by its path, like ./node_modules/.bin/tsc", name)
	case err != nil:
		return program, err
	}
	for _, file := range []string{program.Path, program.Target} {
		if l.engine.hasLibraries(path.Dir(path.Dir(file))) {
			l.installed = append(l.installed, ports.Program{Path: file, Target: file})
		} else {
			l.programFiles = append(l.programFiles, file)
		}
	}
	return program, nil
}

// leadsThroughProject reports whether the way to a file passes a link in a project,
// as it can for a program that npm link installed. A client decides where such a link leads.
func (e *Engine) leadsThroughProject(file string) bool {
	return slices.ContainsFunc(hostpath.Machine{Files: e.files}.Resolve(file).Links, e.inAnyProject)
}

func (e *Engine) inAnyProject(name string) bool {
	return slices.ContainsFunc(e.starter.Projects(), func(p *project.Project) bool {
		_, inside := p.Contains(name)
		return inside
	})
}

// hasLibraries tells an installation from a folder like ~/.docker, where a program lies beside its owner's credentials.
func (e *Engine) hasLibraries(folder string) bool {
	tree := dirtree.New(e.files, folder)
	return tree.KindAt("lib") == ports.Directory || tree.KindAt("libexec") == ports.Directory
}
