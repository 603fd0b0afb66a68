// Package wall decides which of a project's paths are hidden and which are
// protected. Package project enforces its answers. Paths are relative to the
// project's top, with "/" between their names. Read it in this order:
//
//   - patterns.go: what the defaults and the owner's settings name
//   - wall.go: how a path is judged, by those patterns and by exact paths
//   - layout.go: the two walls as they stand for one call
//   - survey.go: the exact paths that links and git's settings add
//   - keynote.go: the one exception that goes by a file's content
package wall

import (
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// Reason says why an entry is hidden or protected.
type Reason uint8

// The reasons. Each outranks those before it.
const (
	// NoReason means that the entry is outside the wall.
	NoReason Reason = iota
	// ByLayout means that a hidden or protected link leads to the entry, or that git runs it.
	ByLayout
	ByDefault
	ByOwner
	// Always is for Hostkeep's own files and the folders of version control.
	Always
)

// Exact is one path that is inside a wall although no pattern names it.
type Exact struct {
	// path is folded, and name is its last name.
	path, name string
	reason     Reason
}

// NewExact returns a path that is inside a wall for that reason.
func NewExact(path string, reason Reason) Exact {
	path = hostpath.Fold(path)
	_, name := split(path)
	return Exact{path, name, reason}
}

// alias is a folder to which a link gives a second name, as .github -> meta does.
// The patterns judge what it holds under that name too. Both paths are folded.
type alias struct{ folder, link string }

// Wall is the hidden or the protected paths of a project. The zero value holds none.
type Wall struct {
	// Fault is the refusal to give if the links or git's settings could not be read. The wall then holds every path.
	Fault error

	patterns *Patterns
	exact    []Exact
	aliases  []alias
	// inScratch is [Rules.InScratch].
	inScratch func(folder string) bool
	// more judges what nothing else holds. It may be nil.
	more func(path, foldedName string, isFolder bool) bool
}

// Why judges a path by its last name alone, for a caller that has dealt with the
// folders above it. It runs for every entry of a walk, and most leave at the screen.
func (w *Wall) Why(path, name string, isFolder bool) Reason {
	if w.patterns == nil {
		return NoReason
	}
	name = hostpath.Fold(name)
	found := w.byPlace(path, name, isFolder)
	if found == Always || !w.patterns.screen.MayMatch(name) {
		return found
	}
	named, lifted := w.patterns.judge(hostpath.Fold(path), isFolder)
	if lifted {
		return NoReason
	}
	if named == ByDefault && w.exempts(path, name) {
		return found
	}
	return max(named, found)
}

// byPlace is the part of Why that goes by where an entry lies, and not by what it is called.
func (w *Wall) byPlace(path, foldedName string, isFolder bool) (found Reason) {
	for _, exact := range w.exact {
		if exact.name == foldedName && exact.path == hostpath.Fold(path) {
			found = max(found, exact.reason)
		}
	}
	if found == NoReason && (w.Fault != nil || w.byAlias(path, isFolder) || w.more != nil && w.more(path, foldedName, isFolder)) {
		return ByLayout
	}
	return found
}

func (w *Wall) byAlias(path string, isFolder bool) bool {
	for _, a := range w.aliases {
		if below, inside := cutFolder(hostpath.Fold(path), a.folder); inside {
			if reason, _ := w.patterns.judge(join(a.link, below), isFolder); reason != NoReason {
				return true
			}
		}
	}
	return false
}

// Holds reports whether an entry of that kind at path is inside the wall, itself or by a folder above it.
func (w *Wall) Holds(path string, kind ports.Kind) bool {
	for start := 0; start < len(path); {
		name, _, isAbove := strings.Cut(path[start:], "/")
		end := start + len(name)
		if w.Why(path[:end], name, isAbove || kind == ports.Directory) != NoReason {
			return true
		}
		start = end + 1
	}
	return false
}

// MayLieBelow reports whether something inside the wall could lie in a folder at path.
func (w *Wall) MayLieBelow(path string) bool {
	_, name := split(path)
	folded := hostpath.Fold(path)
	return w.patterns.leadsThrough(name) ||
		slices.ContainsFunc(w.exact, func(e Exact) bool { return within(e.path, folded) }) ||
		slices.ContainsFunc(w.aliases, func(a alias) bool { return within(a.folder, folded) })
}

// exempts reports whether the default patterns do not hold for an entry. Installed packages ship certificates and editors' settings.
func (w *Wall) exempts(path, foldedName string) bool {
	if w.inScratch == nil || foldedName == ".git" || strings.HasPrefix(foldedName, ".env") || strings.HasSuffix(foldedName, ".env") {
		return false
	}
	folder, _ := split(path)
	return w.inScratch(folder)
}

func split(path string) (folder, name string) {
	slash := strings.LastIndexByte(path, '/')
	return path[:max(slash, 0)], path[slash+1:]
}

func join(folder, below string) string { return strings.TrimPrefix(folder+"/"+below, "/") }

// cutFolder returns path relative to folder, if it lies inside that.
func cutFolder(path, folder string) (below string, inside bool) {
	if folder == "" {
		return path, true
	}
	rest, starts := strings.CutPrefix(path, folder)
	below, inside = strings.CutPrefix(rest, "/")
	return below, starts && inside
}

// within reports whether path is folder or lies inside it.
func within(path, folder string) bool {
	_, inside := cutFolder(path, folder)
	return inside || path == folder
}
