// Package process starts other programs: it implements [ports.Processes], and on Linux [ports.Drafter] too.
// It enforces the sandbox that a command comes with. What goes into that sandbox is decided in the core.
//
// On Linux and macOS each command runs under a supervisor, which confines it
// and ends its whole tree, also when Hostkeep is killed. The supervisor is the
// running binary, started again under the name "hostkeep-supervisor". Importing
// this package is all that takes: its initializer recognises the name and takes
// over before main, or a test binary's tests, can run. Packages that are
// initialized earlier run their initializers in the supervisor too.
//
// On Windows a job object does the supervisor's work. Only Linux confines anything.
//
// # Reading order
//
// For a security review, in the order in which a confined run passes through them:
//
//  1. process.go, spec_unix.go and run_unix.go: Hostkeep describes the run and starts the supervisor.
//  2. supervisor_unix.go: the supervisor confines one thread, starts the program from it, and ends its tree.
//  3. sandbox_linux.go: the two levels of confinement, and the steps of each.
//  4. sandbox_paths_linux.go: the sandbox's lists of paths as one tree.
//  5. sandbox_root_linux.go, sandbox_private_linux.go and sandbox_mounts_linux.go: the new root of the full level.
//  6. sandbox_landlock_linux.go and sandbox_seccomp_linux.go: the restrictions of both levels.
//  7. gateway_linux.go: the connections that may pass into and out of a command's own network.
//
// The other files are for finding a program (find*), homes and temporary folders (private*, workspace.go),
// drafts (draft*), and limits on memory, threads and disk (limits*).
package process

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/internal/lib/disk"
	"github.com/hostkeep/hostkeep/ports"
)

// killTimeout bounds the wait for a tree that was told to end, and for output
// pipes that a process out of our reach still holds.
const killTimeout = 5 * time.Second

// Options configures [New].
type Options struct {
	// Folder is the absolute path under which the commands' private folders and drafts are kept. It is made when
	// first needed. Put it inside the store's folder, which the keeper hides from every project.
	Folder string
	// Ceiling, when set, is the highest level of confinement to use. It lets a
	// test see what a less capable machine would do.
	Ceiling ports.Confinement
}

type processes struct {
	storage storage
	level   func() ports.Confinement
	// draftChecks has the last result of CheckDraft for each folder.
	draftChecks sync.Map
}

// New returns this machine's processes. It clears the folder of what earlier
// runs have left behind, and of the homes that have been unused for thirty days.
func New(options Options) ports.Processes {
	folder := storage(options.Folder)
	if filepath.IsAbs(options.Folder) {
		folder.sweepWorkspaces()
		folder.sweepHomes()
	}
	return &processes{storage: folder, level: sync.OnceValue(func() ports.Confinement { return detectLevel(options.Ceiling) })}
}

func (p *processes) Confinement() ports.Confinement { return p.level() }

func (*processes) Host() ports.Host {
	home, _ := os.UserHomeDir()
	if resolved, err := filepath.EvalSymlinks(home); err == nil && home != "" {
		home = resolved
	}
	return ports.Host{System: runtime.GOOS, Home: home, Env: os.Environ(), MemoryBytes: machineMemory()}
}

func (p *processes) Run(ctx context.Context, command ports.Command) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	level := ports.ConfinementNone
	if command.Sandbox != nil {
		level = p.level()
		if level == ports.ConfinementNone {
			return 0, fmt.Errorf("%w on this system", ports.ErrCannotConfine)
		}
	}
	var own privateFolders
	defer own.release()
	if command.Private != "" || level == ports.ConfinementFull && len(command.Sandbox.Throwaway) > 0 {
		if err := own.create(p.storage, command, level); err != nil {
			return 0, fmt.Errorf("making the program's own folders: %w", disk.State.Explain(withoutPath(err)))
		}
	}
	command.Env = append(own.variables(), command.Env...)
	code, err := runWithinLimits(ctx, command, level, own)
	if errors.Is(err, ports.ErrNoDraft) {
		p.draftChecks.Clear() // Something has been mounted since the check.
	}
	return code, err
}

func (*processes) Launch(program ports.Program, arguments, env []string) error {
	argv, err := commandLine(program, arguments)
	if err != nil {
		return err
	}
	// A nil Env would pass on Hostkeep's own.
	env = append([]string{}, env...)
	cmd := &exec.Cmd{Path: program.Path, Args: argv, Env: env, Dir: filepath.Dir(program.Path), SysProcAttr: detached()}
	if err := cmd.Start(); err != nil {
		return startError(program, err)
	}
	go func() { _ = cmd.Wait() }()
	return nil
}

func startError(program ports.Program, err error) error {
	return fmt.Errorf("starting %s: %w", filepath.Base(program.Path), withoutPath(err))
}

// withoutPath keeps the machine's layout out of errors, which reach clients.
func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
