//go:build linux || darwin

package process

import (
	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/ports"
)

func candidateNames(path string) []string { return []string{path} }

func executable(path string) bool { return unix.Access(path, unix.X_OK) == nil }

func (*processes) unwrap(program ports.Program, _ []string) ports.Program { return program }

func commandLine(program ports.Program, arguments []string) ([]string, error) {
	return program.Argv(arguments), nil
}
