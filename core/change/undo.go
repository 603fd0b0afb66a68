package change

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// UndoOptions narrow an undo.
type UndoOptions struct {
	// Paths limits it to these files and folders, by their earlier or later names.
	Paths []project.Path
	// SkipConflicts leaves alone what cannot be taken back, in place of refusing the whole.
	SkipConflicts bool
}

// Skipped is what an undo left alone because of [UndoOptions.SkipConflicts].
type Skipped struct {
	// Paths have changed since, and Changes have lost their copies.
	Paths   []project.Path
	Changes []Listed
	// Protected were changed by a task that had no draft. They are left alone whatever the options say.
	Protected []project.Path
}

// Undo fills in a new plan with the inverse of a run's net effect, under today's
// rules. The run is from [History.Run], or is one change. It is a conflict if a
// file has changed since, unless it is as it was before the run. The plan stays
// empty if all are.
func (p *Plan) Undo(run []Listed, options UndoOptions) (skipped Skipped, err error) {
	for _, listed := range run {
		if listed.Root != p.project.Root() {
			return skipped, refusal.New(refusal.Conflict, "change %s was made in another folder than project %s has now, so it cannot be undone here", listed.ID, p.project.Name())
		}
	}
	kept, missed := withoutGone(run)
	if len(missed) > 0 && !options.SkipConflicts {
		return skipped, copyGone(missed[0])
	}
	skipped.Changes = missed
	if len(kept) == 0 {
		return skipped, nil
	}
	u := &undoing{plan: p, run: kept, copies: &copies{history: p.history}, conflicts: map[int]bool{}}
	p.Hold(u.copies)
	if u.steps, err = u.copies.net(p.ctx, kept, true); err != nil {
		return skipped, err
	}
	p.widenForRuns(kept)
	u.choose(options.Paths)
	skipped.Protected = u.spareProtected()
	for _, listed := range kept {
		p.undoes = append(p.undoes, listed.ID)
	}
	// Leaving one entry alone can keep another from its place, so the plan is made afresh until it holds.
	for known := -1; known < len(u.conflicts); {
		known = len(u.conflicts)
		if err := u.fill(); err != nil {
			return skipped, err
		}
		if !options.SkipConflicts {
			break
		}
	}
	for _, i := range slices.Sorted(maps.Keys(u.conflicts)) {
		skipped.Paths = append(skipped.Paths, u.steps[i].path())
	}
	skipped.Paths = slices.Compact(skipped.Paths)
	if len(skipped.Paths) > 0 && !options.SkipConflicts {
		return skipped, refusal.New(refusal.Conflict, "nothing was undone, because of later changes to %s", ListPaths(skipped.Paths))
	}
	p.partial = len(skipped.Paths) > 0 || slices.Contains(u.chosen, false)
	p.Summary = undoSummary(kept, options.Paths)
	return skipped, nil
}

// ListPaths names the first few paths, and counts the rest.
func ListPaths(paths []project.Path) string {
	const named = 20
	names := make([]string, min(len(paths), named))
	for i := range names {
		names[i] = paths[i].String()
	}
	if len(paths) > named {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(paths)-named)
	}
	return strings.Join(names, ", ")
}

func undoSummary(run []Listed, paths []project.Path) string {
	verb, what := "undo", run[0].Summary
	if len(run) > 1 {
		what = fmt.Sprintf("%d changes, from %s on", len(run), what)
	} else if undone, isUndo := strings.CutPrefix(what, "undo: "); isUndo {
		verb, what = "redo", undone
	} else {
		what = strings.TrimPrefix(what, "redo: ")
	}
	if len(paths) > 0 {
		what += ", for " + ListPaths(paths)
	}
	return verb + ": " + what
}

// undoing is the work on one undo.
type undoing struct {
	plan   *Plan
	copies *copies
	run    []Listed
	// steps are the run's net effect. The next three are by their index.
	steps     []step
	chosen    []bool
	conflicts map[int]bool
	// found has the entries that the run left, where they are still there.
	found []spot
	// moved has the folders that the run moved, by their earlier paths.
	moved map[project.Path]*node
	// later is nil until it is needed.
	later *laterWork
}

