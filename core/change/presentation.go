package change

import (
	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/ports"
)

// Names that end in .key are hidden, since private keys have them. Keynote presentations
// have them too, and the project shows a file of that name once it has seen that it is one.

// allowPresentation lets the rules pass a path that ends in .key, if the entry for it is a presentation.
// An entry that the plan found on disk under such a name is one, or it would have been hidden.
func (p *Plan) allowPresentation(n *delta.Node, path project.Path) {
	if n.Kind == ports.RegularFile && !n.IsNew() && p.project.MayBePresentation(n.From) {
		p.presentations[path] = true
	} else {
		delete(p.presentations, path)
	}
}

// checkPresentationName refuses a presentation any new name in a folder that holds a hidden entry.
// Refusing only the name that is taken would reveal what a key is called.
func (p *Plan) checkPresentationName(path project.Path) error {
	if !p.presentations[path] || !p.project.MayBePresentation(path) || p.isUndo() {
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
	if at.node.Hidden > 0 && at.node.Original(name) == nil {
		return refusal.New(refusal.Hidden,
			"the folder holds a hidden entry, so no file in it can get a name that ends in .key; choose another folder, or ask the owner")
	}
	return nil
}

// isFreeForPresentation reports whether nothing is at a path where a presentation could go. The project hides that too.
func (p *Plan) isFreeForPresentation(path project.Path) bool {
	if !p.project.MayBePresentation(path) {
		return false
	}
	place, err := dirtree.New(p.history.Files, p.project.Root()).Locate(path)
	if err != nil {
		return false
	}
	defer place.Close()
	return place.Info.Kind == ports.Absent
}
