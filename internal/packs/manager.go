package packs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/fetch"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/ports"
)

// ownerClient is the journal's name for the owner who manages packs.
const ownerClient = "cli"

// Acceptance says how the owner accepts what a pack asks for. The zero value asks in the console.
type Acceptance struct {
	// Accept takes every permission without asking. Only a flag that the owner gave may set it.
	Accept bool
	// Show, when set, is given all that the pack asks for, before anything is asked or done.
	Show func(lines []string)
}

// Manager adds the owner's commands to a library. Each goes through the dispatcher, so it is on record.
// What serves clients and widgets gets the library alone, and so cannot accept a permission.
type Manager struct {
	*Library
	Web       ports.Web
	Approvals *approval.Queue
}

// Install installs the pack in a folder, in a zip or at an HTTPS URL, in the place of any with its id.
func (m *Manager) Install(ctx context.Context, source string, options Acceptance) (id string, err error) {
	if !m.On() {
		return "", ErrOff
	}
	candidate, err := m.read(ctx, source)
	if err != nil {
		return "", err
	}
	return candidate.Pack.ID, m.Apply(ctx, "packs_install", options, candidate)
}

// Update installs a pack again, from where it came unless a source is given. It never goes back to an older version.
func (m *Manager) Update(ctx context.Context, id, source string, options Acceptance) error {
	installed, err := m.Find(id)
	if err != nil {
		return err
	}
	if installed.Pack != nil && installed.Pack.BuiltIn {
		return fmt.Errorf("%s is a built-in pack, which is updated with Hostkeep", id)
	}
	source = cmp.Or(source, installed.Source)
	if source == "" {
		return fmt.Errorf("%s was sent by a client; name the folder, zip or URL to update it from", id)
	}
	candidate, err := m.read(ctx, source)
	switch {
	case err != nil:
		return err
	case candidate.Pack.ID != id:
		return fmt.Errorf("that is pack %s, not %s", candidate.Pack.ID, id)
	case installed.Pack != nil && semver.Compare("v"+candidate.Pack.Version, "v"+installed.Pack.Version) < 0:
		return fmt.Errorf("that is version %s, and %s is installed; to go back, use: hostkeep packs install",
			candidate.Pack.Version, installed.Pack.Version)
	}
	return m.Apply(ctx, "packs_update", options, candidate)
}

// Enable puts a pack to use. A built-in one has its permissions accepted first, like any other.
func (m *Manager) Enable(ctx context.Context, id string, options Acceptance) error {
	found, err := m.Find(id)
	if err != nil {
		return err
	}
	if found.Pack == nil {
		return found.Err
	}
	return m.Apply(ctx, "packs_enable", options, Candidate{Pack: found.Pack, Source: found.Source, State: Enabled})
}

// Disable takes a pack out of use in every Hostkeep process, and ends its commands that are running.
func (m *Manager) Disable(ctx context.Context, id string) error {
	return m.takeOutOfUse(ctx, "packs_disable", id, func(stored index) error {
		if r, recorded := stored[id]; recorded {
			r.Enabled = false
			stored[id] = r
		}
		return nil
	})
}

// Remove deletes an installed pack and its data folder.
func (m *Manager) Remove(ctx context.Context, id string) error {
	return m.takeOutOfUse(ctx, "packs_remove", id, func(stored index) error {
		if builtIn()[id] != nil {
			return refusal.New(refusal.Protected, "%s is a built-in pack, which stays; disable it instead", id)
		}
		delete(stored, id)
		// The data goes first, so that no failure leaves it to a later pack of this id.
		return m.options.Store.Delete(dataGroup + "/" + id)
	})
}

// Grants returns the standing grants that were given for a pack's commands. Only the console changes them.
func (m *Manager) Grants(id string) ([]approval.Grant, error) {
	overview, err := m.Approvals.Overview()
	forOthers := func(grant approval.Grant) bool { return !strings.HasPrefix(grant.Concerns, id+"/") }
	return slices.DeleteFunc(overview.Grants, forOthers), err
}

// read checks the pack at a source that the owner named.
func (m *Manager) read(ctx context.Context, source string) (candidate Candidate, err error) {
	if strings.Contains(source, "://") {
		body, _, err := fetch.Bytes(ctx, m.Web, fetch.Rules{Hosts: fetch.AnyHost(), MaxBytes: maxArchiveBytes}, source)
		if err == nil {
			candidate.Pack, err = readArchive(ctx, bytes.NewReader(body), int64(len(body)))
		}
		candidate.Source = source
		return candidate, err
	}
	if candidate.Source, err = system.Absolute("", source); err != nil {
		return candidate, err
	}
	if _, err := os.Stat(candidate.Source); errors.Is(err, fs.ErrNotExist) {
		return candidate, fmt.Errorf("there is no folder or zip at %s; a built-in pack needs only: hostkeep packs enable",
			quote.Name(candidate.Source))
	}
	// The owner may name a link. Inside the pack none is followed.
	above, name := filepath.Split(system.RealPath(candidate.Source))
	in, err := project.New(localfs.New(), project.Settings{Name: "of the pack", Root: filepath.Clean(above), Syntax: system.Syntax})
	if err == nil {
		candidate.Pack, err = readPack(ctx, in, project.Path(name))
	}
	return candidate, err
}

// Apply installs or enables packs for the owner, once their new permissions are accepted. Tool names it in the journal.
func (m *Manager) Apply(ctx context.Context, tool string, options Acceptance, candidates ...Candidate) error {
	shown := ""
	err := m.asOwner(ctx, tool, func(call *core.Call) (core.Action, error) {
		action, err := m.plan(call, candidates...)
		if err != nil {
			return action, err
		}
		if options.Show != nil && shown != action.Ask.Digest {
			shown = action.Ask.Digest
			options.Show(action.Ask.Details)
		}
		if options.Accept || !slices.ContainsFunc(action.Ask.Packs, asksMore) {
			action.Ask = nil
		}
		return action, nil
	})
	if refusal.Is(err, refusal.ApprovalRequired) {
		return refusal.New(refusal.ApprovalRequired, "the new permissions have not been accepted, so nothing was done; "+
			"allow the request in the console (hostkeep console) and run this again, or add --accept-permissions")
	}
	return err
}

// takeOutOfUse edits the index for a pack that exists. That gains it nothing, so nobody is asked.
func (m *Manager) takeOutOfUse(ctx context.Context, tool, id string, edit func(index) error) error {
	if _, err := m.Find(id); err != nil {
		return err
	}
	return m.asOwner(ctx, tool, func(call *core.Call) (core.Action, error) {
		call.Concerns(id, "")
		return core.Action{Run: func(context.Context) (core.Answer, error) { return core.Answer{}, m.change(edit) }}, nil
	})
}

// asOwner runs an action through the dispatcher, which asks for it and records it.
func (m *Manager) asOwner(ctx context.Context, name string, prepare func(*core.Call) (core.Action, error)) error {
	spec := core.Spec{Name: name, NoProject: true}
	tool := core.Actor(spec, func(_ context.Context, call *core.Call, _ struct{}) (core.Action, error) { return prepare(call) })
	return m.options.Keeper.Perform(ctx, core.Unrestricted(ownerClient), tool, nil).Err()
}
