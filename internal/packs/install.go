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

// installPlan is an install that has not happened.
type installPlan struct {
	// proposal shows all that the packs ask for, and marks what is new.
	proposal ports.Proposal
	// asksMore says that some of it has not been accepted.
	asksMore bool
	// commit installs all of the packs or none, and records their permissions as accepted.
	commit func(context.Context) (core.Answer, error)
}

// plan prepares every install, update, enabling and restore, also one that a client sent.
// Its caller has the owner accept any new permission before it commits.
func (l *Library) plan(call *core.Call, candidates ...Candidate) (plan installPlan, err error) {
	err = l.withIndex(ports.Shared, func(stored index) (err error) {
		plan, err = l.compare(stored, candidates)
		return err
	})
	if err != nil {
		return plan, err
	}
	hasCommands := func(c Candidate) bool { return len(c.Pack.Tasks)+len(c.Pack.commands()) > 0 }
	if slices.ContainsFunc(candidates, hasCommands) && l.options.Engine.Starter().Confinement() == ports.ConfinementNone {
		plan.proposal.Confinement = string(ports.ConfinementNone)
		plan.proposal.Details = append(plan.proposal.Details,
			"This machine cannot confine programs, so a command that you allow has full access as you, whatever it asks for here.")
	}
	shown := plan.proposal.Digest
	plan.commit = func(context.Context) (core.Answer, error) {
		if len(candidates) == 1 {
			call.Concerns(candidates[0].Pack.ID, "")
		}
		return core.Answer{}, l.change(func(stored index) error {
			if now, err := l.compare(stored, candidates); err != nil {
				return err
			} else if now.proposal.Digest != shown {
				return refusal.New(refusal.Conflict, "the installed packs changed meanwhile, so nothing was done; try again")
			}
			return l.store(stored, candidates)
		})
	}
	return plan, nil
}

// compare sets the candidates against the installed packs. The digest of its proposal changes if either does.
func (l *Library) compare(stored index, candidates []Candidate) (plan installPlan, err error) {
	var names, compared []string
	count := len(stored)
	for _, c := range candidates {
		id := c.Pack.ID
		if err := c.Pack.checkNotBuiltInID(); err != nil {
			return plan, err
		}
		before, recorded := stored[id]
		if !recorded {
			count++
			if count > maxPacks {
				return plan, refusal.New(refusal.TooLarge, "there can be %d packs at most; the owner can remove one", maxPacks)
			}
		}
		asked := c.Pack.Permissions()
		gained := unaccepted(before.Accepted, asked)
		plan.asksMore = plan.asksMore || len(gained) > 0

		shown := ports.PackInstall{ID: id, Version: c.Pack.Version, Source: c.Source, Description: c.Pack.Description}
		if old, _ := l.find(stored, id); old.Pack != nil && old.Pack.Digest != c.Pack.Digest {
			shown.Replaces = old.Pack.Version
		}
		for _, p := range asked {
			permission := ports.PackPermission{Holder: p.Of, Verb: p.To, Object: p.What, New: slices.Contains(gained, p)}
			shown.Permissions = append(shown.Permissions, permission)
		}
		plan.proposal.Packs = append(plan.proposal.Packs, shown)
		plan.proposal.Details = append(plan.proposal.Details, describe(shown)...)
		was, _ := json.Marshal(before) // It holds nothing that cannot be encoded.
		names = append(names, id)
		compared = append(compared, string(was), c.Pack.Digest, c.Source, string(c.State))
	}
	plan.proposal.Summary = "Accept pack " + strings.Join(names, ", ")
	plan.proposal.Digest = digest.Of(compared...)
	return plan, nil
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

// disable takes a pack out of use, and ends its commands that are running.
func (l *Library) disable(id string) error {
	return l.change(func(stored index) error {
		if r, recorded := stored[id]; recorded {
			r.Enabled = false
			stored[id] = r
		} else if builtIn()[id] == nil {
			return noSuchPack(id)
		}
		return nil
	})
}

// remove deletes an installed pack and its data folder.
func (l *Library) remove(id string) error {
	if builtIn()[id] != nil {
		return refusal.New(refusal.Protected, "%s is a built-in pack, which stays; disable it instead", id)
	}
	return l.change(func(stored index) error {
		if _, recorded := stored[id]; !recorded {
			return noSuchPack(id)
		}
		delete(stored, id)
		// The data goes first, so that no failure leaves it to a later pack of this id.
		return l.options.Store.Delete(dataGroup + "/" + id)
	})
}
