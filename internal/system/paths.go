package system

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/internal/lib/realpath"
)

// Absolute expands a leading ~. A relative path starts at the folder of the file in
// which it was written, or at the working directory if file is "".
func Absolute(file, path string) (string, error) {
	if startsAtHome(path) {
		home, err := os.UserHomeDir()
		return filepath.Join(home, path[1:]), err
	}
	if file != "" && !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	return filepath.Abs(path)
}

// FromHome expands a leading ~, which a task cannot do for itself: its home is not the owner's.
func FromHome(value string) string {
	if !startsAtHome(value) {
		return value
	}
	if expanded, err := Absolute("", value); err == nil {
		return expanded
	}
	return value
}

// EnvFromHome returns the variables with [FromHome] applied to each value.
func EnvFromHome(given map[string]string) map[string]string {
	env := map[string]string{}
	for variable, value := range given {
		env[variable] = FromHome(value)
	}
	return env
}

func startsAtHome(path string) bool {
	return path == "~" || strings.HasPrefix(path, "~") && os.IsPathSeparator(path[1])
}

// Machine answers questions about this machine's paths.
func Machine() hostpath.Machine {
	return hostpath.Machine{Files: localfs.New(), Windows: Syntax == project.Windows}
}

// RealPath returns where an absolute path leads, or will lead once it exists.
func RealPath(path string) string {
	if resolved, err := realpath.Of(path); err == nil {
		return resolved
	}
	return resolveExisting(filepath.FromSlash(cmp.Or(Machine().Resolve(path).End, path)))
}

// resolveExisting resolves the longest part of an absolute path that exists, and leaves the rest as it is written.
func resolveExisting(path string) string {
	if resolved, err := realpath.Of(path); err == nil {
		return resolved
	}
	if above := filepath.Dir(path); above != path {
		return filepath.Join(resolveExisting(above), filepath.Base(path))
	}
	return path
}

// Holds reports whether path is folder or lies in it, by whatever links or letter case either is named.
// It is false unless both are absolute.
func Holds(folder, path string) bool {
	if !filepath.IsAbs(folder) || !filepath.IsAbs(path) {
		return false
	}
	_, inside := Machine().Inside(RealPath(folder), RealPath(path))
	return inside
}

// Exists reports whether a path leads to something.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
