//go:build unix

package system

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/core/project"
)

// Syntax is how this system names files.
const Syntax = project.POSIX

// StateDirs lists where the state may lie unless the owner names a folder. The first is the one to use.
func StateDirs() ([]string, error) {
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return []string{filepath.Join(base, "hostkeep")}, nil
	}
	home, err := os.UserHomeDir()
	if runtime.GOOS == "darwin" {
		return []string{filepath.Join(home, "Library", "Application Support", "hostkeep", "state")}, err
	}
	return []string{filepath.Join(home, ".local", "state", "hostkeep")}, err
}

// Privilege says in what way this process has more rights than an ordinary user, or returns "".
func Privilege() string {
	if os.Geteuid() == 0 {
		return "as root"
	}
	return ""
}

// WriteDenied reports whether permissions or a read-only mount keep this user from changing a folder that exists.
func WriteDenied(folder string) bool {
	err := unix.Access(folder, unix.W_OK)
	return errors.Is(err, os.ErrPermission) || errors.Is(err, unix.EROFS)
}

// FolderWarning is always empty here, since an open folder contains a project on every filesystem.
func FolderWarning(string) string { return "" }
