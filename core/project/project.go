// Package project is containment: a folder that the owner named, and the only ways to reach a file in it.
//
// A tool gets a [Project] with its call. [Project.Open] reads a file. [Project.Find] gives a
// [Place], which describes what is at a path and can [Place.Walk] a folder. All of them go by held
// handles, follow no link and refuse what is hidden. Nothing here writes: package change does, after
// [Project.CheckWritable]. Whatever gets past a wall ([Project.ForRun], [LocateIn]) takes a
// filesystem or a folder, which no call hands to a tool.
//
// Read it in this order:
//
//   - path.go: the syntax of the paths that a client sends
//   - place.go, entry.go and walk.go: reaching them, and ignore.go for .gitignore
//   - rules.go and defaults.go: what is hidden, protected or writable; core/internal/wall does the matching
//   - isolate.go: Hostkeep's own files, the home folder and other projects
//   - run.go: the walls as they apply to a task or command
//   - advice.go: the wording of refusals
package project

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/hostkeep/hostkeep/core/internal/pattern"
	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/core/internal/wall"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

// Approval says what the owner is asked about in a project.
type Approval string

// The approval modes. The zero value means Ask.
const (
	Ask      Approval = "ask"       // changes to files, and tasks
	AskTasks Approval = "ask-tasks" // tasks only
	Auto     Approval = "auto"      // neither
)

// Settings describe a project. Name and Root alone give a read-only one with the default walls.
type Settings struct {
	Name string
	// Root is the folder's absolute path, with its links resolved.
	Root string
	// Source is the configuration file that names the project, if one does. It belongs in no answer.
	Source string
	Syntax Syntax
	// Write lists the folders that may be changed; [Top] is the whole project.
	Write []Path
	// Protect and Hide are gitignore-style patterns that follow the default ones.
	Protect, Hide []string
	// Scratch are the folders of build output and installed packages, from the top down. They may hold wildcards.
	Scratch []string
	// TasksWrite, when set, reports whether the project's tasks may change files. There can then be something to undo without Write.
	TasksWrite func() bool
	// AlwaysHide are exact paths that no pattern can lift.
	AlwaysHide []Path
	Approval   Approval
	// ShowSecrets lets clients see the private keys and tokens in visible files.
	ShowSecrets bool
	// Commit lets clients make git commits.
	Commit bool
}

// clone shares no slice with s, so that nobody changes a project's walls through one.
func (s Settings) clone() Settings {
	s.Write, s.AlwaysHide = slices.Clone(s.Write), slices.Clone(s.AlwaysHide)
	s.Protect, s.Hide, s.Scratch = slices.Clone(s.Protect), slices.Clone(s.Hide), slices.Clone(s.Scratch)
	return s
}

// cacheBytes bounds each of a project's two caches of listings.
const cacheBytes = 8 << 20

// Project reaches the files of one folder, and no others. It is safe for concurrent use.
type Project struct {
	settings Settings
	machine  hostpath.Machine
	scratch  pattern.List
	// spellings remembers listings on a disk that ignores letter case.
	spellings *statcache.Cache

	// rules is replaced by [Isolate], and layout by [Project.Refresh].
	rules  atomic.Pointer[rules]
	layout atomic.Pointer[wall.Layout]
	// hinted counts the names that refusals have gone through for hints since the last refresh.
	hinted atomic.Int64
}

// rules never change once a project holds them.
type rules struct {
	wall.Rules
	identities map[ports.ID]identity
}

// New checks the settings. It opens nothing, so the folder need not exist yet.
func New(files ports.FileSystem, settings Settings) (*Project, error) {
	if quote.Name(settings.Name) != settings.Name {
		return nil, errors.New("name: it holds control characters")
	}
	switch settings.Approval {
	case "":
		settings.Approval = Ask
	case Ask, AskTasks, Auto:
	default:
		return nil, fmt.Errorf("approval: %q is not ask, ask-tasks or auto", settings.Approval)
	}
	// An embedder on Windows may have left the syntax out.
	notPOSIX := settings.Root != "" && settings.Root[0] != '/'
	windows := settings.Syntax == Windows || notPOSIX
	p := &Project{settings: settings.clone(), machine: hostpath.Machine{Files: files, Windows: windows}, spellings: statcache.New(cacheBytes)}
	if volume, _ := p.machine.Split(settings.Root); notPOSIX && volume == "" {
		return nil, fmt.Errorf("root: %q is not an absolute path", settings.Root)
	}
	r := wall.Rules{Machine: p.machine, Name: settings.Name, Root: settings.Root, Tops: statcache.New(cacheBytes)}
	var err error
	if r.Hide, err = wall.NewPatterns(defaultHidden(), alwaysHidden(), settings.Hide, settings.Root); err != nil {
		return nil, fmt.Errorf("hide: %w", err)
	}
	if r.Protect, err = wall.NewPatterns(defaultProtected(), alwaysProtected(), settings.Protect, settings.Root); err != nil {
		return nil, fmt.Errorf("protect: %w", err)
	}
	if p.scratch, err = parseScratch(settings.Syntax, settings.Scratch); err != nil {
		return nil, fmt.Errorf("scratch: %w", err)
	}
	for _, path := range settings.AlwaysHide {
		r.AlwaysHide = append(r.AlwaysHide, wall.NewExact(string(path), wall.Always))
	}
	p.setRules(rules{r, map[ports.ID]identity{}})
	return p, nil
}

func (p *Project) setRules(r rules) {
	p.rules.Store(&r)
	p.Refresh()
}

// Refresh makes the walls take in the project's links and git hooks as they are now. The dispatcher calls it for each call.
func (p *Project) Refresh() {
	r := p.rules.Load()
	p.layout.Store(&wall.Layout{Rules: r.Rules})
	r.Tops.NextRound()
	p.spellings.NextRound()
	p.hinted.Store(0)
}

// Name is what clients call the project.
func (p *Project) Name() string { return p.settings.Name }

// Root is where the project lies on the machine. It belongs in no answer.
func (p *Project) Root() string { return p.settings.Root }

// Settings returns a copy of the project's settings.
func (p *Project) Settings() Settings { return p.settings.clone() }
