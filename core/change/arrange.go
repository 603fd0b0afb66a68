package change

import (
	"fmt"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// LeftOut counts what a plan passed over.
type LeftOut struct{ Hidden, Links, Special int }

func (l LeftOut) String() string {
	var parts []string
	for i, count := range []int{l.Hidden, l.Links, l.Special} {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%s (%d)", []string{"hidden entries", "links", "pipes, sockets or devices"}[i], count))
		}
	}
	return strings.Join(parts, ", ")
}

// source finds something that exists and may be taken away.
func (p *Plan) source(path project.Path) (spot, error) {
	at, err := p.find(path)
	if err == nil {
		p.admit(at.node, at.path)
		err = p.check(at.path, at.node.kind)
	}
	return at, err
}

// allInside returns the entries of a folder that is to go whole, as part of what is at whole. A file has none.
func (p *Plan) allInside(n *node, whole project.Path) ([]*node, error) {
	if n.kind != ports.Directory {
		return nil, nil
	}
	if err := p.list(n); err != nil {
		return nil, err
	}
	if n.hidden > 0 {
		return nil, refusal.New(refusal.Hidden, "%s holds a hidden entry, so it is not moved or deleted whole; take the visible ones singly, or ask the owner", whole)
	}
	return n.children(), nil
}

// Delete plans to remove a file, a link, or a folder with all that it holds.
// Pipes and sockets are counted as left out, since undo cannot bring them back.
func (p *Plan) Delete(path project.Path, recursive bool) (left LeftOut, err error) {
	at, err := p.source(path)
	if err != nil {
		return left, err
	}
	var visit func(*node, project.Path) error
	visit = func(n *node, path project.Path) error {
		children, err := p.allInside(n, at.path)
		if err != nil {
			return err
		}
		if len(children) > 0 && !recursive {
			return refusal.New(refusal.InvalidArgument, "%s is a folder that is not empty; pass recursive: true to delete all in it", path)
		}
		for _, child := range children {
			below := path.Join(child.name)
			p.admit(child, below)
			if err := p.check(below, child.kind); err != nil {
				return err
			}
			if err := visit(child, below); err != nil {
				return err
			}
		}
		if n.kind == ports.Special {
			left.Special++
		}
		return p.remove(n)
	}
	err = visit(at.node, at.path)
	return left, err
}

// remove takes out an entry that holds nothing. The caller has checked its path.
func (p *Plan) remove(n *node) error {
	if err := p.keep(n); err != nil {
		return err
	}
	p.tree.remove(n)
	return p.touch()
}

// Copy plans a copy of a file, or of a folder's visible files, of at most limit
// bytes. With overwrite, files are replaced and folders merged.
func (p *Plan) Copy(from, to project.Path, overwrite bool, limit int64) (LeftOut, error) {
	source, err := p.find(from)
	if err != nil {
		return LeftOut{}, err
	}
	if source.node.kind != ports.Directory {
		if err := p.checkFile(source); err != nil {
			return LeftOut{}, err
		}
	}
	if err := p.checkApart(source, to, false); err != nil {
		return LeftOut{}, err
	}
	c := &copying{plan: p, overwrite: overwrite, limit: limit}
	err = c.entry(source.node, to)
	return c.left, err
}

// checkApart refuses two paths of which one holds the other, however they are spelt.
// With respelling, they may be two spellings of one entry.
func (p *Plan) checkApart(from spot, to project.Path, respelling bool) error {
	listed := to
	// Any trouble with the destination is met again once the rules have seen it.
	if at, err := p.locate(to); err == nil && (!respelling || !isRespelling(from, at, to)) {
		listed = at.path
	}
	if listed.Within(from.path) || from.path.Within(listed) {
		return refusal.New(refusal.InvalidArgument, "%s and %s are the same, or one holds the other; give the whole new path in `to`", from.path, to)
	}
	return nil
}

// isRespelling reports whether a move changes only the letter case or Unicode form of a name, on a filesystem that ignores those.
func isRespelling(from, to spot, asked project.Path) bool {
	_, name := asked.Split()
	return to.node == from.node && name != from.node.name && hostpath.SameName(name, from.node.name)
}

type copying struct {
	plan          *Plan
	overwrite     bool
	limit, copied int64
	left          LeftOut
}

