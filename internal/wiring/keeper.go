// Package wiring picks the adapters and tool families that a configuration asks
// for, and joins them. The root package and the command line both start here.
//
// Read keeper.go for a start, then projects.go and tasks.go for what a configuration means, tools.go for the
// tool families and reload.go for a later change. Each of the other files joins one more part to the keeper.
package wiring

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/adapters/mcp"
	"github.com/hostkeep/hostkeep/adapters/process"
	"github.com/hostkeep/hostkeep/adapters/web"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/core/tools/exports"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/packs"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/ports"
)

// Options have the same fields as hostkeep.Options, where each is explained.
type Options struct {
	Tools       []core.Tool
	Files       ports.FileSystem
	Journal     ports.Journal
	Approver    ports.Approver
	OpenBrowser bool
	Processes   ports.Processes
	Web         ports.Web
	Desktop     ports.Desktop
	Logger      *zap.Logger
	Reload      func() (config.Config, error)
}

// Keeper is a [core.Keeper] with its adapters and transports.
type Keeper struct {
	*core.Keeper
	closers

	// options have their defaults filled in.
	options Options
	// started is the configuration at the start, for the settings that only a restart changes. Config has the rest.
	started config.Config
	current atomic.Pointer[configured]
	// watcher is nil if the configuration is not read again.
	watcher *config.Watcher
	// writeBytes is the limit on writes at the start, by which the transports size their messages.
	writeBytes int

	logger  *zap.Logger
	state   *State
	engine  *tasks.Engine
	queue   *approval.Queue
	exports *exports.Links
	packs   *packs.Library
	// fixedTools are those that no setting changes. They are made once, so that a reload keeps their caches.
	fixedTools []core.Tool
	mcpServer  func() *mcp.Server
}

// Open checks the configuration, opens the state folder, and recovers what a crash left behind.
func Open(ctx context.Context, given config.Config, options Options) (*Keeper, error) {
	if options.Files == nil {
		options.Files = localfs.New()
	}
	if options.Web == nil {
		options.Web = Web()
	}
	k := &Keeper{options: options, logger: cmp.Or(options.Logger, zap.NewNop())}
	if err := k.wire(ctx, given); err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return k, nil
}

// wire opens the parts in the order in which they need each other. Close releases them in reverse.
func (k *Keeper) wire(ctx context.Context, given config.Config) (err error) {
	if k.started, err = config.Resolve(given); err != nil {
		return err
	}
	first, err := configure(k.started, k.options.Files, k.Confinement)
	if err != nil {
		return config.Blame(k.started, err)
	}
	k.current.Store(first)
	if k.options.Processes == nil {
		k.options.Processes = process.New(process.Options{Folder: filepath.Join(k.started.StateDir, "tasks", "private")})
	}
	if k.state, err = openState(k.started, k.options.Journal); err != nil {
		return err
	}
	k.onClose(k.state.Close)
	if err := k.startForwarding(ctx); err != nil {
		return err
	}
	opener := &consoleOpener{keeper: k, enabled: k.options.OpenBrowser}
	k.openQueue(opener)
	k.watcher = config.NewWatcher(given, k.options.Reload, k.reload)
	k.Keeper, err = core.New(ctx, core.Options{
		Files: k.options.Files, Journal: k.state.Journal, Store: k.state.Store,
		Approver: cmp.Or[ports.Approver](k.options.Approver, k.queue),
		Projects: first.projects, OwnPaths: first.ownPaths, Limits: coreLimits(k.started), Refresh: k.watcher.Refresh,
		Report: func(err error) { k.logger.Error("this needs your attention", zap.Error(err)) },
	})
	if err != nil {
		return err
	}
	k.onClose(k.Keeper.Close)
	k.onClose(opener.Close)
	k.writeBytes = k.Limits().WriteBytes
	k.mcpServer = sync.OnceValue(func() *mcp.Server { return mcp.NewServer(k, system.Version(), k.writeBytes) })
	if err := k.openFamilies(); err != nil {
		return err
	}
	tools, err := k.tools(first)
	if err == nil {
		err = k.SetTools(tools)
	}
	if err != nil {
		return config.Blame(k.started, err)
	}
	k.warnAboutProjects()
	if k.watcher != nil {
		k.inBackground(ctx, k.watcher.Poll)
	}
	return nil
}

// inBackground runs work until Close, which cancels it and waits for it.
func (k *Keeper) inBackground(ctx context.Context, work func(context.Context)) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	k.onClose(func() error {
		stop()
		running.Wait()
		return nil
	})
}

// Close ends the running calls and makes their records durable.
func (k *Keeper) Close() error { return k.closers.Close() }

// Web is the system's network.
func Web() ports.Web { return web.New(web.Options{UserAgent: "Hostkeep/" + system.Version()}) }

// Config is the configuration in force, with its defaults.
func (k *Keeper) Config() config.Config { return k.current.Load().config }

// Confinement is what a sandbox gets on this machine.
func (k *Keeper) Confinement() ports.Confinement { return k.options.Processes.Confinement() }

// Check finds the faults in a configuration that would stop a start, and opens nothing.
func Check(given config.Config) (config.Config, error) {
	c, err := config.Resolve(given)
	if err != nil {
		return c, err
	}
	if _, err := configure(c, localfs.New(), nil); err != nil {
		return c, err
	}
	_, _, err = collectorAddress(c.Forward)
	return c, err
}

func coreLimits(c config.Config) core.Limits {
	return core.Limits{
		AnswerBytes: c.Limits.AnswerBytes, WriteBytes: c.Limits.WriteBytes, UnpackedBytes: c.Limits.UnpackedBytes,
		TaskMemoryBytes: c.Limits.TaskMemoryBytes, TaskDiskBytes: c.Limits.TaskDiskBytes,
		UndoBytes: c.Limits.UndoBytes, UndoFor: time.Duration(c.Limits.UndoDays) * 24 * time.Hour, ApprovalWait: c.ApprovalWait,
	}
}
