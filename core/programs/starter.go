// Package programs has the rules for every program that Hostkeep starts, be it a task, git or the PDF reader.
// A [Starter] applies them, and the tool families that start programs are given one.
//
// Read starter.go (where a program is looked for), environment.go (which variables it gets, and which values are masked in
// its output) and sandbox.go (what it may read when it is confined). Package tasks adds the rules for running a project's code.
package programs

import (
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/ports"
)

// Names under which runs appear in the journal and in the list of jobs.
const (
	// EventJobEnded is the journal's event for the end of a run that outlasted its call.
	EventJobEnded = "job_ended"
	// CommandName takes the place of a task's name for a command that the client wrote. No task can have it.
	CommandName = "the command"
)

// Starter is the process port together with the rules for using it.
type Starter struct {
	ports.Processes
	projects func() []*project.Project
	own      []string
}

// NewStarter returns a Starter for a Hostkeep with these projects and these paths of its own
// (the state folder and the configuration file), absolute and with links resolved. It does no I/O.
func NewStarter(processes ports.Processes, projects func() []*project.Project, own []string) *Starter {
	return &Starter{Processes: processes, projects: projects, own: slices.Clone(own)}
}

// Projects are all that Hostkeep serves, to any client.
func (s *Starter) Projects() []*project.Project { return s.projects() }

func (s *Starter) roots() (roots []string) {
	for _, p := range s.projects() {
		roots = append(roots, p.Root())
	}
	return roots
}

// Program finds a program by bare name or absolute path. A bare name is never
// found inside a project, where a client could have put it.
func (s *Starter) Program(name string) (ports.Program, error) { return s.Find(name, s.roots()) }
