package change

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// verb says what an operation does.
type verb string

const (
	// place renames a new file, link or whole folder from its staging name to its own.
	place verb = "place"
	// move renames an existing entry.
	move verb = "move"
	// park renames an entry to a staging name, because its own is needed before it can leave.
	park verb = "park"
	// remove deletes a file, link or empty folder, of which the stored change has a copy.
	remove verb = "remove"
	// stow deletes a file or whole folder by renaming it into the store.
	stow verb = "stow"
	// chmod gives an existing folder another mode.
	chmod verb = "chmod"
)

// operation is one atomic call to the filesystem. Its paths are those of the moment at which it runs.
type operation struct {
	Verb verb         `json:"verb"`
	From project.Path `json:"from"`
	// To is a name in the store for stow, and empty for remove and chmod.
	To project.Path `json:"to,omitempty"`
	// Staged is From before any operation has run, for place.
	Staged project.Path `json:"staged,omitempty"`
	// Steps are that of the entry, and then those of all that is placed or stowed inside it.
	Steps []int32 `json:"steps"`
	// Replaces is the step whose Before is the file that the rename overwrites.
	Replaces *int32 `json:"replaces,omitempty"`
}

// entry returns what the operation works on for one of its steps, and its path below that of the first.
func (o operation) entry(s, first step) (below string, entry *state) {
	if o.Verb == place {
		return strings.TrimPrefix(strings.TrimPrefix(string(s.To), string(first.To)), "/"), s.After
	}
	return strings.TrimPrefix(strings.TrimPrefix(string(s.From), string(first.From)), "/"), s.Before
}

// entries yields the step, path and state of all that the operation works on, as they lie when its entry is at top.
func (o operation) entries(steps []step, top project.Path) iter.Seq[located] {
	return func(yield func(located) bool) {
		for _, i := range o.Steps {
			below, entry := o.entry(steps[i], steps[o.Steps[0]])
			if !yield(located{entry, i, top.Join(below)}) {
				return
			}
		}
	}
}

type located struct {
	*state
	step int32
	path project.Path
}

// Less than this is copied into the stored change, which then stays one file.
const (
	stowedEntries = 16
	stowedBytes   = 1 << 20
)

// scheduler puts a tree's steps into an order that a filesystem can follow.
// First goes what can; then entries arrive, each folder before what it holds;
// then go the folders that others had to leave first. Modes come last, as one may close a folder.
type scheduler struct {
	id     string
	top    *node
	stows  bool
	stowed []operation
	rest   []operation
	late   []*node
	modes  []operation
	// leaving has the entries that still hold a name which they will give up.
	leaving map[position][]*node
	// now has the entries that an operation has put somewhere.
	now map[*node]position
}

type position struct {
	folder *node
	name   string
}

// schedule needs the tree's steps to be up to date. Deletions are stowed only if stows is set.
func schedule(t *tree, id string, stows bool) []operation {
	s := &scheduler{id: id, top: t.top, stows: stows, leaving: map[position][]*node{}, now: map[*node]position{}}
	s.departures(t.top)
	s.arrivals(t.top, -1)
	for _, n := range s.late {
		s.rest = append(s.rest, operation{Verb: remove, From: s.path(n), Steps: []int32{n.step}})
	}
	return slices.Concat(s.stowed, s.rest, s.modes)
}

func (s *scheduler) path(n *node) project.Path {
	if n == s.top {
		return project.Top
	}
	at, moved := s.now[n]
	if !moved {
		at = position{n.home, n.formerName()}
	}
	return s.path(at.folder).Join(at.name)
}

// isDestroyed is true of an original that is deleted or has new content.
func (n *node) isDestroyed() bool { return n.parent == nil || n.isPlaced() }

// isPlaced is true of a new entry, and of a file with new content.
func (n *node) isPlaced() bool { return n.isWritten() && (n.isNew() || n.kind != ports.Directory) }

// victim returns the file that one rename can replace with n, or nil.
func (n *node) victim() *node {
	former := n.parent.originals[n.name]
	if former == nil || former.kind != ports.RegularFile || n.kind != ports.RegularFile || !former.isDestroyed() {
		return nil
	}
	return former
}

