package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/internal/apply"
	"github.com/hostkeep/hostkeep/core/internal/baseline"
	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/internal/runner"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/history"
	"github.com/hostkeep/hostkeep/ports"
)

// eventSetAside is the journal's event for protected paths that a task created.
const eventSetAside = "set_aside"

// settlingTime bounds the wait for the project's lock and the work after a run.
const settlingTime = 10 * time.Minute

// takeLease stores what it takes to settle a run that writes real files: the folders of a confined one with the protected
// paths in them, since the kernel cannot refuse a new name by pattern, and the earlier state of the files if there is no draft.
func (l *launch) takeLease(ctx context.Context, run string, folders []project.Path) error {
	kept := l.engine.keeper.History()
	lease := &history.Lease{ID: run, Process: l.engine.keeper.Process().ID, Client: l.client.Name, Task: l.name, Tool: l.tool, Root: l.in.Root(), Folders: folders}
	lease.Placeholders = only(l.missingFiles, func(path project.Path) bool { return slices.Contains(folders, path) })
	store := func(baselineKey string) error {
		unlock, err := apply.Lock(ctx, kept, lease.Root)
		if err != nil {
			return err
		}
		defer unlock()
		lease.Baseline, lease.Until = baselineKey, l.engine.keeper.Now().Add(l.definition.Timeout+time.Minute)
		if len(folders) > 0 {
			// What another task made may have been set aside since the survey, and must not be made again unnoticed.
			tree := dirtree.New(l.engine.files, lease.Root)
			lease.Known = only(slices.Concat(l.survey.hidden, l.survey.protected), func(path project.Path) bool {
				return within(path, folders) && tree.KindAt(path) != ports.Absent
			})
		}
		err = kept.AddLease(lease)
		if err == nil {
			l.lease = lease
			l.addPlaceholders()
		}
		return err
	}
	outsideScratch := func(path project.Path) bool { return !l.in.InScratch(path, ports.Directory) }
	if writes := l.in.Settings().Write; l.drafter == nil && !l.ownFolder && slices.ContainsFunc(writes, outsideScratch) {
		lease.Writes, lease.Since = writes, l.survey.began
		return baseline.Keep(ctx, kept, l.in, l.survey.files, store)
	}
	if len(folders) == 0 {
		return nil
	}
	return store("")
}

// addPlaceholders makes the missing files empty, since the kernel gives rights only to what exists.
// They come after the baseline, so that the change has them as new.
func (l *launch) addPlaceholders() {
	for _, path := range l.lease.Placeholders {
		above, name := path.Split()
		// If this fails, the task cannot write the file, and says so.
		_ = dirtree.New(l.engine.files, l.lease.Root).In(above, func(folder ports.Folder) error {
			file, err := folder.CreateFile(name, ports.Permissions{Mode: 0o666})
			if err != nil {
				return err
			}
			return file.Close()
		})
	}
}

// removePlaceholders takes away those that the task has left empty.
func (e *Engine) removePlaceholders(lease *history.Lease) {
	for _, path := range lease.Placeholders {
		above, name := path.Split()
		// One that stays is part of the task's change.
		_ = dirtree.New(e.files, lease.Root).In(above, func(folder ports.Folder) error {
			if info, err := folder.Lookup(name); err != nil || info.Kind != ports.RegularFile || info.Size > 0 {
				return err
			}
			return folder.Remove(name)
		})
	}
}

