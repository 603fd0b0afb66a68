package git

import (
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/ports"
)

// pathMap translates between the project's paths and the repository's.
type pathMap struct {
	syntax project.Syntax
	// prefix is the project's place in the repository, and mount a submodule's place in the project. One of them is the top.
	prefix, mount project.Path
}

// inProject turns a path that git printed into the project's own, if it is one that a client could name.
func (m pathMap) inProject(printed string) (project.Path, bool) {
	full, err := m.syntax.Parse(printed)
	if err != nil || string(full) != printed || full == m.prefix || !full.Within(m.prefix) {
		return project.Top, false
	}
	return m.mount.Join(string(full.Below(m.prefix))), true
}

// inRepository is the reverse of inProject.
func (m pathMap) inRepository(path project.Path) project.Path {
	return m.prefix.Join(string(path.Below(m.mount)))
}

// visible is the one check between what git prints and what a client learns.
// The path must be visible as each kind of entry that the modes give for it.
func (r *repo) visible(printed string, modes ...string) (project.Path, bool) {
	path, inside := r.inProject(printed)
	hidden := func(mode string) bool {
		if mode == modeFolder || mode == modeSubmodule {
			return r.call.Project.CheckVisible(path, ports.Directory) != nil
		}
		return mode != modeAbsent && r.call.Project.CheckVisible(path, ports.RegularFile) != nil
	}
	if !inside || slices.ContainsFunc(modes, hidden) {
		return path, false
	}
	for folder := range path.Descent() {
		if r.only == nil || r.only[folder] {
			return path, true
		}
	}
	return path, false
}

// pathspec is the last arguments of a command that is limited to path. Base is how that command names the project's top.
func (r *repo) pathspec(base, path project.Path) []string {
	switch full := string(base.Join(string(path.Below(r.mount)))); {
	case full == "":
		return []string{"--"}
	case r.call.Project.CheckVisible(path, ports.RegularFile) != nil:
		return []string{"--", full + "/"}
	default:
		return []string{"--", full}
	}
}
