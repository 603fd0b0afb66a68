package change

import (
	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

// admit lets an entry be taken from or put at paths that end in .key, if it is a Keynote
// presentation. One that the plan found on disk under such a name is, or it would have been hidden.
func (p *Plan) admit(n *node, paths ...project.Path) {
	isPresentation := n.kind == ports.RegularFile && !n.isNew() && p.project.MayBePresentation(n.from)
	for _, path := range paths {
		if isPresentation {
			p.admitPath(path)
		} else {
			delete(p.presentations, path)
		}
	}
}

func (p *Plan) admitPath(path project.Path) {
	if p.presentations == nil {
		p.presentations = map[project.Path]bool{}
	}
	p.presentations[path] = true
}

// checkKeyName refuses a presentation every new name in a folder that holds a hidden entry.
// Refusing only the name that is taken would tell what a key is called.
func (p *Plan) checkKeyName(path project.Path) error {
	if !p.presentations[path] || !p.project.MayBePresentation(path) || p.undoes != nil {
		return nil
	}
	above, name := path.Split()
	at, err := p.locate(above)
	if err != nil || at.kind() != ports.Directory {
		return err
	}
	if err := p.list(at.node); err != nil {
		return err
	}
	if at.node.hidden > 0 && at.node.originals[name] == nil {
		return refusal.New(refusal.Hidden, "the folder holds a hidden entry, so no file in it can get a name that ends in .key; choose another folder, or ask the owner")
	}
	return nil
}

// checkWritable is the project's, as far as the path has not been admitted.
func (p *Plan) checkWritable(path project.Path, kind ports.Kind) error {
	if kind == ports.RegularFile && p.presentations[path] {
		return p.project.CheckWritablePresentation(path)
	}
	return p.project.CheckWritable(path, kind)
}

// isFreeForPresentation reports whether nothing is at a path where a presentation could go. The project hides that too.
func (p *Plan) isFreeForPresentation(path project.Path) bool {
	if !p.project.MayBePresentation(path) {
		return false
	}
	place, err := dirtree.New(p.disk.files, p.project.Root()).Locate(path)
	if err != nil {
		return false
	}
	defer place.Close()
	return place.Info.Kind == ports.Absent
}
