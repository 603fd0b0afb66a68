package change

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// inverter fills a plan with the inverse of the steps of a run of changes.
type inverter struct {
	plan   *Plan
	reader *history.Reader
	run    []history.Listed
	// steps are the run's net effect. The next three go by their index.
	steps     []delta.Step
	chosen    []bool
	conflicts map[int]bool
	// found has what is now at the path where each step left its entry.
	found []location
	// moved has the folders that the run moved, by their earlier paths.
	moved map[project.Path]*delta.Node
	// later is nil until it is needed.
	later *laterWork
}

// choose marks the steps that concern paths, or all if there are none. If a task wrote in place, it leaves out and
// returns the protected ones: the owner may have saved those files while it ran, and no undo is to take that back.
func (v *inverter) choose(paths []project.Path) (protected []project.Path) {
	inPlace := slices.ContainsFunc(v.run, func(listed history.Listed) bool { return listed.InPlace })
	v.chosen = make([]bool, len(v.steps))
	for i, s := range v.steps {
		v.chosen[i] = len(paths) == 0 || slices.ContainsFunc(paths, func(path project.Path) bool { return concerns(s, path) })
		if v.chosen[i] && inPlace && refusal.Is(v.plan.check(s.Path(), s.Kind()), refusal.Protected) {
			v.chosen[i] = false
			protected = append(protected, s.Path())
		}
	}
	return protected
}

func concerns(s delta.Step, path project.Path) bool {
	// A folder above the path comes back or goes with it, but is not moved for its sake.
	above := !s.Moved && !s.SetsMode() && s.Kind() == ports.Directory && path.Within(s.Path())
	return above || s.From != project.Top && s.From.Within(path) || s.To != project.Top && s.To.Within(path)
}

// fill makes the plan from the chosen steps that are not known to conflict, and notes those that turn out to.
func (v *inverter) fill() error {
	v.plan.Discard()
	v.found, v.moved = make([]location, len(v.steps)), map[project.Path]*delta.Node{}
	var active []int
	for i := range v.steps {
		takeBack, err := v.examine(i)
		if err != nil {
			return err
		}
		if takeBack {
			active = append(active, i)
		}
	}
	// All names are freed before any is used again.
	for _, i := range active {
		if v.steps[i].Moved {
			v.found[i].node.Detach()
		}
	}
	for _, i := range slices.Backward(active) {
		if v.steps[i].Before == nil {
			if err := v.removeMade(v.found[i]); err != nil {
				return err
			}
		}
	}
	slices.SortStableFunc(active, func(a, b int) int { return cmp.Compare(v.steps[a].From, v.steps[b].From) })
	for _, i := range active {
		if v.steps[i].Before != nil {
			if err := v.putBack(i); err != nil {
				return err
			}
		}
	}
	return v.removeLeftFolders()
}

// locate is [Plan.locate] for a path whose folders may have become files. Such a path is not reachable, and holds nothing.
func (v *inverter) locate(path project.Path) (at location, reachable bool, err error) {
	at, err = v.plan.locate(path)
	if refusal.Is(err, refusal.InvalidPath, refusal.Exists) || err == nil && !hostpath.SameName(string(at.path), string(path)) {
		return location{path: path}, false, nil
	}
	return at, err == nil, err
}

// holds reports whether a location has the content of a state.
func (v *inverter) holds(at location, want *delta.State) (bool, error) {
	if at.node == nil || want == nil || at.node.Kind != want.Kind {
		return false, nil
	}
	if err := v.plan.disk.Describe(at.node); err != nil {
		return false, err
	}
	return delta.SameContent(at.node.After, want, at.path)
}

// findResult fills in found for a step that left an entry.
func (v *inverter) findResult(i int) (err error) {
	s := v.steps[i]
	v.found[i], _, err = v.locate(s.To)
	switch {
	case err != nil || v.found[i].kind() != ports.Directory:
	case s.Moved:
		v.moved[s.From] = v.found[i].node
	case s.Before == nil:
		// One listing saves a walk from the top for each file in the folder.
		err = v.plan.list(v.found[i].node)
	}
	return err
}

