package posixfs

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/ports"
)

func renameExclusive(from int, name string, to int, toName string) error {
	return unix.RenameatxNp(from, name, to, toName, unix.RENAME_EXCL)
}

// syncToDisk asks for more than fsync, which on macOS stops at the drive's cache. Network volumes refuse that.
func syncToDisk(fd int) error {
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_FULLFSYNC, 0); err == nil {
		return nil
	}
	return unix.Fsync(fd)
}

// Each full sync empties the drive's whole cache, so it covers every plain one before it.
const syncedSingly = 1

func leavesToVolume(int) bool { return false }

func syncVolume(fd int) error { return syncToDisk(fd) }

// isPlainLocal reports whether fd is on one of Apple's own filesystems.
func isPlainLocal(fd int) bool {
	var volume unix.Statfs_t
	if unix.Fstatfs(fd, &volume) != nil {
		return false
	}
	kind := unix.ByteSliceToString(volume.Fstypename[:])
	return kind == "apfs" || kind == "hfs"
}

const errNoAttribute = unix.ENOATTR

// macOS offers its access lists only through its C library, so they are not carried over.
func setAccessList(int, []byte) error { return nil }

var listedKinds = map[os.FileMode]ports.Kind{0: ports.RegularFile, os.ModeDir: ports.Directory, os.ModeSymlink: ports.Link}

func (f *folder) readEntries() ([]ports.Entry, error) {
	fd, err := openAt(f.fd, ".", folderFlags, 0)
	if err != nil {
		return nil, err
	}
	listing := os.NewFile(uintptr(fd), ".")
	defer listing.Close()
	// The listing gives the kinds. Looking each entry up would be slow, and privacy controls refuse it for some.
	listed, err := listing.ReadDir(-1)
	entries := make([]ports.Entry, len(listed))
	for i, entry := range listed {
		kind, known := listedKinds[entry.Type()]
		if !known {
			kind = ports.Special
		}
		entries[i] = ports.Entry{Name: entry.Name(), Kind: kind}
	}
	return entries, err
}

func timesEveryChange(fd int) bool { return isPlainLocal(fd) }

func isOffline(stat *unix.Stat_t) bool { return stat.Flags&unix.SF_DATALESS != 0 }
