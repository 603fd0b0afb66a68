package change

import (
	"cmp"
	"io/fs"
	"slices"

	"github.com/hostkeep/hostkeep/core/internal/manifest"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/core/history/handles"
	"github.com/hostkeep/hostkeep/ports"
)

// Draft is what a task or command wrote, and the project's state when it began.
type Draft struct {
	history.Origin
	Files  ports.FolderDraft
	Before manifest.Manifest
}

// Land fills in an empty plan with what a draft does inside writes, under the project's rules for a run. The files that
// land may have limit bytes in all. It is a conflict if someone else has meanwhile changed what the draft changes.
// The history must be the one that the plan was begun with.
func Land(h *history.History, p *Plan, draft Draft, writes []project.Path, limit int64) (none history.Outcome, err error) {
	if err := p.checkKeeper(h); err != nil {
		return none, err
	}
	p.project, p.origin = p.project.ForRun(h.Files, writes), draft.Origin
	if err := p.project.CheckWalls(project.Top, ports.Directory); err != nil {
		return none, err
	}
	l := &landing{plan: p, before: draft.Before, source: handles.New(draftFiles{draft.Files}, ""), limit: limit}
	p.Hold(l.source)
	top, err := draft.Files.Changes()
	if err != nil {
		return none, err
	}
	defer top.Close()
	if err := l.folder(top, project.Top); err != nil {
		return none, err
	}
	if len(l.conflicts) > 0 {
		return none, refusal.New(refusal.Conflict, "someone else has changed %s since the run began", listPaths(slices.Compact(l.conflicts)))
	}
	l.Count(p.steps())
	p.origin.Scratch = l.Scratch
	return l.Outcome, nil
}

// draftFiles presents a draft as a filesystem with one root.
type draftFiles struct{ ports.FolderDraft }

func (d draftFiles) OpenRoot(string) (ports.Folder, error) { return d.Changes() }

// landing is the work on one draft. Nothing in the draft is trusted: each name goes through the plan's checks.
type landing struct {
	history.Outcome
	plan         *Plan
	before       manifest.Manifest
	source       *handles.Folders
	limit, bytes int64
	conflicts    []project.Path
}

