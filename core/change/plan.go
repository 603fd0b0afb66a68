package change

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"iter"
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// MaxSteps bounds the files and folders that one change touches.
const MaxSteps = 250_000

// Plan is what one change will do to one project. Filling it in changes nothing,
// but each of its methods sees the project as those before it would leave it.
// Only the net effect is shown and applied. After an error, a plan is only to be closed.
type Plan struct {
	// presentations are the paths that [Plan.admit] has let pass.
	presentations map[project.Path]bool

	// Summary says in one line what the change does, for the owner and for list_changes.
	Summary string

	ctx     context.Context // of the one call that the plan lives in
	history *History
	project *project.Project
	tree    *tree
	disk    *folders
	spool   spool
	held    []io.Closer

	// touched counts what was done to the tree, and net is its steps if they are up to date.
	touched int
	net     []step
	// room is how many more bytes may be kept for undo.
	room int64
	// origin, undoes and partial are as in [Record].
	origin  Origin
	undoes  []string
	partial bool
}

func (p *Plan) steps() []step {
	if p.net == nil {
		p.net = p.tree.steps()
		for i, s := range p.net {
			p.net[i].Scratch = p.isScratch(s.path(), s.kind())
		}
	}
	return p.net
}

// Empty reports whether the plan has nothing to do.
func (p *Plan) Empty() bool { return len(p.steps()) == 0 }

// Discard empties the plan, for a call that only wanted to know whether it could be made.
func (p *Plan) Discard() { p.tree, p.net = newTree(), nil }

// Paths yields every path that the plan makes, changes or takes away.
func (p *Plan) Paths() iter.Seq[project.Path] {
	return func(yield func(project.Path) bool) {
		for _, s := range p.steps() {
			if !yield(s.path()) || s.Moved && !yield(s.From) {
				return
			}
		}
	}
}

// Hold keeps something open, such as the source of a [Content], until the plan is closed.
func (p *Plan) Hold(source io.Closer) { p.held = append(p.held, source) }

// Close lets go of what the plan holds.
func (p *Plan) Close() {
	for _, source := range slices.Backward(p.held) {
		_ = source.Close() // it was only read
	}
	p.held = nil
	p.disk.leave(project.Top)
	p.spool.close()
}

// touch goes before each change to the tree.
func (p *Plan) touch() error {
	p.touched++
	p.net = nil
	if p.touched > MaxSteps && p.undoes == nil {
		return refusal.New(refusal.TooLarge, "one change may touch %d files and folders at most; do it in parts", MaxSteps)
	}
	return p.ctx.Err()
}

// check refuses a path at which an entry of that kind may not be made, changed or removed.
func (p *Plan) check(path project.Path, kind ports.Kind) error {
	err := p.checkWritable(path, kind)
	if !refusal.Is(err, refusal.ReadOnly) {
		return err
	}
	// The write setting may spell a folder otherwise than the disk lists it.
	for _, granted := range p.project.Settings().Write {
		if at, lost := p.locate(granted); lost == nil && hostpath.SameName(string(at.path), string(granted)) && path.Within(at.path) {
			return p.project.CheckWritable(granted.Join(string(path.Below(at.path))), kind)
		}
	}
	return err
}

// checkMade is check for an entry that may be a folder on the way to a writable one.
func (p *Plan) checkMade(path project.Path, kind ports.Kind) error {
	leadsToWritable := slices.ContainsFunc(p.project.Settings().Write, func(granted project.Path) bool { return granted.Within(path) })
	if kind == ports.Directory && leadsToWritable && p.project.CheckWalls(path, kind) == nil {
		return nil
	}
	return p.check(path, kind)
}

// locateWritable applies the rules to the path as asked, and again as the folders spell it.
func (p *Plan) locateWritable(path project.Path, kind ports.Kind) (spot, error) {
	if err := p.check(path, kind); err != nil {
		return spot{}, err
	}
	if err := p.checkKeyName(path); err != nil {
		return spot{}, err
	}
	at, err := p.locate(path)
	if err == nil && at.path != path {
		err = p.check(at.path, kind)
	}
	return at, err
}

// keep describes an entry that the change will destroy, and books room for its copy.
func (p *Plan) keep(n *node) error {
	if n.isNew() || n.booked {
		return nil
	}
	if err := p.describe(n); err != nil {
		return err
	}
	n.booked = true
	if p.isScratch(n.from, n.kind) {
		return nil
	}
	p.room -= n.before.Size
	// What was allowed can always be taken back, however much it made.
	if p.room < 0 && p.undoes == nil {
		return refusal.New(refusal.TooLarge,
			"the change would destroy more than the %d bytes that can be kept for undo; do less at once, or ask the owner to raise limits.undo_bytes", p.history.options.KeepBytes)
	}
	return nil
}

// Target is a place where a file may be put.
type Target struct {
	// Path is spelt as the folders list it.
	Path project.Path
	// SHA256 and Size describe the file that the plan so far leaves there. SHA256 is empty if it leaves none.
	SHA256 string
	Size   int64

	plan    *Plan
	at      spot
	replace bool
	// touched is the plan's count when the place was looked at.
	touched int
}

// File checks that a file may be put at path. One that exists is refused unless replace is set.
func (p *Plan) File(path project.Path, replace bool) (*Target, error) {
	// New content is no presentation.
	delete(p.presentations, path)
	at, err := p.locateFile(path, replace)
	if err != nil {
		return nil, err
	}
	target := &Target{Path: at.path, plan: p, at: at, replace: replace, touched: p.touched}
	if at.node == nil {
		return target, nil
	}
	target.Size = at.node.after.Size
	target.SHA256, err = at.node.after.hash(at.path)
	return target, err
}

