package delta

import (
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/ports"
)

// Replay carries out the steps of one change on the tree. Where they do not fit it,
// someone else was at work since the change before, and those entries are marked as mixed.
func (t *Tree) Replay(steps []Step) error {
	nodes := make([]*Node, len(steps))
	for i, s := range steps {
		if s.Before == nil {
			continue
		}
		nodes[i] = t.assume(s.From, s.Before)
		if err := nodes[i].follow(s); err != nil {
			return err
		}
	}
	for i, s := range steps {
		if s.Moved {
			nodes[i].Detach()
		}
	}
	for i, s := range slices.Backward(steps) {
		if s.After == nil {
			t.Remove(nodes[i])
		}
	}
	for i, s := range steps {
		if s.After == nil || s.Before != nil && !s.Moved {
			continue
		}
		above, name := s.To.Split()
		folder := t.assume(above, NewFolder(0o777))
		if occupant := folder.Child(name); occupant != nil {
			t.Remove(occupant)
		}
		if s.Moved {
			nodes[i].Attach(folder, name)
		} else {
			folder.Create(name, s.After)
		}
	}
	return nil
}

// follow updates an entry's content for a step.
func (n *Node) follow(s Step) error {
	switch {
	case !n.isWritten():
		// The latest description is the most accurate, and a step that destroys the entry has a copy of it.
		n.Before, n.After = s.Before, s.Before
	case s.Destroys():
		same, err := SameContent(n.After, s.Before, s.From)
		if err != nil {
			return err
		}
		n.mixed = n.mixed || !same
	}
	if s.Writes() {
		n.After = s.After
	}
	return nil
}

// assume returns the entry that a step says was at a path, and adds it to the tree if need be.
func (t *Tree) assume(path project.Path, found *State) *Node {
	if path == project.Top {
		return t.Top
	}
	above, name := path.Split()
	folder := t.assume(above, NewFolder(0o777))
	n := folder.Child(name)
	if n != nil && n.Kind == found.Kind {
		return n
	}
	if n != nil {
		n.mixed = true
		t.Remove(n)
	}
	if folder.originals[name] != nil {
		// An earlier change had freed this name, so going back would remove what someone else put there.
		n = folder.Create(name, found)
		n.mixed = found.Kind != ports.Directory
		return n
	}
	if !folder.IsNew() {
		path = folder.From.Join(name)
	}
	n = folder.Discover(path, found.Kind)
	n.Before, n.After = found, found
	return n
}

// Times says whether a file that differs in its modification time alone counts as changed.
type Times bool

// The values of [Times].
const (
	IgnoreTimes  Times = false
	CompareTimes Times = true
)

// Net is [Tree.Steps] without the replacements that leave a file as it was. It may have to read files to know.
func (t *Tree) Net(times Times) ([]Step, error) {
	steps := t.Steps()
	kept := steps[:0]
	for _, s := range steps {
		if s.Replaces() && s.Before.Permissions.Mode == s.After.Permissions.Mode && (times == IgnoreTimes || s.Before.sameTime(s.After)) {
			same, err := SameContent(s.Before, s.After, s.To)
			if err != nil {
				return nil, err
			}
			if same {
				s.After, s.Mixed = s.Before, false
			}
		}
		if s.Before != s.After || s.Moved {
			kept = append(kept, s)
		}
	}
	return kept, nil
}