func (c *copying) entry(n *node, to project.Path) error {
	switch n.kind {
	case ports.Link:
		c.left.Links++
		return nil
	case ports.Special:
		c.left.Special++
		return nil
	}
	if err := c.plan.look(n); err != nil {
		return err
	}
	if n.kind == ports.Directory {
		return c.folder(n, to)
	}
	source := n.after
	c.copied += source.Size
	if c.copied > c.limit {
		return refusal.New(refusal.TooLarge, "the copy is over %d bytes; copy less, or ask the owner to raise limits.unpacked_bytes", c.limit)
	}
	c.plan.admit(n, to)
	at, err := c.plan.locateFile(to, c.overwrite)
	if err != nil {
		return err
	}
	// The source is read once, as the copy is written. Until then its stamp stands for its content.
	return c.plan.putFile(at, &state{
		Kind: ports.RegularFile, Size: source.Size, SHA256: source.SHA256, Permissions: ports.Permissions{Mode: source.Permissions.Mode},
		stamp: source.stamp, open: source.open,
	})
}

func (c *copying) folder(n *node, to project.Path) error {
	existed, err := c.plan.folder(to, n.after.Permissions.Mode)
	if err != nil {
		return err
	}
	if existed && !c.overwrite {
		return alreadyExists(to)
	}
	if err := c.plan.list(n); err != nil {
		return err
	}
	c.left.Hidden += n.hidden
	for _, child := range n.children() {
		if err := c.entry(child, to.Join(child.name)); err != nil {
			return err
		}
	}
	return nil
}

// Move plans to rename a file or folder. With overwrite, files are replaced and folders merged.
func (p *Plan) Move(from, to project.Path, overwrite bool) error {
	source, err := p.source(from)
	if err != nil {
		return err
	}
	if source.node.kind == ports.Link {
		// Under a new name a link could stand in for a protected folder.
		return refusal.New(refusal.LinkRefused, "%s is a link, and links are not moved; it can only be deleted", source.path)
	}
	if err := p.checkApart(source, to, true); err != nil {
		return err
	}
	if err := p.checkMove(source.node, source.path, to); err != nil {
		return err
	}
	return p.move(source, to, overwrite)
}

// checkMove applies the rules to every name that a move takes away and every name that it makes.
func (p *Plan) checkMove(moved *node, from, to project.Path) error {
	var visit func(*node, string) error
	visit = func(n *node, below string) error {
		p.admit(n, from.Join(below), to.Join(below))
		if err := p.check(from.Join(below), n.kind); err != nil {
			return err
		}
		if err := p.check(to.Join(below), n.kind); err != nil {
			return err
		}
		children, err := p.allInside(n, from)
		if err != nil || len(children) == 0 {
			return err
		}
		for _, child := range children {
			if err := visit(child, string(project.Path(below).Join(child.name))); err != nil {
				return err
			}
		}
		n.unlist()
		return nil
	}
	return visit(moved, "")
}

func (p *Plan) move(source spot, to project.Path, overwrite bool) error {
	n := source.node
	at, err := p.locateWritable(to, n.kind)
	if err != nil {
		return err
	}
	switch {
	case isRespelling(source, at, to):
		_, name := to.Split()
		at.path = at.reached.Join(name)
	case at.node == nil:
		// A folder that is reached through an alias has other names below it than were checked.
		if n.kind == ports.Directory && !hostpath.SameName(string(at.path), string(to)) {
			return refusal.New(refusal.InvalidPath, "%s is a short name; write it as %s", to, at.path)
		}
	case at.node.kind == ports.Link:
		return p.refuseLink(at, "")
	case !overwrite && at.node.kind == ports.Directory:
		return refusal.New(refusal.Exists, "%s is a folder that exists; to move into it, give the whole new path, like %s. With overwrite: true, folders are merged", at.path, at.path.Join(n.name))
	case !overwrite:
		return alreadyExists(at.path)
	case n.kind == ports.Directory && at.node.kind == ports.Directory:
		return p.merge(source, to)
	case n.kind != ports.RegularFile:
		return refusal.New(refusal.Exists, "%s exists and is not the same kind of thing as %s; delete it first", at.path, source.path)
	default:
		if err := p.checkReplace(at, true); err != nil {
			return err
		}
		p.tree.remove(at.node)
	}
	return p.attach(n, at)
}

// attach moves an entry to a free spot. The caller has checked both paths.
func (p *Plan) attach(n *node, at spot) error {
	if err := p.look(n); err != nil {
		return err
	}
	if n.kind == ports.Link {
		if err := p.describe(n); err != nil {
			return err
		}
	}
	folder, name, err := p.makeAbove(at)
	if err != nil {
		return err
	}
	n.attach(folder, name)
	return p.touch()
}

func (p *Plan) merge(source spot, to project.Path) error {
	children, err := p.allInside(source.node, source.path)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := p.move(spot{path: source.path.Join(child.name), node: child}, to.Join(child.name), true); err != nil {
			return err
		}
	}
	return p.remove(source.node)
}
