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
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/ports"
)

// ownPaths are Hostkeep's state and configuration, which no client may reach through a project.
func ownPaths(c config.Config) (paths []string) {
	// The default places count when they are not in use too, since a later start would trust them.
	usualState, _ := system.StateDirs()
	for _, given := range slices.Concat(usualState, []string{c.File, config.DefaultFile(), config.UsualFile(), c.StateDir}, backupsOf(c.File)) {
		if path, err := system.Absolute("", given); given != "" && err == nil && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// backupsOf lists the copies that init has left beside a configuration.
func backupsOf(file string) (paths []string) {
	folder, name := filepath.Split(file)
	entries, _ := os.ReadDir(folder) // without a file there is no folder
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), name+".") && strings.HasSuffix(entry.Name(), ".bak") {
			paths = append(paths, folder+entry.Name())
		}
	}
	return paths
}

func openProjects(c config.Config, files ports.FileSystem, level func() ports.Confinement, logger *zap.Logger) ([]*project.Project, error) {
	var projects []*project.Project
	for _, name := range slices.Sorted(maps.Keys(c.Projects)) {
		p, err := openProject(c, files, level, name)
		if err != nil {
			return nil, fmt.Errorf("projects.%s.%w", quote.Name(name), err)
		}
		if info, err := os.Stat(p.Root()); err != nil || !info.IsDir() {
			logger.Warn("a project is unavailable, since its path is not a folder", zap.String("project", name), zap.String("path", p.Root()))
		} else if warning := system.FolderWarning(p.Root()); warning != "" {
			logger.Warn(warning, zap.String("project", name))
		}
		projects = append(projects, p)
	}
	// The keeper does this for its store, but only once that has been made.
	return projects, project.Isolate(projects, ownPaths(c))
}

// openProject starts each error with the key that is wrong.
func openProject(c config.Config, files ports.FileSystem, level func() ports.Confinement, name string) (*project.Project, error) {
	given := c.Projects[name]
	if name == "" || quote.Name(name) != name {
		return nil, errors.New("name: it is empty or holds control characters")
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
