//go:build !pilot

package wiring

import (
	"context"
	"fmt"

	"github.com/hostkeep/hostkeep/adapters/win32"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/tools/desktop"
	"github.com/hostkeep/hostkeep/core/tools/host"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/system"
)

// outsideTools returns the tools of the modules that reach beyond the projects.
// Nothing else may import their packages, or a pilot build would hold them.
func (k *Keeper) outsideTools(modules config.Modules) (tools []core.Tool, err error) {
	if modules.Host {
		tools = host.Tools(host.Options{Engine: k.engine, Privilege: system.Privilege()})
	}
	if !modules.Desktop {
		return tools, nil
	}
	windows := k.options.Desktop
	if windows == nil {
		if windows, err = win32.New(); err != nil {
			return nil, fmt.Errorf("modules.desktop: %w; set it to false", err)
		}
	}
	suspend := func(ctx context.Context) (func(), error) { return approval.Suspend(ctx, k.state.Store) }
	options := desktop.Options{Desktop: windows, Engine: k.engine, SuspendApprovals: suspend, Privilege: system.Privilege()}
	return append(tools, desktop.Tools(options)...), nil
}
