package hostpath

import (
	"cmp"
	"errors"
	"io/fs"
	"strings"

	"github.com/hostkeep/hostkeep/ports"
)

// maxLinks is more than any system follows, and ends a loop.
const maxLinks = 64

// Route is every place through which what a path means could be changed.
type Route struct {
	// End is where the path leads, or will lead once it exists. It is empty if that is another share.
	End string
	// Links are those that were passed on the way.
	Links []string
}

// Places returns the end and the links.
func (r Route) Places() []string {
	if r.End == "" {
		return r.Links
	}
	return append([]string{r.End}, r.Links...)
}

// OnOtherShare reports whether name lies on a network share that folder does not.
// Merely opening one would send the owner's credentials to its host.
func (m Machine) OnOtherShare(folder, name string) bool {
	here, _ := m.cutVolume(folder)
	there, _ := m.cutVolume(name)
	return strings.HasPrefix(there, "//") && !strings.EqualFold(there, here)
}

// Follow goes along a path as the system would, and on past what is missing. A
// relative one starts at folder, which has no link on its way.
func (m Machine) Follow(folder, name string) Route {
	var r Route
	r.End = m.follow(&r, m.Clean(folder), name)
	return r
}

func (m Machine) follow(r *Route, at, name string) string {
	if m.OnOtherShare(at, name) {
		return ""
	}
	volume, rest := m.cutVolume(name)
	if volume != "" {
		at = volume
	}
	for next := range strings.SplitSeq(rest, "/") {
		switch {
		case at == "" || next == "" || next == ".":
		case next == "..":
			at, _ = m.Parent(at)
		default:
			at = m.step(r, at, next)
		}
	}
	return at
}

// Resolve is Follow for an absolute path that the owner gave.
func (m Machine) Resolve(name string) Route {
	volume, rest := m.cutVolume(name)
	return m.Follow(volume, rest)
}

// step goes to one name in a folder, under its real spelling.
func (m Machine) step(r *Route, at, name string) string {
	found := m.look(at, name)
	next := Join(at, cmp.Or(found.Name, name))
	if found.target == "" || len(r.Links) >= maxLinks {
		return next
	}
	r.Links = append(r.Links, next)
	return m.follow(r, at, found.target)
}

func (m Machine) look(at, name string) cachedEntry {
	if seen, known := m.cache[Join(at, name)]; known {
		return seen
	}
	found, err := m.lookUncached(at, name)
	m.Report(Join(at, name), err)
	// A folder inside one that may not be read can still be opened, so that failure says nothing of it.
	if m.cache != nil && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		m.cache[Join(at, name)] = found
	}
	return found
}

func (m Machine) lookUncached(at, name string) (cachedEntry, error) {
	folder, err := m.Files.OpenRoot(at)
	if err != nil {
		return cachedEntry{}, err
	}
	defer folder.Close()
	info, err := folder.Lookup(name)
	if err != nil {
		return cachedEntry{}, err
	}
	if info.Kind != ports.Link {
		return cachedEntry{Info: info}, nil
	}
	if targeter, able := folder.(ports.LinkTargeter); able {
		target, err := targeter.LinkTarget(name)
		return cachedEntry{info, target}, err
	}
	target, err := folder.ReadLink(name)
	return cachedEntry{info, string(target)}, err
}
