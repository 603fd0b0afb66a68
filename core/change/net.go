package change

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

// withoutGone splits a run into the changes that can be read and those that
// are missed. One that lost its copies is not missed if an undo of it alone follows.
func withoutGone(run []Listed) (kept, missed []Listed) {
	byID := make(map[string]Listed, len(run))
	for _, listed := range run {
		byID[listed.ID] = listed
	}
	cancelled := map[string]bool{}
	for _, listed := range run {
		if undo, inRun := byID[listed.UndoneBy]; inRun && len(undo.Undoes) == 1 && (listed.Gone || undo.Gone) {
			cancelled[listed.ID], cancelled[undo.ID] = true, true
		}
		switch {
		case cancelled[listed.ID]:
		case listed.Gone:
			missed = append(missed, listed)
		default:
			kept = append(kept, listed)
		}
	}
	return kept, missed
}

func copyGone(listed Listed) error {
	return refusal.New(refusal.NotFound, "nothing was undone, because the copies of change %s (%s) had to make room for later ones; the owner can raise limits.undo_bytes",
		listed.ID, quote.Name(listed.Summary))
}

// net returns the difference between the trees before and after a run of changes.
// A file that has only another time counts if times is set.
func (c *copies) net(ctx context.Context, run []Listed, times bool) ([]step, error) {
	t := newTree()
	for _, listed := range run {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		change, err := c.load(listed.key)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, copyGone(listed)
		} else if err != nil {
			return nil, err
		} else if !change.ready {
			return nil, fmt.Errorf("change %s: %w", listed.ID, errIncomplete)
		}
		if err := t.add(change); err != nil {
			return nil, err
		}
	}
	return withoutIdle(t.steps(), times)
}

// withoutIdle drops the steps that leave a file as it was.
func withoutIdle(steps []step, times bool) ([]step, error) {
	kept := steps[:0]
	for _, s := range steps {
		if s.destroys() && s.writes() && s.Before.Permissions.Mode == s.After.Permissions.Mode && (!times || s.Before.sameTime(s.After)) {
			same, err := holdSame(s.Before, s.After, s.To)
			if err != nil {
				return nil, err
			}
			if same {
				s.After, s.mixed = s.Before, false
			}
		}
		if s.Before != s.After || s.Moved {
			kept = append(kept, s)
		}
	}
	return kept, nil
}

func (t *tree) add(change *stored) error {
	together := max(len(change.steps), 1)
	if change.sequence {
		together = 1
	}
	for steps := range slices.Chunk(withoutScratch(change.steps), together) {
		if err := t.replay(steps); err != nil {
			return err
		}
	}
	return nil
}

// replay carries out steps that happen together. Where they do not fit the tree, someone else was at work before it.
func (t *tree) replay(steps []step) error {
	nodes := make([]*node, len(steps))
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
			nodes[i].detach()
		}
	}
	for i, s := range slices.Backward(steps) {
		if s.After == nil {
			t.remove(nodes[i])
		}
	}
	for i, s := range steps {
		if s.After == nil || s.Before != nil && !s.Moved {
			continue
		}
		above, name := s.To.Split()
		folder := t.assume(above, newFolder(0o777))
		if occupant := folder.child(name); occupant != nil {
			t.remove(occupant)
		}
		if s.Moved {
			nodes[i].attach(folder, name)
		} else {
			folder.create(name, s.After)
		}
	}
	return nil
}

// follow carries an entry's content through a step.
func (n *node) follow(s step) error {
	switch {
	case !n.isWritten():
		// The latest account is the truest, and one that destroys the entry has its copy.
		n.before, n.after = s.Before, s.Before
	case s.destroys():
		same, err := holdSame(n.after, s.Before, s.From)
		if err != nil {
			return err
		}
		n.mixed = n.mixed || !same
	}
	if s.writes() {
		n.after = s.After
	}
	return nil
}

// assume returns the entry that a stored step says was at a path.
func (t *tree) assume(path project.Path, found *state) *node {
	if path == project.Top {
		return t.top
	}
	above, name := path.Split()
	folder := t.assume(above, newFolder(0o777))
	n := folder.child(name)
	if n != nil && n.kind == found.Kind {
		return n
	}
	if n != nil {
		n.mixed = true
		t.remove(n)
	}
	if folder.originals[name] != nil {
		// The run had emptied this name, so going back would remove what someone else put there.
		n = folder.create(name, found)
		n.mixed = found.Kind != ports.Directory
		return n
	}
	if !folder.isNew() {
		path = folder.from.Join(name)
	}
	n = folder.discover(path, found.Kind)
	n.before, n.after = found, found
	return n
}
