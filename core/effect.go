package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/internal/apply"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/ports"
)

// lockWait is how long a change waits for others in the same project.
const lockWait = 30 * time.Second

// Change plans and applies a change to the call's project, as for a [Changer].
// An [Action] that learns only as it runs what it will write calls it itself.
func (c *Call) Change(ctx context.Context, fill func(*change.Plan) (Answer, error)) (Answer, error) {
	if c.tool.kind == reader || !c.Client.Has(ScopeWrite) {
		return Answer{}, refusal.New(refusal.Denied, "this call may not change files; it needs a tool and a key with the scope write")
	}
	return c.untilAllowed(ctx, func(allowed consent) (Answer, *ports.Proposal, error) {
		// Planning under the lock is what lets parallel edits of one file all land.
		unlock, err := c.lock(ctx)
		if err != nil {
			return Answer{}, nil, err
		}
		defer unlock()
		in := c.Project
		tx := change.Begin(ctx, c.keeper.history, in)
		defer tx.Close()
		answer, err := fill(tx.Plan())
		// The plan's project decides on approval and is the one on record, whatever the tool has done to its call.
		c.Project, c.record.Project = in, in.Name()
		if err != nil || tx.Plan().Empty() {
			return answer, nil, err
		}
		if c.needsApproval(changer, false) {
			subject := cmp.Or(c.tool.GrantSubject, ports.FileChanges)
			ask := &ports.Proposal{Summary: tx.Plan().Summary, Digest: delta.Digest(tx.Steps()), Subject: subject}
			if !allowed.covers(ask) {
				return Answer{}, ask, tx.Show(ask)
			}
		}
		c.record.Ref = c.keeper.history.NewID()
		c.recordPlanned(tx.Steps())
		if err := c.recordIntent(ctx); err != nil {
			return Answer{}, nil, err
		}
		id, notes, err := tx.Apply(history.Record{ID: c.record.Ref, Client: c.Client.Name, Tool: c.tool.Name}, c.syncIntent)
		if id != "" {
			answer = answer.With("change", id)
		}
		return answer.Notes(notes), nil, err
	})
}

// eventRecovered is the journal's event for a change that was found half done.
const eventRecovered = "recovered"

func (k *Keeper) recordRecovery(interrupted history.Record, outcome string) {
	k.options.Report(fmt.Errorf("change %s in %s was interrupted; %s", interrupted.ID, interrupted.Project, outcome))
	k.log.Append(audit.Record{Client: interrupted.Client, Event: eventRecovered, Outcome: audit.OK, Project: interrupted.Project, For: interrupted.Tool, Ref: interrupted.ID})
}

// recordPlanned makes the record name what a change touches beyond its arguments, as an undo does.
func (c *Call) recordPlanned(steps []delta.Step) {
	record := func(path project.Path) {
		if !slices.ContainsFunc(c.record.Used, func(use audit.Use) bool { return use.Path == path || use.Tree && path.Within(use.Path) }) {
			c.recordUse(audit.Use{Path: path})
		}
	}
	for _, s := range steps {
		record(s.Path())
		if s.Moved {
			record(s.From)
		}
	}
}

func (c *Call) lock(ctx context.Context) (unlock func(), err error) {
	limited, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	if unlock, err = apply.Lock(limited, c.keeper.history, c.Project.Root()); err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = refusal.New(refusal.Busy, "another change to this project is taking long; try again shortly")
	}
	return unlock, err
}

func (c *Call) act(ctx context.Context, args any, prepare func() (Action, error)) (Answer, error) {
	return c.untilAllowed(ctx, func(allowed consent) (Answer, *ports.Proposal, error) {
		action, err := prepare()
		if err != nil {
			return Answer{}, nil, err
		}
		if action.Ask != nil && c.needsApproval(actor, action.AlwaysAsk) && !c.hasGrant(allowed, *action.Ask) {
			ask, err := action.proposal(ctx, args)
			if err != nil || !allowed.covers(ask) {
				return Answer{}, ask, err
			}
		}
		if err := c.recordIntent(ctx); err != nil {
			return Answer{}, nil, err
		}
		if err := c.syncIntent(); err != nil {
			return Answer{}, nil, err
		}
		answer, err := action.Run(ctx)
		return answer, nil, err
	})
}

// recordIntent is the step before any effect: no record, no change.
func (c *Call) recordIntent(ctx context.Context) (err error) {
	// An approval may have come just after the key was revoked, also one for a call's second effect.
	if err := cmp.Or(ctx.Err(), c.Client.CheckKey()); err != nil || c.record.Intent != "" {
		return err
	}
	if c.record.Intent, err = c.keeper.log.Intend(c.record); err != nil {
		return errJournal
	}
	return nil
}

func (c *Call) syncIntent() error {
	if c.keeper.log.Sync() != nil {
		return errJournal
	}
	return nil
}
