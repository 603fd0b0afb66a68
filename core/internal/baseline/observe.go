package baseline

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"slices"

	"github.com/hostkeep/hostkeep/core/internal/manifest"
	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/core/history/handles"
	"github.com/hostkeep/hostkeep/ports"
)

// Observed is what a task did in place.
type Observed struct {
	history.Outcome
	// Change is the id that it is kept under, or "" if nothing was left to keep.
	Change string
	// Notes are for the answer, as from [history.History.MakeRoom].
	Notes []string
}

// Observe keeps what has happened to the files of a lease's baseline as a finished change, leaving out what Hostkeep's
// own changes did in that time. The caller has locked the project. Run is the one that the baseline was kept for.
func Observe(
	ctx context.Context, h *history.History, run *project.Project, lease *history.Lease, record history.Record, listings *statcache.Cache,
) (Observed, error) {
	o := &observer{
		scope: scopeOf(run), history: h, lease: lease, reader: h.NewReader(), disk: handles.New(h.Files, run.Root()),
		spool: delta.Spool{Create: h.Scratch}, room: h.ShownBytes(),
	}
	defer o.spool.Close()
	defer o.disk.Close()
	defer o.reader.Close()
	if err := o.findSteps(ctx, listings); err != nil {
		return Observed{}, err
	}
	o.Count(o.steps)
	if len(o.steps) == 0 {
		return Observed{Outcome: o.Outcome}, nil
	}
	record.ID = h.NewID()
	size, err := h.Keep(record.In(run), o.steps, false)
	if err != nil {
		return Observed{}, err
	}
	return Observed{o.Outcome, record.ID, h.MakeRoom(record.ID, size)}, nil
}

// observer is the work on one lease.
type observer struct {
	history.Outcome
	scope
	history *history.History
	lease   *history.Lease
	reader  *history.Reader
	disk    *handles.Folders
	spool   delta.Spool
	// room is how many more bytes of new text may be kept to be shown.
	room int64
	// unlisted are the folders that could not be entered, before the run or after it.
	unlisted []project.Path
	steps    []delta.Step
}

// states has the earlier state of each path that may have changed, or nil where there was nothing.
type states map[project.Path]*delta.State

