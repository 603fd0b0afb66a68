package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/internal/apply"
	"github.com/hostkeep/hostkeep/core/internal/baseline"
	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/internal/runner"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/ports"
)

// eventSetAside is the journal's event for protected paths that a task created.
const eventSetAside = "set_aside"

// settlingTime bounds the wait for the project's lock and the work after a run.
const settlingTime = 10 * time.Minute

// A settlement is the work after a run that wrote real files, however it ended.
type settlement struct {
	*Engine
	// in is the project, with the rules that applied to the run.
	in    *project.Project
	lease *history.Lease
	// record gets the run's change and notes.
	record *runner.Record
}

// recoverLeases settles the runs that were writing real files under a Hostkeep that then died.
func (e *Engine) recoverLeases() error {
	leases, err := e.history.Leases()
	for _, lease := range leases {
		for _, in := range e.starter.Projects() {
			if in.Root() == lease.Root && !e.keeper.Process().Alive(lease.Process) {
				settlement{e, in.ForRun(e.files, lease.Writes), lease, &runner.Record{}}.run()
			}
		}
	}
	return err
}

func (s settlement) afterCrash() bool { return s.lease.Process != s.keeper.Process().ID }

// run sets aside the protected paths that the task made, keeps what it wrote as a change, and ends the lease.
func (s settlement) run() {
	ctx, cancel := context.WithTimeout(context.Background(), settlingTime)
	defer cancel()
	unlock, err := apply.Lock(ctx, s.history, s.in.Root())
	if err != nil {
		s.tellOwner(refusal.Failed, "what the task wrote could not be looked at: "+refusal.From(err).Message)
		return
	}
	defer unlock()
	// The stored lease also has the places to which its folders were moved meanwhile. If the store has lost it, the first one will do.
	if stored, err := s.history.Lease(s.lease.ID); err == nil {
		s.lease = stored
	} else if s.afterCrash() && errors.Is(err, fs.ErrNotExist) {
		return // Another process has settled it.
	}
	tree := dirtree.New(s.files, s.in.Root())
	removePlaceholders(tree, s.lease.Placeholders)
	checked := len(s.lease.Folders) == 0 || s.setAside(ctx, tree)
	if s.lease.Baseline != "" {
		s.keepChange(ctx)
	}
	if checked || s.afterCrash() {
		_ = s.history.EndLease(s.lease.ID) // If it stays, the next start looks again.
	}
}

// setAside renames the protected paths that the task has made, and reports whether it could look for them.
func (s settlement) setAside(ctx context.Context, tree dirtree.Tree) bool {
	knows := s.lease.Knows()
	clearing := setAside{files: s.files, tree: tree, in: s.in, folders: s.lease.Folders, mark: ".set-aside-" + s.lease.ID[:6]}
	clearing.known = func(path project.Path, info ports.Info) bool {
		// Days may have passed since a crash, and what appeared after the task's time was up is the owner's.
		return knows(path) || s.afterCrash() && info.Touched.After(s.lease.Until)
	}
	err := clearing.run(ctx)
	if len(clearing.moved) > 0 {
		s.tellOwner("", "protected paths appeared while the task ran, and had "+clearing.mark+" added to their names: "+
			listPaths(clearing.moved))
	}
	if len(clearing.stuck) > 0 {
		s.tellOwner(refusal.Failed, "the owner should look at these, which are or may hold new protected paths "+
			"and could not be set aside: "+listPaths(clearing.stuck))
	}
	if err != nil {
		s.tellOwner(refusal.Failed, "the project could not be checked for new protected paths: "+refusal.From(err).Message)
	}
	return err == nil
}

// tellOwner puts a note about protected paths in the answer, the log and the journal.
func (s settlement) tellOwner(failure refusal.Code, note string) {
	s.record.Note(note)
	s.keeper.Report(fmt.Errorf("task %s in %s: %s", s.lease.Task, s.in.Name(), note))
	s.keeper.Log().Append(audit.Record{
		Client: s.lease.Client, Event: eventSetAside, Outcome: cmp.Or(string(failure), audit.OK), Project: s.in.Name(), Subject: s.lease.Task,
	})
}

// keepChange compares the real files with the baseline, and keeps the difference as a change that can be undone.
func (s settlement) keepChange(ctx context.Context) {
	origin := history.Origin{Run: s.lease.ID, Task: s.lease.Task, Writes: s.lease.Writes, InPlace: true}
	made := history.Record{Client: s.lease.Client, Tool: s.lease.Tool, Origin: origin, Summary: summary(origin)}
	observed, err := baseline.Observe(ctx, s.history, s.in, s.lease, made, s.listings())
	if err != nil {
		s.keeper.Report(fmt.Errorf("keep what task %s wrote in %s: %w", s.lease.Task, s.in.Name(), err))
		s.record.Note("what it wrote could not be kept for undo: " + refusal.From(err).Message)
		return
	}
	made.ID, s.record.Change = observed.Change, observed.Change
	s.record.Note(outcomeNotes(s.in, observed.Outcome, "")...)
	s.record.Note(observed.Notes...)
	if made.ID != "" {
		s.record.Note("it ran on the real files, so the change may include what others saved meanwhile")
		s.keeper.Log().Append(changeEvent(s.in, made, observed.Outcome))
	}
}