func (p *Plan) locateFile(path project.Path, replace bool) (spot, error) {
	at, err := p.locateWritable(path, ports.RegularFile)
	if err == nil && at.node != nil {
		err = p.checkReplace(at, replace)
	}
	return at, err
}

// checkReplace refuses to put a file in the place of what is there, or else keeps that.
func (p *Plan) checkReplace(at spot, replace bool) error {
	switch {
	case at.node.kind == ports.Link:
		return p.refuseLink(at, "")
	case at.node.kind == ports.Directory && at.node.isNew():
		return refusal.New(refusal.Exists, "%s would be made as both a file and a folder; rename one of them", at.path)
	case at.node.kind == ports.Directory:
		return refusal.New(refusal.NotAFile, "%s is a folder; give the file's own path inside it", at.path)
	case at.node.kind != ports.RegularFile:
		return project.Explain(at.path, ports.ErrNotFile)
	case !replace:
		return alreadyExists(at.path)
	}
	if err := p.look(at.node); err != nil {
		return err
	}
	switch file := at.node.after; {
	case file.linked:
		return refusal.New(refusal.LinkRefused, "%s has several hard links, so it is not written; delete it and write a new file", at.path)
	case file.Permissions.Mode&0o200 == 0:
		return refusal.New(refusal.ReadOnly, "%s is marked read-only on disk; ask the owner to make it writable", at.path)
	}
	return p.keep(at.node)
}

func alreadyExists(path project.Path) error {
	return refusal.New(refusal.Exists, "%s already exists; pass overwrite: true to replace it, or choose another name", path)
}

// Read returns the bytes of the file that the plan so far leaves at the target. The caller bounds its Size first.
func (t *Target) Read() ([]byte, error) {
	if t.at.node == nil {
		// The second look is for the advice. What it finds has only just appeared.
		_, err := t.plan.find(t.Path)
		return nil, cmp.Or(err, movedOn(t.Path))
	}
	return t.at.node.after.read(t.Path)
}

// Put plans the file and any folders above it. A replaced file keeps its
// permissions and extended attributes; a new one gets mode.
func (t *Target) Put(content Content, mode fs.FileMode) (err error) {
	if t.touched != t.plan.touched {
		if t.at, err = t.plan.locateFile(t.Path, t.replace); err != nil {
			return err
		}
	}
	return t.plan.putFile(t.at, &state{
		Kind: ports.RegularFile, Size: content.Size, SHA256: content.SHA256, Permissions: ports.Permissions{Mode: mode.Perm()},
		open: content.Open, inMemory: content.inMemory,
	})
}

func (p *Plan) putFile(at spot, file *state) error {
	var former *state
	if at.node != nil {
		former = at.node.after
		file.Permissions = former.Permissions
	}
	if err := p.spool.take(file, former); err != nil {
		return err
	}
	_, err := p.put(at, file)
	return err
}

// put makes an entry and any folders above it, or gives the file that is there new content. The caller has checked the path.
func (p *Plan) put(at spot, after *state) (*node, error) {
	if err := p.touch(); err != nil {
		return nil, err
	}
	after.order = int32(p.touched)
	if at.node != nil {
		at.node.after = after
		return at.node, nil
	}
	folder, name, err := p.makeAbove(at)
	if err != nil {
		return nil, err
	}
	return folder.create(name, after), nil
}

// makeAbove plans the folders between the deepest one that exists and a spot, and returns the last with the spot's name.
func (p *Plan) makeAbove(at spot) (folder *node, name string, err error) {
	folder, path := at.folder, at.reached
	above, name := at.path.Split()
	for _, missing := range above.Below(at.reached).Names() {
		path = path.Join(missing)
		if err := p.checkMade(path, ports.Directory); err != nil {
			return nil, "", err
		}
		if err := p.touch(); err != nil {
			return nil, "", err
		}
		folder = folder.create(missing, newFolder(0o777))
	}
	return folder, name, nil
}

// setMode gives a folder that has been described another mode. The caller has checked its path.
func (p *Plan) setMode(at spot, mode fs.FileMode) error {
	_, err := p.put(at, at.node.after.withMode(mode))
	return err
}

// ownerRights stay on a folder that a plan makes, or it could not be filled, nor rolled back.
const ownerRights = 0o700

func newFolder(mode fs.FileMode) *state {
	return &state{Kind: ports.Directory, Permissions: ports.Permissions{Mode: mode.Perm() | ownerRights}}
}

// Folder plans a folder and any folders above it. One that exists is left as it is.
func (p *Plan) Folder(path project.Path, mode fs.FileMode) error {
	_, err := p.folder(path, mode)
	return err
}

func (p *Plan) folder(path project.Path, mode fs.FileMode) (existed bool, err error) {
	if err := p.project.CheckVisible(path, ports.Directory); err != nil {
		return false, err
	}
	at, err := p.locate(path)
	if err != nil {
		return false, err
	}
	switch at.kind() {
	case ports.Directory:
		return true, nil
	case ports.Link:
		return false, p.refuseLink(at, "")
	case ports.RegularFile, ports.Special:
		return false, refusal.New(refusal.Exists, "%s is a file, so no folder can go there; choose another name", at.path)
	}
	if err := p.checkMade(at.path, ports.Directory); err != nil {
		return false, err
	}
	_, err = p.put(at, newFolder(mode))
	return false, err
}
