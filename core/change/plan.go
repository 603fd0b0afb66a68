// Package change is the one way in which files change. A tool fills in a [Plan], which checks every path against the
// project's rules and comes down to the difference between two trees. The keeper then shows that to the owner,
// applies all of it or none, and keeps it for undo.
//
// A tool needs only the Plan: read plan.go, then write.go, delete.go, copy.go and move.go. Behind those,
// locate.go finds paths, and rules.go and presentation.go check them. The rest is for the keeper, and takes its history:
// transaction.go begins and applies a plan, undo.go fills one with an undo, and land.go with what a task left in its draft.
package change

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/core/history/handles"
	"github.com/hostkeep/hostkeep/ports"
)

// MaxSteps bounds the files and folders that one change touches.
const MaxSteps = 250_000

// Plan is what one change will do to one project. Filling it in changes nothing,
// but each of its methods sees the project as the calls before it would leave it.
// Only the net effect is shown and applied. After an error, a plan is of no further use.
type Plan struct {
	// Summary says in one line what the change does, for the owner and for list_changes.
	Summary string

	ctx     context.Context // of the one call that the plan lives in
	history *history.History
	project *project.Project
	tree    *delta.Tree
	disk    *handles.Folders
	spool   delta.Spool
	held    []io.Closer

	// edits counts the changes to the tree, and net caches its steps until the next one.
	edits int
	net   []delta.Step
	// destroyed counts the bytes that have to be kept for undo.
	destroyed int64
	// presentations are the paths that [Plan.allowPresentation] has allowed.
	presentations map[project.Path]bool
	// origin, undoes and partial are as in [history.Record].
	origin  history.Origin
	undoes  []string
	partial bool
}

// Empty reports whether the plan has nothing to do.
func (p *Plan) Empty() bool { return len(p.steps()) == 0 }

// Discard empties the plan, for a dry run.
func (p *Plan) Discard() { p.tree, p.net = delta.NewTree(), nil }

// Hold keeps something open, such as the source of a [Content], until the plan has been applied or dropped.
func (p *Plan) Hold(source io.Closer) { p.held = append(p.held, source) }

// LeftOut counts what a plan passed over.
type LeftOut struct{ Hidden, Links, Special int }

// String is like "hidden entries (1), links (2)".
func (l LeftOut) String() string {
	var parts []string
	add := func(what string, count int) {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%s (%d)", what, count))
		}
	}
	add("hidden entries", l.Hidden)
	add("links", l.Links)
	add("pipes, sockets or devices", l.Special)
	return strings.Join(parts, ", ")
}

func (p *Plan) steps() []delta.Step {
	if p.net == nil {
		p.net = p.tree.Steps()
		for i, s := range p.net {
			p.net[i].Scratch = p.isScratch(s.Path(), s.Kind())
		}
	}
	return p.net
}

// isScratch is true of what a task or command, and not a file tool, does in a scratch folder.
func (p *Plan) isScratch(path project.Path, kind ports.Kind) bool {
	return p.origin.Run != "" && p.project.InScratch(path, kind)
}

// isUndo lifts the limits on size: what was allowed can always be taken back, however much it made.
func (p *Plan) isUndo() bool { return p.undoes != nil }

// The methods below edit the tree. Their callers have checked the paths against the rules.

// countEdit goes with each change to the tree.
func (p *Plan) countEdit() error {
	p.edits++
	p.net = nil
	if p.edits > MaxSteps && !p.isUndo() {
		return refusal.New(refusal.TooLarge, "one change may touch %d files and folders at most; do it in parts", MaxSteps)
	}
	return p.ctx.Err()
}

// reserveCopy describes an entry that the change will destroy, and counts its size towards the room for undo.
func (p *Plan) reserveCopy(n *delta.Node) error {
	if n.IsNew() || n.Booked {
		return nil
	}
	if err := p.disk.Describe(n); err != nil {
		return err
	}
	n.Booked = true
	if p.isScratch(n.From, n.Kind) {
		return nil
	}
	p.destroyed += n.Before.Size
	if p.destroyed > p.history.KeepBytes && !p.isUndo() {
		const tooMuch = "the change would destroy more than the %d bytes that can be kept for undo; " +
			"do less at once, or ask the owner to raise limits.undo_bytes"
		return refusal.New(refusal.TooLarge, tooMuch, p.history.KeepBytes)
	}
	return nil
}

// put makes an entry and any folders above it, or gives a new state to the one that is there.
func (p *Plan) put(at location, after *delta.State) error {
	if err := p.countEdit(); err != nil {
		return err
	}
	after.Order = int32(p.edits)
	if at.node != nil {
		at.node.After = after
		return nil
	}
	folder, name, err := p.makeParents(at)
	if err == nil {
		folder.Create(name, after)
	}
	return err
}

// attach moves an entry to a free location.
func (p *Plan) attach(n *delta.Node, at location) error {
	learn := p.disk.Stat
	if n.Kind == ports.Link {
		learn = p.disk.Describe // an undo compares its target
	}
	if err := learn(n); err != nil {
		return err
	}
	folder, name, err := p.makeParents(at)
	if err != nil {
		return err
	}
	n.Attach(folder, name)
	return p.countEdit()
}

// remove takes out an entry that holds nothing.
func (p *Plan) remove(n *delta.Node) error {
	if err := p.reserveCopy(n); err != nil {
		return err
	}
	p.tree.Remove(n)
	return p.countEdit()
}

// makeParents checks and plans the missing folders above a location, and returns the last of them with the location's name.
func (p *Plan) makeParents(at location) (folder *delta.Node, name string, err error) {
	folder, path := at.folder, at.reached
	above, name := at.path.Split()
	for _, missing := range above.Below(at.reached).Names() {
		path = path.Join(missing)
		if err := p.checkOrParent(path, ports.Directory); err != nil {
			return nil, "", err
		}
		if err := p.countEdit(); err != nil {
			return nil, "", err
		}
		folder = folder.Create(missing, delta.NewFolder(0o777))
	}
	return folder, name, nil
}
