package process

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/adapters/internal/filelock"
	"github.com/hostkeep/hostkeep/adapters/internal/tree"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	runsName   = "runs"
	lockSuffix = ".lock"
)

// storage is the path of [Options.Folder]. It holds the workspaces under runsName, and a folder for each home.
type storage string

// A workspace is a folder for one run's temporary files, or for a draft. A file beside it is locked while
// it is in use. One whose lock is free is abandoned, unless that file says until when it is kept.
type workspace struct {
	id, path string
	lock     *os.File
	parent   *os.Root
}

// openRuns opens the folder of all workspaces, by a path with no link in it.
func (s storage) openRuns() (*os.Root, error) {
	if !filepath.IsAbs(string(s)) {
		return nil, errors.New("Options.Folder is not an absolute path")
	}
	if err := os.MkdirAll(filepath.Join(string(s), runsName), 0o700); err != nil {
		return nil, err
	}
	top, err := filepath.EvalSymlinks(string(s))
	if err != nil {
		return nil, err
	}
	return os.OpenRoot(filepath.Join(top, runsName))
}

func (s storage) newWorkspace() (*workspace, error) {
	s.sweepWorkspaces()
	for {
		w, err := s.holdWorkspace(state.NewID(), os.O_CREATE|os.O_EXCL)
		if errors.Is(err, ports.ErrBusy) {
			continue // Another process swept the lock away before we had it.
		} else if err != nil {
			return nil, err
		}
		if err := w.parent.Mkdir(w.id, 0o700); err != nil {
			return nil, errors.Join(err, w.Close())
		}
		return w, nil
	}
}

// holdWorkspace locks a workspace. The flags are for opening its lock file.
func (s storage) holdWorkspace(id string, flags int) (*workspace, error) {
	parent, err := s.openRuns()
	if err != nil {
		return nil, err
	}
	w := &workspace{id: id, path: filepath.Join(parent.Name(), id), parent: parent}
	if w.lock, err = takeLock(parent, id+lockSuffix, flags); err != nil {
		_ = parent.Close()
		return nil, err
	}
	return w, nil
}

// takeLock gives [ports.ErrBusy] if another has the lock, or has just removed it.
func takeLock(in *os.Root, name string, flags int) (*os.File, error) {
	lock, err := in.OpenFile(name, os.O_RDWR|flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err = filelock.Lock(lock, ports.Exclusive, false); err == nil {
		_, err = in.Lstat(name)
	}
	if err == nil {
		return lock, nil
	}
	_ = lock.Close()
	if errors.Is(err, filelock.ErrTaken) || errors.Is(err, fs.ErrNotExist) {
		return nil, ports.ErrBusy
	}
	return nil, err
}

func dropLock(lock *os.File) {
	filelock.Unlock(lock)
	_ = lock.Close()
}

func (w *workspace) folder() string { return w.path }

func (w *workspace) ID() string { return w.id }

// Keep writes the time into the lock file. Nothing in a workspace is synced, so none is kept past a restart of the machine.
func (w *workspace) Keep(until time.Time) error {
	_, err := w.lock.WriteAt(fmt.Appendf(nil, "%20d %s\n", until.UnixMilli(), bootID()), 0)
	return withoutPath(err)
}

func isKept(lock io.ReaderAt) bool {
	var until int64
	var boot string
	_, err := fmt.Fscan(io.NewSectionReader(lock, 0, 128), &until, &boot)
	return err == nil && time.Now().UnixMilli() < until && boot == bootID()
}

// bootID is empty except on Linux, the only system with drafts.
func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

// Close removes the workspace unless it is kept. What cannot be removed is left to the next sweep.
func (w *workspace) Close() error {
	defer w.parent.Close()
	defer dropLock(w.lock)
	if isKept(w.lock) {
		return nil
	}
	err := errors.Join(removeShortTemp(w.id), tree.Remove(w.parent, w.id))
	if err == nil {
		err = w.parent.Remove(w.id + lockSuffix)
	}
	return withoutPath(err)
}

// sweepWorkspaces removes the temporary folders and drafts of processes that died, and kept drafts whose time is up.
func (s storage) sweepWorkspaces() {
	runs := filepath.Join(string(s), runsName)
	entries, _ := os.ReadDir(runs)
	for _, entry := range entries {
		id, isLock := strings.CutSuffix(entry.Name(), lockSuffix)
		if !isLock {
			continue
		}
		// Holding a kept draft, however briefly, would make it busy for the call that wants to open it.
		if mark, err := os.ReadFile(filepath.Join(runs, entry.Name())); err != nil || isKept(bytes.NewReader(mark)) {
			continue
		}
		if w, err := s.holdWorkspace(id, 0); err == nil {
			_ = w.Close()
		}
	}
}
