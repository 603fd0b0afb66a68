//go:build linux || darwin

package posixfs

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/adapters/internal/knownpaths"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	openFlags   = unix.O_NOFOLLOW | unix.O_CLOEXEC | unix.O_NOCTTY
	folderFlags = openFlags | unix.O_RDONLY | unix.O_DIRECTORY
)

// New returns the machine's filesystem.
func New() ports.FileSystem { return fileSystem{} }

type fileSystem struct{ knownpaths.Paths }

func (fileSystem) OpenRoot(path string) (ports.Folder, error) {
	if !filepath.IsAbs(path) {
		return nil, ports.ErrBadName
	}
	return openFolder(unix.AT_FDCWD, path, filepath.Base(path))
}

type folder struct {
	descriptor
	name string
	// listing guards the descriptor's position.
	listing sync.Mutex
	listed  bool
}

func openFolder(in int, path, name string) (ports.Folder, error) {
	fd, err := openAt(in, path, folderFlags, 0)
	if errors.Is(err, ports.ErrNotFolder) {
		// Linux gives a link the same answer as a file.
		var stat unix.Stat_t
		if unix.Fstatat(in, path, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && (kindOf(&stat) == ports.Link || kindOf(&stat) == ports.Directory) {
			err = ports.ErrLink
		}
	}
	if err != nil {
		return nil, err
	}
	return &folder{descriptor: descriptor{fd}, name: name}, nil
}

func (f *folder) Name() string { return f.name }

func (f *folder) ID() (ports.ID, error) {
	stat, err := f.stat()
	return infoOf(f.name, &stat).ID, err
}

// check refuses what is not one entry's own name.
func (f *folder) check(name string) error {
	if name == "" || name == "." || name == ".." || strings.Contains(name, "/") || strings.Contains(name, "\x00") {
		return ports.ErrBadName
	}
	// FAT, SMB and WSL mounts answer to 8.3 names and ignore a trailing dot or
	// space. Such a name must be listed as it is, or not exist.
	if !strings.Contains(name, "~") && !strings.HasSuffix(name, ".") && !strings.HasSuffix(name, " ") {
		return nil
	}
	var stat unix.Stat_t
	if unix.Fstatat(f.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil || isPlainLocal(f.fd) {
		return nil // the operation itself reports what is wrong
	}
	entries, err := f.List()
	if err == nil && !slices.ContainsFunc(entries, func(entry ports.Entry) bool { return entry.Name == name }) {
		return ports.ErrBadName
	}
	return err
}

func (f *folder) List() ([]ports.Entry, error) {
	f.listing.Lock()
	defer f.listing.Unlock()
	if f.listed {
		if _, err := unix.Seek(f.fd, 0, 0); err != nil {
			return nil, err
		}
	}
	f.listed = true
	return f.readEntries()
}

func (f *folder) Lookup(name string) (ports.Info, error) {
	if err := f.check(name); err != nil {
		return ports.Info{}, err
	}
	return f.lookup(name)
}

func (f *folder) lookup(name string) (ports.Info, error) {
	var stat unix.Stat_t
	if err := call(func() error { return unix.Fstatat(f.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) }); err != nil {
		return ports.Info{}, err
	}
	return infoOf(name, &stat), nil
}

func (f *folder) OpenFolder(name string) (ports.Folder, error) {
	if err := f.check(name); err != nil {
		return nil, err
	}
	return openFolder(f.fd, name, name)
}

func (f *folder) OpenFile(name string) (ports.File, error) {
	if err := f.check(name); err != nil {
		return nil, err
	}
	// Opening a FIFO would wait for a writer.
	fd, err := openAt(f.fd, name, openFlags|unix.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	opened := &file{descriptor: descriptor{fd}}
	stat, err := opened.stat()
	opened.info = infoOf(name, &stat)
	if err == nil && opened.info.Kind != ports.RegularFile {
		err = ports.ErrNotFile
	}
	if err != nil {
		_ = opened.Close()
		return nil, err
	}
	return opened, nil
}

func (f *folder) ReadLink(name string) ([]byte, error) {
	if err := f.check(name); err != nil {
		return nil, err
	}
	target, length := make([]byte, unix.PathMax), 0
	err := call(func() (err error) {
		length, err = unix.Readlinkat(f.fd, name, target)
		return err
	})
	return slices.Clone(target[:max(length, 0)]), err
}

var ownUser, ownGroup = uint32(unix.Geteuid()), uint32(unix.Getegid())

//nolint:unconvert // the fields' types differ between systems
func infoOf(name string, stat *unix.Stat_t) ports.Info {
	return ports.Info{
		Name: name, Kind: kindOf(stat), Size: stat.Size, Mode: fs.FileMode(stat.Mode).Perm(),
		Modified: time.Unix(stat.Mtim.Unix()), Touched: time.Unix(stat.Ctim.Unix()),
		HardLinks: uint64(stat.Nlink), ID: ports.ID{Volume: uint64(stat.Dev), Index: stat.Ino},
		Offline: isOffline(stat), Foreign: stat.Uid != ownUser || stat.Gid != ownGroup,
	}
}

func kindOf(stat *unix.Stat_t) ports.Kind {
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return ports.RegularFile
	case unix.S_IFDIR:
		return ports.Directory
	case unix.S_IFLNK:
		return ports.Link
	}
	return ports.Special
}
