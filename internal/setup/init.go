// Package setup writes a first configuration, and the entries by which clients start Hostkeep.
//
// For hostkeep init, read init.go; then survey.go, tasks.go and reads.go, which the file of each toolchain
// builds on; then save.go. For hostkeep connect, read connect.go and merge.go.
package setup

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/adapters/process"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/ports"
)

// Options say what to propose.
type Options struct {
	// Write makes the project writable, and adds the tasks that change it. Commands switches that module on.
	Write, Commands bool
	// Processes finds the owner's tools, and asks them for their settings. The default is this machine's.
	Processes ports.Processes
}

// Proposal is what a folder adds to a configuration.
type Proposal struct {
	// Name is the folder's, until [Proposal.Save] finds it taken.
	Name  string
	Tasks []string
	// Reads are all that its tasks may read beside the system and the project, and Hosts all that some may reach.
	Reads, Hosts []string
	// Notes tell the owner what the names of the tasks do not.
	Notes []string

	root     string
	project  projectEntry
	commands bool
}

// Propose looks at a folder, through the same walls as a client would, and runs nothing in it or from it.
func Propose(ctx context.Context, folder string, options Options) (*Proposal, error) {
	var named config.Config
	name, err := config.AddFolder(&named, config.Project{Path: folder})
	if err != nil {
		return nil, err
	}
	folder = named.Projects[name].Path
	root := system.RealPath(folder)
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", folder)
	}
	contained, err := project.New(localfs.New(), project.Settings{Name: name, Root: root})
	if err != nil {
		return nil, err
	}
	home, _ := os.UserHomeDir() // without one, no path is shortened
	if system.Holds(root, home) {
		return nil, fmt.Errorf("%s holds your whole home folder; name one project's folder, as in: hostkeep init ~/code/shop", folder)
	}
	if options.Processes == nil {
		private, err := os.MkdirTemp("", "hostkeep-init")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(private)
		options.Processes = process.New(process.Options{Folder: private})
	}

	s := &survey{
		ctx: ctx, project: contained, home: home, write: options.Write, level: options.Processes.Confinement(),
		env:     map[string]string{},
		starter: programs.NewStarter(options.Processes, soleProject{contained}),
	}
	// Each proposes the tasks of one kind of project, if the folder is of that kind.
	for _, recipe := range []func(){s.golang, s.node, s.python, s.cargo, s.maven, s.gradle, s.cmake, s.make, s.taskfile, s.clangFormat} {
		recipe()
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.noteConfinement(options.Commands)
	proposal := &Proposal{Name: name, Reads: s.shortReads(), Notes: s.notes, root: root, commands: options.Commands}
	proposal.project = projectEntry{
		Path: s.short(folder), Write: options.Write, Approval: project.Ask, Scratch: s.scratch,
		Defaults: defaultsEntry{Reads: proposal.Reads, Env: s.env}, Tasks: s.tasks,
	}
	for _, task := range s.tasks {
		proposal.Tasks = append(proposal.Tasks, task.name)
		proposal.Hosts = append(proposal.Hosts, task.Network...)
	}
	slices.Sort(proposal.Hosts)
	proposal.Hosts = slices.Compact(proposal.Hosts)
	return proposal, nil
}

func (s *survey) noteConfinement(commands bool) {
	switch {
	case len(s.tasks) == 0:
	case s.level == ports.ConfinementPartial:
		s.note("confinement is partial, so tasks write in place and have no loopback; " +
			"for full, allow user namespaces as hostkeep doctor says, then run init anew")
	case s.level == ports.ConfinementNone:
		s.note("this system cannot confine tasks: each runs with full access as you, and is asked for")
	}
	if commands && s.level != ports.ConfinementFull {
		s.note("run_command needs full confinement, so clients are not offered it on this system")
	}
}

// soleProject is the [programs.Keeper] of a survey, which has no keeper yet.
type soleProject []*project.Project

func (s soleProject) Projects(core.Client) []*project.Project { return s }
func (soleProject) OwnPlaces() []string                       { return nil }
