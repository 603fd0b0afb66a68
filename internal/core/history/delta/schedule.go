package delta

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// Verb says what an [Operation] does. Its values are stored.
type Verb string

const (
	// Place renames a new file, link or whole folder from its hidden staging name to its own.
	Place Verb = "place"
	// Move renames an existing entry.
	Move Verb = "move"
	// Park renames an entry to a staging name for a while, because another needs its name first.
	Park Verb = "park"
	// Remove deletes a file, link or empty folder, of which the stored change has a copy.
	Remove Verb = "remove"
	// Trash deletes a file or whole folder by renaming it into the store, which saves copying it.
	Trash Verb = "stow"
	// Chmod gives an existing folder another mode.
	Chmod Verb = "chmod"
)

// Operation is one atomic call to the filesystem. Its paths are those of the moment at which it runs.
type Operation struct {
	Verb Verb         `json:"verb"`
	From project.Path `json:"from"`
	// To is a name in the store for Trash, and empty for Remove and Chmod.
	To project.Path `json:"to,omitempty"`
	// Staged is, for Place, where the entry is before any operation has run.
	Staged project.Path `json:"staged,omitempty"`
	// Steps are indexes of the change's steps: that of the entry, and then those of all that is placed or trashed inside it.
	Steps []int32 `json:"steps"`
	// Replaces is the step whose Before is the file that the rename overwrites.
	Replaces *int32 `json:"replaces,omitempty"`
}

// Located is a state that an operation works on, with the index of its step and a path.
type Located struct {
	*State
	Step int32
	Path project.Path
}

// Entries yields all that the operation works on, with the paths that they have while its own entry is at top.
func (o Operation) Entries(steps []Step, top project.Path) iter.Seq[Located] {
	return func(yield func(Located) bool) {
		first := steps[o.Steps[0]]
		for _, i := range o.Steps {
			state, path, base := steps[i].Before, steps[i].From, first.From
			if o.Verb == Place {
				state, path, base = steps[i].After, steps[i].To, first.To
			}
			below := strings.TrimPrefix(strings.TrimPrefix(string(path), string(base)), "/")
			if !yield(Located{state, i, top.Join(below)}) {
				return
			}
		}
	}
}

// A deletion of no more than this is copied into the stored change, which then stays a single file.
const (
	copiedEntries = 16
	copiedBytes   = 1 << 20
)

// Schedule puts the tree's difference into an order that a filesystem can follow, for the change with this id.
// [Tree.Steps] must have been called since the tree last changed. Large deletions use [Trash] only if mayTrash is set.
//
// Whatever can be deleted at once goes first. Then entries arrive, each folder before what it holds. Then the folders
// are deleted that other entries had to be moved out of. Modes come last, as a new one may forbid writing to a folder.
func (t *Tree) Schedule(id string, mayTrash bool) []Operation {
	s := &scheduler{id: id, top: t.Top, mayTrash: mayTrash, leaving: map[position][]*Node{}, now: map[*Node]position{}}
	s.departures(t.Top)
	s.arrivals(t.Top, -1)
	for _, n := range s.late {
		s.main = append(s.main, Operation{Verb: Remove, From: s.path(n), Steps: []int32{n.step}})
	}
	return slices.Concat(s.trashed, s.main, s.modes)
}

type scheduler struct {
	id                   string
	top                  *Node
	mayTrash             bool
	trashed, main, modes []Operation
	// late has the folders that can be deleted only once entries have been moved out of them.
	late []*Node
	// leaving has the entries that still hold a name which they will give up.
	leaving map[position][]*Node
	// now has the entries that the operations so far have put somewhere.
	now map[*Node]position
}

type position struct {
	folder *Node
	name   string
}

// path is where an entry is after the operations so far.
func (s *scheduler) path(n *Node) project.Path {
	if n == s.top {
		return project.Top
	}
	at, moved := s.now[n]
	if !moved {
		at = position{n.home, n.FormerName()}
	}
	return s.path(at.folder).Join(at.name)
}

// isDestroyed is true of an original that is deleted or has new content.
func (n *Node) isDestroyed() bool { return n.Parent == nil || n.isPlaced() }

// isPlaced is true of a new entry, and of a file with new content.
func (n *Node) isPlaced() bool { return n.isWritten() && (n.IsNew() || n.Kind != ports.Directory) }

// overwritten returns the file that one rename can replace with n, or nil.
func (n *Node) overwritten() *Node {
	former := n.Parent.originals[n.Name]
	if former == nil || former.Kind != ports.RegularFile || n.Kind != ports.RegularFile || !former.isDestroyed() {
		return nil
	}
	return former
}