// settle ends a lease, however its run ended, and adds what came of that to the run's record. Run is the project for that run.
func (e *Engine) settle(run *project.Project, lease *history.Lease, record *runner.Record) {
	ctx, cancel := context.WithTimeout(context.Background(), settlingTime)
	defer cancel()
	unlock, err := apply.Lock(ctx, e.keeper.History(), run.Root())
	if err != nil {
		e.tellOwner(run, lease, record, refusal.Failed, "what the task wrote could not be looked at: "+refusal.From(err).Message)
		return
	}
	defer unlock()
	afterCrash := lease.Process != e.keeper.Process().ID
	// It may have grown. If the store has lost it, the folders that it had at first are still known.
	if stored, err := e.keeper.History().Lease(lease.ID); err == nil {
		lease = stored
	} else if afterCrash && errors.Is(err, fs.ErrNotExist) {
		return
	}
	e.removePlaceholders(lease)
	checked := len(lease.Folders) == 0 || e.setAside(ctx, run, lease, record)
	if lease.Baseline != "" {
		e.observe(ctx, run, lease, record)
	}
	if checked || afterCrash {
		_ = e.keeper.History().EndLease(lease.ID) // If it stays, the next start looks again.
	}
}

// setAside renames the protected paths that a task has made, and reports whether it could look for them.
func (e *Engine) setAside(ctx context.Context, run *project.Project, lease *history.Lease, record *runner.Record) bool {
	knows, id := lease.Knows(), lease.ID[:6]
	clearing := setAside{files: e.files, in: run, folders: lease.Folders, id: id, known: func(path project.Path, info ports.Info) bool {
		// Days may have passed since a crash, and what appeared after the task's time was up is the owner's.
		return knows(path) || lease.Process != e.keeper.Process().ID && info.Touched.After(lease.Until)
	}}
	err := clearing.run(ctx)
	if len(clearing.moved) > 0 {
		e.tellOwner(run, lease, record, "", fmt.Sprintf("protected paths appeared while the task ran, and had %s added to their names: %s", setAsideMark(id), listPaths(clearing.moved)))
	}
	if len(clearing.stuck) > 0 {
		e.tellOwner(run, lease, record, refusal.Failed, "the owner should look at these, which are or may hold new protected paths and could not be set aside: "+listPaths(clearing.stuck))
	}
	if err != nil {
		e.tellOwner(run, lease, record, refusal.Failed, "the project could not be checked for new protected paths: "+refusal.From(err).Message)
	}
	return err == nil
}

// tellOwner puts a note about protected paths in the answer, the log and the journal.
func (e *Engine) tellOwner(in *project.Project, lease *history.Lease, record *runner.Record, failure refusal.Code, note string) {
	record.Note(note)
	e.keeper.Report(fmt.Errorf("task %s in %s: %s", lease.Task, in.Name(), note))
	e.keeper.Log().Append(audit.Record{Client: lease.Client, Event: eventSetAside, Outcome: cmp.Or(string(failure), audit.OK), Project: in.Name(), Subject: lease.Task})
}

// observe keeps what the task did to the real files as a change.
func (e *Engine) observe(ctx context.Context, run *project.Project, lease *history.Lease, record *runner.Record) {
	made := history.Record{Client: lease.Client, Tool: lease.Tool, Origin: history.Origin{Run: lease.ID, Task: lease.Task, Writes: lease.Writes, InPlace: true}}
	made.Summary = summary(made.Origin)
	observed, err := baseline.Observe(ctx, e.keeper.History(), run, lease, made, e.listings())
	if err != nil {
		e.keeper.Report(fmt.Errorf("keep what task %s wrote in %s: %w", lease.Task, run.Name(), err))
		record.Note("what it wrote could not be kept for undo: " + refusal.From(err).Message)
		return
	}
	made.ID, record.Change = observed.Change, observed.Change
	record.Note(outcomeNotes(run, observed.Outcome, "")...)
	record.Note(observed.Notes...)
	if made.ID != "" {
		record.Note("it ran on the real files, so the change may include what others saved meanwhile")
		e.keeper.Log().Append(changeEvent(run, made, observed.Outcome))
	}
}

// recoverLeases settles the runs that wrote in place under a Hostkeep that then died.
func (e *Engine) recoverLeases() error {
	leases, err := e.keeper.History().Leases()
	for _, lease := range leases {
		for _, in := range e.starter.Projects() {
			if in.Root() == lease.Root && !e.keeper.Process().Alive(lease.Process) {
				e.settle(in.ForRun(e.files, lease.Writes), lease, &runner.Record{})
			}
		}
	}
	return err
}
