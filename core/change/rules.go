package change

import (
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// check refuses a path at which an entry of that kind may not be made, changed or removed.
func (p *Plan) check(path project.Path, kind ports.Kind) (err error) {
	if kind == ports.RegularFile && p.presentations[path] {
		err = p.project.CheckWritablePresentation(path)
	} else {
		err = p.project.CheckWritable(path, kind)
	}
	if !refusal.Is(err, refusal.ReadOnly) {
		return err
	}
	// The write setting may spell a folder in another case than the disk lists it.
	for _, granted := range p.project.Settings().Write {
		at, lost := p.locate(granted)
		if lost == nil && hostpath.SameName(string(at.path), string(granted)) && path.Within(at.path) {
			return p.project.CheckWritable(granted.Join(string(path.Below(at.path))), kind)
		}
	}
	return err
}

// checkOrParent is check, but also allows a folder on the way to a writable one.
func (p *Plan) checkOrParent(path project.Path, kind ports.Kind) error {
	below := func(granted project.Path) bool { return granted.Within(path) }
	if kind == ports.Directory && slices.ContainsFunc(p.project.Settings().Write, below) && p.project.CheckWalls(path, kind) == nil {
		return nil
	}
	return p.check(path, kind)
}

// locateWritable applies the rules to the path as it was asked for, and again as the folders spell it.
func (p *Plan) locateWritable(path project.Path, kind ports.Kind) (location, error) {
	if err := p.check(path, kind); err != nil {
		return location{}, err
	}
	if err := p.checkPresentationName(path); err != nil {
		return location{}, err
	}
	at, err := p.locate(path)
	if err == nil && at.path != path {
		err = p.check(at.path, kind)
	}
	return at, err
}

// findRemovable finds something that exists and may be moved away or deleted.
func (p *Plan) findRemovable(path project.Path) (location, error) {
	at, err := p.find(path)
	if err == nil {
		err = p.checkEntry(at.node, at.path)
	}
	return at, err
}

// checkEntry is check for an entry that exists, at the path that it has or is to get.
func (p *Plan) checkEntry(n *delta.Node, path project.Path) error {
	p.allowPresentation(n, path)
	return p.check(path, n.Kind)
}

// checkReplace refuses to put a file in the place of what is there, or else reserves the copy of that.
func (p *Plan) checkReplace(at location, replace bool) error {
	switch {
	case at.node.Kind == ports.Directory && at.node.IsNew():
		return bothFileAndFolder(at.path)
	case at.node.Kind == ports.Directory:
		return refusal.New(refusal.NotAFile, "%s is a folder; give the file's own path inside it", at.path)
	case at.node.Kind != ports.RegularFile:
		return p.checkFile(at)
	case !replace:
		return alreadyExists(at.path)
	}
	if err := p.disk.Stat(at.node); err != nil {
		return err
	}
	switch file := at.node.After; {
	case file.Linked:
		return refusal.New(refusal.LinkRefused, "%s has several hard links, so it is not written; delete it and write a new file", at.path)
	case file.Permissions.Mode&0o200 == 0:
		return refusal.New(refusal.ReadOnly, "%s is marked read-only on disk; ask the owner to make it writable", at.path)
	}
	return p.reserveCopy(at.node)
}

// checkFile refuses anything that exists and is not a regular file.
func (p *Plan) checkFile(at location) error {
	switch at.kind() {
	case ports.RegularFile:
		return nil
	case ports.Link:
		return p.refuseLink(at, "")
	}
	return project.Explain(at.path, ports.ErrNotFile)
}

// refuseLink is the refusal of the link at a location, or of a path below it.
func (p *Plan) refuseLink(at location, below string) error {
	return p.project.RefuseLink(at.path, at.path.Join(below))
}

func alreadyExists(path project.Path) error {
	return refusal.New(refusal.Exists, "%s already exists; pass overwrite: true to replace it, or choose another name", path)
}

func bothFileAndFolder(path project.Path) error {
	return refusal.New(refusal.Exists, "%s would be made as both a file and a folder; rename one of them", path)
}
