package wiring

import (
	"context"
	"errors"
	"io/fs"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/review"
)

// ownerClient is the journal's name for the owner at the command line.
const ownerClient = "cli"

// Undo takes back any client's changes for the owner. It obeys today's rules, and asks as any change
// in that project would. In a folder that no configuration names it asks unless autoApprove is set.
func (k *Keeper) Undo(ctx context.Context, undo change.Undo, autoApprove bool) core.Result {
	tool := review.Undo(k.History(), undo, k.rules(func(p *config.Project) {
		if p.Unlisted && autoApprove {
			p.Approval = project.Auto
		}
	}))
	return k.Perform(ctx, core.Unrestricted(ownerClient), tool, nil)
}

// PreviewUndo answers with the diff that Undo would apply, or with the refusal that it would meet.
func (k *Keeper) PreviewUndo(ctx context.Context, undo change.Undo) core.Result {
	tool := review.PreviewUndo(k.History(), undo, k.rules(func(*config.Project) {}))
	return k.Perform(ctx, core.Unrestricted(ownerClient), tool, nil)
}

// rules finds today's project for a change, and lets adjust change its settings first.
func (k *Keeper) rules(adjust func(*config.Project)) review.Rules {
	return func(record history.Record) (*project.Project, error) {
		c, name, err := governing(k.Config(), record)
		if err != nil {
			return nil, err
		}
		settings := c.Projects[name]
		adjust(&settings)
		c.Projects = map[string]config.Project{name: settings}
		c.StateDir = k.started.StateDir
		in, err := openProject(c, k.options.Files, k.Confinement, name)
		if err != nil {
			return nil, refusal.New(refusal.Unavailable, "projects.%s.%v", quote.Name(name), err)
		}
		err = project.Isolate([]*project.Project{in}, append(ownPaths(c), ownPaths(k.started)...))
		if err != nil {
			return nil, refusal.New(refusal.Unavailable, "%v", err)
		}
		return in, nil
	}
}

// governing finds the configuration that governs a change's folder today: the
// file that named it then, read afresh, or else this one. A folder that was only
// ever named on a command line keeps the walls that it had there.
func governing(c config.Config, record history.Record) (_ config.Config, name string, err error) {
	if record.Source != "" {
		named, err := config.Source{File: record.Source}.Load()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return c, "", refusal.New(refusal.Unavailable, "%v", err)
		}
		if name, found := config.ProjectAt(named, record.Root); found {
			return named, name, nil
		}
	}
	if name, found := config.ProjectAt(c, record.Root); found {
		return c, name, nil
	}
	if record.Source != "" {
		return c, "", refusal.New(refusal.UnknownProject, "%s no longer names the folder of project %s; add it again to undo its changes",
			record.Source, record.Project)
	}
	c.Projects = map[string]config.Project{record.Project: {Path: record.Root, Write: config.Folders{"."}, Unlisted: true}}
	return c, record.Project, nil
}
