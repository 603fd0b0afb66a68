package tasks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/internal/apply"
	"github.com/hostkeep/hostkeep/core/internal/runner"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

// eventTaskChange is the journal's event for the change that a task made, which may come long after its call.
const eventTaskChange = "task_change"

// drafter returns what makes a project's drafts, or a [ports.ErrNoDraft] that says why it has none.
func (e *Engine) drafter(in *project.Project) (ports.Drafter, error) {
	if level := e.starter.Confinement(); level != ports.ConfinementFull {
		return nil, fmt.Errorf("%w: that takes full confinement, and this machine gives %s", ports.ErrNoDraft, level)
	}
	drafter, able := e.starter.Processes.(ports.Drafter)
	if !able {
		return nil, fmt.Errorf("%w: this Hostkeep starts programs in a way of its own", ports.ErrNoDraft)
	}
	if err := drafter.CheckDraft(in.Root()); err != nil {
		return nil, err
	}
	return drafter, nil
}

// CheckDraft returns a [ports.ErrNoDraft] if a run that may write these folders gets no draft. It walks the project.
func (e *Engine) CheckDraft(ctx context.Context, in *project.Project, writes []project.Path) error {
	if _, err := e.drafter(in); err != nil {
		return err
	}
	found, err := e.takeSurvey(ctx, in.ForRun(e.files, writes), nil)
	if err != nil {
		return err
	}
	return found.checkDraft()
}

func (s *survey) checkDraft() error {
	if s.foreign == project.Top {
		return nil
	}
	return fmt.Errorf("%w: %s belongs to another user or group, and a draft could not change it; chown gives it back",
		ports.ErrNoDraft, s.foreign)
}

// notCovered is why what a task wrote is thrown away.
const notCovered = ", as the task's writes do not cover it"

// manyEntries take long enough to remove that a client would notice.
const manyEntries = 1000

// finishDraft lands the draft, sets it waiting or throws it away, and then closes it.
func (l *launch) finishDraft(ctx context.Context, record *runner.Record) {
	var outcome history.Outcome
	var err error
	switch {
	case record.State != runner.Exited:
	case l.keep:
		err = l.setWaiting(record)
	case len(l.writes) == 0:
		l.discard(ctx, record)
	default:
		outcome, err = l.land(ctx, record)
	}
	if err != nil {
		record.Refuse(err)
	}
	release := func() {
		if err := l.draft.Close(); err != nil {
			l.engine.keeper.Report(err)
		}
	}
	if outcome.Scratch+len(outcome.Created)+len(outcome.Changed) > manyEntries {
		l.engine.runner.Go(release)
	} else {
		release()
	}
}

// discard tells the client what a run that may write nothing has left in its draft.
func (l *launch) discard(ctx context.Context, record *runner.Record) {
	tx := change.Begin(ctx, l.engine.history, l.in)
	defer tx.Close()
	draft := change.Draft{Origin: history.Origin{Run: record.ID}, Files: l.draft, Before: l.survey.files}
	outcome, err := change.Land(l.engine.history, tx.Plan(), draft, nil, 0)
	if err != nil {
		record.Note("what it wrote in the project was thrown away")
	}
	why := notCovered
	if l.isCommand() {
		why = ", as keep was not set"
	}
	record.Note(outcomeNotes(l.in, outcome, why)...)
}

// land makes one change of what a task that has exited did inside its writes, and throws the rest away.
// The task's approval covers that. The configuration may have changed since, and it is the present one that applies.
func (l *launch) land(ctx context.Context, record *runner.Record) (outcome history.Outcome, err error) {
	in, err := l.currentProject(ctx)
	if err != nil {
		return outcome, err
	}
	kept, writes := l.engine.history, l.stillWrites(in)
	unlock, err := apply.Lock(ctx, kept, in.Root())
	if err != nil {
		return outcome, err
	}
	defer unlock()
	tx := change.Begin(ctx, kept, in)
	defer tx.Close()
	origin := history.Origin{Run: record.ID, Task: l.name, Writes: writes}
	outcome, err = l.engine.planLanding(tx.Plan(), change.Draft{Origin: origin, Files: l.draft, Before: l.survey.files}, writes, l.mostLanded)
	if err != nil {
		return outcome, err
	}
	var id string
	var notes []string
	if !tx.Plan().Empty() {
		made := history.Record{ID: kept.NewID(), Client: l.client.Name, Tool: l.tool, Origin: origin}
		event := changeEvent(in, made, outcome)
		if id, notes, err = tx.Apply(made, func() error { return l.intend(event) }); err != nil {
			event.Outcome = string(refusal.From(err).Code)
			l.engine.keeper.Log().Append(event)
			return outcome, err
		}
	}
	record.Change, record.Notes = id, slices.Concat(record.Notes, outcomeNotes(in, outcome, notCovered), notes)
	return outcome, nil
}

// intend puts a task's change on record before it is made. Without the record, or with a revoked key, it is not made.
func (l *launch) intend(event audit.Record) error {
	if err := l.client.CheckKey(); err != nil {
		return err
	}
	if l.engine.keeper.Log().Commit(event) != nil {
		return refusal.New(refusal.JournalUnavailable, "the journal cannot be written; ask the owner whether the state folder's disk is full")
	}
	return nil
}

// stillWrites returns where the task may write both by the definition that ran and by the present one.
func (l *launch) stillWrites(in *project.Project) []project.Path {
	task, err := pick(l.engine.Tasks(in), l.name)
	if err != nil {
		return nil
	}
	covered := func(paths, by []project.Path) []project.Path {
		return only(paths, func(path project.Path) bool { return within(path, by) })
	}
	writes := slices.Concat(covered(l.writes, task.writes), covered(task.writes, l.writes))
	slices.Sort(writes)
	return slices.Compact(writes)
}

// planLanding is [change.Land] with the summary, and the advice on a conflict, for a task or command.
func (e *Engine) planLanding(plan *change.Plan, draft change.Draft, writes []project.Path, limit int64) (history.Outcome, error) {
	plan.Summary = summary(draft.Origin)
	outcome, err := change.Land(e.history, plan, draft, writes, limit)
	if refusal.Is(err, refusal.Conflict) {
		err = refusal.New(refusal.Conflict, "%s; run it again, with a new request_id if it had one", refusal.From(err).Message)
	}
	return outcome, err
}

// summary describes a run's change in the list of changes.
func summary(origin history.Origin) string {
	const longest = 100
	if origin.Task != "" {
		return "task " + origin.Task
	}
	line := oneLine(strings.Join(origin.Command, " "))
	if len(line) > longest {
		line = text.Cut(line, longest) + "…"
	}
	return "command " + quote.Name(line)
}

// changeEvent is what the journal says of a task's change.
func changeEvent(in *project.Project, made history.Record, outcome history.Outcome) audit.Record {
	// With more paths than this, the record names the whole project, to stay short.
	const mostNamed = 100
	event := audit.Record{
		Client: made.Client, Event: eventTaskChange, Outcome: audit.OK, Project: in.Name(), For: made.Tool, Subject: made.Task, Ref: made.ID,
	}
	paths := slices.Concat(outcome.Created, outcome.Changed, outcome.Deleted)
	if len(paths) > mostNamed || outcome.Scratch > 0 {
		event.Used = append(event.Used, audit.Use{Path: project.Top, Tree: true})
	}
	for _, path := range paths[:min(len(paths), mostNamed)] {
		event.Used = append(event.Used, audit.Use{Path: path})
	}
	return event
}
