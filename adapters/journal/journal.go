// Package journal keeps the record in daily files, YYYY-MM-DD.jsonl, that several processes append to.
// journal.go writes them, and lines.go reads and removes them.
package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/adapters/internal/durable"
	"github.com/hostkeep/hostkeep/adapters/internal/filelock"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	suffix = ".jsonl"
	// lockWait is far longer than any append, also one that syncs.
	lockWait = 3 * time.Second
)

var errHeld = errors.New("another Hostkeep holds the journal's lock; if it is suspended, resume or end it")

// Journal is a [ports.Journal].
type Journal struct {
	folder string
	// lock is also where the newest day's name is kept, so that a writer learns
	// of a new day without listing the folder.
	lock *os.File
	// locked is held along with the file's lock, which does not exclude other goroutines.
	locked sync.Mutex
	// stuck says that the last wait for the lock timed out, so that the next attempt does not wait.
	stuck bool

	// mu keeps current open while it is synced, without making appends wait for the sync.
	mu      sync.RWMutex
	current *dayFile
}

type dayFile struct {
	*os.File
	day      string
	identity fs.FileInfo
	// end is where this process last saw a line end.
	end int64
}

// Open makes the folder if need be. Its lock is the file beside it, FOLDER.lock.
func Open(folder string) (*Journal, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, fmt.Errorf("journal: %w", err)
	}
	lock, err := os.OpenFile(filepath.Clean(folder)+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("journal: %w", err)
	}
	return &Journal{folder: folder, lock: lock}, nil
}

// Close closes the files.
func (j *Journal) Close() error { return errors.Join(j.use(nil), j.lock.Close()) }

// Locations implements [ports.Located].
func (j *Journal) Locations() []string {
	folder, _ := filepath.Abs(j.folder) // without a working folder, a relative path could not have been opened
	return []string{folder, folder + ".lock"}
}

// Lock implements [ports.Journal]. It polls, because a wait in the kernel
// cannot be given up, and a suspended process keeps the lock for good.
func (j *Journal) Lock() (unlock func(), err error) {
	j.locked.Lock()
	deadline := time.Now().Add(lockWait)
	for pause := 20 * time.Microsecond; ; pause = min(2*pause, 2*time.Millisecond) {
		err = filelock.Lock(j.lock, ports.Exclusive, false)
		if !errors.Is(err, filelock.ErrTaken) || j.stuck || time.Now().After(deadline) {
			break
		}
		time.Sleep(pause)
	}
	j.stuck = errors.Is(err, filelock.ErrTaken)
	if err == nil {
		return j.unlock, nil
	}
	defer j.locked.Unlock()
	if j.stuck {
		return nil, errHeld
	}
	return nil, err
}

func (j *Journal) unlock() {
	filelock.Unlock(j.lock)
	j.locked.Unlock()
}

func (j *Journal) path(day string) string {
	return j.folder + string(filepath.Separator) + day + suffix
}

// Append implements [ports.Journal].
func (j *Journal) Append(day string, line []byte) (ports.Position, error) {
	// Looking by name notices a file that was removed or replaced, which would swallow records.
	info, err := os.Stat(j.path(day))
	if j.current == nil || j.current.day != day || err != nil || !os.SameFile(info, j.current.identity) {
		if info, err = j.openDay(day); err != nil {
			return ports.Position{}, err
		}
	}
	file := j.current
	if info.Size() != file.end {
		if file.end, err = dropTornLine(file.File, info.Size()); err != nil {
			return ports.Position{}, err
		}
	}
	if _, err := file.WriteAt(line, file.end); err != nil {
		_ = file.Truncate(file.end) // failing that, the next append drops the torn line
		return ports.Position{}, err
	}
	file.end += int64(len(line))
	return ports.Position{Day: day, Offset: file.end}, nil
}

// openDay makes a day's file the current one, and creates it if need be.
func (j *Journal) openDay(day string) (fs.FileInfo, error) {
	if !isDay(day) {
		return nil, fmt.Errorf("%q is not a day", day)
	}
	if newest := j.newestDay(); newest < day {
		// Whoever wrote the day before may not have synced it, and the chain goes on from there.
		if err := j.syncDay(newest); err != nil {
			return nil, err
		}
		if _, err := j.lock.WriteAt([]byte(day), 0); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(j.folder, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(j.path(day), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Size() == 0 {
		err = j.syncFolder()
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return info, j.use(&dayFile{File: file, day: day, identity: info})
}

func (j *Journal) syncFolder() error {
	above, err := os.OpenRoot(filepath.Dir(j.folder))
	if err != nil {
		return err
	}
	defer above.Close()
	return errors.Join(durable.SyncFolder(above, filepath.Base(j.folder)), durable.SyncFolder(above, "."))
}

// use closes the current file, and makes next the current one.
func (j *Journal) use(next *dayFile) (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.current != nil {
		err = j.current.Close()
	}
	j.current = next
	return err
}

// dropTornLine cuts off what a crash left of a line, and returns the new size.
func dropTornLine(file *os.File, size int64) (int64, error) {
	var chunk [512]byte
	end := size
	for end > 0 {
		from := max(end-int64(len(chunk)), 0)
		if _, err := file.ReadAt(chunk[:end-from], from); err != nil {
			return 0, err
		}
		feed := bytes.LastIndexByte(chunk[:end-from], '\n')
		end = from + int64(feed) + 1
		if feed >= 0 {
			break
		}
	}
	if end == size {
		return end, nil
	}
	return end, file.Truncate(end)
}

// Sync implements [ports.Journal]. Earlier days were synced when the newest began.
func (j *Journal) Sync() error {
	newest := j.newestDay()
	j.mu.RLock()
	defer j.mu.RUnlock()
	if j.current != nil && j.current.day >= newest {
		return j.current.Sync()
	}
	return j.syncDay(newest)
}

func (j *Journal) syncDay(day string) error {
	file, err := os.OpenFile(j.path(day), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// newestDay returns the last day that any process has opened, or "" if that cannot be read.
func (j *Journal) newestDay() string {
	var day [len(time.DateOnly)]byte
	if n, _ := j.lock.ReadAt(day[:], 0); !isDay(string(day[:n])) {
		return ""
	}
	return string(day[:])
}

func isDay(name string) bool {
	_, err := time.Parse(time.DateOnly, name)
	return err == nil
}
