package change

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/manifest"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

// Draft is what a run left, and how the project stood when it began. It holds no rules.
type Draft struct {
	Origin
	Files  ports.FolderDraft
	Before manifest.Manifest
}

// Land fills in a new plan with what a draft does inside writes, under the
// project's walls for a run. The files that land may have limit bytes in all.
// It is a conflict if someone else has meanwhile changed what the draft changes.
func (p *Plan) Land(draft Draft, writes []project.Path, limit int64) (Outcome, error) {
	p.project, p.origin = p.project.ForRun(p.disk.files, writes), draft.Origin
	if err := p.project.CheckWalls(project.Top, ports.Directory); err != nil {
		return Outcome{}, err
	}
	l := &landing{plan: p, before: draft.Before, source: newFolders(draftFiles{draft.Files}, ""), limit: limit}
	p.Hold(readCloser{close: l.source.sync})
	top, err := draft.Files.Changes()
	if err != nil {
		return Outcome{}, err
	}
	defer top.Close()
	if err := l.folder(top, project.Top); err != nil {
		return Outcome{}, err
	}
	if len(l.conflicts) > 0 {
		return Outcome{}, refusal.New(refusal.Conflict, "someone else has changed %s since the run began", ListPaths(slices.Compact(l.conflicts)))
	}
	l.count(p.steps())
	p.origin.Scratch = l.Scratch
	return l.Outcome, nil
}

// draftFiles lets [folders] reach a draft.
type draftFiles struct{ ports.FolderDraft }

func (d draftFiles) OpenRoot(string) (ports.Folder, error) { return d.Changes() }

// landing is the work on one draft. Nothing in the draft is trusted: each name goes through the plan's checks.
type landing struct {
	Outcome
	plan         *Plan
	before       manifest.Manifest
	source       *folders
	limit, bytes int64
	conflicts    []project.Path
}

func (l *landing) folder(in ports.DraftFolder, path project.Path) error {
	entries, err := in.List()
	if err != nil {
		return project.Explain(path, err)
	}
	byName := func(entry ports.Entry, name string) int { return strings.Compare(entry.Name, name) }
	slices.SortFunc(entries, func(a, b ports.Entry) int { return byName(a, b.Name) })
	if in.Replaces() && l.before.Find(path).Kind == ports.Directory {
		_, err := l.empty(path, func(name string) bool {
			_, again := slices.BinarySearchFunc(entries, name, byName)
			return again
		})
		if err != nil {
			return err
		}
	}
	for _, entry := range entries {
		if err := cmp.Or(l.plan.ctx.Err(), l.entry(in, entry.Name, path.Join(entry.Name))); err != nil {
			return err
		}
	}
	return nil
}

func (l *landing) entry(in ports.DraftFolder, name string, path project.Path) error {
	info, err := in.Lookup(name)
	if err != nil {
		return project.Explain(path, err)
	}
	was := l.before.Find(path)
	if info.Kind == ports.Absent || was.Kind != ports.Absent && was.Kind != info.Kind {
		if gone, err := l.remove(was); !gone || info.Kind == ports.Absent {
			return err
		}
		was.Stamp = manifest.Stamp{}
	}
	if info.Kind == ports.Special {
		l.Discarded = append(l.Discarded, path)
		return nil
	}
	if info.Kind != ports.Directory {
		return l.leaf(in, was, info)
	}
	if was.Kind == ports.Absent {
		if made, err := l.makeFolder(was, info); !made {
			return err
		}
	} else if err := l.setMode(was, info.Mode); err != nil {
		return err
	}
	inside, err := in.OpenChanges(name)
	if err != nil {
		return project.Explain(path, err)
	}
	defer inside.Close()
	return l.folder(inside, path)
}

// admits reports whether the run may make, change or remove an entry, and notes one that it may not.
func (l *landing) admits(path project.Path, kind ports.Kind) bool {
	err := l.plan.checkMade(path, kind)
	if err == nil && kind == ports.Link {
		// A link can stand in for a folder.
		err = l.plan.check(path, ports.Directory)
	}
	return l.passes(path, err)
}

// passes notes an entry that one of the plan's checks has refused.
func (l *landing) passes(path project.Path, err error) bool {
	switch {
	case refusal.Is(err, refusal.ReadOnly):
		l.Discarded = append(l.Discarded, path)
	case err != nil:
		l.Guarded = append(l.Guarded, path)
	}
	return err == nil
}

// find returns an entry's place in the plan, and reports whether that is as the run found it.
func (l *landing) find(was manifest.Entry) (at spot, intact bool, err error) {
	at, err = l.plan.locate(was.Path)
	if above, _ := was.Path.Split(); isStale(err) || err == nil && (at.path != was.Path || at.reached != above) {
		return spot{}, false, nil
	} else if err != nil || at.kind() != was.Kind || was.Kind == ports.Absent || was.Kind == ports.Directory {
		return at, err == nil && at.kind() == was.Kind, err
	}
	if err := l.plan.look(at.node); err != nil {
		return at, false, err
	}
	now, err := l.plan.disk.lookup(was.Path)
	return at, manifest.StampOf(now) == was.Stamp, err
}

