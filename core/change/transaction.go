package change

import (
	"context"
	"slices"

	"github.com/hostkeep/hostkeep/core/internal/apply"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/core/history/handles"
	"github.com/hostkeep/hostkeep/ports"
)

// Transaction is the keeper's hold on a [Plan]: it shows, applies and closes it. A tool is given the plan alone,
// and cannot make a transaction of it.
type Transaction struct{ plan *Plan }

// Begin starts an empty plan. If that is to be applied, the caller must have locked the project. The caller closes it.
func Begin(ctx context.Context, h *history.History, p *project.Project) Transaction {
	return Transaction{&Plan{
		ctx: ctx, history: h, project: p, tree: delta.NewTree(), disk: handles.New(h.Files, p.Root()),
		spool: delta.Spool{Create: h.Scratch}, presentations: map[project.Path]bool{},
	}}
}

// Plan is what is to be filled in.
func (t Transaction) Plan() *Plan { return t.plan }

// Steps returns the plan's net effect, sorted by path.
func (t Transaction) Steps() []delta.Step { return t.plan.steps() }

// Show fills in the diff and the details of a request for approval, and the command whose draft the plan lands.
func (t Transaction) Show(ask *ports.Proposal) (err error) {
	origin := t.plan.origin
	ask.Command = origin.Command
	// Only a task or command chooses where a link points, and what one would land is shown to the owner alone.
	ask.Diff, ask.Details, err = delta.Show(t.Steps(), origin.Run != "")
	return err
}

// Apply carries out the whole plan durably, or none of it. The plan must not be empty, and the record needs its ID,
// Client and Tool. Nothing in the project shows a change unless prepare succeeds, which runs while the new files are
// written under hidden names.
//
// It returns the id to undo the change by, or "" if that touched only scratch folders, and notes for the answer.
func (t Transaction) Apply(record history.Record, prepare func() error) (id string, notes []string, err error) {
	p := t.plan
	record.Summary, record.Undoes, record.Partial, record.Origin = p.Summary, p.undoes, p.partial, p.origin
	planned := apply.Change{Record: record.In(p.project), Tree: p.tree, Steps: p.steps(), Source: p.disk}
	if len(planned.Steps) > p.origin.Scratch {
		id = record.ID
	}
	notes, err = apply.Run(p.ctx, p.history, planned, prepare)
	return id, notes, err
}

// Close releases all that the plan holds.
func (t Transaction) Close() {
	p := t.plan
	for _, source := range slices.Backward(p.held) {
		_ = source.Close() // it was only read
	}
	p.held = nil
	p.disk.Release(project.Top)
	p.spool.Close()
}

// checkKeeper keeps a tool, which has a plan and no history, from the ways to fill it that write beyond the write setting.
func (p *Plan) checkKeeper(h *history.History) error {
	if h != p.history {
		return refusal.New(refusal.Denied, "this tool may not undo changes or land drafts")
	}
	return nil
}
