package config

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/system"
)

// AddFolder adds a project named after its folder, and returns the name. A relative Path starts at the working directory.
func AddFolder(c *Config, folder Project) (name string, err error) {
	if folder.Path == "" {
		return "", errors.New("a folder's name is empty")
	}
	if folder.Path, err = system.Absolute("", folder.Path); err != nil {
		return "", err
	}
	name = filepath.Base(folder.Path)
	if name == string(filepath.Separator) || quote.Name(name) != name {
		name = "project"
	}
	if c.Projects == nil {
		c.Projects = map[string]Project{}
	}
	name = FreeName(*c, name)
	folder.Unlisted = true
	c.Projects[name] = folder
	return name, nil
}

// FreeName returns wanted, with a number after it if a project has that name already.
func FreeName(c Config, wanted string) string {
	name := wanted
	for n := 2; c.Projects[name].Path != ""; n++ {
		name = wanted + "-" + strconv.Itoa(n)
	}
	return name
}

// ProjectAt finds the project whose path leads to a folder, which must be given with its links resolved.
func ProjectAt(c Config, root string) (name string, found bool) {
	for _, name := range slices.Sorted(maps.Keys(c.Projects)) {
		written := c.Projects[name].Path
		if path, err := system.Absolute(c.File, written); err == nil && written != "" && system.RealPath(path) == root {
			return name, true
		}
	}
	return "", false
}

// Dirs are the folders that a command line names, and how to serve them.
type Dirs struct {
	Paths                        []string
	Write, AutoApprove, Commands bool
}

// ErrCommandsForAll refuses --commands where it would reach further than the folders that it was given with.
var ErrCommandsForAll = errors.New("--commands would apply to the file's projects too; for that, set modules.commands in it")

// LoadWith is Load with a project for each of the folders. If there are any, they are served alone, unless the source names its File.
func (s Source) LoadWith(dirs Dirs) (Config, error) {
	c, err := s.Load()
	if err != nil || len(dirs.Paths) == 0 {
		return c, err
	}
	if s.File == "" {
		// Nothing that the default file grants applies, but the record stays in one place and the owner hears of requests.
		whole := c
		if c, err = s.Decode(nil, whole.File); err != nil {
			return c, err
		}
		c.StateDir, c.NotifyURL, c.Forward = whole.StateDir, whole.NotifyURL, whole.Forward
	}
	if dirs.Commands {
		if len(c.Projects) > 0 && !c.Modules.Commands.Enabled() {
			return c, ErrCommandsForAll
		}
		c.Modules.Commands.On = true
	}
	var folder Project
	if dirs.Write {
		folder.Write = Folders{"."}
	}
	if dirs.AutoApprove {
		folder.Approval = project.Auto
	}
	for _, path := range dirs.Paths {
		folder.Path = path
		if _, err := AddFolder(&c, folder); err != nil {
			return c, err
		}
	}
	return c, nil
}
