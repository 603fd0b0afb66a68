package wiring

import (
	"path/filepath"
	"slices"

	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/adapters/pdfium"
	"github.com/hostkeep/hostkeep/adapters/sqlite"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/files"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/core/tools/archives"
	"github.com/hostkeep/hostkeep/core/tools/data"
	"github.com/hostkeep/hostkeep/core/tools/documents"
	"github.com/hostkeep/hostkeep/core/tools/exports"
	"github.com/hostkeep/hostkeep/core/tools/fetchurl"
	"github.com/hostkeep/hostkeep/core/tools/find"
	"github.com/hostkeep/hostkeep/core/tools/git"
	"github.com/hostkeep/hostkeep/core/tools/run"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/packs"
	"github.com/hostkeep/hostkeep/internal/system"
)

// openFamilies makes what the tools share, and the tools that no setting changes.
func (k *Keeper) openFamilies() (err error) {
	starter, stateFolder := programs.NewStarter(k.options.Processes, k.Keeper), system.RealPath(k.started.StateDir)
	k.engine, err = tasks.NewEngine(k.Keeper, tasks.Options{Starter: starter, Files: k.options.Files, Web: k.options.Web, Tasks: k.tasksOf})
	if err != nil {
		return err
	}
	k.packs = packs.NewLibrary(packs.Options{
		Keeper: k.Keeper, Store: k.state.Store, StoreFolder: stateFolder, Engine: k.engine,
		On: func() bool { return k.Config().Modules.Packs },
	})
	k.exports = exports.NewLinks(k.Log(), k.Now)
	pdf := pdfium.New(starter, filepath.Join(k.started.StateDir, "pdf"))
	k.CloseWith(pdf)
	reader := documents.New(pdf)
	k.fixedTools = slices.Concat(
		files.Tools(k.engine.Describe),
		find.Tools(reader),
		archives.Tools(),
		git.Tools(git.Options{Starter: starter, Files: localfs.New(), StoreFolder: stateFolder}),
		[]core.Tool{reader.Tool(), data.Tool(sqlite.New(filepath.Join(k.started.StateDir, "sql")))},
	)
	return nil
}

// tools returns all the tools of a configuration.
func (k *Keeper) tools(c *configured) ([]core.Tool, error) {
	modules := c.config.Modules
	tools := run.Tools(k.engine, run.Options{
		Jobs: modules.Jobs, Commands: modules.Commands.Enabled(), CommandHosts: modules.Commands.Hosts,
		CommandDefaults: func(in *project.Project) tasks.Defaults { return c.defaults[in.Name()] },
	})
	if modules.Exports {
		tools = append(tools, k.exports.Tool())
	}
	if rules, err := config.FetchRules(modules.Fetch); err == nil && len(modules.Fetch.Hosts) > 0 {
		tools = append(tools, fetchurl.Tool(k.options.Web, rules))
	}
	if modules.Packs {
		tools = append(tools, k.packs.InstallTool())
	}
	outside, err := k.outsideTools(modules)
	return slices.Concat(k.fixedTools, tools, outside, k.options.Tools), err
}

// Engine runs tasks.
func (k *Keeper) Engine() *tasks.Engine { return k.engine }

// Starter has the rules for starting a program.
func (k *Keeper) Starter() *programs.Starter { return k.engine.Starter() }

// Packs returns what the owner manages packs with.
func (k *Keeper) Packs() *packs.Manager {
	return &packs.Manager{Library: k.packs, Web: k.options.Web, Approvals: k.queue}
}
