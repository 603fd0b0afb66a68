package delta

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/ports"
)

// Tree holds the known part of a project twice over: as it was, and as it will be. A plan
// learns the earlier tree from the disk, and [Tree.Replay] learns it from stored steps.
type Tree struct {
	Top *Node
	// removed has each original entry that was ever taken out. Some may have been put back.
	removed []*Node
}

// Node is one entry, followed through all that happens to it.
type Node struct {
	// Parent and Name are where it is now. A node that is out of the tree has no parent.
	Parent *Node
	Name   string
	// home and From are its folder and its path in the earlier tree. A new entry has neither.
	home *Node
	From project.Path
	// Before and After are nil until something needs them.
	Before, After *State
	// contents is nil for all but folders.
	*contents
	Kind ports.Kind
	// Booked says that its size has been counted towards the copies for undo.
	Booked bool
	// mixed is as in [Step], and wasRemoved says that the node is in the tree's list of those.
	mixed, wasRemoved bool
	// step is the index of its step in the result of [Tree.Steps], if it has one.
	step int32
}

// contents is what is known of a folder's entries.
type contents struct {
	// originals were here in the earlier tree, wherever they are now. arrivals have come since.
	originals, arrivals map[string]*Node
	// Listed says that all the visible originals are known, and Hidden counts the others.
	Listed bool
	Hidden int
}

// NewTree returns a tree of which only the top folder is known.
func NewTree() *Tree {
	top := newNode(ports.Directory)
	top.home = top
	return &Tree{Top: top}
}

func newNode(kind ports.Kind) *Node {
	n := &Node{Kind: kind}
	if kind == ports.Directory {
		n.contents = &contents{originals: map[string]*Node{}, arrivals: map[string]*Node{}}
	}
	return n
}

// Discover adds an entry of the earlier tree to a folder.
func (n *Node) Discover(from project.Path, kind ports.Kind) *Node {
	found := newNode(kind)
	found.Parent, found.home, found.From = n, n, from
	found.Name = found.FormerName()
	n.originals[found.Name] = found
	return found
}

// Create adds a new entry to a folder.
func (n *Node) Create(name string, after *State) *Node {
	created := newNode(after.Kind)
	created.After = after
	created.Attach(n, name)
	return created
}

// FormerName is the entry's name in the earlier tree.
func (n *Node) FormerName() string {
	_, name := n.From.Split()
	return name
}

// IsNew reports whether the entry is absent from the earlier tree.
func (n *Node) IsNew() bool { return n.home == nil }

func (n *Node) isAtHome() bool { return n.Parent == n.home && n.Name == n.FormerName() }

func (n *Node) isMoved() bool { return !n.IsNew() && n.Parent != nil && !n.isAtHome() }

// isWritten is true of a new entry, of a file with new content, and of a folder with a new mode.
func (n *Node) isWritten() bool { return n.After != n.Before }

// Original returns the known entry that had a name in the earlier tree, or nil.
func (n *Node) Original(name string) *Node { return n.originals[name] }

// Child returns the known entry that has a name now, or nil.
func (n *Node) Child(name string) *Node {
	if original := n.originals[name]; original != nil && original.isAtHome() {
		return original
	}
	return n.arrivals[name]
}

