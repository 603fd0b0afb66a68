//go:build amd64 || arm64

package process

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	upperName   = "upper"
	workName    = "work"
	handleFlags = unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC
)

// newFilesystem returns a mount that is ready to be attached. An option is a flag, or name=value.
func newFilesystem(kind string, options ...string) (int, error) {
	setup, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(setup)
	for _, option := range options {
		if name, value, valued := strings.Cut(option, "="); valued {
			err = unix.FsconfigSetString(setup, name, value)
		} else {
			err = unix.FsconfigSetFlag(setup, name)
		}
		if err != nil {
			return -1, err
		}
	}
	if err := unix.FsconfigCreate(setup); err != nil {
		return -1, err
	}
	attributes := unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	switch kind {
	case "proc":
		attributes |= unix.MOUNT_ATTR_NOEXEC
	case "devpts":
		attributes &^= unix.MOUNT_ATTR_NODEV
	}
	return unix.Fsmount(setup, unix.FSMOUNT_CLOEXEC, attributes)
}

// newDraftOverlay returns an overlay of an open folder, whose changes go to a new folder in the workspace at path.
func newDraftOverlay(lower int, path string) (int, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(lower, &stat); err != nil {
		return -1, err
	}
	upper := path + "/" + upperName
	if err := os.MkdirAll(upper, 0o700); err != nil {
		return -1, withoutPath(err)
	}
	// The top of an overlay has the mode of its upper folder.
	if err := unix.Chmod(upper, stat.Mode&^unix.S_IFMT); err != nil {
		return -1, err
	}
	return newOverlay(lower, upper, path+"/"+workName)
}

// newOverlay needs the machine's /proc as the working folder. It names each folder by its
// descriptor there, which no link can redirect, and whose name needs no escaping.
func newOverlay(lower int, upper, work string) (int, error) {
	if err := unix.Mkdir(work, 0o700); err != nil {
		return -1, err
	}
	// With no redirects and no copies of metadata alone, each entry of the upper folder can be read without the lower one.
	// It also means that a folder of the lower one cannot be renamed. Volatile saves a sync of the whole disk at the end.
	options := []string{"userxattr", "volatile", "redirect_dir=nofollow", "metacopy=off", "index=off"}
	options = append(options, "lowerdir=self/fd/"+strconv.Itoa(lower))
	for option, path := range map[string]string{"upperdir": upper, "workdir": work} {
		fd, err := unix.Open(path, handleFlags, 0)
		if err != nil {
			return -1, err
		}
		defer unix.Close(fd)
		options = append(options, option+"=self/fd/"+strconv.Itoa(fd))
	}
	mount, err := newFilesystem("overlay", options...)
	if err != nil {
		return -1, err
	}
	// An overlay that cannot use its work folder mounts read-only.
	var volume unix.Statfs_t
	if unix.Fstatfs(mount, &volume) == nil && volume.Flags&unix.ST_RDONLY != 0 {
		return -1, errors.Join(unix.EROFS, unix.Close(mount))
	}
	return mount, nil
}

// bindMount copies the mounts at and below an entry, ready to be attached, and limits the copies to the access.
func bindMount(folder int, name string, a access) (int, error) {
	const flags = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC | unix.AT_EMPTY_PATH | unix.AT_RECURSIVE | unix.AT_SYMLINK_NOFOLLOW
	tree, err := unix.OpenTree(folder, name, flags)
	if err != nil {
		return -1, err
	}
	attributes := uint64(unix.MOUNT_ATTR_NOSUID)
	if a != writable {
		attributes |= unix.MOUNT_ATTR_RDONLY
	}
	if a != deviceAccess {
		attributes |= unix.MOUNT_ATTR_NODEV
	}
	return tree, setAttributes(tree, attributes, unix.AT_RECURSIVE)
}

func setAttributes(mount int, attributes uint64, flags uint) error {
	return unix.MountSetattr(mount, "", flags|unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: attributes})
}

func attach(mount, folder int, name string) error {
	return unix.MoveMount(mount, "", folder, name, unix.MOVE_MOUNT_F_EMPTY_PATH)
}
