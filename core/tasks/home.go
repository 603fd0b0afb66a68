package tasks

import (
	"cmp"
	"path"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/lib/digest"
	"github.com/hostkeep/hostkeep/ports"
)

// home names the run's home folder, and a base whose files show through it but are never written. Programs
// obey what they find at home and leave there what they have seen, so only runs that are trusted alike share one.
func (l *launch) home(in *project.Project) (own, base string) {
	shared := digest.Of(in.Root(), "shared home")
	switch {
	case l.isCommand():
		return digest.Of(in.Root(), "commands' home", digest.Of(l.definition.Hosts...)), shared
	case l.level == ports.ConfinementNone:
		return digest.Of(in.Root(), l.name, l.definition.Origin, "open"), ""
	case l.definition.Origin != "" || l.definition.AlwaysAsk || l.seesSecret():
		return digest.Of(in.Root(), l.name, l.definition.Origin, ""), ""
	}
	return shared, ""
}

// The variables that name pnpm's store, from version 11 on and before it.
const (
	pnpmStore    = "pnpm_config_store_dir"
	oldPnpmStore = "npm_config_store_dir"
)

// providePnpmStore puts the run's own store where the owner has theirs. pnpm notes the store's
// path in node_modules and refuses to work with another, for the owner and for a task alike.
func (l *launch) providePnpmStore(in *project.Project) {
	tree := dirtree.New(l.engine.files, in.Root())
	isThere := func(name project.Path) bool { return tree.KindAt(name) != ports.Absent }
	if path.Base(l.command.Program.Path) != "pnpm" && !isThere("pnpm-lock.yaml") && !isThere("pnpm-workspace.yaml") {
		return
	}
	host, own := l.engine.starter.Host(), l.environment()
	owners := map[string]string{}
	for _, variable := range host.Env {
		name, value, _ := strings.Cut(variable, "=")
		owners[name] = value
	}
	data := cmp.Or(owners["XDG_DATA_HOME"], host.Home+"/.local/share")
	usual := cmp.Or(owners["PNPM_HOME"], data+"/pnpm") + "/store"
	store := path.Clean(cmp.Or(own[pnpmStore], own[oldPnpmStore], owners[pnpmStore], owners[oldPnpmStore], usual))
	if !isAbsolute(store) || l.engine.inAnyProject(store) {
		return
	}
	l.command.PrivateStore = store
	l.command.Env = append(l.command.Env, pnpmStore+"="+store, oldPnpmStore+"="+store)
}
