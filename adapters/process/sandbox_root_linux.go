//go:build amd64 || arm64

package process

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// rootBuilder makes the root of a fully confined command: an empty filesystem into which only the sandbox's
// paths are mounted. Nothing else has a name there, so the machine's Unix sockets are out of reach as well.
type rootBuilder struct {
	// masks is a tmpfs for the files and folders that are mounted over the machine's. They are named 1 to maskCount.
	masks, maskCount int
	rules            *ruleset
	watch            openWatch
}

// enterRoot builds the new root from the machine's, and switches to it.
func enterRoot(paths *pathNode, hostRoot int, rules *ruleset, watch openWatch) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	// The masks and the new root must be attached somewhere while the root is built. They go over /proc, from
	// which nothing is mounted. As the working folder, the real /proc stays in reach for naming descriptors.
	if err := unix.Chdir("/proc"); err != nil {
		return err
	}
	b := &rootBuilder{rules: rules, watch: watch}
	var root int
	for _, mount := range []*int{&b.masks, &root} {
		var err error
		if *mount, err = newFilesystem("tmpfs", "mode=755"); err == nil {
			err = attach(*mount, hostRoot, "proc")
		}
		if err != nil {
			return fmt.Errorf("mounting a new root: %w", err)
		}
	}
	if err := b.fill(paths, hostRoot, root, noAccess); err != nil {
		return err
	}
	if err := rules.grant(handle{root, unix.S_IFDIR}, readRights); err != nil {
		return err
	}
	for _, step := range []func() error{
		func() error { return setAttributes(root, unix.MOUNT_ATTR_RDONLY, 0) },
		func() error { return unix.Fchdir(root) },
		func() error { return unix.PivotRoot(".", ".") },
		func() error { return unix.Unmount(".", unix.MNT_DETACH) },
	} {
		if err := step(); err != nil {
			return fmt.Errorf("entering the new root: %w", err)
		}
	}
	return nil
}

// fill applies the rules of n's children. The folder source is the machine's, and target is
// the new root's: the same folder, an overlay of it, or an empty one where here is noAccess.
func (b *rootBuilder) fill(n *pathNode, source, target int, here access) error {
	for name, child := range n.children {
		if here == noAccess && !child.showsAnything() {
			continue
		}
		if here == noAccess && child.link != "" && !child.required {
			if err := unix.Symlinkat(child.link, target, name); err != nil {
				return fmt.Errorf("linking %q: %w", name, err)
			}
			continue
		}
		held, err := child.open(source, name, here)
		if err != nil {
			return err
		}
		err = b.place(child, held, target, name, here)
		held.close()
		if err != nil {
			return err
		}
	}
	return nil
}

// place gives the name in target what the node's rule asks for, and goes on below it. Held is the machine's entry of that name.
func (b *rootBuilder) place(n *pathNode, held handle, target int, name string, above access) error {
	here, folder, private := n.access(above), held.isFolder(), n.privateMount != nil
	switch {
	// A private mount needs a folder: the machine's, or a new one where nothing of the machine's shows.
	case private && (folder || above == noAccess), above == noAccess && !folder && n.holdsPrivateMount():
		here, folder = noAccess, true
	// There is nothing to mount on, or it is a link that the command cannot replace and that is not to be hidden.
	case private, held.fd < 0, held.kind == unix.S_IFLNK && above < overlaid && here != noAccess:
		return nil
	}
	mount, err := b.mountFor(n, held, above, here, folder)
	if err != nil && n.rule == throwaway {
		n.rule = inherit
		return b.place(n, held, target, name, above)
	}
	if err != nil && n.rule == draftTop {
		return overlayError{err}
	}
	placed := mount
	if err == nil {
		placed, err = mountAt(mount, target, name, above, folder)
	}
	if err != nil {
		return fmt.Errorf("mounting %q: %w", name, err)
	}
	defer unix.Close(placed)
	switch {
	case private && !n.mountReadOnly:
		err = b.rules.grant(handle{placed, unix.S_IFDIR}, writable.rights())
	case mount >= 0 && here > readOnly:
		err = b.rules.grant(handle{placed, held.kind}, here.rights())
	}
	if err != nil || !folder {
		return err
	}
	if !held.isFolder() {
		held.fd = -1
	}
	if err := b.fill(n, held.fd, placed, here); err != nil {
		return err
	}
	// The mask of a hidden folder had to be writable until what shows inside it was mounted.
	if isMask := !private && here == noAccess && above != noAccess; isMask || n.mountReadOnly {
		return setAttributes(placed, unix.MOUNT_ATTR_RDONLY, 0)
	}
	return nil
}

// mountFor returns the mount that the node asks for, ready to be attached, or -1 if the folder above shows that already.
func (b *rootBuilder) mountFor(n *pathNode, held handle, above, here access, folder bool) (int, error) {
	switch {
	case n.privateMount != nil:
		return n.privateMount()
	case here == overlaid && n.overlay != "":
		return newDraftOverlay(held.fd, n.overlay)
	case here == readOnly && n.content != nil && !folder:
		return b.maskFile(n.content)
	// A writable folder with rules below it is still mounted on itself, because a mount cannot be renamed. A rename would
	// give the hidden files in it paths that no pattern hides. An overlay refuses to rename the machine's folders anyway.
	case here == above && (here != writable || len(n.children) == 0):
		return -1, nil
	case here != noAccess:
		return bindMount(held.fd, "", here)
	// What is hidden looks empty, since many tools stop at an entry that they cannot open.
	case folder:
		name := b.nextMask()
		if err := unix.Mkdirat(b.masks, name, 0o755); err != nil {
			return -1, err
		}
		return bindMount(b.masks, name, writable)
	}
	mask, err := b.maskFile(nil)
	if err == nil && n.rule == hide {
		b.watch.add(mask, n.hiddenIndex)
	}
	return mask, err
}

func (b *rootBuilder) nextMask() string {
	b.maskCount++
	return strconv.Itoa(b.maskCount)
}

// maskFile returns a read-only mount of a new file with that content.
func (b *rootBuilder) maskFile(content []byte) (int, error) {
	name := b.nextMask()
	fd, err := unix.Openat(b.masks, name, unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC, 0o444)
	if err != nil {
		return -1, err
	}
	file := os.NewFile(uintptr(fd), name)
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return -1, err
	}
	return bindMount(b.masks, name, readOnly)
}

// mountAt attaches a mount, if there is one, at name in target, and returns a descriptor of what is then there.
// Where nothing of the machine's shows, it first makes the mount point.
func mountAt(mount, target int, name string, above access, folder bool) (placed int, err error) {
	switch {
	case above == noAccess && folder:
		err = unix.Mkdirat(target, name, 0o755)
	case above == noAccess:
		err = unix.Mknodat(target, name, unix.S_IFREG|0o444, 0)
	}
	switch {
	case err != nil:
		return -1, err
	case mount < 0:
		return unix.Openat(target, name, handleFlags, 0)
	}
	return mount, attach(mount, target, name)
}
