//go:build amd64 || arm64

package process

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/ports"
)

// access is what a command may do with a path. Each allows more than the one before.
type access uint8

const (
	noAccess access = iota
	readOnly
	// deviceAccess lets a device be read and written, but not replaced.
	deviceAccess
	// overlaid is writable, with the changes going to an overlay.
	overlaid
	writable
)

// rule is what a sandbox says about one path. Of two for one path, the later in this list wins.
type rule uint8

const (
	inherit rule = iota
	read
	useDevice
	throwaway
	draftTop
	write
	protect
	hide
)

// pathNode is a node in the tree of all the paths that a sandbox names. Both
// levels walk this tree by descriptor, so no link can redirect a rule.
type pathNode struct {
	rule     rule
	children map[string]*pathNode
	// required marks a path that must exist and must not be a link.
	required bool
	// link is set for a link on the way to something readable, and is its target.
	link string

	// The rest is for the full level.

	// hiddenIndex is the place of a hidden path in the spec's list.
	hiddenIndex int
	// overlay is the workspace for the changes of a throwaway folder or a draft.
	overlay string
	// privateMount makes a mount that takes the place of the machine's folder. It is writable unless mountReadOnly is set.
	privateMount  func() (int, error)
	mountReadOnly bool
	// content takes the place of the machine's file.
	content []byte
}

func newPathTree(s *spec) (*pathNode, error) {
	top := new(pathNode)
	for _, name := range s.Reads {
		top.addReadable(name)
	}
	for _, device := range [...]string{"null", "zero", "full", "random", "urandom"} {
		top.at("/dev/"+device, false).set(useDevice)
	}
	if s.Dir != "" {
		dir := top.at(s.Dir, true)
		// Inside a draft, a rule of its own would make the working folder read-only.
		if s.Overlay.Inside == "" || !strings.HasPrefix(s.Dir, s.Overlay.Inside+"/") {
			dir.set(read)
		}
	}
	for i, name := range s.Throwaway {
		n := top.at(name, false)
		n.set(throwaway)
		n.overlay = s.Private.Work + "/" + strconv.Itoa(i)
	}
	if s.Overlay.Inside != "" {
		n := top.at(s.Overlay.Inside, true)
		n.set(draftTop)
		n.overlay = s.Overlay.Host
	}
	for _, name := range s.ExactReads {
		top.at(name, true).set(read)
	}
	for _, name := range s.Writes {
		top.at(name, true).set(write)
	}
	for rule, names := range map[rule][]string{protect: s.Protected, hide: s.Hidden} {
		for i, name := range names {
			var stat unix.Stat_t
			if err := unix.Lstat(name, &stat); missing(err) {
				continue
			}
			n := top.at(name, false)
			n.set(rule)
			if rule == hide {
				n.hiddenIndex = i
			}
		}
	}
	if top.rule != inherit {
		return nil, errors.New("the whole filesystem cannot be named")
	}
	if s.Level == ports.ConfinementPartial {
		// Landlock itself keeps a program from the memory and environment of processes outside it.
		top.at("/proc", false).set(read)
		return top, nil
	}
	top.addPrivate(s)
	return top, nil
}

func missing(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) }

func (n *pathNode) set(r rule) { n.rule = max(n.rule, r) }

// at returns the node for an absolute path, and adds it if need be.
func (n *pathNode) at(name string, required bool) *pathNode {
	for part := range strings.FieldsFuncSeq(path.Clean("/"+name), func(r rune) bool { return r == '/' }) {
		if n.children[part] == nil {
			if n.children == nil {
				n.children = map[string]*pathNode{}
			}
			n.children[part] = new(pathNode)
		}
		n = n.children[part]
		n.required = n.required || required
	}
	return n
}

// addReadable makes readable what a path leads to, and notes the links on the way.
func (n *pathNode) addReadable(name string) {
	const mostLinks = 40
	here, rest := "/", name
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(here, part)
		target, err := os.Readlink(next)
		switch {
		case errors.Is(err, unix.EINVAL):
			here = next
			continue
		case err != nil || links == mostLinks:
			return
		case path.IsAbs(target):
			here = "/"
		}
		n.at(next, false).link = target
		rest = target + "/" + rest
		links++
	}
	n.at(here, false).set(read)
}

// access is what the node allows, given what the folder above allows.
func (n *pathNode) access(above access) access {
	if n.rule == throwaway && above == noAccess {
		return noAccess
	}
	return [...]access{
		inherit: above, read: readOnly, useDevice: deviceAccess, throwaway: overlaid, draftTop: overlaid,
		write: writable, protect: min(above, readOnly), hide: noAccess,
	}[n.rule]
}

// least is the smallest access at the node or anywhere below it.
func (n *pathNode) least(above access) access {
	here := n.access(above)
	least := here
	for _, child := range n.children {
		least = min(least, child.least(here))
	}
	return least
}

// showsAnything says whether the node or one below it has to exist in a folder that is otherwise empty.
func (n *pathNode) showsAnything() bool {
	for _, child := range n.children {
		if child.showsAnything() {
			return true
		}
	}
	return n.access(noAccess) != noAccess || n.link != "" || n.privateMount != nil
}

// holdsPrivateMount says whether the node or one below it is a private mount.
func (n *pathNode) holdsPrivateMount() bool {
	for _, child := range n.children {
		if child.holdsPrivateMount() {
			return true
		}
	}
	return n.privateMount != nil
}

// handle is an O_PATH descriptor of a file, folder or link. Its fd is negative if there is none.
type handle struct {
	fd   int
	kind uint32
}

func (h handle) isFolder() bool { return h.kind == unix.S_IFDIR }

func (h handle) close() {
	if h.fd >= 0 {
		_ = unix.Close(h.fd)
	}
}

// open opens the node's name in a folder, and follows no link. A path that is not required may be missing.
func (n *pathNode) open(folder int, name string, above access) (handle, error) {
	none := handle{fd: -1}
	if folder < 0 {
		return none, nil
	}
	fd, err := unix.Openat(folder, name, handleFlags, 0)
	// A path that we may not open is skipped only where the program cannot write, and so cannot give itself the permission.
	if !n.required && (missing(err) || errors.Is(err, unix.EACCES) && above < overlaid) {
		return none, nil
	}
	var stat unix.Stat_t
	if err == nil {
		err = unix.Fstat(fd, &stat)
	}
	if err != nil {
		return none, fmt.Errorf("opening %q: %w", name, err)
	}
	held := handle{fd, stat.Mode & unix.S_IFMT}
	if n.required && held.kind == unix.S_IFLNK {
		held.close()
		return none, fmt.Errorf("%q %w", name, ports.ErrLink)
	}
	return held, nil
}
