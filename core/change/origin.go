package change

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/ports"
)

// Origin says which run of a program made a change. It is zero for a file tool's.
type Origin struct {
	// Run is the run's id, which is also its job's.
	Run string `json:"run,omitempty"`
	// Task is the task's name. A command has none, and has its Command instead.
	Task    string   `json:"task,omitempty"`
	Command []string `json:"command,omitempty"`
	// Writes are where a task could write, and so where its change can be undone
	// whatever the project's write setting says. An undo of that change has them too.
	Writes []project.Path `json:"writes,omitempty"`
	// InPlace says that the task had no draft, so that the change may include what others saved while it ran.
	InPlace bool `json:"in_place,omitempty"`
	// Scratch counts the entries in scratch folders that changed with it, and that are not kept.
	Scratch int `json:"scratch,omitempty"`
}

// Outcome is what became of all that a run wrote.
type Outcome struct {
	// Created, Changed and Deleted are the change. A folder is named only for its mode, or if nothing in it is.
	Created, Changed, Deleted []project.Path
	// Scratch is as in [Origin].
	Scratch int
	// Discarded lie outside what the run may write, and Guarded are hidden or protected. Neither lands.
	Discarded, Guarded []project.Path
	// Unkept were changed in place and had no copy, so they are not part of the change.
	Unkept []project.Path
}

func (o *Outcome) count(steps []step) {
	holds := map[project.Path]bool{}
	for _, s := range steps {
		above, _ := s.path().Split()
		holds[above] = true
	}
	for _, s := range steps {
		switch {
		case s.Scratch:
			o.Scratch++
		case s.kind() == ports.Directory && holds[s.path()] && !s.setsMode():
		case s.Before == nil:
			o.Created = append(o.Created, s.To)
		case s.After == nil:
			o.Deleted = append(o.Deleted, s.From)
		default:
			o.Changed = append(o.Changed, s.To)
		}
	}
}

// Origin is the run whose draft the plan lands, if it does.
func (p *Plan) Origin() Origin { return p.origin }

// Undoable reports whether the plan leaves a change to show and undo, which one that touches only scratch folders does not.
func (p *Plan) Undoable() bool { return len(p.steps()) > p.origin.Scratch }

// isScratch is true of what a run, and not a file tool, does in a scratch folder.
func (p *Plan) isScratch(path project.Path, kind ports.Kind) bool {
	return p.origin.Run != "" && p.project.InScratch(path, kind)
}

func withoutScratch(steps []step) []step {
	return slices.DeleteFunc(steps, func(s step) bool { return s.Scratch })
}

// forgetScratch stores a finished change again without its steps in scratch
// folders, which only a rollback had a use for. It returns the change's new size.
func (h *History) forgetScratch(finished entry) (size int64) {
	c := &copies{history: h}
	change, err := c.load(finished.key())
	if err == nil {
		if steps := withoutScratch(change.steps); len(steps) > 0 {
			size, err = h.keep(change.Record, steps, false)
		}
	}
	if err = errors.Join(err, c.Close()); err != nil {
		h.options.Report(fmt.Errorf("remove the scratch files of change %s: %w", finished.id, err))
		return finished.size
	}
	h.reportPruning(h.options.Store.Delete(finished.key()))
	for _, o := range change.operations {
		if o.Verb == stow {
			h.background.Go(func() { h.reportPruning(h.options.Store.Delete(stowedGroup + "/" + string(o.To))) })
		}
	}
	return size
}

// widenForRuns lets an undo write wherever the tasks could whose changes it takes back.
func (p *Plan) widenForRuns(run []Listed) {
	for _, listed := range run {
		p.origin.Writes = append(p.origin.Writes, listed.Writes...)
	}
	slices.Sort(p.origin.Writes)
	p.origin.Writes = slices.Compact(p.origin.Writes)
	if len(p.origin.Writes) > 0 {
		p.project = p.project.ForRun(p.disk.files, slices.Concat(p.project.Settings().Write, p.origin.Writes))
	}
}
