//go:build amd64 || arm64

package process

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The Landlock versions that brought what we use.
const (
	landlockRefers       = 2
	landlockTruncates    = 3
	landlockScopes       = 6
	landlockNamedSockets = 9
)

const (
	readRights   = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	deviceRights = readRights | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	fileRights   = deviceRights &^ unix.LANDLOCK_ACCESS_FS_READ_DIR
	writeRights  = ^uint64(unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)
)

// ruleset is a Landlock ruleset that is built from descriptors and restricts one thread. No library
// is used, because those take paths, follow links in them, and restrict the whole process.
type ruleset struct {
	fd      uintptr
	version int
	handled uint64
}

func landlockVersion() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

func newRuleset() (*ruleset, error) {
	r := &ruleset{version: landlockVersion(), handled: unix.LANDLOCK_ACCESS_FS_REFER - 1}
	for version, right := range map[int]uint64{
		landlockRefers:       unix.LANDLOCK_ACCESS_FS_REFER,
		landlockTruncates:    unix.LANDLOCK_ACCESS_FS_TRUNCATE,
		landlockNamedSockets: unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX,
	} {
		if r.version >= version {
			r.handled |= right
		}
	}
	attributes := unix.LandlockRulesetAttr{Handled_access_fs: r.handled}
	if r.version >= landlockScopes {
		attributes.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno != 0 {
		return nil, errno
	}
	r.fd = fd
	return r, nil
}

func (a access) rights() uint64 {
	return [...]uint64{noAccess: 0, readOnly: readRights, deviceAccess: deviceRights, overlaid: writeRights, writable: writeRights}[a]
}

// grant allows rights on an entry and on everything below it.
func (r *ruleset) grant(on handle, rights uint64) error {
	if !on.isFolder() {
		rights &= fileRights
	}
	rights &= r.handled
	if rights == 0 || on.fd < 0 || on.kind == unix.S_IFLNK {
		return nil
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(on.fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return fmt.Errorf("adding a Landlock rule: %w", errno)
	}
	return nil
}

// grantTree applies the rules below a folder with Landlock alone, for the partial level. Landlock cannot take back
// what it granted to a folder above. So each folder is granted only the least access of anything in it. If that is
// less than here, which its rule allows, each entry with no rule of its own is granted the rest.
func (r *ruleset) grantTree(n *pathNode, folder int, here, granted access) error {
	grantTo := func(name string, child *pathNode) error {
		held, err := child.open(folder, name, here)
		if err != nil {
			return err
		}
		defer held.close()
		own, least := child.access(here), child.least(here)
		if !held.isFolder() {
			return r.grant(held, own.rights())
		}
		// A folder that can be read in part can be listed.
		if err := r.grant(held, least.rights()|own.rights()&unix.LANDLOCK_ACCESS_FS_READ_DIR); err != nil {
			return err
		}
		return r.grantTree(child, held.fd, own, least)
	}
	for name, child := range n.children {
		if err := grantTo(name, child); err != nil {
			return err
		}
	}
	if granted >= here {
		return nil
	}
	names, err := namesIn(folder)
	if errors.Is(err, unix.EACCES) {
		return nil // What cannot be listed gets no grant.
	}
	for _, name := range names {
		if n.children[name] == nil && err == nil {
			err = grantTo(name, new(pathNode))
		}
	}
	return err
}

func namesIn(folder int) ([]string, error) {
	fd, err := unix.Openat(folder, ".", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	listing := os.NewFile(uintptr(fd), "folder")
	defer listing.Close()
	return listing.Readdirnames(0)
}

func (r *ruleset) enforce() error {
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, r.fd, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
