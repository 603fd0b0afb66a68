package files

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history"
)

const defaultListedChanges = 50

// anyChangeable reports whether the client can have changes to undo. A read-only project counts if its tasks write.
func anyChangeable(client core.Client, projects []*project.Project) bool {
	return client.Has(core.ScopeWrite) && slices.ContainsFunc(projects, func(p *project.Project) bool {
		settings := p.Settings()
		return len(settings.Write) > 0 || settings.TasksWrite != nil && settings.TasksWrite()
	})
}

func listChanges(kept *history.History) core.Tool {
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
		filter := history.Filter{Client: call.Client.Name, Roots: []string{}}
		for _, p := range call.Projects {
			filter.Roots = append(filter.Roots, p.Root())
		}
		for record, err := range kept.List(filter) {
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return core.Answer{}, err
			}
			if !isOwn(call, record.Record) {
				continue
			}
			listed++
			line := strings.Join([]string{record.ID, record.Time.Format(time.RFC3339), record.Project, record.Summary + record.Status()}, "\t")
			if listed > cmp.Or(args.Limit, defaultListedChanges) || !lines.Add(line) {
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
func isOwn(call *core.Call, record history.Record) bool {
	return record.Client == call.Client.Name && slices.ContainsFunc(call.Projects, func(p *project.Project) bool {
		return p.Name() == record.Project && p.Root() == record.Root
	})
}

func undoChange(kept *history.History) core.Tool {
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
		first, err := kept.Find(args.Change)
		if err != nil {
			return core.Action{}, err
		}
		if !isOwn(call, first.Record) {
			return core.Action{}, history.ErrNotKept
		}
		undo := change.Undo{Change: first.ID, Advice: "if those were yours, and_later: true takes them back too"}
		if args.AndLater {
			undo = change.Undo{
				Run:    history.Filter{Client: first.Client, Roots: []string{first.Root}, First: first.ID},
				Advice: "edit the files instead, or ask the owner to run `hostkeep undo` with --skip-conflicts",
			}
		}
		fill := func(plan *change.Plan) (core.Answer, error) {
			notes, err := undo.Fill(kept, plan)
			return core.Answer{}.Notes(notes), err
		}
		run := func(ctx context.Context) (core.Answer, error) { return call.Change(ctx, fill) }
		return core.Action{Run: run}, call.Enter(first.Project)
	})
}
