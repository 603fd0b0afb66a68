package wiring

import (
	"path/filepath"
	"slices"

	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/adapters/pdfium"
	"github.com/hostkeep/hostkeep/adapters/sqlite"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/files"
	"github.com/hostkeep/hostkeep/core/tools/archives"
	"github.com/hostkeep/hostkeep/core/tools/data"
	"github.com/hostkeep/hostkeep/core/tools/documents"
	"github.com/hostkeep/hostkeep/core/tools/fetchurl"
	"github.com/hostkeep/hostkeep/core/tools/find"
	"github.com/hostkeep/hostkeep/core/tools/git"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/system"
)

// tools returns the tools that no setting changes.
func (k *Keeper) tools() []core.Tool {
	pdf := pdfium.New(k.Starter(), filepath.Join(k.started.StateDir, "pdf"))
	k.CloseWith(pdf)
	reader := documents.New(pdf)
	tools := slices.Concat(
		files.Tools(k.engine.Describe),
		find.Tools(reader),
		archives.Tools(),
		git.Tools(git.Options{Starter: k.Starter(), Files: localfs.New(), StoreFolder: system.RealPath(k.started.StateDir)}),
	)
	return append(tools, reader.Tool(), data.Tool(sqlite.New(filepath.Join(k.started.StateDir, "sql"))))
}

// moduleTools returns the tools that a configuration switches on or sets up.
func (k *Keeper) moduleTools(c config.Config) []core.Tool {
	tools, modules := k.taskTools(c), c.Modules
	if modules.Exports {
		tools = append(tools, k.exports.Tool())
	}
	if rules, err := config.FetchRules(modules.Fetch); err == nil && len(modules.Fetch.Hosts) > 0 {
		tools = append(tools, fetchurl.Tool(k.web, rules))
	}
	if modules.Packs {
		tools = append(tools, k.packs.InstallTool())
	}
	return tools
}
