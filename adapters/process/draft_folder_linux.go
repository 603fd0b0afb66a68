//go:build amd64 || arm64

package process

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/adapters/posixfs"
	"github.com/hostkeep/hostkeep/ports"
)

// opaqueAttribute marks a folder that hides the one below it. A command cannot
// forge it: through an overlay the kernel refuses the name, or stores it under another.
const opaqueAttribute = "user.overlay.opaque"

// draftFolder reads a folder of an overlay's upper layer as a [ports.DraftFolder]. No
// process of the command is left, so nothing changes between two calls.
type draftFolder struct {
	ports.Folder
	// fd is the same folder, for the calls that [ports.Folder] lacks.
	fd       int
	depth    int
	replaces bool
}

const folderFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC

func openDraftTop(path string) (ports.DraftFolder, error) {
	folder, err := posixfs.New().OpenRoot(path)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Open(path, folderFlags, 0)
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return &draftFolder{Folder: folder, fd: fd}, nil
}

func (f *draftFolder) Replaces() bool { return f.replaces }

func (f *draftFolder) List() ([]ports.Entry, error) {
	entries, err := f.Folder.List()
	for i, entry := range entries {
		if entry.Kind == ports.Special && f.isWhiteout(entry.Name) {
			entries[i].Kind = ports.Absent
		}
	}
	return entries, err
}

// isWhiteout recognises the device by which an overlay marks a removed entry. A command can make no device, so it cannot forge one.
func (f *draftFolder) isWhiteout(name string) bool {
	var stat unix.Stat_t
	return unix.Fstatat(f.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && stat.Mode&unix.S_IFMT == unix.S_IFCHR && stat.Rdev == 0
}

// Lookup first gives the owner the permission to read the entry, so that it is described the same every time.
func (f *draftFolder) Lookup(name string) (ports.Info, error) {
	info, err := f.Folder.Lookup(name)
	if err != nil {
		return info, err
	}
	var needed fs.FileMode
	switch {
	case info.Kind == ports.RegularFile:
		needed = 0o400
	case info.Kind == ports.Directory:
		needed = 0o500
	case info.Kind == ports.Special && f.isWhiteout(name):
		return ports.Info{Name: name, Kind: ports.Absent}, nil
	}
	if info.Mode&needed == needed {
		return info, nil
	}
	if err := unix.Fchmodat(f.fd, name, uint32(info.Mode|needed), 0); err != nil {
		return info, err
	}
	return f.Folder.Lookup(name)
}

// prepare makes an entry readable, and refuses one that was removed.
func (f *draftFolder) prepare(name string) error {
	info, err := f.Lookup(name)
	if err == nil && info.Kind == ports.Absent {
		return fs.ErrNotExist
	}
	return err
}

func (f *draftFolder) OpenFile(name string) (ports.File, error) {
	if err := f.prepare(name); err != nil {
		return nil, err
	}
	return f.Folder.OpenFile(name)
}

func (f *draftFolder) OpenFolder(name string) (ports.Folder, error) { return f.OpenChanges(name) }

func (f *draftFolder) OpenChanges(name string) (ports.DraftFolder, error) {
	if f.depth == ports.DraftDepth {
		return nil, ports.ErrBadName
	}
	if err := f.prepare(name); err != nil {
		return nil, err
	}
	folder, err := f.Folder.OpenFolder(name)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Openat(f.fd, name, folderFlags, 0)
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	below := &draftFolder{Folder: folder, fd: fd, depth: f.depth + 1}
	var value [1]byte
	if _, err := unix.Fgetxattr(fd, opaqueAttribute, value[:]); err != nil && !errors.Is(err, unix.ENODATA) {
		return nil, errors.Join(err, below.Close())
	}
	below.replaces = f.replaces || value[0] == 'y'
	return below, nil
}

func (f *draftFolder) Close() error {
	if err := f.Folder.Close(); err != nil {
		return err
	}
	return unix.Close(f.fd)
}
