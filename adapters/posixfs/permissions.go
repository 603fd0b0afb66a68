//go:build linux || darwin

package posixfs

import (
	"encoding/binary"
	"io/fs"

	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/ports"
)

// Permissions.Exact is the owner, the group and a folder's setgid and sticky
// bits, as little-endian 32-bit numbers, and then the access list if there is
// one. A file's setuid and setgid bits do not outlive a change, as with any write.
const exactHeadBytes = 12

func (d *descriptor) Permissions() (ports.Permissions, error) {
	stat, err := d.stat()
	if err != nil {
		return ports.Permissions{}, err
	}
	exact, err := binary.Append(nil, binary.LittleEndian, []uint32{stat.Uid, stat.Gid, specialBits(&stat)})
	if err != nil {
		return ports.Permissions{}, err
	}
	attributes, list, err := d.attributes()
	return ports.Permissions{Mode: fs.FileMode(stat.Mode).Perm(), Exact: append(exact, list...), Attributes: attributes}, err
}

// firstMode keeps others out of a new entry until its exact permissions are set.
func firstMode(permissions ports.Permissions) uint32 {
	if len(permissions.Exact) > 0 {
		return 0o700
	}
	return uint32(permissions.Mode.Perm())
}

// grant gives a new entry the exact permissions of the one that it replaces, if there are any.
func (d *descriptor) grant(permissions ports.Permissions) error {
	exact := permissions.Exact
	if len(exact) == 0 {
		return nil
	} else if len(exact) < exactHeadBytes {
		return fs.ErrInvalid
	}
	owner, group, special := binary.LittleEndian.Uint32(exact), binary.LittleEndian.Uint32(exact[4:]), binary.LittleEndian.Uint32(exact[8:])
	// Only root may give a file away; anyone may keep a group that they are in.
	if unix.Fchown(d.fd, int(owner), int(group)) != nil {
		_ = unix.Fchown(d.fd, -1, int(group))
	}
	// Setting an attribute takes the right to write, which the access list and the mode may take away.
	if err := d.setAttributes(permissions.Attributes); err != nil {
		return err
	}
	if err := setAccessList(d.fd, exact[exactHeadBytes:]); err != nil {
		return err
	}
	mode := uint32(permissions.Mode.Perm())
	err := call(func() error { return unix.Fchmod(d.fd, mode|special) })
	if stat, statErr := d.stat(); err != nil && statErr == nil && uint32(stat.Mode)&0o777 == mode { //nolint:unconvert // narrower on macOS
		// FAT and some network mounts refuse the call, and give every file the one mode.
		return nil
	}
	return err
}

// SetMode implements [ports.ModeSetter].
func (f *folder) SetMode(mode fs.FileMode) error {
	stat, err := f.stat()
	if err != nil {
		return err
	}
	return call(func() error { return unix.Fchmod(f.fd, uint32(mode.Perm())|specialBits(&stat)) })
}

func specialBits(stat *unix.Stat_t) uint32 {
	if kindOf(stat) != ports.Directory {
		return 0
	}
	return uint32(stat.Mode) & (unix.S_ISGID | unix.S_ISVTX) //nolint:unconvert // narrower on macOS
}
