package process

import (
	"bytes"
	"errors"
	"math"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/ports"
)

// ownBinary stays this very program when an update has replaced its file.
func ownBinary() (string, error) { return "/proc/self/exe", nil }

func prepareSupervisor() error {
	// Whoever started Hostkeep may have left it descriptors. Every kernel that can confine has this call.
	_ = unix.CloseRange(controlFD, math.MaxInt32, unix.CLOSE_RANGE_CLOEXEC)
	return errors.Join(
		// Orphans come to us, whichever group or session they moved to.
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
		// The program can neither trace us nor open our descriptors in /proc.
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
	)
}

// forbidElevation holds for the calling thread and all that it starts.
func forbidElevation() error { return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) }

// snapshotTree has nothing to note, since orphans are adopted.
func snapshotTree() (kill func()) { return func() {} }

// endTree kills our children, then the children that we inherit from them, until none is left.
func endTree(group int, level ports.Confinement) {
	if level == ports.ConfinementFull {
		return // The kernel empties the namespace before Hostkeep sees us exit.
	}
	// A process that became another user cannot be killed, and is not waited for.
	for deadline := time.Now().Add(killTimeout / 2); time.Now().Before(deadline); {
		switch pid, err := unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil); {
		case errors.Is(err, unix.ECHILD):
			return
		case pid > 0:
			continue
		}
		_ = unix.Kill(-group, unix.SIGKILL)
		killChildren()
		time.Sleep(time.Millisecond)
	}
}

// killChildren cannot hit another process by a reused id: a child's id stays taken until we have waited for it.
func killChildren() {
	self := []byte(strconv.Itoa(os.Getpid()))
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// After the name in brackets come the state and the parent.
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 && bytes.Equal(fields[1], self) {
			_ = unix.Kill(-pid, unix.SIGKILL)
			_ = unix.Kill(pid, unix.SIGKILL)
		}
	}
}
