package process

import (
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/ports"
)

func machineMemory() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // It fails only for a bad address.
	return int64(info.Totalram) * int64(info.Unit)
}

// diskUsage gives the space that an entry takes, and the time of its last change, which no program can set.
func diskUsage(info fs.FileInfo) (bytes int64, changed time.Time) {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return stat.Blocks * 512 / max(1, int64(stat.Nlink)), time.Unix(stat.Ctim.Unix())
}

// lowerPriority is called in the supervisor, and the program inherits it. A system that refuses any of it still runs the command.
func lowerPriority(s *spec) {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	// Many systems share the processors out by session first.
	_ = os.WriteFile("/proc/self/autogroup", []byte(strconv.Itoa(niceness)), 0)
	// This limits a fork bomb until the next poll. It is counted apart only in a user namespace, and does not bind root.
	if most := uint64(2*s.Limits.Threads + supervisorThreads); s.Level == ports.ConfinementFull {
		_ = unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: most, Max: most})
	}
}

const supervisorThreads = 64

// descendants lists all that descends from a supervisor, which adopts every orphan, and counts their threads.
func descendants(supervisor int) (tree []string, threads int) {
	_, tree = threadsAndChildren(strconv.Itoa(supervisor))
	for i := 0; i < len(tree); i++ {
		own, children := threadsAndChildren(tree[i])
		tree, threads = append(tree, children...), threads+own
	}
	return tree, threads
}

// unlinkedBytes adds up the files that the tree holds open and that have no name, each once.
func unlinkedBytes(supervisor int) (bytes int64) {
	tree, _ := descendants(supervisor)
	type identity struct{ device, index uint64 }
	seen := map[identity]bool{}
	for _, pid := range tree {
		folder := "/proc/" + pid + "/fd/"
		descriptors, _ := os.ReadDir(folder)
		for _, descriptor := range descriptors {
			var stat unix.Stat_t
			if unix.Stat(folder+descriptor.Name(), &stat) == nil && stat.Nlink == 0 && !seen[identity{stat.Dev, stat.Ino}] {
				seen[identity{stat.Dev, stat.Ino}] = true
				bytes += stat.Blocks * 512
			}
		}
	}
	return bytes
}

// treeUsage measures memory exactly only when a quick upper bound is over the limit.
func treeUsage(supervisor int, memoryLimit int64) usage {
	tree, threads := descendants(supervisor)
	total, resident := usage{threads: threads}, make([]int64, len(tree))
	for i, pid := range tree {
		resident[i], _ = sumOf("/proc/"+pid+"/status", "RssAnon:", "RssShmem:", "VmSwap:")
		total.memory += resident[i]
	}
	if total.memory <= memoryLimit {
		return total
	}
	// That counted a shared page once for each process. Sharing it out is slow, and is not allowed for every process.
	for i, pid := range tree {
		if share, err := sumOf("/proc/"+pid+"/smaps_rollup", "Pss_Anon:", "Pss_Shmem:", "SwapPss:"); !os.IsPermission(err) {
			total.memory += share - resident[i]
		}
	}
	return total
}

func threadsAndChildren(pid string) (threads int, children []string) {
	folder := "/proc/" + pid + "/task/"
	entries, _ := os.ReadDir(folder)
	for _, thread := range entries {
		list, _ := os.ReadFile(folder + thread.Name() + "/children")
		children = append(children, strings.Fields(string(list))...)
	}
	return len(entries), children
}

// sumOf adds up, in bytes, the labelled lines of a file that counts in KiB.
func sumOf(file string, labels ...string) (bytes int64, err error) {
	text, err := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 1 && slices.Contains(labels, fields[0]) {
			kibibytes, _ := strconv.ParseInt(fields[1], 10, 64)
			bytes += kibibytes << 10
		}
	}
	return bytes, err
}
