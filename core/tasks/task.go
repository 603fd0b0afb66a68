package tasks

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core/internal/egress"
	"github.com/hostkeep/hostkeep/core/internal/pattern"
	"github.com/hostkeep/hostkeep/core/internal/runner"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// Task is a definition that has been checked against its project.
type Task struct {
	name       string
	definition Definition
	// params are sorted by name.
	params  []param
	writes  []project.Path
	reveal  pattern.List
	network egress.Network
	offered []uint16
}

// New checks a definition. It opens nothing. The error starts with the setting at fault.
func New(in *project.Project, name string, definition Definition) (*Task, error) {
	if !isName(name, "_-.:/") {
		return nil, errors.New(`name: use 1 to 64 letters, digits and any of "_-.:/"`)
	}
	if definition.Params == nil {
		definition.Params = map[string]Param{} // The hash must not tell the two apart.
	}
	definition.Timeout = cmp.Or(definition.Timeout, DefaultTimeout)
	if definition.Timeout < time.Millisecond || definition.Timeout > runner.LongestTimeout {
		return nil, errors.New("timeout: give a time of up to 24h, with its unit, like 90s or 5m")
	}
	t := &Task{name: name, definition: definition}
	for _, check := range []func(*project.Project) error{t.checkParams, t.checkRun, t.checkEnv, t.checkSandbox, t.checkNetwork} {
		if err := check(in); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// Name is what clients call the task.
func (t *Task) Name() string { return t.name }

// Reads lists what the task may read outside its project.
func (t *Task) Reads() []string {
	return slices.Concat(t.definition.Defaults.Reads, t.definition.Reads)
}

// Live reports whether the task runs on the real files by the owner's choice.
func (t *Task) Live() bool { return t.definition.Live }

// Writes lists where in its project the task may write.
func (t *Task) Writes() []project.Path { return t.writes }

// Level is the task's confinement on a machine that gives the stated one.
func (t *Task) Level(machine ports.Confinement) ports.Confinement {
	if t.definition.Unconfined {
		return ports.ConfinementNone
	}
	return machine
}

// isCommand is true of the task that stands for a command that a client wrote.
func (t *Task) isCommand() bool { return t.name == programs.CommandName }

func (t *Task) revealPatterns() []string {
	return slices.Concat(t.definition.Defaults.Reveal, t.definition.Reveal)
}

// environment has the variables that the defaults and the definition set.
func (t *Task) environment() map[string]string {
	env := map[string]string{}
	maps.Copy(env, t.definition.Defaults.Env)
	maps.Copy(env, t.definition.Env)
	return env
}

// variables is the environment as NAME=value, sorted by name.
func (t *Task) variables() (variables []string) {
	env := t.environment()
	for _, name := range slices.Sorted(maps.Keys(env)) {
		variables = append(variables, name+"="+env[name])
	}
	return variables
}

func (t *Task) checkParams(in *project.Project) error {
	for _, name := range slices.Sorted(maps.Keys(t.definition.Params)) {
		if !isName(name, "_-") {
			return fmt.Errorf(`params: %q is not a name of letters, digits, "_" and "-"`, name)
		}
		p := param{Param: t.definition.Params[name], name: name}
		if err := p.check(in); err != nil {
			return fmt.Errorf("params.%s: %w", name, err)
		}
		t.params = append(t.params, p)
	}
	return nil
}

func (t *Task) checkRun(in *project.Project) error {
	run := t.definition.Run
	switch {
	case len(run) == 0 || run[0] == "":
		return errors.New("run: give the program and its arguments as a list, like [go, test, ./...]")
	case strings.Contains(run[0], "${"):
		return errors.New("run: a parameter cannot choose the program")
	case len(run) == 1 && strings.Contains(run[0], " ") && !strings.ContainsAny(run[0], `/\`):
		return fmt.Errorf("run: there is no shell to split %q; write it as a list, like [go, test]", run[0])
	}
	if _, _, err := programInProject(in, run[0]); err != nil {
		return errors.New("run: name the program alone, by an absolute path, or by a path inside the project")
	}
	for _, argument := range run {
		if strings.ContainsRune(argument, 0) {
			return errors.New("run: an argument holds a NUL character")
		}
		if name, whole := placeholder(argument); whole && !t.hasParam(name) {
			return fmt.Errorf("run: %s is not among the task's params", argument)
		}
	}
	for _, p := range t.params {
		mark := "${" + p.name + "}"
		if slices.ContainsFunc(run, func(argument string) bool { return argument != mark && strings.Contains(argument, mark) }) {
			return fmt.Errorf("run: %s must be a whole argument, since a value inside other text could change its meaning", mark)
		}
		if !slices.Contains(run, mark) {
			return fmt.Errorf("params.%s: run has no argument %q", p.name, mark)
		}
	}
	return nil
}

func (t *Task) hasParam(name string) bool {
	_, has := t.definition.Params[name]
	return has
}

func (t *Task) checkEnv(*project.Project) error {
	for name, value := range t.environment() {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			return fmt.Errorf("env: %q cannot be a variable", name)
		}
		if slices.ContainsFunc(t.params, func(p param) bool { return strings.Contains(value, "${"+p.name+"}") }) {
			return fmt.Errorf("env.%s: a parameter can only be an argument in run", name)
		}
	}
	return nil
}

func (t *Task) checkSandbox(in *project.Project) (err error) {
	for _, path := range t.Reads() {
		if !isAbsolute(path) || path == "/" {
			return fmt.Errorf("reads: %q is not the absolute path of something below the root", path)
		}
	}
	for _, written := range t.definition.Writes {
		path, err := parseWrite(in, written)
		if err != nil {
			return fmt.Errorf("writes: %w", err)
		}
		t.writes = append(t.writes, path)
	}
	if t.reveal, err = pattern.ParseFolded(t.revealPatterns()); err != nil {
		return fmt.Errorf("reveal: %w", err)
	}
	return nil
}

func parseWrite(in *project.Project, written string) (project.Path, error) {
	path, err := in.Parse(written)
	switch {
	case err != nil || written == "":
		return path, fmt.Errorf(`%q is not a path inside the project, like build or "."`, written)
	case strings.HasPrefix(written, "~"):
		return path, fmt.Errorf("%s would be a folder named ~ inside the project; "+
			"a task writes only its project and a home folder of its own", written)
	case path != project.Top && in.CheckWalls(path, ports.Directory) != nil:
		return path, fmt.Errorf(`%s is hidden or protected; lift that with a "!" pattern in the project's hide or protect setting`, path)
	}
	return path, in.CheckOutsideHome(path)
}

// CheckReads refuses reads that name something inside a project: a client could put a link there, and the
// sandbox follows links in what the owner names. Each confined run is checked too; this tells the owner sooner.
func (t *Task) CheckReads(projects ...*project.Project) error {
	for _, p := range projects {
		for _, read := range t.Reads() {
			if below, inside := p.Contains(read); inside && below != project.Top {
				return fmt.Errorf("reads: %s lies inside project %s; "+
					"use reveal for the task's own project, or name the other's whole folder", read, p.Name())
			}
		}
	}
	return nil
}

// Program finds what the task starts, or refuses with the reason.
func (t *Task) Program(starter *programs.Starter, in *project.Project) (ports.Program, error) {
	name := t.definition.Run[0]
	path, inside, _ := programInProject(in, name) // New has checked it.
	if inside {
		name = hostpath.Join(in.Root(), path)
	}
	program, err := starter.Program(name)
	switch {
	case errors.Is(err, ports.ErrNoProgram) && inside:
		err = refusal.New(refusal.Unavailable,
			"task %s runs %s, which is missing from the project or not executable; tell the owner", t.name, path)
	case errors.Is(err, ports.ErrNoProgram):
		err = refusal.New(refusal.Unavailable, "task %s needs the program %s, which is not installed, not on Hostkeep's PATH "+
			"or not executable; the owner can install it or give its full path in run", t.name, hostpath.Base(name))
	case err == nil && program.Batch && len(t.params) > 0:
		err = refusal.New(refusal.Unavailable, "task %s would pass parameters to a batch file, and cmd.exe could run them "+
			"as commands; the owner must name the program that the batch file starts", t.name)
	}
	return program, err
}

// programInProject tells a program given by a relative path from one given by name or absolute path.
func programInProject(in *project.Project, program string) (path project.Path, inside bool, err error) {
	if isAbsolute(program) || !strings.ContainsAny(program, `/\`) {
		return project.Top, false, nil
	}
	path, err = in.Parse(program)
	return path, true, err
}

// isAbsolute knows the paths of every system.
func isAbsolute(path string) bool {
	hasDrive := len(path) > 2 && path[1] == ':' && (path[2] == '/' || path[2] == '\\')
	return hasDrive || strings.HasPrefix(path, "/") || strings.HasPrefix(path, `\\`)
}

// placeholder returns the name in an argument that is "${name}" and nothing else.
func placeholder(argument string) (name string, whole bool) {
	name, opens := strings.CutPrefix(argument, "${")
	name, closes := strings.CutSuffix(name, "}")
	return name, opens && closes && isName(name, "_-")
}

func isName(name, punctuation string) bool {
	return name != "" && len(name) <= 64 && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(punctuation, r)
	})
}
