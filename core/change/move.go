package change

import (
	"cmp"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// Move plans to rename a file or folder. With overwrite, files are replaced and folders merged.
func (p *Plan) Move(from, to project.Path, overwrite bool) error {
	source, err := p.findRemovable(from)
	if err != nil {
		return err
	}
	if source.node.Kind == ports.Link {
		// Under a new name a link could stand in for a protected folder.
		return refusal.New(refusal.LinkRefused, "%s is a link, and links are not moved; it can only be deleted", source.path)
	}
	if err := p.checkApart(source, to, true); err != nil {
		return err
	}
	if err := p.checkMove(source, to); err != nil {
		return err
	}
	return p.move(source, to, overwrite)
}

// checkApart refuses two paths of which one holds the other, however they are spelt.
// With mayRespell, they may be two spellings of one entry.
func (p *Plan) checkApart(from location, to project.Path, mayRespell bool) error {
	listed := to
	// An error here comes up again, after the rules have been applied to the destination.
	if at, err := p.locate(to); err == nil && (!mayRespell || !isRespelling(from, at, to)) {
		listed = at.path
	}
	if listed.Within(from.path) || from.path.Within(listed) {
		return refusal.New(refusal.InvalidArgument,
			"%s and %s are the same, or one holds the other; give the whole new path in `to`", from.path, to)
	}
	return nil
}

// isRespelling reports whether a move changes only the letter case or Unicode form of a name, on a filesystem that ignores those.
func isRespelling(from, to location, asked project.Path) bool {
	_, name := asked.Split()
	return to.node == from.node && name != from.node.Name && hostpath.SameName(name, from.node.Name)
}

// checkMove applies the rules to every path that a move takes away and every path that it makes.
func (p *Plan) checkMove(source location, destination project.Path) error {
	var visit func(n *delta.Node, from, to project.Path) error
	visit = func(n *delta.Node, from, to project.Path) error {
		if err := cmp.Or(p.checkEntry(n, from), p.checkEntry(n, to)); err != nil {
			return err
		}
		children, err := p.allInside(n, source.path)
		if err != nil || len(children) == 0 {
			return err
		}
		for _, child := range children {
			if err := visit(child, from.Join(child.Name), to.Join(child.Name)); err != nil {
				return err
			}
		}
		n.Unlist()
		return nil
	}
	return visit(source.node, source.path, destination)
}

func (p *Plan) move(source location, to project.Path, overwrite bool) error {
	n := source.node
	at, err := p.locateWritable(to, n.Kind)
	if err != nil {
		return err
	}
	switch {
	case isRespelling(source, at, to):
		_, name := to.Split()
		at.path = at.reached.Join(name)
	case at.node == nil:
		// Through a Windows short name, the folder's entries would get other paths than those that were checked.
		if n.Kind == ports.Directory && !hostpath.SameName(string(at.path), string(to)) {
			return refusal.New(refusal.InvalidPath, "%s is a short name; write it as %s", to, at.path)
		}
	case at.node.Kind == ports.Link:
		return p.refuseLink(at, "")
	case !overwrite && at.node.Kind == ports.Directory:
		return refusal.New(refusal.Exists,
			"%s is a folder that exists; to move into it, give the whole new path, like %s. With overwrite: true, folders are merged",
			at.path, at.path.Join(n.Name))
	case !overwrite:
		return alreadyExists(at.path)
	case n.Kind == ports.Directory && at.node.Kind == ports.Directory:
		return p.merge(source, to)
	case n.Kind != ports.RegularFile:
		return refusal.New(refusal.Exists, "%s exists and is not the same kind of thing as %s; delete it first", at.path, source.path)
	default:
		if err := p.checkReplace(at, true); err != nil {
			return err
		}
		p.tree.Remove(at.node)
	}
	return p.attach(n, at)
}

// merge moves a folder's entries into one that exists, and removes the emptied folder.
func (p *Plan) merge(source location, to project.Path) error {
	children, err := p.allInside(source.node, source.path)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := p.move(location{path: source.path.Join(child.Name), node: child}, to.Join(child.Name), true); err != nil {
			return err
		}
	}
	return p.remove(source.node)
}
