package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/internal/wiring"
	"github.com/hostkeep/hostkeep/ports"
)

func (e *Examination) checkFolder(p *project.Project) {
	about := p.Name() + ": " + p.Root()
	top, err := p.Locate(project.Top)
	if err != nil {
		e.fail("project", about+": "+refusal.From(err).Message, "correct its path, or its permissions")
		return
	}
	top.Close()
	if len(p.Settings().Write) > 0 {
		e.checkRoom("project", p.Root())
	}
	home, _ := os.UserHomeDir() // without one, no project holds it
	weakness, foreign := system.FolderWarning(p.Root()), system.ForeignVolume(p.Root())
	switch blocked := unwritable(p, p.Settings().Write); {
	case blocked != nil:
		e.fail("project", about+": "+blocked.Error(), "correct its write setting, or the folder's permissions")
	case weakness != "":
		e.warn("project", about+": "+weakness, "keep it on a local NTFS volume")
	case foreign != "":
		e.warn("project", about+" lies on "+foreign+", where a change may not be atomic or keep its mode",
			"keep it on a local disk, or read-only")
	case system.Holds(p.Root(), home):
		e.warn("project", about+" holds your home folder, where many secrets have names that are not hidden",
			"serve single projects")
	default:
		e.ok("project", about+" is "+p.Access())
	}
}

// checkDraft finds a project whose runs get no draft on a machine that has drafts. checkConfinement reports one that has none.
func (e *Examination) checkDraft(ctx context.Context, k *wiring.Keeper, p *project.Project) {
	all, commands := k.Engine().Tasks(p), e.config.Modules.Commands.Enabled()
	if e.confinement != ports.ConfinementFull || len(all) == 0 && !commands {
		return
	}
	var writes []project.Path
	if commands {
		writes = p.Settings().Write
	}
	for _, task := range all {
		if !task.Live() && task.Level(e.confinement) == ports.ConfinementFull {
			writes = append(writes, task.Writes()...)
		}
	}
	err := k.Engine().CheckDraft(ctx, p, writes)
	// A trial has no writes, and so may get a draft where the task gets none.
	e.drafted[p.Name()] = err == nil || k.Engine().CheckDraft(ctx, p, nil) == nil
	if errors.Is(err, ports.ErrNoDraft) {
		e.warn("draft", p.Name()+": "+err.Error(),
			"until that is mended, tasks write in place and only their writes, and run_command is unavailable there")
	}
}

// unwritable says why one of these places cannot be written. One that is missing is made when it is needed.
func unwritable(p *project.Project, paths []project.Path) error {
	for _, path := range paths {
		place, err := p.Locate(path)
		if err == nil {
			place.Close()
		}
		if refusal.Is(err, refusal.LinkRefused) || err == nil && place.Info.Kind == ports.Link {
			return fmt.Errorf("%s cannot be written, since it is a link or lies behind one", path)
		}
		if folder := filepath.Join(p.Root(), string(path)); system.WriteDenied(folder) {
			return fmt.Errorf("the system does not let this user write %s", folder)
		}
	}
	return nil
}

func (e *Examination) checkTasks(k *wiring.Keeper, p *project.Project) {
	if _, err := k.PackTasks(p); err != nil {
		e.warn("task", p.Name()+": "+err.Error(), "install and enable the pack, or take it out of the project's packs")
	}
	for _, task := range k.Engine().Tasks(p) {
		about := p.Name() + " " + task.Name() + ": "
		program, err := task.Program(k.Starter(), p)
		missing := slices.IndexFunc(task.Reads(), func(path string) bool {
			_, err := os.Stat(path)
			return errors.Is(err, os.ErrNotExist)
		})
		switch level, blocked := task.Level(e.confinement), unwritable(p, task.Writes()); {
		case err != nil:
			e.fail("task", about+err.Error(),
				"install the program or give its full path, and run hostkeep connect again if your PATH has changed")
		case blocked != nil:
			e.fail("task", about+blocked.Error(), "correct its writes setting, or the folder's permissions")
		case level == ports.ConfinementNone:
			e.warn("task", about+program.Path+" runs with full access as you",
				"where the system can confine, replace sandbox: false with reads and writes")
		case missing >= 0:
			e.warn("task", about+"it reads "+task.Reads()[missing]+", which does not exist",
				"download the project's dependencies yourself once, or correct reads")
		default:
			e.ok("task", about+"found "+program.Path+", confinement "+string(level))
		}
	}
}
