package change

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/hostkeep/hostkeep/core/internal/manifest"
	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/ports"
)

// Observe keeps what has happened to the files of a lease's baseline as a finished change, without what
// Hostkeep's own changes did in that time. It returns the change's id, or "" if nothing is left to keep.
// The caller has locked the project. Run is the one that the baseline was kept for.
func (h *History) Observe(ctx context.Context, run *project.Project, lease *Lease, record Record, listings *statcache.Cache) (id string, outcome Outcome, err error) {
	o := &observing{plan: h.NewPlan(ctx, run), copies: &copies{history: h}, writes: run.Settings().Write, room: h.options.KeepBytes / shownShare}
	defer o.plan.Close()
	defer o.copies.Close()
	if o.baseline, err = h.loadBaseline(lease.Baseline); err != nil {
		return "", outcome, err
	}
	if err := o.walk(ctx, listings); err != nil {
		return "", outcome, err
	}
	earlier := o.differences()
	if len(earlier) == 0 {
		return "", outcome, nil
	}
	if earlier, err = o.afterOwnChanges(ctx, earlier, lease); err != nil {
		return "", outcome, err
	}
	for _, path := range slices.Sorted(maps.Keys(earlier)) {
		now := o.now.Find(path)
		// Days may pass between a crash and the next start, and what came after the task's time was up is the owner's.
		if !o.isKnown(path) || max(now.Touched, now.Modified) > lease.Until.UnixNano() && !h.options.Alive(lease.Process) {
			continue
		}
		if err := o.compare(earlier[path], now); err != nil {
			return "", outcome, err
		}
	}
	o.count(o.steps)
	if len(o.steps) == 0 {
		return "", o.Outcome, nil
	}
	record.ID, record.Project, record.Root, record.Source = h.NewID(), run.Name(), run.Root(), run.Settings().Source
	size, err := h.keep(record, o.steps, false)
	if err != nil {
		return "", outcome, err
	}
	h.grow(record.ID, size)
	return record.ID, o.Outcome, nil
}

// observing is the work on one lease.
type observing struct {
	Outcome
	plan     *Plan
	copies   *copies
	writes   []project.Path
	baseline *baseline
	now      manifest.Manifest
	// unlisted are the folders that could not be entered, then or now.
	unlisted []project.Path
	steps    []step
	// room is how many more bytes of new text may be kept to be shown.
	room int64
}

func (o *observing) watches(path project.Path, kind ports.Kind) bool {
	return watches(o.plan.project, o.writes, path, kind)
}

func (o *observing) walk(ctx context.Context, listings *statcache.Cache) error {
	top, err := o.plan.project.Locate(project.Top)
	if err != nil {
		return err
	}
	defer top.Close()
	o.now = make(manifest.Manifest, 0, len(o.baseline.entries))
	return top.Walk(ctx, project.Walk{
		Ahead: true, Describe: true, Cache: listings,
		Unreadable: func(path project.Path, _ error) { o.unlisted = append(o.unlisted, path) },
		Visit: func(entry project.Entry) error {
			if o.watches(entry.Path, entry.Kind) {
				info, _ := entry.Info() // One that has just gone is absent.
				o.now.Add(entry.Path, info)
			} else if !slices.ContainsFunc(o.writes, func(path project.Path) bool { return path.Within(entry.Path) }) {
				return fs.SkipDir
			}
			return nil
		},
	})
}

// differences returns the earlier state, or nil for none, of each path whose stamp is not what it was.
func (o *observing) differences() map[project.Path]*state {
	earlier, before := map[project.Path]*state{}, o.baseline.entries
	for b, a := range manifest.Pairs(before, o.now) {
		switch {
		case b >= 0 && before[b].Unlisted:
			o.unlisted = append(o.unlisted, before[b].Path)
		case b >= 0 && (a < 0 || before[b].Stamp != o.now[a].Stamp):
			earlier[before[b].Path] = o.copies.stateIn(o.baseline, b)
		case b < 0 && earlier[o.now[a].Path] == nil:
			earlier[o.now[a].Path] = nil
		}
	}
	return earlier
}