// examine reports whether a step is to be taken back. If it cannot be, and has not been already, that is a conflict.
func (v *inverter) examine(i int) (takeBack bool, err error) {
	s := v.steps[i]
	wanted := v.chosen[i] && !v.conflicts[i] && s.Kind() != ports.Special
	if s.After != nil && (wanted || s.Moved && s.Kind() == ports.Directory) {
		err = v.findResult(i)
	}
	if err != nil || !wanted {
		return false, err
	}
	asLeft, err := v.holds(v.found[i], s.After)
	if err != nil {
		return false, err
	}
	asLeft = asLeft || s.After == nil
	conflict := s.Mixed
	if !asLeft {
		undone, err := v.isUndone(s, v.found[i])
		if err != nil {
			return false, err
		}
		conflict = !undone
	}
	if !conflict && (s.Moved && asLeft || s.Before == nil && !asLeft) {
		if conflict, err = v.isNeededLater(s); err != nil {
			return false, err
		}
	}
	if conflict {
		v.conflicts[i] = true
	}
	return asLeft && !conflict, nil
}

// isUndone reports whether an entry that is not as the step left it is as the step found it.
func (v *inverter) isUndone(s delta.Step, at location) (_ bool, err error) {
	if s.Before == nil {
		return at.node == nil, nil
	}
	if s.Moved || at.node == nil {
		if at, _, err = v.locate(s.From); err != nil {
			return false, err
		}
	}
	return v.holds(at, s.Before)
}

// removeMade removes an entry that the run made. A folder that has come to hold other things stays, and is no conflict.
func (v *inverter) removeMade(at location) error {
	if at.node.Kind == ports.Directory {
		if err := v.plan.list(at.node); err != nil || !at.node.IsEmpty() {
			return err
		}
	}
	v.plan.allowPresentation(at.node, at.path)
	if err := v.plan.checkOrParent(at.path, at.node.Kind); err != nil {
		return err
	}
	return v.plan.remove(at.node)
}

// putBack gives an entry of the earlier tree its content and its place again.
func (v *inverter) putBack(i int) error {
	p, s, found := v.plan, v.steps[i], v.found[i]
	if s.Replaces() {
		if err := v.restoreContent(s, found); err != nil || !s.Moved {
			return err
		}
	}
	at, reachable, err := v.locateEarlier(s.From)
	if err != nil {
		return err
	}
	if !reachable || at.node != nil {
		back, err := v.holds(at, s.Before)
		if s.Moved || !back {
			v.conflicts[i] = true
		}
		return err
	}
	if s.Moved {
		if err := p.checkMove(found, at.path); err != nil {
			return err
		}
		return p.attach(found.node, at)
	}
	// The file was visible when it was deleted. If it is a key after all, it comes back hidden.
	p.presentations[at.path] = true
	if err := p.checkOrParent(at.path, s.Kind()); err != nil {
		return err
	}
	return p.put(at, s.Before.Restored())
}

// locateEarlier finds a path of the earlier tree in the plan's. A folder whose move is left alone keeps its later name.
func (v *inverter) locateEarlier(earlier project.Path) (at location, reachable bool, err error) {
	for above, _ := earlier.Split(); above != project.Top; above, _ = above.Split() {
		if folder := v.moved[above]; folder != nil {
			path, attached := v.plan.tree.Path(folder)
			if !attached {
				return location{}, false, nil
			}
			return v.locate(path.Join(string(earlier.Below(above))))
		}
	}
	return v.locate(earlier)
}

// restoreContent takes back the replacement of a file, or the change of a folder's mode.
func (v *inverter) restoreContent(s delta.Step, found location) error {
	p := v.plan
	if err := cmp.Or(p.checkEntry(found.node, found.path), p.reserveCopy(found.node)); err != nil {
		return err
	}
	now, again := found.node.After, s.Before.Restored()
	again.Permissions = keepLaterPermissions(again.Permissions, s.After.Permissions, now.Permissions)
	if s.SetsMode() {
		again = now.WithMode(again.Permissions.Mode)
	}
	return p.put(found, again)
}

// keepLaterPermissions returns the earlier permissions, with whatever someone has changed between those that a step left and today's.
func keepLaterPermissions(earlier, left, now ports.Permissions) ports.Permissions {
	if len(left.Exact) == 0 {
		return earlier // the step made the entry anew, so what it left is not known
	}
	if now.Mode != left.Mode {
		earlier.Mode = now.Mode
	}
	if !bytes.Equal(now.Exact, left.Exact) {
		earlier.Exact = now.Exact
	}
	for _, attribute := range now.Attributes {
		sameName := func(other ports.Attribute) bool { return bytes.Equal(other.Name, attribute.Name) }
		if i := slices.IndexFunc(left.Attributes, sameName); i < 0 || !bytes.Equal(left.Attributes[i].Value, attribute.Value) {
			earlier.Attributes = append(slices.DeleteFunc(slices.Clone(earlier.Attributes), sameName), attribute)
		}
	}
	return earlier
}
