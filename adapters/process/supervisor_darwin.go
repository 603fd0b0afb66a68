package process

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/ports"
)

func ownBinary() (string, error) { return os.Executable() }

func prepareSupervisor() error { return nil }

// snapshotTree notes the processes of our tree. macOS has no way to adopt orphans, so this must
// happen while their parents live; one that has left the session and lost its parent is not found.
func snapshotTree() (kill func()) {
	tree := treeOf(os.Getpid())
	return func() {
		for _, pid := range tree {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
	}
}

// treeOf lists the processes in a supervisor's session, and their descendants.
func treeOf(self int) (tree []int) {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	children := map[int][]int{}
	for i := range all {
		pid, parent := int(all[i].Proc.P_pid), int(all[i].Eproc.Ppid)
		if session, err := unix.Getsid(pid); err != nil || pid == self || pid <= 1 {
			continue
		} else if session == self {
			tree = append(tree, pid)
		} else {
			children[parent] = append(children[parent], pid)
		}
	}
	for i := 0; i < len(tree); i++ {
		tree = append(tree, children[tree[i]]...)
	}
	return tree
}

func endTree(group int, _ ports.Confinement) {
	kill := snapshotTree()
	_ = unix.Kill(-group, unix.SIGKILL)
	kill()
}

// forbidElevation does nothing, since macOS has no such switch.
func forbidElevation() error { return nil }