func (l *landing) conflict(path project.Path) { l.conflicts = append(l.conflicts, path) }

// makeFolder lets a folder that someone else made too take in what the run put there.
func (l *landing) makeFolder(was manifest.Entry, info ports.Info) (made bool, err error) {
	if !l.admits(was.Path, ports.Directory) {
		return false, nil
	}
	at, intact, err := l.find(was)
	switch {
	case err != nil || at.kind() == ports.Directory:
	case !intact:
		l.conflict(was.Path)
		return false, nil
	default:
		_, err = l.plan.put(at, newFolder(info.Mode))
	}
	return err == nil, err
}

// setMode lands the new mode of a folder that was there before.
func (l *landing) setMode(was manifest.Entry, left fs.FileMode) error {
	mode := left | ownerRights
	if left == was.Mode || mode == was.Mode || !l.passes(was.Path, l.plan.check(was.Path, was.Kind)) {
		return nil
	}
	at, intact, err := l.find(was)
	if err == nil && intact {
		err = l.plan.describe(at.node)
	}
	switch {
	case err != nil || intact && at.node.before.Permissions.Mode == left:
		return err
	case !intact || at.node.before.Permissions.Mode != was.Mode:
		l.conflict(was.Path)
		return nil
	// Opening a folder to other users would let them at the hidden and protected entries in it.
	case mode&^was.Mode != 0 && !l.passes(was.Path, l.plan.checkMove(at.node, was.Path, was.Path)):
		return nil
	}
	return l.plan.setMode(at, mode)
}

// leaf lands a file or a link.
func (l *landing) leaf(in ports.DraftFolder, was manifest.Entry, info ports.Info) (err error) {
	path, after := was.Path, stateOf(info)
	// Build tools go by the order of their files' times.
	after.restored, after.linked = true, false
	if info.Kind == ports.RegularFile {
		after.open = l.source.opener(path, stateOf(info))
	} else if after.LinkTarget, err = in.ReadLink(info.Name); err != nil {
		return project.Explain(path, err)
	}
	if l.isUnchanged(was, info, after) || !l.admits(path, info.Kind) {
		return nil
	}
	at, intact, err := l.find(was)
	if err != nil || !intact {
		l.conflict(path)
		return err
	}
	// A file with holes, or with many names, costs a draft little and the project much.
	if after.Size > l.limit-l.bytes {
		return refusal.New(refusal.TooLarge, "the files are over %d bytes; the owner can raise limits.unpacked_bytes, or name a scratch folder in the task's writes", l.limit)
	}
	l.bytes += after.Size
	switch at.kind() {
	case ports.Link:
		err = l.plan.remove(at.node)
		at.node = nil
	case ports.RegularFile:
		err = l.plan.keep(at.node)
		after.Permissions = at.node.before.Permissions
		after.Permissions.Mode = info.Mode
	}
	if err == nil {
		_, err = l.plan.put(at, after)
	}
	return err
}

// isUnchanged is true of a file that the run opened for writing and left as it was.
func (l *landing) isUnchanged(was manifest.Entry, info ports.Info, after *state) bool {
	left := manifest.StampOf(info)
	sameTime := left.Modified == was.Modified
	if left.Kind != was.Kind || left.Size != was.Size || left.Mode != was.Mode || !sameTime && l.plan.isScratch(was.Path, was.Kind) {
		return false
	}
	at, intact, err := l.find(was)
	if err != nil || !intact || l.plan.describe(at.node) != nil {
		// What the run saw can no longer be read, which leaves the time to go by.
		return sameTime
	}
	same, err := holdSame(at.node.before, after, was.Path)
	return same && err == nil
}

// remove reports whether the entry is gone. A folder stays around anything that must.
func (l *landing) remove(was manifest.Entry) (gone bool, err error) {
	// A folder that only leads to writable ones is not the run's to remove, but they are.
	leads := was.Kind == ports.Directory && l.plan.check(was.Path, was.Kind) != nil
	if !l.admits(was.Path, was.Kind) {
		return false, nil
	}
	at, intact, err := l.find(was)
	if err != nil || at.node == nil {
		return err == nil, err
	}
	if !intact {
		l.conflict(was.Path)
		return false, nil
	}
	if was.Kind == ports.Directory {
		if emptied, err := l.empty(was.Path, func(string) bool { return false }); !emptied || leads {
			return false, err
		}
	}
	err = l.plan.remove(at.node)
	return err == nil, err
}

// empty removes what a folder held, but for the names that the run has there again, and reports whether nothing is left.
func (l *landing) empty(folder project.Path, again func(name string) bool) (emptied bool, err error) {
	was := l.before.Find(folder)
	at, intact, err := l.find(was)
	if err != nil || !intact || was.Unlisted {
		return false, err
	}
	if err := l.plan.list(at.node); err != nil {
		return false, err
	}
	for _, child := range at.node.children() {
		if !again(child.name) && child.kind != ports.Special {
			// One that the run never saw is a conflict, as it is not what the manifest has.
			_, failed := l.remove(l.before.Find(folder.Join(child.name)))
			if err = errors.Join(err, failed); err != nil {
				return false, err
			}
		}
	}
	return at.node.isEmpty(), nil
}
