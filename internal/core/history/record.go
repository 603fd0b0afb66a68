package history

import (
	"time"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
)

// Record says what a change was. It is the first line of the stored change.
type Record struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Client  string    `json:"client"`
	Tool    string    `json:"tool"`
	Project string    `json:"project"`
	// Root is the project's folder. It must not appear in an answer.
	Root string `json:"root"`
	// Source is the configuration file that named the project, if one did. Its rules govern an undo.
	Source  string `json:"source,omitempty"`
	Summary string `json:"summary"`
	// Undoes are the changes that this one took back, and Partial says that it left some of their files alone.
	Undoes  []string `json:"takes_back,omitempty"`
	Partial bool     `json:"partial,omitempty"`
	// Recovers is the interrupted change whose work this one removed. [History.Run] leaves such a change out.
	Recovers string `json:"recovers,omitempty"`
	Origin
}

// In returns the record with its project filled in, and its time taken from its id.
func (r Record) In(p *project.Project) Record {
	r.Time, r.Project, r.Root, r.Source = TimeOf(r.ID), p.Name(), p.Root(), p.Settings().Source
	return r
}

// Origin says which run of a task or command made a change. It is zero for a file tool's change.
type Origin struct {
	// Run is the run's id, which is also its job's.
	Run string `json:"run,omitempty"`
	// Task is the task's name. A command has none, and has its Command instead.
	Task    string   `json:"task,omitempty"`
	Command []string `json:"command,omitempty"`
	// Writes are where a task could write, and so where its change can be undone
	// whatever the project's write setting says. An undo of that change has them too.
	Writes []project.Path `json:"writes,omitempty"`
	// InPlace says that the task had no draft, so the change may include what others saved while it ran.
	InPlace bool `json:"in_place,omitempty"`
	// Scratch counts the entries in scratch folders that changed with it, and that are not kept.
	Scratch int `json:"scratch,omitempty"`
}

// Outcome is what became of all that a task or command wrote.
type Outcome struct {
	// Created, Changed and Deleted are the change. A folder is named only for its mode, or if nothing in it is named.
	Created, Changed, Deleted []project.Path
	// Scratch is as in [Origin].
	Scratch int
	// Discarded lie outside what the run may write, and Guarded are hidden or protected. Neither lands.
	Discarded, Guarded []project.Path
	// Unkept were changed in place and had no copy, so they are not part of the change.
	Unkept []project.Path
}

// Count fills in Created, Changed, Deleted and Scratch from a change's steps.
func (o *Outcome) Count(steps []delta.Step) {
	for _, s := range steps {
		if s.Scratch {
			o.Scratch++
		}
	}
	for _, s := range delta.WithoutScratch(delta.WithoutImplied(steps)) {
		switch {
		case s.Before == nil:
			o.Created = append(o.Created, s.To)
		case s.After == nil:
			o.Deleted = append(o.Deleted, s.From)
		default:
			o.Changed = append(o.Changed, s.To)
		}
	}
}
