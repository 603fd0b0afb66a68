package config

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strconv"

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