func (n *node) formerChildren() []*node {
	if n.contents == nil {
		return nil
	}
	all := make([]*node, 0, len(n.originals))
	for _, name := range slices.Sorted(maps.Keys(n.originals)) {
		all = append(all, n.originals[name])
	}
	return all
}

// departures removes what it can from a folder, and reports whether anything is left.
func (s *scheduler) departures(folder *node) (occupied bool) {
	for _, n := range folder.formerChildren() {
		if successor := folder.child(n.formerName()); successor != nil && successor.victim() == n {
			occupied = true
			continue
		}
		if s.stow(n) {
			continue
		}
		if waits := s.departures(n); n.isDestroyed() && !waits {
			s.rest = append(s.rest, operation{Verb: remove, From: n.from, Steps: []int32{n.step}})
			continue
		}
		occupied = true
		if n.isDestroyed() {
			s.late = append(s.late, n)
		}
		if !n.isAtHome() {
			// The filesystem may take two spellings for one name.
			at := position{folder, hostpath.Fold(n.formerName())}
			s.leaving[at] = append(s.leaving[at], n)
		}
	}
	return occupied
}

// stow schedules the deletion of an entry by one rename, if all of it goes and that is worth while.
func (s *scheduler) stow(top *node) bool {
	var steps []int32
	var size int64
	var goesWhole func(*node) bool
	goesWhole = func(n *node) bool {
		// On Windows a special file has content that undo cannot restore. A folder that is closed to its owner is not meant to be emptied.
		if !n.isDestroyed() || n.kind == ports.Special || n.kind == ports.Directory && n.before.Permissions.Mode&0o700 != 0o700 {
			return false
		}
		steps, size = append(steps, n.step), size+n.before.Size
		return !slices.ContainsFunc(n.formerChildren(), func(child *node) bool { return !goesWhole(child) })
	}
	if !s.stows || !goesWhole(top) || len(steps) <= stowedEntries && size <= stowedBytes {
		return false
	}
	name := s.id + "." + strconv.Itoa(len(s.stowed))
	s.stowed = append(s.stowed, operation{Verb: stow, From: top.from, To: project.Path(name), Steps: steps})
	return true
}

// arrivals fills a folder that is where it belongs. If it is a new one, staged is the operation that places it.
func (s *scheduler) arrivals(folder *node, staged int) {
	for _, n := range folder.children() {
		inner := -1
		switch {
		case n.isPlaced() && folder.isNew():
			inner = staged
			s.rest[staged].Steps = append(s.rest[staged].Steps, n.step)
		case n.isPlaced():
			s.vacate(n)
			name := s.stagingName()
			inner = len(s.rest)
			s.arrive(n, operation{Verb: place, From: s.path(folder).Join(name), Staged: folder.from.Join(name)})
		case n.isMoved():
			s.vacate(n)
			s.arrive(n, operation{Verb: move, From: s.path(n)})
		}
		if n.kind == ports.Directory || n.isMoved() {
			s.now[n] = position{folder, n.name}
			s.arrivals(n, inner)
		}
		if n.isWritten() && !n.isPlaced() {
			s.modes = append(s.modes, operation{Verb: chmod, From: s.path(n), Steps: []int32{n.step}})
		}
	}
}

func (s *scheduler) arrive(n *node, o operation) {
	o.To, o.Steps = s.path(n.parent).Join(n.name), []int32{n.step}
	if victim := n.victim(); victim != nil {
		replaced := victim.step
		o.Replaces = &replaced
	}
	s.rest = append(s.rest, o)
}

// vacate parks whatever still holds the name that n is to get. That can be n itself, under another spelling.
func (s *scheduler) vacate(n *node) {
	for _, holder := range s.leaving[position{n.parent, hostpath.Fold(n.name)}] {
		if _, gone := s.now[holder]; gone {
			continue
		}
		from, name := s.path(holder), s.stagingName()
		s.now[holder] = position{n.parent, name}
		s.rest = append(s.rest, operation{Verb: park, From: from, To: s.path(holder), Steps: []int32{holder.step}})
	}
}

// stagingName is the hidden name for the next operation's entry.
func (s *scheduler) stagingName() string {
	return project.StagingName(s.id + "-" + strconv.Itoa(len(s.rest)))
}
