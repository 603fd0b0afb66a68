package process

import (
	"io/fs"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func machineMemory() int64 {
	bytes, _ := unix.SysctlUint64("hw.memsize")
	return int64(bytes)
}

// diskUsage gives the space that an entry takes, and the time of its last change, which no program can set.
func diskUsage(info fs.FileInfo) (bytes int64, changed time.Time) {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return stat.Blocks * 512 / max(1, int64(stat.Nlink)), time.Unix(stat.Ctimespec.Unix())
}

func lowerPriority(*spec) {}

// treeUsage counts processes alone, since macOS tells their memory only through its C library.
func treeUsage(supervisor int, _ int64) usage { return usage{threads: len(treeOf(supervisor))} }

// unlinkedBytes finds nothing, for the same reason.
func unlinkedBytes(int) int64 { return 0 }
