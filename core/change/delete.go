package change

import (
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/ports"
)

// Delete plans to remove a file, a link, or a folder with all that it holds.
// Pipes and sockets are removed too, but counted as left out, since undo cannot bring them back.
func (p *Plan) Delete(path project.Path, recursive bool) (left LeftOut, err error) {
	at, err := p.findRemovable(path)
	if err != nil {
		return left, err
	}
	var visit func(*delta.Node, project.Path) error
	visit = func(n *delta.Node, path project.Path) error {
		children, err := p.allInside(n, at.path)
		if err != nil {
			return err
		}
		if len(children) > 0 && !recursive {
			return refusal.New(refusal.InvalidArgument, "%s is a folder that is not empty; pass recursive: true to delete all in it", path)
		}
		for _, child := range children {
			below := path.Join(child.Name)
			if err := p.checkEntry(child, below); err != nil {
				return err
			}
			if err := visit(child, below); err != nil {
				return err
			}
		}
		if n.Kind == ports.Special {
			left.Special++
		}
		return p.remove(n)
	}
	err = visit(at.node, at.path)
	return left, err
}
