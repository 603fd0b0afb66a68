package change

import (
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/ports"
)

// Copy plans a copy of a file, or of a folder's visible files, of at most limit
// bytes. With overwrite, files are replaced and folders merged.
func (p *Plan) Copy(from, to project.Path, overwrite bool, limit int64) (LeftOut, error) {
	source, err := p.find(from)
	if err == nil && source.node.Kind != ports.Directory {
		err = p.checkFile(source)
	}
	if err == nil {
		err = p.checkApart(source, to, false)
	}
	if err != nil {
		return LeftOut{}, err
	}
	c := &copier{plan: p, overwrite: overwrite, limit: limit}
	err = c.entry(source.node, to)
	return c.left, err
}

type copier struct {
	plan          *Plan
	overwrite     bool
	limit, copied int64
	left          LeftOut
}

func (c *copier) entry(n *delta.Node, to project.Path) error {
	switch n.Kind {
	case ports.Link:
		c.left.Links++
		return nil
	case ports.Special:
		c.left.Special++
		return nil
	}
	if err := c.plan.disk.Stat(n); err != nil {
		return err
	}
	if n.Kind == ports.Directory {
		return c.folder(n, to)
	}
	source := n.After
	c.copied += source.Size
	if c.copied > c.limit {
		return refusal.New(refusal.TooLarge, "the copy is over %d bytes; copy less, or ask the owner to raise limits.unpacked_bytes", c.limit)
	}
	c.plan.allowPresentation(n, to)
	at, err := c.plan.locateFile(to, c.overwrite)
	if err != nil {
		return err
	}
	// The source is read only once, as the copy is written. Until then its stamp identifies its content.
	return c.plan.putFile(at, &delta.State{
		Kind: ports.RegularFile, Size: source.Size, SHA256: source.SHA256, Permissions: ports.Permissions{Mode: source.Permissions.Mode},
		Stamp: source.Stamp, Open: source.Open,
	})
}

func (c *copier) folder(n *delta.Node, to project.Path) error {
	existed, err := c.plan.folder(to, n.After.Permissions.Mode)
	if err != nil {
		return err
	}
	if existed && !c.overwrite {
		return alreadyExists(to)
	}
	if err := c.plan.list(n); err != nil {
		return err
	}
	c.left.Hidden += n.Hidden
	for _, child := range n.Children() {
		if err := c.entry(child, to.Join(child.Name)); err != nil {
			return err
		}
	}
	return nil
}
