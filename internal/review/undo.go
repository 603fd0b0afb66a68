package review

import (
	"context"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/ports"
)

// Rules finds the project, as it is configured today, that a change was made in.
type Rules func(history.Record) (*project.Project, error)

// Undo is the owner's undo_change, for [core.Keeper.Perform]: it takes back any client's changes, in any folder.
func Undo(h *history.History, undo change.Undo, rules Rules) core.Tool {
	// hostkeep call has the same client name as hostkeep undo, and must not share a grant with it.
	spec := core.Spec{Name: "undo_change", NoProject: true, GrantSubject: ports.OwnerUndo}
	return core.Actor(spec, func(_ context.Context, call *core.Call, _ struct{}) (core.Action, error) {
		fill := func(plan *change.Plan) (core.Answer, error) {
			notes, err := undo.Fill(h, plan)
			return core.Answer{}.Notes(notes), err
		}
		run := func(ctx context.Context) (core.Answer, error) { return call.Change(ctx, fill) }
		return core.Action{Run: run}, enterProject(h, call, undo, rules)
	})
}

// PreviewUndo answers with the diff that [Undo] would apply, or with the refusal that it would meet.
// If the undo has an Inspect, the diff is left to that.
func PreviewUndo(h *history.History, undo change.Undo, rules Rules) core.Tool {
	spec := core.Spec{Name: "preview_undo", NoProject: true}
	return core.Reader(spec, func(ctx context.Context, call *core.Call, _ struct{}) (core.Answer, error) {
		if err := enterProject(h, call, undo, rules); err != nil {
			return core.Answer{}, err
		}
		tx := change.Begin(ctx, h, call.Project)
		defer tx.Close()
		notes, err := undo.Fill(h, tx.Plan())
		if err != nil || undo.Inspect != nil {
			return core.Answer{}.Notes(notes), err
		}
		var shown ports.Proposal
		err = tx.Show(&shown)
		return core.Text(shown.Diff).Notes(notes).Notes(shown.Details), err
	})
}

// enterProject gives the call the project of the changes that are to be undone.
func enterProject(h *history.History, call *core.Call, undo change.Undo, rules Rules) error {
	filter := undo.Run
	if undo.Change != "" {
		filter = history.Filter{First: undo.Change, Last: undo.Change}
	}
	latest, err := h.Latest(filter)
	if err != nil {
		return err
	}
	in, err := rules(latest.Record)
	if err != nil {
		return err
	}
	call.Project, call.Projects = nil, []*project.Project{in}
	return call.Enter(in.Name())
}
