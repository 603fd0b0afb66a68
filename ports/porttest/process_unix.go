//go:build unix

package porttest

import (
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// detached takes a child as far from its parent as the port promises to follow.
func detached() *syscall.SysProcAttr {
	if runtime.GOOS == "linux" {
		return &syscall.SysProcAttr{Setsid: true}
	}
	return &syscall.SysProcAttr{Setpgid: true}
}

func ignoreRequestsToEnd() { signal.Ignore(syscall.SIGTERM, syscall.SIGHUP) }

func trySpecial(action []string) error {
	switch name := action[1]; action[0] {
	case "pipe":
		return unix.Mkfifo(name, 0o600)
	case "device":
		return unix.Mknod(name, unix.S_IFCHR, 0)
	case "mark":
		return unix.Setxattr(name, action[2], []byte(action[3]), 0)
	}
	panic("unknown action " + action[0])
}
