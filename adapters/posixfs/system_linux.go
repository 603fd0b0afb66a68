package posixfs

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/ports"
)

func renameExclusive(from int, name string, to int, toName string) error {
	return unix.Renameat2(from, name, to, toName, unix.RENAME_NOREPLACE)
}

func syncToDisk(fd int) error { return unix.Fsync(fd) }

// A sync of a whole volume also waits for what other programs wrote, so a few entries are synced singly.
const syncedSingly = 32

// leavesToVolume reports whether [syncVolume] is known to reach the disk by itself. On FUSE it does not.
func leavesToVolume(fd int) bool { return isPlainLocal(fd) }

func syncVolume(fd int) error { return unix.Syncfs(fd) }

// isPlainLocal reports whether fd is on one of the usual local filesystems.
func isPlainLocal(fd int) bool {
	return isVolume(fd, unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC)
}

func timesEveryChange(fd int) bool {
	const zfsMagic = 0x2fc12fc1
	return isPlainLocal(fd) || isVolume(fd, unix.OVERLAYFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, zfsMagic)
}

func isVolume(fd int, kinds ...uint32) bool {
	var volume unix.Statfs_t
	return unix.Fstatfs(fd, &volume) == nil && slices.Contains(kinds, uint32(volume.Type))
}

const errNoAttribute = unix.ENODATA

func setAccessList(fd int, list []byte) error {
	if len(list) > 0 {
		return unix.Fsetxattr(fd, accessListName, list, 0)
	}
	err := unix.Fremovexattr(fd, accessListName)
	if errors.Is(err, errNoAttribute) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

var listingBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// readEntries takes each entry's kind from the listing itself, so a walk needs no call for each file.
func (f *folder) readEntries() (entries []ports.Entry, err error) {
	// The offsets in a linux_dirent64.
	const lengthAt, typeAt, nameAt = 16, 18, 19
	buffer, _ := listingBuffers.Get().(*[32 << 10]byte)
	defer listingBuffers.Put(buffer)
	for {
		var filled int
		err := call(func() (err error) {
			filled, err = unix.Getdents(f.fd, buffer[:])
			return err
		})
		if err != nil || filled == 0 {
			return entries, err
		}
		// The names share one copy of the listing, in which few entries take less than 32 bytes.
		listing := string(buffer[:filled])
		entries = slices.Grow(entries, filled/32)
		for at := 0; at < filled; at += int(binary.NativeEndian.Uint16(buffer[at+lengthAt:])) {
			name := listing[at+nameAt:]
			name = name[:strings.IndexByte(name, 0)]
			if name == "." || name == ".." {
				continue
			}
			if kind := f.listedKind(name, listing[at+typeAt]); kind != ports.Absent {
				entries = append(entries, ports.Entry{Name: name, Kind: kind})
			}
		}
	}
}

func (f *folder) listedKind(name string, direntType byte) ports.Kind {
	switch direntType {
	case unix.DT_REG:
		return ports.RegularFile
	case unix.DT_DIR:
		return ports.Directory
	case unix.DT_LNK:
		return ports.Link
	case unix.DT_UNKNOWN:
		// One that has gone is Absent. One that cannot be looked at is still listed.
		if info, err := f.lookup(name); err == nil || errors.Is(err, unix.ENOENT) {
			return info.Kind
		}
	}
	return ports.Special
}

func isOffline(*unix.Stat_t) bool { return false }
