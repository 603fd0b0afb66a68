package core

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/ports"
)

// needsApproval is the one place that decides whether the owner is asked about a change to files or another effect.
func (c *Call) needsApproval(effect kind, always bool) bool {
	switch {
	case always || c.Project == nil:
		return true
	case effect == changer:
		return c.Project.Settings().Approval == project.Ask
	}
	return c.Project.Settings().Approval != project.Auto
}

// proposal is all that the owner is shown of an action, with its digest.
func (a Action) proposal(ctx context.Context, args any) (*ports.Proposal, error) {
	if a.Complete != nil {
		if err := a.Complete(ctx); err != nil {
			return nil, err
		}
	}
	ask := *a.Ask
	if ask.Digest != "" {
		return &ask, nil
	}
	hash := sha256.New()
	parts := json.NewEncoder(hash)
	err := errors.Join(parts.Encode(ask), parts.Encode(args))
	ask.Digest = hex.EncodeToString(hash.Sum(nil))
	return &ask, err
}

// consent is what the owner has allowed in this call.
type consent struct {
	// digest is that of the proposal that was allowed. The other two are set if a grant covers more than that.
	digest, subject, wider string
	// done is [ports.Verdict.Done].
	done func(ports.Outcome)
}

// attempt tries a call under a consent. It returns a proposal instead of acting if the consent does not cover what it would do.
type attempt func(consent) (Answer, *ports.Proposal, error)

// run makes the attempt, and tells the approver what came of it, also after a panic.
func (c consent) run(try attempt) (Answer, *ports.Proposal, error) {
	if c.done == nil {
		return try(c)
	}
	outcome := ports.Outcome{Refusal: string(refusal.Failed)}
	defer func() { c.done(outcome) }()
	answer, ask, err := try(c)
	outcome = outcomeOf(answer, ask, err)
	return answer, ask, err
}

func outcomeOf(answer Answer, ask *ports.Proposal, err error) ports.Outcome {
	const maxMessageBytes = 500
	if err != nil {
		refused := refusal.From(err)
		return ports.Outcome{Refusal: string(refused.Code), Message: text.Cut(refused.ForOwner(), maxMessageBytes)}
	}
	return ports.Outcome{Outdated: ask != nil, Change: answer.fact("change"), Job: answer.fact("job"), ExitCode: answer.fact("exit_code")}
}

func (c consent) covers(ask *ports.Proposal) bool {
	sameProposal := c.digest != "" && c.digest == ask.Digest
	sameGrant := c.subject != "" && c.subject == ask.Subject && c.wider == ask.Wider
	return sameProposal || sameGrant
}

var errOutdated = refusal.New(refusal.Conflict, "things changed after the owner agreed, so nothing was done; send the call again")

// untilAllowed repeats an attempt for as long as it comes back with a question.
// The owner is asked between attempts, when nothing is held, and the next attempt
// starts afresh: if it would now do something else, it asks again.
func (c *Call) untilAllowed(ctx context.Context, try attempt) (Answer, error) {
	var waiting context.Context
	for {
		if err := c.followConfiguration(ctx); err != nil {
			return Answer{}, err
		}
		allowed := c.allowed
		c.allowed = consent{}
		answer, ask, err := allowed.run(try)
		if err != nil || ask == nil {
			return answer, err
		}
		if waiting == nil {
			var cancel context.CancelFunc
			waiting, cancel = context.WithTimeout(ctx, cmp.Or(c.Client.ApprovalWait, c.Limits.ApprovalWait))
			defer cancel()
		} else if waiting.Err() != nil {
			return Answer{}, cmp.Or[error](ctx.Err(), errOutdated)
		}
		if c.allowed, err = c.ask(waiting, *ask); err != nil {
			return Answer{}, cmp.Or(ctx.Err(), err)
		}
		if c.Project != nil {
			c.Project.Refresh()
		}
	}
}

// hasGrant reports, on a call's first attempt, that a grant covers the proposal, so that its costly parts need not be worked out.
func (c *Call) hasGrant(allowed consent, proposal ports.Proposal) bool {
	granter, able := c.keeper.options.Approver.(ports.Granter)
	return able && allowed.digest == "" && proposal.Subject != "" && granter.Granted(c.withCaller(proposal))
}

// withCaller fills in the proposal's client, tool and project.
func (c *Call) withCaller(proposal ports.Proposal) ports.Proposal {
	proposal.Client, proposal.Tool, proposal.Concerns = c.Client.Name, c.tool.Name, c.record.Subject
	if c.Project != nil {
		proposal.Project, proposal.Root, proposal.Source = c.Project.Name(), c.Project.Root(), c.Project.Settings().Source
	}
	return proposal
}

// ask waits for the owner's answer. Anything but yes is a refusal.
func (c *Call) ask(ctx context.Context, proposal ports.Proposal) (consent, error) {
	proposal = c.withCaller(proposal)
	verdict := ports.Verdict{
		Advice: "nobody can be asked here, so the owner must change the project's approval setting or start with --auto-approve",
	}
	if approver := c.keeper.options.Approver; approver != nil {
		var err error
		if verdict, err = approver.Approve(ctx, proposal); err != nil {
			return consent{}, err
		}
	}
	var refused *refusal.Error
	switch verdict.Decision {
	case ports.Granted:
		return consent{proposal.Digest, proposal.Subject, proposal.Wider, verdict.Done}, nil
	case ports.AllowedOnce:
		return consent{digest: proposal.Digest, done: verdict.Done}, nil
	case ports.Denied:
		refused = refusal.New(refusal.Denied, "the owner said no, and nothing was done; ask what they would like instead")
	default:
		advice := cmp.Or(verdict.Advice, "send the same call again once they have")
		refused = refusal.New(refusal.ApprovalRequired, "the owner has not allowed this yet, and nothing was done; %s", advice)
	}
	if verdict.Request != "" {
		c.record.Ref = verdict.Request
		refused = refused.With("approval", verdict.Request)
	}
	return consent{}, refused
}
