// Package programs has the rules for every program that Hostkeep starts, be it a task, git or the PDF reader.
// A [Starter] applies them, and the tool families that start programs are given one.
//
// Read starter.go (where a program is looked for), environment.go (which variables it gets, and which values are masked in
// its output) and sandbox.go (what it may read when it is confined). Package tasks adds the rules for running a project's code.
package programs

import (
	"github.com/hostkeep/hostkeep/core"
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

// Keeper is what a [Starter] has to know. A [core.Keeper] is one.
type Keeper interface {
	Projects(core.Client) []*project.Project
	OwnPlaces() []string
}

// Starter is the process port together with the rules for using it.
type Starter struct {
	ports.Processes
	keeper Keeper
}

// NewStarter returns a Starter that follows the keeper's configuration.
func NewStarter(processes ports.Processes, keeper Keeper) *Starter {
	return &Starter{processes, keeper}
}

// Projects are all that the keeper serves, to any client.
func (s *Starter) Projects() []*project.Project { return s.keeper.Projects(core.Client{}) }

func (s *Starter) roots() (roots []string) {
	for _, p := range s.Projects() {
		roots = append(roots, p.Root())
	}
	return roots
}

// Program finds a program by bare name or absolute path. A bare name is never
// found inside a project, where a client could have put it.
func (s *Starter) Program(name string) (ports.Program, error) { return s.Find(name, s.roots()) }
