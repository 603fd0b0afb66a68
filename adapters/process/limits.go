package process

import (
	"context"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/ports"
)

// pollEvery is short enough that a program gets little past its limit.
const pollEvery = 100 * time.Millisecond

// usage is what a command's tree takes at one moment.
type usage struct {
	memory  int64
	threads int
}

// A watchdog ends a command that passes its limits. It polls, since an ordinary user is seldom given a control
// group, and since runtimes reserve far more address space than they use. A nil one watches nothing.
type watchdog struct {
	limits ports.Limits
	disk   *diskMeter
	end    context.CancelCauseFunc
}

func runWithinLimits(ctx context.Context, command ports.Command, level ports.Confinement, own privateFolders) (int, error) {
	if command.Limits == nil {
		return run(ctx, command, level, own, nil)
	}
	limited, end := context.WithCancelCause(ctx)
	defer end(nil)
	dog := &watchdog{limits: *command.Limits, disk: newDiskMeter(command, own), end: end}
	code, err := run(limited, command, level, own, dog)
	switch {
	case ctx.Err() != nil:
	case limited.Err() != nil:
		return 0, context.Cause(limited)
	case err == nil:
		err = dog.disk.check(nil) // It may have written too much since the last poll.
	}
	return code, err
}

// watch polls until stop is called. Unlinked is as for [diskMeter.check].
func (w *watchdog) watch(measure func(memoryLimit int64) usage, unlinked func() int64) (stop func()) {
	if w == nil {
		return func() {}
	}
	stopped := make(chan struct{})
	poll := func(check func() error) {
		for wait := pollEvery; ; {
			select {
			case <-stopped:
				return
			case <-time.After(wait):
			}
			began := time.Now()
			if err := check(); err != nil {
				w.end(err)
				return
			}
			// Measuring a large tree should take only a small part of one processor.
			wait = min(max(pollEvery, 20*time.Since(began)), 2*time.Second)
		}
	}
	// The two are polled apart, so that a long walk over the disk gives the command no time to fill the memory.
	var polling sync.WaitGroup
	polling.Go(func() { poll(func() error { return w.check(measure(w.limits.MemoryBytes)) }) })
	polling.Go(func() { poll(func() error { return w.disk.check(unlinked) }) })
	return func() {
		close(stopped)
		polling.Wait()
	}
}

func (w *watchdog) check(now usage) error {
	switch {
	case now.memory > w.limits.MemoryBytes:
		return ports.ErrMemoryLimit
	case now.threads > w.limits.Threads:
		return ports.ErrThreadLimit
	}
	return nil
}
