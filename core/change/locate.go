package change

import (
	"io/fs"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/ports"
)

// location is a path in the project as the plan so far leaves it.
type location struct {
	// path is spelt as the folders list it.
	path project.Path
	// node is what is there, or nil.
	node *delta.Node
	// folder is the deepest one above path that exists, and reached is its path.
	folder  *delta.Node
	reached project.Path
}

func (l location) kind() ports.Kind {
	if l.node == nil {
		return ports.Absent
	}
	return l.node.Kind
}

// KindAt says what the plan so far leaves at a path. It refuses a path at which there is nothing.
func (p *Plan) KindAt(path project.Path) (ports.Kind, error) {
	at, err := p.find(path)
	return at.kind(), err
}

// SHA256 is the hash of the file that the plan so far leaves at a path.
func (p *Plan) SHA256(path project.Path) (string, error) {
	at, err := p.find(path)
	if err == nil {
		err = p.checkFile(at)
	}
	if err == nil {
		err = p.disk.Stat(at.node)
	}
	if err != nil {
		return "", err
	}
	return at.node.After.Hash(at.path)
}

// locate follows a path through the plan's tree, and asks the project about each name that the tree does not know yet.
func (p *Plan) locate(path project.Path) (location, error) {
	at := location{node: p.tree.Top}
	for rest := string(path); rest != ""; {
		switch {
		case at.node == nil:
			at.path = at.path.Join(rest)
			return at, nil
		case at.node.Kind == ports.Link:
			return at, p.refuseLink(at, rest)
		case at.node.Kind != ports.Directory && at.node.IsNew():
			return at, bothFileAndFolder(at.path)
		case at.node.Kind != ports.Directory:
			return at, project.Explain(at.path, ports.ErrNotFolder)
		}
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		child, err := p.child(at.node, name)
		if err != nil {
			return at, err
		}
		if child != nil {
			name = child.Name
		}
		at = location{path: at.path.Join(name), node: child, folder: at.node, reached: at.path}
	}
	return at, nil
}

// find is locate for something that must exist. As in [project.Project.Locate], a refusal says nothing of what is hidden.
func (p *Plan) find(path project.Path) (location, error) {
	if p.project.CheckVisible(path, ports.Directory) != nil && !p.project.MayBePresentation(path) {
		if err := p.project.CheckVisible(path, ports.RegularFile); err != nil {
			return location{}, err
		}
	}
	at, err := p.locate(path)
	if err != nil || at.node != nil {
		return at, err
	}
	// The project's own refusal suggests a similar name.
	place, err := p.project.Find(path)
	if err != nil {
		return at, err
	}
	place.Close()
	return at, project.Explain(path, fs.ErrNotExist)
}

// child returns the entry that a name leads to in a folder, or nil.
func (p *Plan) child(folder *delta.Node, name string) (*delta.Node, error) {
	if known := folder.Child(name); known != nil || folder.IsNew() || folder.Original(name) != nil {
		return known, nil
	}
	place, err := p.project.Locate(folder.From.Join(name))
	if err != nil && p.isFreeForPresentation(folder.From.Join(name)) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer place.Close()
	if place.Info.Kind == ports.Absent {
		return nil, nil
	}
	listed := place.Info.Name
	if folder.Original(listed) == nil {
		p.disk.Learn(folder.Discover(folder.From.Join(listed), place.Info.Kind), place.Info)
	}
	return folder.Child(listed), nil
}

// list makes all of a folder's visible entries known to the tree, and counts the hidden ones.
func (p *Plan) list(folder *delta.Node) error {
	if folder.IsNew() || folder.Listed {
		return nil
	}
	place, err := p.project.Find(folder.From)
	if err != nil {
		return err
	}
	defer place.Close()
	folder.Hidden = 0
	err = place.Walk(p.ctx, project.Walk{
		Visit: func(entry project.Entry) error {
			if folder.Original(entry.Name) == nil {
				folder.Discover(folder.From.Join(entry.Name), entry.Kind)
			}
			return fs.SkipDir
		},
		Hidden: func(project.Path, ports.Kind) error {
			folder.Hidden++
			return nil
		},
	})
	folder.Listed = err == nil
	return err
}

// allInside returns the entries of a folder that is moved or deleted as part of what is at whole. A file has none.
func (p *Plan) allInside(n *delta.Node, whole project.Path) ([]*delta.Node, error) {
	if n.Kind != ports.Directory {
		return nil, nil
	}
	if err := p.list(n); err != nil {
		return nil, err
	}
	if n.Hidden > 0 {
		return nil, refusal.New(refusal.Hidden,
			"%s holds a hidden entry, so it is not moved or deleted whole; take the visible ones singly, or ask the owner", whole)
	}
	return n.Children(), nil
}
