package packs

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/internal/lib/digest"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

// Candidate is a pack that is to be installed or enabled.
type Candidate struct {
	Pack *Pack
	// Source is where later updates come from, if anywhere.
	Source string
	// State is [Enabled] or [Disabled]. Left empty, a new pack is enabled and another stays as it is.
	State State
}

// plan prepares every install, update, enabling and restore, also one that a client sent. The action asks with all that
// the packs want. It installs all of them or none, and records their permissions as accepted.
func (l *Library) plan(call *core.Call, candidates ...Candidate) (core.Action, error) {
	var proposal ports.Proposal
	err := l.withIndex(ports.Shared, func(stored index) (err error) {
		proposal, err = l.compare(stored, candidates)
		return err
	})
	if err != nil {
		return core.Action{}, err
	}
	hasCommands := func(c Candidate) bool { return len(c.Pack.Tasks)+len(c.Pack.commands()) > 0 }
	if slices.ContainsFunc(candidates, hasCommands) && l.options.Engine.Starter().Confinement() == ports.ConfinementNone {
		proposal.Confinement = string(ports.ConfinementNone)
		proposal.Details = append(proposal.Details,
			"This machine cannot confine programs, so a command that you allow has full access as you, whatever it asks for here.")
	}
	shown := proposal.Digest
	return core.Action{Ask: &proposal, Run: func(context.Context) (core.Answer, error) {
		if len(candidates) == 1 {
			call.Concerns(candidates[0].Pack.ID, "")
		}
		return core.Answer{}, l.change(func(stored index) error {
			if now, err := l.compare(stored, candidates); err != nil {
				return err
			} else if now.Digest != shown {
				return refusal.New(refusal.Conflict, "the installed packs changed meanwhile, so nothing was done; try again")
			}
			return l.store(stored, candidates)
		})
	}}, nil
}

// asksMore reports whether a pack wants something that has not been accepted.
func asksMore(pack ports.PackInstall) bool {
	return slices.ContainsFunc(pack.Permissions, func(p ports.PackPermission) bool { return p.New })
}

// compare sets the candidates against the installed packs, and marks what is new. The digest changes if either does.
func (l *Library) compare(stored index, candidates []Candidate) (proposal ports.Proposal, err error) {
	var names, compared []string
	count := len(stored)
	for _, c := range candidates {
		id := c.Pack.ID
		if err := c.Pack.checkNotBuiltInID(); err != nil {
			return proposal, err
		}
		before, recorded := stored[id]
		if !recorded {
			count++
			if count > maxPacks {
				return proposal, refusal.New(refusal.TooLarge, "there can be %d packs at most; the owner can remove one", maxPacks)
			}
		}
		asked := c.Pack.Permissions()
		gained := unaccepted(before.Accepted, asked)
		shown := ports.PackInstall{ID: id, Version: c.Pack.Version, Source: c.Source, Description: c.Pack.Description}
		if old, _ := l.find(stored, id); old.Pack != nil && old.Pack.Digest != c.Pack.Digest {
			shown.Replaces = old.Pack.Version
		}
		for _, p := range asked {
			permission := ports.PackPermission{Holder: p.Of, Verb: p.To, Object: p.What, New: slices.Contains(gained, p)}
			shown.Permissions = append(shown.Permissions, permission)
		}
		proposal.Packs = append(proposal.Packs, shown)
		proposal.Details = append(proposal.Details, describe(shown)...)
		was, _ := json.Marshal(before) // It holds nothing that cannot be encoded.
		names = append(names, id)
		compared = append(compared, string(was), c.Pack.Digest, c.Source, string(c.State))
	}
	proposal.Summary = "Accept pack " + strings.Join(names, ", ")
	proposal.Digest = digest.Of(compared...)
	return proposal, nil
}

// describe words an install for the terminal, and for approvers that show only text.
func describe(pack ports.PackInstall) []string {
	lines := []string{"Pack: " + pack.ID + " " + pack.Version}
	if pack.Replaces != "" {
		lines = append(lines, "Replaces: version "+pack.Replaces+", and all of its files")
	}
	if pack.Source != "" {
		lines = append(lines, "From: "+quote.Name(pack.Source))
	}
	if pack.Description != "" {
		lines = append(lines, "It says: "+pack.Description)
	}
	for _, p := range pack.Permissions {
		label := "As before: "
		if p.New {
			label = "New: "
		}
		lines = append(lines, label+Permission{p.Holder, p.Verb, p.Object}.String())
	}
	return lines
}

// store puts the content beside the old, which stays in use until the index is saved.
func (l *Library) store(stored index, candidates []Candidate) error {
	for _, c := range candidates {
		before, recorded := stored[c.Pack.ID]
		after := record{
			Source: c.Source, Accepted: c.Pack.Permissions(), Installation: cmp.Or(before.Installation, state.NewID()),
			Enabled: c.State == Enabled || c.State == "" && (before.Enabled || !recorded),
		}
		if !c.Pack.BuiltIn {
			after.Digest = c.Pack.Digest
			if err := state.Save(l.options.Store, contentGroup+"/"+after.Digest, storedFormat, c.Pack.files); err != nil {
				return err
			}
		}
		stored[c.Pack.ID] = after
	}
	return nil
}
