package change

import (
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/ports"
)

// laterWork is the net effect of the other changes that were made since an undo's run began.
type laterWork struct {
	// workedIn has the folders above all that they touched, and movedAway the paths that they renamed.
	workedIn, movedAway map[project.Path]bool
}

// isNeededLater reports whether another kept change depends on where the step left its entry:
// it worked inside a folder that would move back, or it moved away what would be removed.
func (v *inverter) isNeededLater(s delta.Step) (_ bool, err error) {
	if s.Moved && s.Kind() != ports.Directory {
		return false, nil
	}
	if v.later == nil {
		if v.later, err = v.findLaterWork(); err != nil {
			return false, err
		}
	}
	if s.Moved {
		return v.later.workedIn[s.To], nil
	}
	for path := range s.To.Descent() {
		if v.later.movedAway[path] {
			return true, nil
		}
	}
	return false, nil
}

func (v *inverter) findLaterWork() (*laterWork, error) {
	others, err := v.plan.history.Run(history.Filter{Roots: []string{v.run[0].Root}, First: v.run[0].ID})
	if err != nil {
		return nil, err
	}
	others, _ = history.SplitGone(slices.DeleteFunc(others, func(l history.Listed) bool {
		_, isOurs := slices.BinarySearch(v.plan.undoes, l.ID)
		return isOurs
	}))
	steps, err := v.reader.Net(v.plan.ctx, others, delta.IgnoreTimes)
	later := &laterWork{workedIn: map[project.Path]bool{}, movedAway: map[project.Path]bool{}}
	for _, s := range steps {
		above, _ := s.Path().Split()
		for folder := range above.Descent() {
			later.workedIn[folder] = true
		}
		if s.Moved {
			later.movedAway[s.From] = true
		}
	}
	return later, err
}

// removeLeftFolders removes the folders that this undo empties, if an earlier undo had
// to leave them. Two files that share a new folder can thus be undone in either order.
func (v *inverter) removeLeftFolders() error {
	emptied, anyEmptied := map[project.Path]bool{}, false
	for i, at := range v.found {
		_, seen := emptied[at.reached]
		removed := v.steps[i].Before == nil && at.node != nil && at.node.Parent == nil
		if seen || !removed || at.folder.Parent == nil {
			continue
		}
		if err := v.plan.list(at.folder); err != nil {
			return err
		}
		emptied[at.reached] = at.folder.IsEmpty()
		anyEmptied = anyEmptied || emptied[at.reached]
	}
	if !anyEmptied {
		return nil
	}
	left, err := v.leftFolders()
	if err != nil {
		return err
	}
	for _, path := range slices.Backward(left) {
		if !emptied[path] {
			continue
		}
		at, _, err := v.locate(path)
		if err == nil && at.kind() == ports.Directory && !at.node.IsNew() && v.plan.checkOrParent(at.path, ports.Directory) == nil {
			err = v.removeMade(at)
			emptied[at.reached] = true
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// leftFolders returns, sorted, the folders that earlier changes made, and that their undos had to leave while this run stood.
func (v *inverter) leftFolders() (left []project.Path, err error) {
	h, first, last := v.plan.history, v.run[0], v.run[len(v.run)-1]
	for undo, err := range h.List(history.Filter{Roots: []string{first.Root}, First: last.ID}) {
		if err != nil {
			return nil, err
		}
		if undo.ID == last.ID || len(undo.Undoes) != 1 || undo.Undoes[0] > first.ID || undo.UndoneBy != "" {
			continue
		}
		undone, err := h.Find(undo.Undoes[0])
		if err != nil || undone.Gone || undo.Gone {
			continue
		}
		steps, err := v.reader.Net(v.plan.ctx, []history.Listed{undone, undo}, delta.IgnoreTimes)
		if err != nil {
			return nil, err
		}
		for _, s := range steps {
			if s.Before == nil && s.Kind() == ports.Directory {
				left = append(left, s.To)
			}
		}
	}
	slices.Sort(left)
	return left, nil
}