// folder lands the entries of one of the draft's folders.
func (l *landing) folder(in ports.DraftFolder, path project.Path) error {
	entries, err := in.List()
	if err != nil {
		return project.Explain(path, err)
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	slices.Sort(names)
	if in.Replaces() && l.before.Find(path).Kind == ports.Directory {
		if _, err := l.empty(path, names); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := cmp.Or(l.plan.ctx.Err(), l.entry(in, name, path.Join(name))); err != nil {
			return err
		}
	}
	return nil
}

// entry lands one name. The draft lists a name that the run deleted, and reports it as absent.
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
		return l.fileOrLink(in, was, info)
	}
	if was.Kind == ports.Absent {
		if made, err := l.makeFolder(path, info.Mode); !made {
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
	err := l.plan.checkOrParent(path, kind)
	if err == nil && kind == ports.Link {
		// A link can stand in for a folder.
		err = l.plan.check(path, ports.Directory)
	}
	return l.passes(path, err)
}

// passes reports whether a check has passed, and otherwise notes the path in the outcome.
func (l *landing) passes(path project.Path, checked error) bool {
	switch {
	case refusal.Is(checked, refusal.ReadOnly):
		l.Discarded = append(l.Discarded, path)
	case checked != nil:
		l.Guarded = append(l.Guarded, path)
	}
	return checked == nil
}

// find returns an entry's location in the plan, and reports whether that is still as the run found it.
func (l *landing) find(was manifest.Entry) (at location, intact bool, err error) {
	at, err = l.plan.locate(was.Path)
	above, _ := was.Path.Split()
	switch {
	case delta.IsStale(err) || err == nil && (at.path != was.Path || at.reached != above):
		return location{}, false, nil
	case err != nil || at.kind() != was.Kind:
		return at, false, err
	case was.Kind == ports.Absent || was.Kind == ports.Directory:
		return at, true, nil
	}
	if err := l.plan.disk.Stat(at.node); err != nil {
		return at, false, err
	}
	now, err := l.plan.disk.Lookup(was.Path)
	return at, manifest.StampOf(now) == was.Stamp, err
}

func (l *landing) conflict(path project.Path) { l.conflicts = append(l.conflicts, path) }

// makeFolder lands a new folder. If someone else has made it too, the run's files go into theirs.
func (l *landing) makeFolder(path project.Path, mode fs.FileMode) (made bool, err error) {
	if !l.admits(path, ports.Directory) {
		return false, nil
	}
	at, intact, err := l.find(manifest.Entry{Path: path})
	switch {
	case err != nil || at.kind() == ports.Directory:
	case !intact:
		l.conflict(path)
		return false, nil
	default:
		err = l.plan.put(at, delta.NewFolder(mode))
	}
	return err == nil, err
}

// setMode lands the mode that the run left on a folder that was there before.
func (l *landing) setMode(was manifest.Entry, left fs.FileMode) error {
	mode := left | delta.OwnerRights
	if left == was.Mode || mode == was.Mode || !l.passes(was.Path, l.plan.check(was.Path, was.Kind)) {
		return nil
	}
	at, intact, err := l.find(was)
	if err == nil && intact {
		err = l.plan.disk.Describe(at.node)
	}
	switch {
	case err != nil || intact && at.node.Before.Permissions.Mode == left:
		return err
	case !intact || at.node.Before.Permissions.Mode != was.Mode:
		l.conflict(was.Path)
		return nil
	// Opening a folder to other users would expose any hidden and protected entries in it. A move is checked for just those.
	case mode&^was.Mode != 0 && !l.passes(was.Path, l.plan.checkMove(at, was.Path)):
		return nil
	}
	return l.plan.put(at, at.node.After.WithMode(mode))
}

func (l *landing) fileOrLink(in ports.DraftFolder, was manifest.Entry, info ports.Info) (err error) {
	path, after := was.Path, delta.StateOf(info)
	// Build tools go by the order of their files' times.
	after.KeepsTime, after.Linked = true, false
	if info.Kind == ports.RegularFile {
		after.Open = l.source.Opener(path, delta.StateOf(info))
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
	// A sparse file, or one with many hard links, takes little room in the draft and much in the project.
	if after.Size > l.limit-l.bytes {
		return refusal.New(refusal.TooLarge,
			"the files are over %d bytes; the owner can raise limits.unpacked_bytes, or name a scratch folder in the task's writes", l.limit)
	}
	l.bytes += after.Size
	switch at.kind() {
	case ports.Link:
		err = l.plan.remove(at.node)
		at.node = nil
	case ports.RegularFile:
		err = l.plan.reserveCopy(at.node)
		after.Permissions = at.node.Before.Permissions
		after.Permissions.Mode = info.Mode
	}
	if err != nil {
		return err
	}
	return l.plan.put(at, after)
}

// isUnchanged is true of a file that the run opened for writing and left as it was.
func (l *landing) isUnchanged(was manifest.Entry, info ports.Info, after *delta.State) bool {
	left := manifest.StampOf(info)
	sameTime := left.Modified == was.Modified
	if left.Kind != was.Kind || left.Size != was.Size || left.Mode != was.Mode || !sameTime && l.plan.isScratch(was.Path, was.Kind) {
		return false
	}
	at, intact, err := l.find(was)
	if err != nil || !intact || l.plan.disk.Describe(at.node) != nil {
		// What the run saw can no longer be read, so only the time can be compared.
		return sameTime
	}
	same, err := delta.SameContent(at.node.Before, after, was.Path)
	return same && err == nil
}

// remove lands a deletion, and reports whether the entry is gone. A folder stays if anything in it has to.
func (l *landing) remove(was manifest.Entry) (gone bool, err error) {
	if !l.admits(was.Path, was.Kind) {
		return false, nil
	}
	// The run may not remove a folder that only leads to writable ones, but it may remove those.
	onlyParent := was.Kind == ports.Directory && l.plan.check(was.Path, was.Kind) != nil
	at, intact, err := l.find(was)
	if err != nil || at.node == nil {
		return err == nil, err
	}
	if !intact {
		l.conflict(was.Path)
		return false, nil
	}
	if was.Kind == ports.Directory {
		if emptied, err := l.empty(was.Path, nil); !emptied || onlyParent {
			return false, err
		}
	}
	err = l.plan.remove(at.node)
	return err == nil, err
}

// empty removes what a folder held, except the sorted names that the run has there again. It reports whether nothing is left.
func (l *landing) empty(folder project.Path, except []string) (emptied bool, err error) {
	was := l.before.Find(folder)
	at, intact, err := l.find(was)
	if err != nil || !intact || was.Unlisted {
		return false, err
	}
	if err := l.plan.list(at.node); err != nil {
		return false, err
	}
	for _, child := range at.node.Children() {
		if _, excepted := slices.BinarySearch(except, child.Name); excepted || child.Kind == ports.Special {
			continue
		}
		// An entry that the run never saw is not in the manifest, which makes it a conflict.
		if _, err := l.remove(l.before.Find(folder.Join(child.Name))); err != nil {
			return false, err
		}
	}
	return at.node.IsEmpty(), nil
}
