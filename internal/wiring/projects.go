package wiring

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/ports"
)

// configured is what follows from one reading of the configuration.
type configured struct {
	config   config.Config
	projects []*project.Project
	// ownPaths are Hostkeep's state and configuration, which no client may reach.
	ownPaths []string
	// tasks are the owner's own, and defaults are their task_defaults. Both are keyed by project name.
	tasks    map[string][]*tasks.Task
	defaults map[string]tasks.Defaults
	// notice names the settings that wait for a restart.
	notice string
}

// configure checks a resolved configuration, and starts nothing. Level is called only once tools are listed.
func configure(c config.Config, files ports.FileSystem, level func() ports.Confinement) (*configured, error) {
	next := &configured{config: c, ownPaths: ownPaths(c), tasks: map[string][]*tasks.Task{}, defaults: map[string]tasks.Defaults{}}
	for _, name := range slices.Sorted(maps.Keys(c.Projects)) {
		p, err := openProject(c, files, level, name)
		if err != nil {
			return nil, fmt.Errorf("projects.%s.%w", quote.Name(name), err)
		}
		next.projects = append(next.projects, p)
	}
	// The core keeper checks this too, but only after the state folder has been made, perhaps inside a project.
	if err := project.Isolate(next.projects, next.ownPaths); err != nil {
		return nil, err
	}
	for _, p := range next.projects {
		if err := next.addTasks(p); err != nil {
			return nil, fmt.Errorf("projects.%s.%w", p.Name(), err)
		}
	}
	return next, nil
}

// ownPaths includes the default places even when they are not in use, since a later start would trust them.
func ownPaths(c config.Config) []string {
	usualState, _ := system.StateDirs()
	files := absolute(c.File, config.DefaultFile(), config.UsualFile())
	paths := append(absolute(append(usualState, c.StateDir)...), files...)
	for _, file := range files {
		// Init leaves copies beside a configuration.
		folder, name := filepath.Split(file)
		entries, _ := os.ReadDir(folder) // it need not exist
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), name+".") && strings.HasSuffix(entry.Name(), ".bak") {
				paths = append(paths, folder+entry.Name())
			}
		}
	}
	return paths
}

// absolute leaves out the paths that are empty or repeated.
func absolute(given ...string) (paths []string) {
	for _, written := range given {
		if path, err := system.Absolute("", written); written != "" && err == nil && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// openProject starts each error with the key that is wrong.
func openProject(c config.Config, files ports.FileSystem, level func() ports.Confinement, name string) (*project.Project, error) {
	given := c.Projects[name]
	if name == "" {
		return nil, errors.New("name: it is empty")
	}
	if given.Path == "" {
		return nil, errors.New("path: it is missing; name the project's folder")
	}
	root, err := system.Absolute(c.File, given.Path)
	if err != nil {
		return nil, fmt.Errorf("path: %w", err)
	}
	settings := project.Settings{
		Name: name, Root: system.RealPath(root), Syntax: system.Syntax, Commit: given.Commit,
		Protect: given.Protect, Hide: given.Hide, Approval: given.Approval, ShowSecrets: given.ShowSecrets,
		Scratch: given.Scratch, TasksWrite: func() bool { return tasksWrite(given, level) },
	}
	if !given.Unlisted {
		settings.Source = c.File
	}
	for _, written := range given.Write {
		folder, err := system.Syntax.Parse(written)
		if err != nil || written == "" {
			return nil, fmt.Errorf("write: %q is not a folder inside the project, like src", written)
		}
		settings.Write = append(settings.Write, folder)
	}
	return project.New(files, settings)
}

// warnAboutProjects logs what the owner should know of the projects in force.
func (k *Keeper) warnAboutProjects() {
	for _, p := range k.current.Load().projects {
		name := zap.String("project", p.Name())
		if info, err := os.Stat(p.Root()); err != nil || !info.IsDir() {
			k.logger.Warn("a project is unavailable, since its path is not a folder", name, zap.String("path", p.Root()))
		} else if warning := system.FolderWarning(p.Root()); warning != "" {
			k.logger.Warn(warning, name)
		}
		if _, err := k.PackTasks(p); err != nil {
			k.logger.Warn("a project goes without some tasks", name, zap.Error(err))
		}
	}
}
