// Package tasks lets a client run the commands that the owner defined, with
// typed parameters and no shell, confined where the system can do that.
package tasks

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core/fetch"
	"github.com/hostkeep/hostkeep/core/internal/pattern"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/ports"
)

// DefaultTimeout applies to a definition that names none.
const DefaultTimeout = 120 * time.Second

// Definition is a task as its author wrote it, in the configuration or in a pack. docs/tasks.md explains each key.
//
// Standing grants hold a hash of its JSON, so a new field is tagged omitzero.
type Definition struct {
	Description string `koanf:"description"`
	// Run is the program and its arguments. "${name}" stands for one whole argument.
	Run     []string          `koanf:"run"`
	Params  map[string]Param  `koanf:"params"`
	Timeout time.Duration     `koanf:"timeout"`
	Env     map[string]string `koanf:"env"`
	// Reads are paths outside the project, which [New] needs absolute. Writes are paths inside it.
	Reads  []string `koanf:"reads"`
	Writes []string `koanf:"writes"`
	// Reveal are gitignore-style patterns for hidden paths that the task may read.
	Reveal     []string   `koanf:"reveal"`
	Network    bool       `koanf:"network"`
	Unconfined Unconfined `koanf:"sandbox"`
	// Hosts are the key network as a list: all that the task may connect to. Ports are those that it offers on the machine's loopback.
	Hosts []string `koanf:"network[]" json:",omitempty"`
	Ports []int    `koanf:"ports" json:",omitempty"`
	// Live runs the task on the real files and not on a draft, so that it sees edits as they land.
	Live bool `koanf:"live" json:",omitzero"`

	// Defaults are the project's, for a task that the owner wrote.
	Defaults Defaults `koanf:"-" json:",omitzero"`
	// AlwaysAsk makes every run need the owner's answer or grant, whatever the
	// project's approval setting. It is for definitions that the owner did not write.
	AlwaysAsk bool `koanf:"-"`
	// Origin tells the owner where such a definition comes from.
	Origin string `koanf:"-"`
	// Folder is what the owner calls the place where it runs, if that is not "the project".
	Folder string `koanf:"-" json:"-"`
	// Withdrawn, when set, is asked while the task runs, and true ends the run.
	Withdrawn func() bool `koanf:"-" json:"-"`
}

// Defaults are what all of the owner's tasks in a project get, and all commands. Each field is as in [Definition].
type Defaults struct {
	Reads  []string          `koanf:"reads"`
	Env    map[string]string `koanf:"env"`
	Reveal []string          `koanf:"reveal"`
}

// IsZero makes defaults that give nothing count as none.
func (d Defaults) IsZero() bool { return len(d.Reads)+len(d.Env)+len(d.Reveal) == 0 }

// Check finds the faults that [New] and [Task.CheckReads] would. The error starts with the setting at fault.
func (d Defaults) Check(in *project.Project, projects []*project.Project) error {
	task, err := New(in, "defaults", Definition{Run: []string{"true"}, Defaults: d})
	if err != nil {
		return err
	}
	return task.CheckReads(projects...)
}

func (d Defaults) hash() string {
	if d.IsZero() {
		d = Defaults{}
	}
	encoded, _ := json.Marshal(d) // It holds nothing that cannot be encoded.
	return programs.Digest(string(encoded))[:32]
}

// Unconfined is the owner's "sandbox: false". It is kept this way round so that the zero value is the safe one.
type Unconfined bool

// UnmarshalText reads the value of the key sandbox.
func (u *Unconfined) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "true", "false":
		*u = Unconfined(strings.EqualFold(string(text), "false"))
		return nil
	}
	return fmt.Errorf("%s is not true or false", text)
}

// Task is a definition that has been checked against its project.
type Task struct {
	name       string
	definition Definition
	params     map[string]param
	writes     []project.Path
	reveal     pattern.List
	network    fetch.Network
	offered    []uint16
}

