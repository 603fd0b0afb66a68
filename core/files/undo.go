package files

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
)

const defaultListedChanges = 50

// anyChangeable counts a read-only project too, if its tasks write.
func anyChangeable(client core.Client, projects []*project.Project) bool {
	return client.Has(core.ScopeWrite) && slices.ContainsFunc(projects, func(p *project.Project) bool {
		settings := p.Settings()
		return len(settings.Write) > 0 || settings.TasksWrite != nil && settings.TasksWrite()
	})
}

func listChanges(history *change.History) core.Tool {
	type arguments struct {
		Limit int `arg:"limit" help:"Default 50."`
	}
	return core.Reader(core.Spec{
		Name:        "list_changes",
		Description: "List your changes that undo_change can take back, newest first.",
		NoProject:   true,
		Offered:     anyChangeable,
	}, func(ctx context.Context, call *core.Call, args arguments) (core.Answer, error) {
		if err := notNegative("limit", args.Limit); err != nil {
			return core.Answer{}, err
		}
		lines, listed := core.Lines{Budget: call.Limits.AnswerBytes}, 0
		filter := change.Filter{Client: call.Client.Name, Roots: []string{}}
		for _, p := range call.Projects {
			filter.Roots = append(filter.Roots, p.Root())
		}
		for record, err := range history.List(filter) {
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return core.Answer{}, err
			}
			if !isOwn(call, record.Record) {
				continue
			}
			listed++
			if listed > cmp.Or(args.Limit, defaultListedChanges) ||
				!lines.Add(record.ID, "\t", record.Time.Format(time.RFC3339), "\t", record.Project, "\t", record.Summary, record.Status()) {
				return lines.Answer().Note("there are older changes; raise limit to see them"), nil
			}
		}
		if listed == 0 {
			return core.Answer{}.Note("no change of yours is kept"), nil
		}
		return lines.Answer(), nil
	})
}

// isOwn reports whether the caller made a change, in a project that it still sees.
func isOwn(call *core.Call, record change.Record) bool {
	return record.Client == call.Client.Name && slices.ContainsFunc(call.Projects, func(p *project.Project) bool {
		return p.Name() == record.Project && p.Root() == record.Root
	})
}

func undoChange(history *change.History) core.Tool {
	type arguments struct {
		Change   string `arg:"change,required" help:"The id that the change answered with."`
		AndLater bool   `arg:"and_later" help:"With all your later ones in its project, as one change."`
	}
	return core.Actor(core.Spec{
		Name:        "undo_change",
		Description: "Take back one of your changes, unless its files have changed since.",
		NoProject:   true,
		Offered:     anyChangeable,
		Hints:       core.Hints{Destructive: true},
	}, func(_ context.Context, call *core.Call, args arguments) (core.Action, error) {
		first, err := history.Find(args.Change)
		if err != nil {
			return core.Action{}, err
		}
		if !isOwn(call, first.Record) {
			return core.Action{}, change.NotKept()
		}
		undo := Undo{Change: first.ID, advice: "if those were yours, and_later: true takes them back too"}
		if args.AndLater {
			undo = Undo{Run: change.Filter{Client: first.Client, Roots: []string{first.Root}, First: first.ID}, advice: "edit the files instead, or ask the owner to run `hostkeep undo` with --skip-conflicts"}
		}
		return undo.action(history, call), call.Enter(first.Project)
	})
}

// Undo says what to take back: one change, or else a run of them in one folder.
type Undo struct {
	Change string
	Run    change.Filter
	change.UndoOptions
	// Inspect, when set, sees the finished plan and may refuse it.
	Inspect func(*change.Plan, change.Skipped) error

	// advice follows the names in a conflict.
	advice string
}

// changes returns those that the undo would take back now, oldest first.
func (u Undo) changes(history *change.History) ([]change.Listed, error) {
	if u.Change == "" {
		return history.Run(u.Run)
	}
	one, err := history.Find(u.Change)
	return []change.Listed{one}, err
}

func (u Undo) action(history *change.History, call *core.Call) core.Action {
	return core.Action{Run: func(ctx context.Context) (core.Answer, error) {
		return call.Change(ctx, func(plan *change.Plan) (core.Answer, error) { return u.fill(history, plan) })
	}}
}

func (u Undo) fill(history *change.History, plan *change.Plan) (answer core.Answer, err error) {
	run, err := u.changes(history)
	if err != nil {
		return answer, err
	}
	skipped, err := plan.Undo(run, u.UndoOptions)
	idle := err == nil && plan.Empty() && len(skipped.Paths)+len(skipped.Changes)+len(skipped.Protected) == 0
	conflict := refusal.Is(err, refusal.Conflict)
	switch {
	case u.Change != "" && run[0].UndoneBy != "" && (idle || conflict):
		// The conflict of a repeated undo would else seem to be someone's later work.
		return answer, refusal.New(refusal.Conflict, "change %s has been undone already, so nothing was done; to have it back, undo %s", u.Change, run[0].UndoneBy)
	case conflict && len(skipped.Paths) > 0 && u.advice != "":
		return answer, refusal.New(refusal.Conflict, "%s; %s", refusal.From(err).Message, u.advice)
	case idle && len(u.Paths) > 0:
		return answer, refusal.New(refusal.NotFound, "there is nothing to undo for %s; check the path, which is relative to the project's folder", change.ListPaths(u.Paths))
	case idle && u.Change != "":
		return answer, refusal.New(refusal.Conflict, "nothing of change %s is left to undo; its files are as they were, and any folders that it made are gone or in use", u.Change)
	case idle:
		return answer.Note("there is nothing to undo: the files are as they were"), nil
	}
	if len(skipped.Paths) > 0 {
		answer = answer.Note("left alone, because of later changes: %s", change.ListPaths(skipped.Paths))
	}
	if len(skipped.Protected) > 0 {
		answer = answer.Note("left alone for the owner to look at, because they are protected: %s", change.ListPaths(skipped.Protected))
	}
	if len(skipped.Changes) > 0 {
		answer = answer.Note("left alone, because their copies are gone: %d of the changes, from %s on", len(skipped.Changes), skipped.Changes[0].ID)
	}
	if err == nil && u.Inspect != nil {
		err = u.Inspect(plan, skipped)
	}
	return answer, err
}