func (o *observer) findSteps(ctx context.Context, listings *statcache.Cache) error {
	baseline, err := loadIndex(o.history.Store, o.lease.Baseline)
	if err != nil {
		return err
	}
	today, err := o.walk(ctx, listings, len(baseline.entries))
	if err != nil {
		return err
	}
	earlier := o.differences(baseline, today)
	if len(earlier) == 0 {
		return nil
	}
	if earlier, err = o.afterOwnChanges(ctx, earlier); err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(earlier)) {
		now := today.Find(path)
		// Days may pass between a crash and the next start, and what came after the task's time was up is the owner's.
		isOwners := max(now.Touched, now.Modified) > o.lease.Until.UnixNano() && !o.history.Alive(o.lease.Process)
		if isOwners || slices.ContainsFunc(o.unlisted, path.Within) {
			continue
		}
		if err := cmp.Or(o.compare(earlier[path], now), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// walk lists the covered entries as they are now. It expects about that many.
func (o *observer) walk(ctx context.Context, listings *statcache.Cache, expected int) (manifest.Manifest, error) {
	top, err := o.run.Locate(project.Top)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	found := make(manifest.Manifest, 0, expected)
	err = top.Walk(ctx, project.Walk{
		Ahead: true, Describe: true, Cache: listings,
		Unreadable: func(path project.Path, _ error) { o.unlisted = append(o.unlisted, path) },
		Visit: func(entry project.Entry) error {
			if o.covers(entry.Path, entry.Kind) {
				info, _ := entry.Info() // one that has just gone is absent
				found.Add(entry.Path, info)
			} else if !slices.ContainsFunc(o.writes, func(path project.Path) bool { return path.Within(entry.Path) }) {
				return fs.SkipDir
			}
			return nil
		},
	})
	return found, err
}

// differences returns the paths whose stamps are not what they were.
func (o *observer) differences(baseline *index, after manifest.Manifest) states {
	earlier, before := states{}, baseline.entries
	for b, a := range manifest.Pairs(before, after) {
		switch {
		case b >= 0 && before[b].Unlisted:
			o.unlisted = append(o.unlisted, before[b].Path)
		case b >= 0 && (a < 0 || before[b].Stamp != after[a].Stamp):
			earlier[before[b].Path] = baseline.state(o.reader, b)
		case b < 0 && earlier[after[a].Path] == nil:
			earlier[after[a].Path] = nil
		}
	}
	return earlier
}

// ownSteps returns the net effect of the changes that Hostkeep made while the task ran.
func (o *observer) ownSteps(ctx context.Context) ([]delta.Step, error) {
	var own []history.Listed
	for listed, err := range o.history.List(history.Filter{Roots: []string{o.lease.Root}, Since: o.lease.Since}) {
		if err != nil {
			return nil, err
		}
		if !listed.Gone {
			own = append(own, listed)
		}
	}
	slices.Reverse(own)
	return o.reader.Net(ctx, own, delta.CompareTimes)
}

// afterOwnChanges applies Hostkeep's own changes to the earlier states, so that they do not count as the task's.
func (o *observer) afterOwnChanges(ctx context.Context, earlier states) (states, error) {
	steps, err := o.ownSteps(ctx)
	if err != nil || len(steps) == 0 {
		return earlier, err
	}
	destroyed, forwards, backwards := map[project.Path]bool{}, moves{}, moves{}
	for _, s := range steps {
		destroyed[s.From] = s.Destroys()
		if s.Moved {
			forwards[s.From], backwards[s.To] = s.To, s.From
		}
	}
	later := states{}
	for path := range earlier {
		// The baseline knows nothing of what was moved in from elsewhere.
		if o.covers(backwards.follow(path), ports.RegularFile) {
			later[path] = nil
		}
	}
	set := func(path project.Path, s *delta.State) {
		if o.covers(path, s.Kind) {
			later[path] = s
		}
	}
	for path, s := range earlier {
		if s != nil && !destroyed[path] {
			set(forwards.follow(path), s)
		}
	}
	for _, s := range steps {
		if s.Writes() {
			s.After.Complete = s.After.Kind != ports.RegularFile || s.After.Open != nil
			set(s.To, s.After)
		}
	}
	return later, nil
}

// moves has the new path of each entry that was moved.
type moves map[project.Path]project.Path

// follow says where a path went, by itself or with a folder above it.
func (m moves) follow(path project.Path) project.Path {
	for above := path; above != project.Top; above, _ = above.Split() {
		if to, moved := m[above]; moved {
			return to.Join(string(path.Below(above)))
		}
	}
	return path
}

// compare adds the steps from an entry's earlier state, which may be nil, to how it is now.
func (o *observer) compare(before *delta.State, now manifest.Entry) error {
	path := now.Path
	var after *delta.State
	if now.Kind != ports.Absent {
		after = describe(o.disk, now)
	}
	if before != nil && after != nil && before.Permissions.Mode == after.Permissions.Mode {
		if same, err := delta.SameContent(before, after, path); same && err == nil {
			return nil
		}
	}
	if before != nil && !before.Complete {
		o.Unkept = append(o.Unkept, path)
		return nil
	}
	if err := o.detach(after, path); err != nil {
		return err
	}
	if before != nil && after != nil && before.Kind == after.Kind && after.Kind != ports.Link {
		o.steps = append(o.steps, delta.Step{From: path, To: path, Before: before, After: after})
		return nil
	}
	if before != nil {
		o.steps = append(o.steps, delta.Step{From: path, Before: before})
	}
	if after != nil {
		o.steps = append(o.steps, delta.Step{To: path, After: after})
	}
	return nil
}

// detach stops a state from reading the project, where others can change the file. It copies the
// text of a file that a diff would show. Any other file is known by its hash or, if it is large, by its stamp.
func (o *observer) detach(file *delta.State, path project.Path) error {
	if file == nil || file.Open == nil {
		return nil
	}
	var data []byte
	var err error
	if file.Size <= min(o.room, delta.ComparedBytes) {
		data, err = file.Read(path)
	} else if file.Size <= delta.ComparedBytes {
		_, err = file.Hash(path)
	}
	file.Open = nil
	if err != nil || int64(len(data)) != file.Size || file.Size > 0 && !delta.MayBeText(data) {
		return nil //nolint:nilerr // a file that cannot be read is known by its stamp
	}
	o.room -= file.Size
	file.Open, file.InMemory = delta.FromMemory(data), true
	return o.spool.Add(file, nil)
}
