package wiring

import (
	"sync"

	"go.uber.org/zap"

	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/console"
	"github.com/hostkeep/hostkeep/internal/notify"
	"github.com/hostkeep/hostkeep/internal/widgets"
	"github.com/hostkeep/hostkeep/ports"
)

// Approvals holds the requests and grants of all the owner's Hostkeep processes.
func (k *Keeper) Approvals() *approval.Queue { return k.queue }

// openQueue joins the queue to the ways in which the owner hears of a request.
func (k *Keeper) openQueue(opener *consoleOpener) {
	notifier := notify.New(func(err error) { k.logger.Warn("a notice was not sent", zap.Error(err)) })
	k.onClose(notifier.Close)
	k.queue = approval.NewQueue(approval.Options{
		Store: k.state.Store,
		Log:   func() *audit.Log { return k.Log() },
		Arrived: func() {
			notifier.Notify(k.Config().NotifyURL)
			if console.Watched(k.state.Store) || opener.open() {
				k.logger.Info("a request waits for your answer in the console")
			} else {
				k.logger.Info("a request waits for your answer; run: hostkeep console")
			}
		},
		Advice: func() string {
			if console.Watched(k.state.Store) {
				return "ask them to answer in the Hostkeep console, which is open in their browser, then send the same call again"
			}
			return "ask them to run `hostkeep console` and answer there, then send the same call again"
		},
	})
}

// Journal holds the record.
func (k *Keeper) Journal() ports.Journal { return k.state.Journal }

// StartConsole serves the owner's console on a loopback port; zero takes a free one. Close it before the keeper.
func (k *Keeper) StartConsole(port int) (*console.Console, error) {
	return console.Start(console.Options{
		Port: port, ReservePort: k.engine.ReservePort,
		Keeper: k.Keeper, Starter: k.Starter(), Queue: k.queue, Keys: k.Keys(), Journal: k.state.Journal,
		WhyDead: k.whyDead, Warning: k.Trouble, ErrorLog: zap.NewStdLog(k.logger),
		Dashboard: widgets.NewDashboard(k.Keeper, k.packs, k.options.Web),
		UndoRules: k.rules(func(p *config.Project) { p.Approval = project.Auto }),
	})
}

// ShowConsole opens one of a console's links in the owner's browser, and reports
// false if there is no desktop here or no browser could be started.
func (k *Keeper) ShowConsole(running *console.Console, link string) bool {
	if !console.OnDesktop(k.options.Processes.Host()) {
		return false
	}
	err := running.Show(link, k.started.StateDir)
	if err != nil {
		k.logger.Warn("the console could not be shown", zap.Error(err))
	}
	return err == nil
}

// consoleOpener brings up a console of this process's own when a request finds none open.
type consoleOpener struct {
	keeper *Keeper

	mu      sync.Mutex
	enabled bool
	running *console.Console
}

func (o *consoleOpener) open() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.enabled || !console.OnDesktop(o.keeper.options.Processes.Host()) {
		return false
	}
	if o.running == nil {
		var err error
		if o.running, err = o.keeper.StartConsole(0); err != nil {
			o.keeper.logger.Warn("the console could not be started", zap.Error(err))
			return false
		}
	}
	return o.keeper.ShowConsole(o.running, o.running.Link())
}

func (o *consoleOpener) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.enabled = false
	if o.running == nil {
		return nil
	}
	return o.running.Close()
}
