package change

import (
	"io/fs"
	"maps"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// spot is a path in the tree that the plan so far leaves.
type spot struct {
	// path is spelt as the folders list it.
	path project.Path
	// node is what is there, or nil.
	node *node
	// folder is the deepest one above path that exists, and reached is its path.
	folder  *node
	reached project.Path
}

func (s spot) kind() ports.Kind {
	if s.node == nil {
		return ports.Absent
	}
	return s.node.kind
}

// locate follows a path through the plan's tree, and asks the disk where that knows nothing yet.
func (p *Plan) locate(path project.Path) (spot, error) {
	at := spot{node: p.tree.top}
	for rest := string(path); rest != ""; {
		switch {
		case at.node == nil:
			at.path = at.path.Join(rest)
			return at, nil
		case at.node.kind == ports.Link:
			return at, p.refuseLink(at, rest)
		case at.node.kind != ports.Directory && at.node.isNew():
			return at, refusal.New(refusal.Exists, "%s would be made as both a file and a folder; rename one of them", at.path)
		case at.node.kind != ports.Directory:
			return at, project.Explain(at.path, ports.ErrNotFolder)
		}
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		child, err := p.child(at.node, name)
		if err != nil {
			return at, err
		}
		if child != nil {
			name = child.name
		}
		at = spot{path: at.path.Join(name), node: child, folder: at.node, reached: at.path}
	}
	return at, nil
}

// refuseLink is the refusal of the link at a spot, or of a path below it.
func (p *Plan) refuseLink(at spot, below string) error {
	return p.project.RefuseLink(at.path, at.path.Join(below))
}

// KindAt says what the plan so far leaves at a path, where there must be something.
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
		err = p.look(at.node)
	}
	if err != nil {
		return "", err
	}
	return at.node.after.hash(at.path)
}

func (p *Plan) checkFile(at spot) error {
	switch at.kind() {
	case ports.RegularFile:
		return nil
	case ports.Link:
		return p.refuseLink(at, "")
	case ports.Absent:
		return project.Explain(at.path, fs.ErrNotExist)
	}
	return project.Explain(at.path, ports.ErrNotFile)
}

// find is locate for something that must exist. As in [project.Project.Locate], a refusal says nothing of what is hidden.
func (p *Plan) find(path project.Path) (spot, error) {
	if p.project.CheckVisible(path, ports.Directory) != nil && !p.project.MayBePresentation(path) {
		if err := p.project.CheckVisible(path, ports.RegularFile); err != nil {
			return spot{}, err
		}
	}
	at, err := p.locate(path)
	if err != nil || at.node != nil {
		return at, err
	}
	// The project's own refusal suggests a name that is alike.
	place, err := p.project.Find(path)
	if err != nil {
		return at, err
	}
	place.Close()
	return at, project.Explain(path, fs.ErrNotExist)
}

// child returns the entry that a name leads to in a folder, or nil.
func (p *Plan) child(folder *node, name string) (*node, error) {
	if known := folder.child(name); known != nil || folder.isNew() || folder.originals[name] != nil {
		return known, nil
	}
	place, err := p.project.Locate(folder.from.Join(name))
	if err != nil && p.isFreeForPresentation(folder.from.Join(name)) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer place.Close()
	if place.Info.Kind == ports.Absent {
		return nil, nil
	}
	listed := place.Info.Name
	if folder.originals[listed] == nil {
		p.learn(folder.discover(folder.from.Join(listed), place.Info.Kind), place.Info)
	}
	return folder.child(listed), nil
}

// list makes all of a folder's visible entries known.
func (p *Plan) list(folder *node) error {
	if folder.isNew() || folder.listed {
		return nil
	}
	place, err := p.project.Find(folder.from)
	if err != nil {
		return err
	}
	defer place.Close()
	folder.hidden = 0
	err = place.Walk(p.ctx, project.Walk{
		Visit: func(entry project.Entry) error {
			if folder.originals[entry.Name] == nil {
				folder.discover(folder.from.Join(entry.Name), entry.Kind)
			}
			return fs.SkipDir
		},
		Hidden: func(project.Path, ports.Kind) error {
			folder.hidden++
			return nil
		},
	})
	folder.listed = err == nil
	return err
}

// unlist forgets the entries that a listing alone made known, so that looking through a large tree takes little memory.
func (n *node) unlist() {
	maps.DeleteFunc(n.originals, func(_ string, original *node) bool {
		return original.before == nil && (original.contents == nil || len(original.originals)+len(original.arrivals) == 0)
	})
	n.listed = false
}

func (p *Plan) learn(n *node, info ports.Info) {
	n.before = stateOf(info)
	n.after = n.before
	if n.kind == ports.RegularFile {
		n.before.open = p.disk.opener(n.from, n.before)
	}
}

// look learns an entry's size, mode and stamp.
func (p *Plan) look(n *node) error {
	if n.after != nil {
		return nil
	}
	info, err := p.disk.lookup(n.from)
	if err != nil {
		return err
	}
	return p.confirm(n, info)
}

// confirm checks that what the disk has now is the entry that the plan knows.
func (p *Plan) confirm(n *node, info ports.Info) error {
	if info.Kind != n.kind || !hostpath.SameName(info.Name, n.formerName()) || n.before != nil && !n.before.describes(info) {
		return movedOn(n.from)
	}
	if n.before == nil {
		p.learn(n, info)
	}
	return nil
}

// describe learns all that it takes to make an original entry again, but a file's bytes.
func (p *Plan) describe(n *node) (err error) {
	if n.isNew() || n.before != nil && n.before.complete {
		return nil
	}
	if n.kind == ports.RegularFile {
		err = p.describeFile(n)
	} else if err = p.look(n); err == nil {
		err = p.describeOther(n)
	}
	if err == nil {
		n.before.complete = true
	}
	return project.Explain(n.from, err)
}

func (p *Plan) describeFile(n *node) error {
	file, err := p.disk.openFile(n.from)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := p.confirm(n, file.Info()); err != nil {
		return err
	}
	n.before.Permissions, err = file.Permissions()
	return err
}

func (p *Plan) describeOther(n *node) error {
	switch n.kind {
	case ports.Directory:
		folder, err := p.disk.enter(n.from)
		if err == nil {
			n.before.Permissions, err = folder.Permissions()
		}
		return err
	case ports.Link:
		folder, name, err := p.disk.around(n.from)
		if err == nil {
			n.before.LinkTarget, err = folder.ReadLink(name)
		}
		return err
	}
	return nil
}
