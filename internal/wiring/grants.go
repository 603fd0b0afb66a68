package wiring

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/keys"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/packs"
	"github.com/hostkeep/hostkeep/ports"
)

// whyDead says why no call can use a grant under today's keys and definitions. It is
// empty for a live grant, and also when in doubt, since the owner would overlook one that is called dead.
func (k *Keeper) whyDead(grant approval.Grant) string {
	if strings.Contains(grant.Client, audit.KeyMark) {
		all, err := k.Keys().List()
		usable := func(key keys.Key) bool { return key.ClientName() == grant.Client && !key.Expired() }
		if err == nil && !slices.ContainsFunc(all, usable) {
			return "Its key has expired."
		}
	}
	if pack, ofWidget := strings.CutPrefix(grant.Project, packs.DataProjectPrefix); ofWidget {
		return k.whyWidgetGrantDead(grant, pack)
	}
	today := k.Config()
	if file := cmp.Or(grant.Source, k.started.File); file != "" {
		var err error
		if today, err = (config.Source{File: file}).Load(); err != nil {
			return ""
		}
		today.StateDir = k.started.StateDir
	}
	return k.whyProjectGrantDead(grant, today)
}

func (k *Keeper) whyWidgetGrantDead(grant approval.Grant, pack string) string {
	commands, err := k.packs.Commands(pack)
	if refusal.Is(err, refusal.NotFound) {
		return "Its pack is not in use."
	} else if err != nil {
		return ""
	}
	return tasks.WhyGrantIsDead(commands.In, commands.Tasks, grant.Concerns, grant.Subject, grant.Until.IsZero())
}

func (k *Keeper) whyProjectGrantDead(grant approval.Grant, c config.Config) string {
	today, err := configure(c, k.options.Files, k.Confinement)
	if err != nil {
		return ""
	}
	at := slices.IndexFunc(today.projects, func(p *project.Project) bool { return p.Name() == grant.Project && p.Root() == grant.Root })
	// Without a source, the folder may have been named on a command line, so the file proves nothing about it.
	fromFile := grant.Source != ""
	switch {
	case at < 0 && fromFile:
		return "The configuration no longer has this project in this folder."
	case at < 0:
		return ""
	case grant.Subject == ports.FileChanges && fromFile && len(today.projects[at].Settings().Write) == 0:
		return "The project is read-only now."
	// Whether the module for commands is on does not count, since a command line can switch it on.
	case fromFile && today.defaults[grant.Project].Outdates(grant.Subject, c.Modules.Commands.Hosts):
		return "The project's task_defaults, or the hosts for commands, have changed since."
	}
	in, all := today.projects[at], today.tasks[grant.Project]
	if c.Modules.Packs {
		ofPacks, err := k.packs.Tasks(in, c.Projects[grant.Project].Packs) // a pack that is not in use gives none
		if errors.Is(err, packs.ErrOff) {
			return "" // they are off for this process only
		}
		all = append(all, ofPacks...)
	}
	return tasks.WhyGrantIsDead(in, all, grant.Concerns, grant.Subject, grant.Until.IsZero())
}
