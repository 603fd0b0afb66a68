// Package knownpaths has the paths that the system gives every process.
package knownpaths

import (
	"os"
	"path/filepath"
	"slices"
)

// Paths is the part of a filesystem that implements ports.KnownPaths.
type Paths struct{}

// Home is the owner's home folder.
func (Paths) Home() string {
	home, _ := os.UserHomeDir() // it is then empty
	return home
}

// Executable is the running program.
func (Paths) Executable() string {
	program, _ := os.Executable() // it is then empty
	return program
}

// GitSettings are the files that git's environment variables name.
func (Paths) GitSettings() []string {
	underXDG := filepath.Join(os.Getenv("XDG_CONFIG_HOME"), "git", "config")
	files := []string{os.Getenv("GIT_CONFIG_SYSTEM"), os.Getenv("GIT_CONFIG_GLOBAL"), underXDG}
	return slices.DeleteFunc(files, func(file string) bool { return !filepath.IsAbs(file) })
}
