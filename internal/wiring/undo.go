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
	"github.com/hostkeep/hostkeep/internal/history"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/review"
	"github.com/hostkeep/hostkeep/ports"
)

// Undo takes back any client's changes for the owner, who goes by a client's name
// in the journal. It obeys today's rules, and asks as any change in that project
// would. Unlisted is the approval setting for a folder that no configuration names.
func (k *Keeper) Undo(ctx context.Context, client string, undo change.Undo, unlisted project.Approval) core.Result {
	tool := review.Undo(k.History(), undo, k.rules(func(p *config.Project) {
		if p.Unlisted {
			p.Approval = unlisted
		}
	}))
	// hostkeep call has the same client name, and must not share a grant with it.
	tool.GrantSubject = ports.OwnerUndo
	return k.Perform(ctx, core.Unrestricted(client), tool, nil)
}

// PreviewUndo answers with the diff that Undo would apply, or with the refusal that it would meet.
func (k *Keeper) PreviewUndo(ctx context.Context, client string, undo change.Undo) core.Result {
	return k.Perform(ctx, core.Unrestricted(client), review.PreviewUndo(k.History(), undo, k.rules(func(*config.Project) {})), nil)
}

// rules finds today's project for a change, and lets adjust have the last word on its settings.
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

// governing finds the configuration that speaks for a change's folder today: the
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
