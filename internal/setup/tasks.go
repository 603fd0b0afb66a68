package setup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/ports"
)

// The only scripts and targets that are proposed. Nothing else of a project's
// own words goes into the configuration, and nothing that deploys or publishes.
var (
	checks     = []string{"test", "lint", "check", "typecheck", "type-check"}
	formatters = []string{"format", "fmt", "prettier", "lint:fix"}
)

// addCheck proposes a task that is to leave the sources as they are, and writes only these folders of output.
func (s *survey) addCheck(t task, writes ...string) {
	t.Writes = writes
	if s.level == ports.ConfinementPartial {
		// At this level there is no draft, so it needs permission to write its output in place.
		for _, folder := range s.scratch {
			if !strings.Contains(folder, "*") && !slices.Contains(t.Writes, folder) && s.has(folder) {
				t.Writes = append(t.Writes, folder)
			}
		}
	}
	if len(t.Writes) > 0 && !s.write {
		s.note("tasks may write in %s, even while the project is read-only", strings.Join(t.Writes, " and "))
	}
	s.add(t)
}

// addChange proposes a task that changes the sources, in a writable project.
func (s *survey) addChange(t task) {
	t.Writes = []string{"."}
	if s.write {
		s.add(t)
	}
}

// addDownloads is addChange for tasks that need a registry, whose hosts must be known.
func (s *survey) addDownloads(hosts []string, env map[string]string, downloads ...task) {
	for _, t := range downloads {
		t.Network, t.Env = hosts, env
		if len(hosts) > 0 {
			s.addChange(t)
		} else if s.write {
			s.note("there is no %s, since its package manager named no registry; docs/tasks.md shows how to write it", t.name)
		}
	}
}

// addServer proposes a development server, in a writable project.
func (s *survey) addServer(t task, port int) {
	t.Description += fmt.Sprintf(", at http://localhost:%d; start it as a job", port)
	t.Live, t.Ports, t.Timeout = true, []int{port}, "8h"
	if s.write {
		s.addCheck(t)
	}
}

// add proposes a task, and admits its program.
func (s *survey) add(t task) {
	var program ports.Program
	byName := !strings.Contains(t.Run[0], "/")
	if byName {
		var err error
		if program, err = s.starter.Program(t.Run[0]); err != nil {
			s.note("%s is not on your PATH; once it is, take this project out of the configuration and run init again", t.Run[0])
		}
	}
	// A Windows batch file cannot be given a client's arguments safely, so it gets the parameter's default, or is left out.
	switch p := t.parameter; {
	case p == nil:
	case !program.Batch:
		t.Run, t.Params = slices.Concat(t.Run, []string{"${" + p.name + "}"}), map[string]*parameter{p.name: p}
	case p.Default != nil:
		t.Run = slices.Concat(t.Run, *p.Default)
	default:
		return
	}
	if byName {
		s.admit(t.Run[0])
	}
	t.Timeout = cmp.Or(t.Timeout, "10m")
	s.tasks = append(s.tasks, t)
}

// newTask makes a task of a command that holds no path.
func newTask(name, description, command string) task {
	return task{name: name, Description: description, Run: words(command)}
}

// words splits a command that holds no path.
func words(command string) []string { return strings.Fields(command) }

// taking returns the task with a parameter, whose values go at the end of its command.
func (t task) taking(p *parameter) task {
	t.parameter = p
	return t
}

// withoutDraft returns the folder as a check's writes at the level that has no draft to write it in, and otherwise none.
func (s *survey) withoutDraft(folder string) []string {
	if s.level != ports.ConfinementPartial {
		return nil
	}
	return []string{folder}
}

// arguments is a parameter for whatever the program takes. Options such as go test's -exec
// would make the task a shell, so they are let through only where a sandbox holds it.
func (s *survey) arguments(usual ...string) *parameter {
	usual = append([]string{}, usual...) // none is written as [], and not as null
	return &parameter{name: "arguments", Type: "list", Default: &usual, AllowOptions: s.level != ports.ConfinementNone}
}

// packages is a parameter for the names of packages, and for one option, such as the one that marks them as for development.
func packages(option string) *parameter {
	return &parameter{name: "packages", Type: "list", Pattern: option + `|@?\w.*`, AllowOptions: true}
}