// Children returns the known entries that a folder has now, sorted by name. A file has none.
func (n *Node) Children() []*Node {
	if n.contents == nil {
		return nil
	}
	all := make([]*Node, 0, len(n.originals)+len(n.arrivals))
	for _, original := range n.originals {
		if original.isAtHome() {
			all = append(all, original)
		}
	}
	all = slices.AppendSeq(all, maps.Values(n.arrivals))
	slices.SortFunc(all, func(a, b *Node) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// IsEmpty reports whether a folder that has been listed holds nothing now, visible or hidden.
func (n *Node) IsEmpty() bool { return n.Hidden == 0 && len(n.Children()) == 0 }

// Unlist forgets the entries of which only the name is known, so that looking through a large tree takes little memory.
func (n *Node) Unlist() {
	maps.DeleteFunc(n.originals, func(_ string, original *Node) bool {
		return original.Before == nil && (original.contents == nil || len(original.originals)+len(original.arrivals) == 0)
	})
	n.Listed = false
}

// Detach frees the entry's name. The entry is then to be attached elsewhere.
func (n *Node) Detach() {
	if n.Parent != nil && n.Parent.arrivals[n.Name] == n {
		delete(n.Parent.arrivals, n.Name)
	}
	n.Parent = nil
}

// Attach moves the entry to a name that is free.
func (n *Node) Attach(parent *Node, name string) {
	n.Detach()
	n.Parent, n.Name = parent, name
	if !n.isAtHome() {
		parent.arrivals[name] = n
	}
}

// Remove deletes an entry, with all that is known inside it.
func (t *Tree) Remove(n *Node) {
	for _, child := range n.Children() {
		t.Remove(child)
	}
	n.Detach()
	if !n.IsNew() && !n.wasRemoved {
		n.wasRemoved = true
		t.removed = append(t.removed, n)
	}
}

// Path says where an entry is now, and reports false for one that is out of the tree.
func (t *Tree) Path(n *Node) (project.Path, bool) {
	if n == nil || n == t.Top {
		return project.Top, n != nil
	}
	above, attached := t.Path(n.Parent)
	return above.Join(n.Name), attached
}

// Steps returns the difference between the two trees, sorted by path. At one path, a deletion comes first.
func (t *Tree) Steps() []Step {
	t.Top.rejoin()
	type difference struct {
		node *Node
		to   project.Path
	}
	var found []difference
	add := func(n *Node, to project.Path) {
		n.step = int32(len(found))
		found = append(found, difference{n, to})
	}
	for _, n := range t.removed {
		if n.Parent == nil {
			add(n, project.Top)
		}
	}
	var visit func(folder *Node, path project.Path)
	visit = func(folder *Node, path project.Path) {
		for _, n := range folder.Children() {
			to := path.Join(n.Name)
			if n.isWritten() || n.isMoved() {
				add(n, to)
			}
			visit(n, to)
		}
	}
	visit(t.Top, project.Top)

	slices.SortFunc(found, func(a, b difference) int {
		return cmp.Or(cmp.Compare(cmp.Or(a.to, a.node.From), cmp.Or(b.to, b.node.From)), cmp.Compare(a.node.step, b.node.step))
	})
	steps := make([]Step, len(found))
	for i, d := range found {
		n := d.node
		n.step = int32(i)
		steps[i] = Step{From: n.From, To: d.to, Before: n.Before, Moved: n.isMoved(), Mixed: n.mixed}
		if n.Parent != nil {
			steps[i].After = n.After
		}
	}
	return steps
}

// rejoin merges each entry that was deleted with the one that was then made under its name,
// so that a file shows as edited, and an equal folder or link as untouched.
func (n *Node) rejoin() {
	for _, child := range n.Children() {
		if former := n.originals[child.Name]; former != nil && former.Parent == nil && child.remakes(former) {
			child.Detach()
			former.Attach(n, child.Name)
			former.mixed = former.mixed || child.mixed
			switch child.Kind {
			case ports.RegularFile:
				former.After = child.After
			case ports.Directory:
				former.After = former.Before.WithMode(child.After.Permissions.Mode)
			default:
				former.After = former.Before
			}
			for _, inner := range child.Children() {
				inner.Attach(former, inner.Name)
			}
			child = former
		}
		child.rejoin()
	}
}

// remakes reports whether n can count as the deleted entry whose name it has.
func (n *Node) remakes(former *Node) bool {
	if !n.IsNew() || n.Kind != former.Kind {
		return false
	}
	if n.Kind == ports.Directory {
		// A folder that has not been made yet has no index, and the umask may still narrow its mode.
		return len(n.originals) == 0 && (n.After.Index != 0 || n.After.Permissions.Mode == former.Before.Permissions.Mode)
	}
	return bytes.Equal(n.After.LinkTarget, former.Before.LinkTarget)
}