func (u *undoing) choose(paths []project.Path) {
	u.chosen = make([]bool, len(u.steps))
	for i, s := range u.steps {
		u.chosen[i] = len(paths) == 0 || slices.ContainsFunc(paths, func(path project.Path) bool {
			// A folder above the path comes back or goes with it, but is not moved for its sake.
			above := !s.Moved && !s.setsMode() && s.kind() == ports.Directory && path.Within(s.path())
			return above || s.From != project.Top && s.From.Within(path) || s.To != project.Top && s.To.Within(path)
		})
	}
}

// spareProtected keeps a run that touched protected files undoable for the rest. The
// owner may have saved those while it ran, and no undo is to take that back.
func (u *undoing) spareProtected() (spared []project.Path) {
	if !slices.ContainsFunc(u.run, func(listed Listed) bool { return listed.InPlace }) {
		return nil
	}
	for i, s := range u.steps {
		if u.chosen[i] && refusal.Is(u.plan.check(s.path(), s.kind()), refusal.Protected) {
			u.chosen[i], spared = false, append(spared, s.path())
		}
	}
	return spared
}

// fill makes the plan from the steps that are not known to conflict, and notes those that do.
func (u *undoing) fill() error {
	p := u.plan
	p.tree, p.net = newTree(), nil
	u.found, u.moved = make([]spot, len(u.steps)), map[project.Path]*node{}
	var active []int
	for i := range u.steps {
		stands, err := u.examine(i)
		if err != nil {
			return err
		}
		if stands {
			active = append(active, i)
		}
	}
	for _, i := range active {
		if u.steps[i].Moved {
			u.found[i].node.detach()
		}
	}
	for _, i := range slices.Backward(active) {
		if u.steps[i].Before == nil {
			if err := u.takeAway(u.found[i]); err != nil {
				return err
			}
		}
	}
	slices.SortStableFunc(active, func(a, b int) int { return cmp.Compare(u.steps[a].From, u.steps[b].From) })
	for _, i := range active {
		if u.steps[i].Before != nil {
			if err := u.putBack(i); err != nil {
				return err
			}
		}
	}
	return u.takeAwayLeftFolders()
}

// locate is [Plan.locate] for a path whose folders may have become files, which then holds nothing.
func (u *undoing) locate(path project.Path) (at spot, reachable bool, err error) {
	at, err = u.plan.locate(path)
	if refusal.Is(err, refusal.InvalidPath, refusal.Exists) || err == nil && !hostpath.SameName(string(at.path), string(path)) {
		return spot{path: path}, false, nil
	}
	return at, err == nil, err
}

// holds reports whether a spot has the content of a state.
func (u *undoing) holds(at spot, want *state) (bool, error) {
	if at.node == nil || want == nil || at.node.kind != want.Kind {
		return false, nil
	}
	if err := u.plan.describe(at.node); err != nil {
		return false, err
	}
	return holdSame(at.node.after, want, at.path)
}

// examine reports whether a step is to be taken back. It notes a conflict unless that has happened already.
func (u *undoing) examine(i int) (stands bool, err error) {
	s := u.steps[i]
	wanted := u.chosen[i] && !u.conflicts[i] && s.kind() != ports.Special
	if s.After != nil && (wanted || s.Moved && s.kind() == ports.Directory) {
		if u.found[i], _, err = u.locate(s.To); err != nil {
			return false, err
		}
		switch {
		case u.found[i].kind() != ports.Directory:
		case s.Moved:
			u.moved[s.From] = u.found[i].node
		case s.Before == nil:
			// One listing spares a walk from the top for each file in it.
			if err := u.plan.list(u.found[i].node); err != nil {
				return false, err
			}
		}
	}
	if !wanted {
		return false, nil
	}
	if stands, err = u.holds(u.found[i], s.After); err != nil {
		return false, err
	}
	stands = stands || s.After == nil
	conflict := s.mixed
	if !stands {
		undone, err := u.isUndone(s, u.found[i])
		if err != nil {
			return false, err
		}
		conflict = !undone
	}
	if !conflict && (s.Moved && stands || s.Before == nil && !stands) {
		if conflict, err = u.strands(s); err != nil {
			return false, err
		}
	}
	if conflict {
		u.conflicts[i] = true
	}
	return stands && !conflict, nil
}