// New checks a definition. It opens nothing. The error starts with the setting at fault.
func New(in *project.Project, name string, definition Definition) (*Task, error) {
	if !isName(name, "_-.:/") {
		return nil, errors.New(`name: use 1 to 64 letters, digits and any of "_-.:/"`)
	}
	if definition.Params == nil {
		definition.Params = map[string]Param{}
	}
	definition.Timeout = cmp.Or(definition.Timeout, DefaultTimeout)
	if definition.Timeout < time.Millisecond || definition.Timeout > programs.LongestTimeout {
		return nil, errors.New("timeout: give a time of up to 24h, with its unit, like 90s or 5m")
	}
	t := &Task{name: name, definition: definition, params: map[string]param{}}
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

// Hash changes whenever the definition does.
func (t *Task) Hash() string {
	encoded, _ := json.Marshal(t.definition) // It holds nothing that cannot be encoded.
	return programs.Digest(t.name, string(encoded))[:32]
}

func (t *Task) checkParams(in *project.Project) error {
	for _, name := range slices.Sorted(maps.Keys(t.definition.Params)) {
		if !isName(name, "_-") {
			return fmt.Errorf(`params: %q is not a name of letters, digits, "_" and "-"`, name)
		}
		checked, err := newParam(in, t.definition.Params[name])
		if err != nil {
			return fmt.Errorf("params.%s: %w", name, err)
		}
		t.params[name] = checked
	}
	return nil
}

func (t *Task) checkRun(in *project.Project) error {
	run := t.definition.Run
	if len(run) == 0 || run[0] == "" {
		return errors.New("run: give the program and its arguments as a list, like [go, test, ./...]")
	}
	if strings.Contains(run[0], "${") {
		return errors.New("run: a parameter cannot choose the program")
	}
	if len(run) == 1 && strings.Contains(run[0], " ") && !strings.ContainsAny(run[0], `/\`) {
		return fmt.Errorf("run: there is no shell to split %q; write it as a list, like [go, test]", run[0])
	}
	if _, _, err := programInProject(in, run[0]); err != nil {
		return errors.New("run: name the program alone, by an absolute path, or by a path inside the project")
	}
	for _, argument := range run {
		if strings.ContainsRune(argument, 0) {
			return errors.New("run: an argument holds a NUL character")
		}
		if name, whole := placeholder(argument); whole && t.definition.Params[name].Type == "" {
			return fmt.Errorf("run: %s is not among the task's params", argument)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.params)) {
		mark := "${" + name + "}"
		if slices.ContainsFunc(run, func(argument string) bool { return argument != mark && strings.Contains(argument, mark) }) {
			return fmt.Errorf("run: %s must be a whole argument, since a value inside other text could change its meaning", mark)
		}
		if !slices.Contains(run, mark) {
			return fmt.Errorf("params.%s: run has no argument %q", name, mark)
		}
	}
	return nil
}

func (t *Task) environment() map[string]string {
	env := map[string]string{}
	maps.Copy(env, t.definition.Defaults.Env)
	maps.Copy(env, t.definition.Env)
	return env
}

func (t *Task) checkEnv(*project.Project) error {
	for name, value := range t.environment() {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			return fmt.Errorf("env: %q cannot be a variable", name)
		}
		for param := range t.params {
			if strings.Contains(value, "${"+param+"}") {
				return fmt.Errorf("env.%s: a parameter can only be an argument in run", name)
			}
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
		path, err := in.Parse(written)
		if err != nil || written == "" {
			return fmt.Errorf(`writes: %q is not a path inside the project, like build or "."`, written)
		}
		if strings.HasPrefix(written, "~") {
			return fmt.Errorf("writes: %s would be a folder named ~ inside the project; a task writes only its project and a home folder of its own", written)
		}
		if path != project.Top && in.CheckWalls(path, ports.Directory) != nil {
			return fmt.Errorf("writes: %s is hidden or protected; lift that with a \"!\" pattern in the project's hide or protect setting", path)
		}
		if err := in.CheckOutsideHome(path); err != nil {
			return fmt.Errorf("writes: %w", err)
		}
		t.writes = append(t.writes, path)
	}
	if t.reveal, err = pattern.ParseFolded(slices.Concat(t.definition.Defaults.Reveal, t.definition.Reveal)); err != nil {
		return fmt.Errorf("reveal: %w", err)
	}
	return nil
}

// CheckReads refuses reads that name something inside a project. A link could
// be put there, and the sandbox follows links in what the owner names.
func (t *Task) CheckReads(projects ...*project.Project) error {
	for _, p := range projects {
		for _, read := range t.Reads() {
			if below, inside := p.Contains(read); inside && below != project.Top {
				return fmt.Errorf("reads: %s lies inside project %s; use reveal for the task's own project, or name the other's whole folder", read, p.Name())
			}
		}
	}
	return nil
}

// programInProject tells a program given by a relative path from one given by name or absolute path.
func programInProject(in *project.Project, program string) (path project.Path, inside bool, err error) {
	if isAbsolute(program) || !strings.ContainsAny(program, `/\`) {
		return project.Top, false, nil
	}
	path, err = in.Parse(program)
	return path, true, err
}

func isAbsolute(path string) bool {
	return strings.HasPrefix(path, "/") || strings.HasPrefix(path, `\\`) || len(path) > 2 && path[1] == ':' && (path[2] == '/' || path[2] == '\\')
}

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
