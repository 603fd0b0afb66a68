// Package statedir keeps Hostkeep's state as files in one owner-only folder. A key is a file, and a group a folder.
//
// Read store.go for values, group.go for groups, lock.go for locks, and private_*.go for who can enter.
package statedir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/hostkeep/hostkeep/adapters/internal/tree"
	"github.com/hostkeep/hostkeep/internal/lib/disk"
	"github.com/hostkeep/hostkeep/ports"
)

// Store is a [ports.Store]. It holds its folder open, and no key or link leads out of it.
type Store struct{ root *os.Root }

// Open makes the folder if need be, and sees to it that only its owner can enter.
func Open(folder string) (*Store, error) {
	if err := makePrivate(folder); err != nil {
		return nil, fmt.Errorf("state folder: %w", err)
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, fmt.Errorf("state folder: %w", err)
	}
	return &Store{root}, nil
}

// Close closes the folder.
func (s *Store) Close() error { return s.root.Close() }

// Locations implements [ports.Located].
func (s *Store) Locations() []string {
	folder, _ := filepath.Abs(s.root.Name()) // without a working folder, a relative path could not have been opened
	return []string{folder}
}

// Get implements [ports.Store].
func (s *Store) Get(key string) ([]byte, error) {
	value, err := s.open(key)
	if err != nil {
		return nil, err
	}
	defer value.Close()
	return io.ReadAll(value)
}

// Put implements [ports.Store].
func (s *Store) Put(key string, value []byte) error {
	staged := path.Join(path.Dir(key), "."+rand.Text())
	draft, err := s.Create(staged)
	if err != nil {
		return err
	}
	if _, err = draft.Write(value); err == nil {
		err = draft.Sync()
	}
	if err = errors.Join(err, draft.Close()); err == nil {
		err = s.Rename(staged, key)
	}
	if err != nil {
		return errors.Join(err, s.Delete(staged))
	}
	return s.Sync(path.Dir(key))
}

// Create implements [ports.Store].
func (s *Store) Create(key string) (ports.Draft, error) {
	created, err := s.create(key, os.O_EXCL)
	if err != nil {
		return nil, err
	}
	return newFile(created), nil
}

func (s *Store) create(key string, flags int) (created *os.File, err error) {
	err = s.inGroupOf(key, func() (err error) {
		created, err = s.root.OpenFile(key, os.O_RDWR|os.O_CREATE|flags, 0o600)
		return err
	})
	return created, disk.State.Explain(err)
}

// Open implements [ports.Store].
func (s *Store) Open(key string) (ports.Blob, error) {
	opened, err := s.open(key)
	if err != nil {
		return nil, err
	}
	return newFile(opened), nil
}

// open refuses a link that stays inside the folder too: it could pass a key off as a job's output.
func (s *Store) open(key string) (*os.File, error) {
	info, err := s.root.Lstat(key)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: key, Err: ports.ErrNotFile}
	}
	return s.root.Open(key)
}

type file struct{ disk.File }

func newFile(opened *os.File) file { return file{disk.File{File: opened, Role: disk.State}} }

func (f file) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// Rename implements [ports.Store].
func (s *Store) Rename(key, to string) error {
	rename := func() error { return s.root.Rename(key, to) }
	return disk.State.Explain(s.inGroupOf(to, func() error { return retryWhileShared(rename) }))
}

// Delete implements [ports.Store].
func (s *Store) Delete(key string) error {
	return retryWhileShared(func() error { return tree.Remove(s.root, key) })
}

// checkOurs refuses a folder that holds files but is no state folder. Closing such
// a folder, say /tmp, to other users would break whatever uses it.
func checkOurs(folder string) error {
	entries, err := os.ReadDir(folder)
	if _, notOurs := os.Stat(filepath.Join(folder, "locks")); err != nil || len(entries) > 0 && notOurs != nil {
		return fmt.Errorf("%s is open to other users and holds other files; name a new or empty folder", folder)
	}
	return nil
}

// retryWhileShared repeats a call for two seconds while Windows refuses it because a
// virus scanner, or another Hostkeep that reads the value, has the file open.
func retryWhileShared(try func() error) error {
	const sharingViolation = syscall.Errno(32)
	err := try()
	for waited := time.Duration(0); runtime.GOOS == "windows" && waited < 2*time.Second; {
		if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, sharingViolation) {
			break
		}
		pause := min(waited+time.Millisecond, 50*time.Millisecond)
		time.Sleep(pause)
		waited += pause
		err = try()
	}
	return err
}
