package tasks

import (
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/text"
)

// inLast is within for a list that a walk is filling. Only its last entry counts, since a walk ends a folder before it goes on.
func inLast(found []project.Path, path project.Path) bool {
	return len(found) > 0 && path.Within(found[len(found)-1])
}

// within reports whether a path is, or lies in, one of the folders.
func within(path project.Path, folders []project.Path) bool {
	return slices.ContainsFunc(folders, path.Within)
}

// above reports whether folder is, or holds, one of the paths.
func above(folder project.Path, paths []project.Path) bool {
	return slices.ContainsFunc(paths, func(path project.Path) bool { return path.Within(folder) })
}

// only returns the paths that pass a test.
func only(paths []project.Path, test func(project.Path) bool) []project.Path {
	return slices.DeleteFunc(slices.Clone(paths), func(path project.Path) bool { return !test(path) })
}

// listPaths names the first few paths, and counts the rest.
func listPaths(paths []project.Path) string { return text.FirstFew(paths, mostListed) }
