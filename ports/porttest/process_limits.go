package porttest

import (
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/ports"
)

var looseLimits = ports.Limits{MemoryBytes: 1 << 40, DiskBytes: 1 << 40, Threads: 1000}

func limitsEndTheTree(h *harness) {
	endsWith := func(want error, tighten func(*ports.Limits), args ...string) {
		h.Helper()
		command, limits := h.command(args...), looseLimits
		tighten(&limits)
		command.Private, command.Limits = "a", &limits
		h.fails(command, want)
	}
	littleDisk := func(l *ports.Limits) { l.DiskBytes = 1 << 20 }
	endsWith(ports.ErrDiskLimit, littleDisk, "fill", "$TMPDIR/a")
	endsWith(ports.ErrDiskLimit, littleDisk, "fill", "$HOME/a")
	endsWith(nil, littleDisk, "exit", "0")
	endsWith(ports.ErrThreadLimit, func(l *ports.Limits) { l.Threads = 4 }, "spawn")
	// Wine, where this suite also runs, does not measure a job's memory.
	if runtime.GOOS == "linux" {
		endsWith(ports.ErrMemoryLimit, func(l *ports.Limits) { l.MemoryBytes = 100 << 20 }, "in-child", "allocate")
		endsWith(ports.ErrDiskLimit, littleDisk, "fill", "$TMPDIR/a", "removed")
	}
}

func limitedCommandYields(h *harness) {
	command := h.command()
	command.Program, command.Arguments = ports.Program{Path: "/usr/bin/env"}, []string{"cat", "/proc/self/oom_score_adj", "/proc/self/stat"}
	command.Env, command.Limits = []string{"PATH=" + os.Getenv("PATH")}, &looseLimits
	h.box.Reads = append(h.box.Reads, "/bin")
	const nicenessField = 19
	fields := strings.Fields(h.output(command))
	if niceness, _ := strconv.Atoi(fields[nicenessField]); fields[0] != "1000" || niceness <= 0 {
		h.Errorf("the score for the memory killer is %s, and the niceness %d", fields[0], niceness)
	}
}
