package wiring

import (
	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/internal/console"
)

// Approvals holds the requests and grants of all the owner's Hostkeep processes.
func (k *Keeper) Approvals() *approval.Queue { return k.queue }

// openQueue wires the queue to the ways in which the owner hears of a request.
func (k *Keeper) openQueue(opener *consoleOpener) {
	k.queue = approval.NewQueue(approval.Options{
		Store: k.store,
		Log:   func() *audit.Log { return k.Log() },
		Arrived: func() {
			if notifier := k.current.Load().notifier; notifier != nil {
				notifier.Notify()
			}
			if console.Watched(k.store) || opener.open() {
				k.logger.Info("a request waits for your answer in the console")
			} else {
				k.logger.Info("a request waits for your answer; run: hostkeep console")
			}
		},
		Advice: func() string {
			if console.Watched(k.store) {
				return "ask them to answer in the Hostkeep console, which is open in their browser, then send the same call again"
			}
			return "ask them to run `hostkeep console` and answer there, then send the same call again"
		},
	})
}