func (o *observing) isKnown(path project.Path) bool {
	return !slices.ContainsFunc(o.unlisted, path.Within)
}

// afterOwnChanges carries the earlier states through the changes that were kept while the task ran.
func (o *observing) afterOwnChanges(ctx context.Context, earlier map[project.Path]*state, lease *Lease) (map[project.Path]*state, error) {
	var own []Listed
	for listed, err := range o.plan.history.List(Filter{Roots: []string{lease.Root}, Since: lease.Since}) {
		if err != nil {
			return nil, err
		}
		if !listed.Gone {
			own = append(own, listed)
		}
	}
	slices.Reverse(own)
	steps, err := o.copies.net(ctx, own, true)
	if err != nil || len(steps) == 0 {
		return earlier, err
	}
	destroyed, forwards, backwards := map[project.Path]bool{}, moves{}, moves{}
	for _, s := range steps {
		destroyed[s.From] = s.destroys()
		if s.Moved {
			forwards[s.From], backwards[s.To] = s.To, s.From
		}
	}
	later := map[project.Path]*state{}
	for path := range earlier {
		// The baseline knows nothing of what was moved in from elsewhere.
		if o.watches(backwards.follow(path), ports.RegularFile) {
			later[path] = nil
		}
	}
	carry := func(path project.Path, s *state) {
		if o.watches(path, s.Kind) {
			later[path] = s
		}
	}
	for path, s := range earlier {
		if s != nil && !destroyed[path] {
			carry(forwards.follow(path), s)
		}
	}
	for _, s := range steps {
		if s.writes() {
			s.After.complete = s.After.Kind != ports.RegularFile || s.After.open != nil
			carry(s.To, s.After)
		}
	}
	return later, nil
}

// moves has the new path of each entry that was moved.
type moves map[project.Path]project.Path

// follow says where a path went, by itself or with a folder.
func (m moves) follow(path project.Path) project.Path {
	for above := path; above != project.Top; above, _ = above.Split() {
		if to, moved := m[above]; moved {
			return to.Join(string(path.Below(above)))
		}
	}
	return path
}

// compare adds the steps from an entry's earlier state, which may be nil, to how it is now.
func (o *observing) compare(before *state, now manifest.Entry) error {
	path := now.Path
	var after *state
	if now.Kind != ports.Absent {
		after = o.stateNow(now)
	}
	if before != nil && after != nil && before.Permissions.Mode == after.Permissions.Mode {
		if same, err := holdSame(before, after, path); same && err == nil {
			return nil
		}
	}
	if before != nil && !before.complete {
		o.Unkept = append(o.Unkept, path)
		return nil
	}
	if err := o.hold(after, path); err != nil {
		return err
	}
	if before != nil && after != nil && before.Kind == after.Kind && after.Kind != ports.Link {
		o.steps = append(o.steps, step{From: path, To: path, Before: before, After: after})
		return nil
	}
	if before != nil {
		o.steps = append(o.steps, step{From: path, Before: before})
	}
	if after != nil {
		o.steps = append(o.steps, step{To: path, After: after})
	}
	return o.plan.ctx.Err()
}

// stateNow goes by the stamp alone for an entry that cannot be read.
func (o *observing) stateNow(now manifest.Entry) *state {
	if found, err := o.plan.stateAt(now); err == nil {
		return found
	}
	return stateOfEntry(now)
}

// hold takes a new file's text away from the project, where others can change it. Of any other file it keeps no bytes.
func (o *observing) hold(file *state, path project.Path) error {
	if file == nil || file.open == nil {
		return nil
	}
	var data []byte
	var err error
	if file.Size <= min(o.room, comparedBytes) {
		data, err = file.read(path)
	} else if file.Size <= comparedBytes {
		err = file.writeTo(io.Discard, path)
	}
	file.open = nil
	if err != nil || int64(len(data)) != file.Size || file.Size > 0 && !mayBeText(data) {
		return nil //nolint:nilerr // Its stamp stands for its content.
	}
	o.room -= file.Size
	file.open, file.inMemory = Bytes(data).Open, true
	return o.plan.spool.take(file, nil)
}
