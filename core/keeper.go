package core

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/internal/apply"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

// Options are what a [Keeper] is made of. Files, Journal and Store are required.
type Options struct {
	Files   ports.FileSystem
	Journal ports.Journal
	Store   ports.Store
	// Approver asks the owner. Without one, whatever needs approval is refused at once.
	Approver ports.Approver
	// OwnPaths are absolute paths that no client may reach, such as a configuration file.
	// The folders of a Store and a Journal that are [ports.Located] count without being named.
	OwnPaths []string

	Projects []*project.Project
	Tools    []Tool
	Limits   Limits
	// Refresh, when set, is called before each call and each effect, and may call [Keeper.Reconfigure].
	// While it fails, calls are refused as unavailable, with its words. It must be quick when nothing has changed.
	Refresh func(context.Context) error

	// Now is the clock; the default is [time.Now].
	Now func() time.Time
	// Report gets the errors that the owner should see and clients should not.
	Report func(error)
}

// Keeper serves calls. It is safe for concurrent use.
type Keeper struct {
	options Options
	process *state.Process
	log     *audit.Log
	history *history.History
	current atomic.Pointer[configuration]

	// closing ends the calls that are running when Close is called.
	closing context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	slots map[string]chan struct{}
	// background is what runs beside the calls, and must end before the record does.
	background []io.Closer
}

// New checks the options, registers this process in the store, and recovers what crashed processes left unfinished there.
func New(ctx context.Context, options Options) (*Keeper, error) {
	if options.Files == nil || options.Journal == nil || options.Store == nil {
		return nil, errors.New("a keeper needs Files, Journal and Store")
	}
	if err := options.isolate(options.Projects, nil); err != nil {
		return nil, err
	}
	options.Limits = options.Limits.withDefaults()
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Report == nil {
		options.Report = func(error) {}
	}
	k := &Keeper{options: options, slots: map[string]chan struct{}{}}
	k.current.Store(&configuration{Configuration: Configuration{Projects: options.Projects, Limits: options.Limits}})
	var err error
	k.process, err = state.Join(ctx, options.Store, func(self *state.Process, dead []string) {
		k.log = audit.NewLog(options.Journal, options.Store, self.ID, options.Now, options.Report)
		k.history = history.New(history.Options{
			Files: options.Files, Store: options.Store, Process: self.ID, Now: options.Now, Report: options.Report,
			Alive: self.Alive, Scratch: self.Scratch, Recovered: k.recordRecovery,
			KeepFor: options.Limits.UndoFor, KeepBytes: options.Limits.UndoBytes,
		})
		k.log.Recover(dead, self.Alive)
	})
	if err != nil {
		return nil, err
	}
	apply.Recover(k.history, options.Projects)
	k.closing, k.stop = context.WithCancel(context.Background())
	if err := k.SetTools(options.Tools); err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return k, nil
}

// Limits returns the limits in force.
func (k *Keeper) Limits() Limits { return k.current.Load().Limits }

// Projects returns the projects that a client sees.
func (k *Keeper) Projects(client Client) []*project.Project {
	return k.current.Load().projectsOf(client)
}

// Log is where events that are not calls are recorded.
func (k *Keeper) Log() *audit.Log { return k.log }

// History holds the changes that can be undone.
func (k *Keeper) History() *history.History { return k.history }

// Store is the owner-only place for a module's own state.
func (k *Keeper) Store() ports.Store { return k.options.Store }

// Now reads the keeper's clock.
func (k *Keeper) Now() time.Time { return k.options.Now() }

// Report logs an error for the owner, through [Options.Report].
func (k *Keeper) Report(err error) { k.options.Report(err) }

// Process is this process among those that share the store.
func (k *Keeper) Process() *state.Process { return k.process }

// CloseWith registers work that outlasts calls, such as jobs. [Keeper.Close] ends it before the journal closes, so its end is recorded.
func (k *Keeper) CloseWith(work io.Closer) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.background = append(k.background, work)
}

// Close cancels the running calls and jobs, waits for their records and makes them durable.
func (k *Keeper) Close() error {
	k.mu.Lock()
	closed := k.closing.Err() != nil
	k.stop()
	k.mu.Unlock()
	if closed {
		return nil
	}
	k.running.Wait()
	var err error
	for _, work := range k.background {
		err = errors.Join(err, work.Close())
	}
	k.history.Close()
	return errors.Join(err, k.log.Close(), k.process.Leave())
}
