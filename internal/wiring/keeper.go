// Package wiring picks the adapters and tool families that a configuration asks
// for, and joins them. The root package and the command line both start here.
package wiring

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/adapters/mcp"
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

// Options are hostkeep.Options, which has their meanings.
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

	options Options
	// started is the configuration at the start, for the settings that only a restart changes. Config has the rest.
	started config.Config
	current atomic.Pointer[configured]
	// watcher is nil if the configuration is not read again.
	watcher *config.Watcher
	// writeBytes is that limit at the start.
	writeBytes int

	logger    *zap.Logger
	files     ports.FileSystem
	store     ports.Store
	state     *State
	processes ports.Processes
	web       ports.Web
	engine    *tasks.Engine
	queue     *approval.Queue
	exports   *exports.Links
	packs     *packs.Library
	// fixedTools are those that no setting changes. They are made once, and keep what they remember.
	fixedTools []core.Tool
	mcpServer  func() *mcp.Server
	closers
}

// Open checks the configuration, opens the state folder, and recovers what a crash left behind.
func Open(ctx context.Context, given config.Config, options Options) (*Keeper, error) {
	k := &Keeper{options: options, logger: cmp.Or(options.Logger, zap.NewNop()), files: options.Files, web: options.Web, processes: options.Processes}
	if k.files == nil {
		k.files = localfs.New()
	}
	if k.web == nil {
		k.web = Web()
	}
	if err := k.wire(ctx, given); err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return k, nil
}

func (k *Keeper) wire(ctx context.Context, given config.Config) (err error) {
	if k.started, err = config.Resolve(given); err != nil {
		return err
	}
	first, err := configure(k.started, k.files, k.Confinement, k.logger)
	if err != nil {
		return config.Blame(k.started, err)
	}
	k.current.Store(first)
	k.onClose(func() error { return k.current.Load().Close() })
	if k.processes == nil {
		k.processes = newProcesses(k.started)
	}
	if k.state, err = openState(k.started, k.options.Journal); err != nil {
		return err
	}
	k.store = k.state.Store
	k.onClose(k.state.Close)
	if err := k.startForwarding(ctx); err != nil {
		return err
	}
	opener := &consoleOpener{keeper: k, enabled: k.options.OpenBrowser}
	k.openQueue(opener)
	k.watcher = config.NewWatcher(given, k.options.Reload, k.reload)
	k.Keeper, err = core.New(ctx, core.Options{
		Files: k.files, Journal: k.state.Journal, Store: k.store, Approver: cmp.Or[ports.Approver](k.options.Approver, k.queue),
		Projects: first.projects, OwnPaths: ownPaths(k.started), Limits: coreLimits(k.started), Refresh: k.watcher.Refresh,
		Report: func(err error) { k.logger.Error("this needs your attention", zap.Error(err)) },
	})
	if err != nil {
		return err
	}
	k.onClose(k.Keeper.Close)
	k.onClose(opener.Close)
	k.writeBytes = k.Limits().WriteBytes
	k.mcpServer = sync.OnceValue(func() *mcp.Server { return mcp.NewServer(k, system.Version(), k.writeBytes) })
	if err := k.openEngine(); err != nil {
		return err
	}
	k.openPacks()
	k.exports = exports.NewLinks(k.Log(), k.Now)
	k.fixedTools = k.tools()
	if err := k.apply(first, nil); err != nil {
		return config.Blame(k.started, err)
	}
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
func (k *Keeper) Confinement() ports.Confinement { return k.processes.Confinement() }

// Check finds the faults in a configuration that would stop a start, and opens nothing.
func Check(given config.Config) (config.Config, error) {
	c, err := config.Resolve(given)
	if err != nil {
		return c, err
	}
	_, err = configure(c, localfs.New(), nil, zap.NewNop())
	return c, err
}

func coreLimits(c config.Config) core.Limits {
	return core.Limits{
		AnswerBytes: c.Limits.AnswerBytes, WriteBytes: c.Limits.WriteBytes, UnpackedBytes: c.Limits.UnpackedBytes,
		TaskMemoryBytes: c.Limits.TaskMemoryBytes, TaskDiskBytes: c.Limits.TaskDiskBytes,
		UndoBytes: c.Limits.UndoBytes, UndoFor: time.Duration(c.Limits.UndoDays) * 24 * time.Hour, ApprovalWait: c.ApprovalWait,
	}
}