func (n *Node) formerChildren() []*Node {
	if n.contents == nil {
		return nil
	}
	return slices.SortedFunc(maps.Values(n.originals), func(a, b *Node) int { return cmp.Compare(a.From, b.From) })
}

// departures deletes what it can from a folder, and reports whether anything is left.
func (s *scheduler) departures(folder *Node) (occupied bool) {
	for _, n := range folder.formerChildren() {
		if successor := folder.Child(n.FormerName()); successor != nil && successor.overwritten() == n {
			occupied = true
			continue
		}
		if s.trash(n) {
			continue
		}
		waits := s.departures(n)
		if n.isDestroyed() && !waits {
			s.main = append(s.main, Operation{Verb: Remove, From: n.From, Steps: []int32{n.step}})
			continue
		}
		occupied = true
		if n.isDestroyed() {
			s.late = append(s.late, n)
		}
		if !n.isAtHome() {
			// The filesystem may take two spellings for one name.
			at := position{folder, hostpath.Fold(n.FormerName())}
			s.leaving[at] = append(s.leaving[at], n)
		}
	}
	return occupied
}

// trash schedules the deletion of an entry by one rename, if all of it goes and it is large enough.
func (s *scheduler) trash(top *Node) bool {
	var steps []int32
	var size int64
	var goesWhole func(*Node) bool
	goesWhole = func(n *Node) bool {
		// On Windows a special file has content that undo cannot restore.
		if !n.isDestroyed() || n.Kind == ports.Special {
			return false
		}
		// A folder that is closed to its owner is not meant to be emptied.
		if n.Kind == ports.Directory && n.Before.Permissions.Mode&OwnerRights != OwnerRights {
			return false
		}
		steps = append(steps, n.step)
		size += n.Before.Size
		return !slices.ContainsFunc(n.formerChildren(), func(child *Node) bool { return !goesWhole(child) })
	}
	if !s.mayTrash || !goesWhole(top) || len(steps) <= copiedEntries && size <= copiedBytes {
		return false
	}
	name := s.id + "." + strconv.Itoa(len(s.trashed))
	s.trashed = append(s.trashed, Operation{Verb: Trash, From: top.From, To: project.Path(name), Steps: steps})
	return true
}

// arrivals fills a folder that is in its final place. If it is a new one, placing is the index of the operation that places it.
func (s *scheduler) arrivals(folder *Node, placing int) {
	for _, n := range folder.Children() {
		inner := -1
		switch {
		case n.isPlaced() && folder.IsNew():
			inner = placing
			s.main[placing].Steps = append(s.main[placing].Steps, n.step)
		case n.isPlaced():
			s.vacate(n)
			name := s.stagingName()
			inner = len(s.main)
			s.arrive(n, Operation{Verb: Place, From: s.path(folder).Join(name), Staged: folder.From.Join(name)})
		case n.isMoved():
			s.vacate(n)
			s.arrive(n, Operation{Verb: Move, From: s.path(n)})
		}
		if n.Kind == ports.Directory || n.isMoved() {
			s.now[n] = position{folder, n.Name}
			s.arrivals(n, inner)
		}
		if n.isWritten() && !n.isPlaced() {
			s.modes = append(s.modes, Operation{Verb: Chmod, From: s.path(n), Steps: []int32{n.step}})
		}
	}
}

// arrive completes and adds the rename that gives n its final name.
func (s *scheduler) arrive(n *Node, o Operation) {
	o.To, o.Steps = s.path(n.Parent).Join(n.Name), []int32{n.step}
	if former := n.overwritten(); former != nil {
		o.Replaces = new(former.step)
	}
	s.main = append(s.main, o)
}

// vacate parks whatever still holds the name that n is to get. That can be n itself, under another spelling.
func (s *scheduler) vacate(n *Node) {
	for _, holder := range s.leaving[position{n.Parent, hostpath.Fold(n.Name)}] {
		if _, gone := s.now[holder]; gone {
			continue
		}
		from := s.path(holder)
		s.now[holder] = position{n.Parent, s.stagingName()}
		s.main = append(s.main, Operation{Verb: Park, From: from, To: s.path(holder), Steps: []int32{holder.step}})
	}
}

// stagingName is the hidden name for the next operation's entry.
func (s *scheduler) stagingName() string {
	return project.StagingName(s.id + "-" + strconv.Itoa(len(s.main)))
}