// isUndone reports whether an entry that is not as the step left it is as the step found it.
func (u *undoing) isUndone(s step, at spot) (bool, error) {
	if s.Before == nil {
		return at.node == nil, nil
	}
	if s.Moved || at.node == nil {
		var err error
		if at, _, err = u.locate(s.From); err != nil {
			return false, err
		}
	}
	return u.holds(at, s.Before)
}

// restoreOver is the earlier state of a file that the step replaced and that is
// as now. The permissions and attributes that someone has given it since stay.
func (s step) restoreOver(now *state) *state {
	again, left, have := s.Before.restore(), s.After.Permissions, now.Permissions
	if len(left.Exact) == 0 {
		return again // the step made it anew, so what it left is not known
	}
	if have.Mode != left.Mode {
		again.Permissions.Mode = have.Mode
	}
	if !bytes.Equal(have.Exact, left.Exact) {
		again.Permissions.Exact = have.Exact
	}
	for _, attribute := range have.Attributes {
		sameName := func(other ports.Attribute) bool { return bytes.Equal(other.Name, attribute.Name) }
		if i := slices.IndexFunc(left.Attributes, sameName); i < 0 || !bytes.Equal(left.Attributes[i].Value, attribute.Value) {
			others := slices.DeleteFunc(slices.Clone(again.Permissions.Attributes), sameName)
			again.Permissions.Attributes = append(others, attribute)
		}
	}
	return again
}

// takeAway removes what the run made. A folder that has come to hold other things stays, and is no conflict.
func (u *undoing) takeAway(at spot) error {
	if at.node.kind == ports.Directory {
		if err := u.plan.list(at.node); err != nil || !at.node.isEmpty() {
			return err
		}
	}
	u.plan.admit(at.node, at.path)
	if err := u.plan.checkMade(at.path, at.node.kind); err != nil {
		return err
	}
	return u.plan.remove(at.node)
}

// current says where an earlier path is in the plan's tree: a folder whose move is left alone keeps its later name.
func (u *undoing) current(earlier project.Path) (project.Path, bool) {
	for above, _ := earlier.Split(); above != project.Top; above, _ = above.Split() {
		if folder := u.moved[above]; folder != nil {
			path, attached := u.plan.tree.path(folder)
			return path.Join(string(earlier.Below(above))), attached
		}
	}
	return earlier, true
}

// putBack gives an entry of the earlier tree its content and its place again.
func (u *undoing) putBack(i int) error {
	p, s, found := u.plan, u.steps[i], u.found[i]
	if s.destroys() && s.writes() {
		p.admit(found.node, found.path)
		if err := cmp.Or(p.check(found.path, s.kind()), p.keep(found.node)); err != nil {
			return err
		}
		var err error
		if again := s.restoreOver(found.node.after); s.setsMode() {
			err = p.setMode(found, again.Permissions.Mode)
		} else {
			_, err = p.put(found, again)
		}
		if err != nil || !s.Moved {
			return err
		}
	}
	path, reachable := u.current(s.From)
	var at spot
	var err error
	if reachable {
		if at, reachable, err = u.locate(path); err != nil {
			return err
		}
	}
	if !reachable || at.node != nil {
		back, err := u.holds(at, s.Before)
		if s.Moved || !back {
			u.conflicts[i] = true
		}
		return err
	}
	if s.Moved {
		if err := p.checkMove(found.node, found.path, at.path); err != nil {
			return err
		}
		return p.attach(found.node, at)
	}
	// A key that was deleted while it was visible comes back hidden.
	p.admitPath(at.path)
	if err := p.checkMade(at.path, s.kind()); err != nil {
		return err
	}
	_, err = p.put(at, s.Before.restore())
	return err
}
