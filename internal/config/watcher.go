package config

import (
	"cmp"
	"context"
	"errors"
	"os"
	"reflect"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hostkeep/hostkeep/internal/lib/lazy"
)

const (
	// pollEvery is how soon an idle client hears that its tools have changed. A call never depends on it.
	pollEvery = time.Second
	// longestSave is how long a call waits for the file to stop changing.
	longestSave = 10 * time.Second
)

// A Watcher applies each new version of a configuration's file, and never a half-saved one.
type Watcher struct {
	// File is the one that it watches.
	File string

	started Config
	load    func() (Config, error)
	apply   func(Config, error) error
	last    atomic.Pointer[version]
	// reloading is a lock that a caller can stop waiting for.
	reloading chan struct{}
}

// NewWatcher watches the file of a configuration that is in force. After each change it passes what load returns to
// apply. The watcher is nil without a load, and for a file such as a pipe, which can be read only once.
func NewWatcher(started Config, load func() (Config, error), apply func(Config, error) error) *Watcher {
	file := Source{File: started.File}.Path()
	if info, err := os.Stat(file); load == nil || err == nil && !info.Mode().IsRegular() {
		return nil
	}
	return &Watcher{File: file, started: started, load: load, apply: apply, reloading: make(chan struct{}, 1)}
}

// Poll refreshes now and then, until ctx ends.
func (w *Watcher) Poll(ctx context.Context) {
	for sleep(ctx, pollEvery) {
		_ = w.Refresh(ctx) // apply has been given any fault
	}
}

// Refresh returns once the file, as it is now, has been applied, or with the reason that it cannot be.
// If the file is wrong, that is a [Fault]. A nil watcher does nothing.
func (w *Watcher) Refresh(ctx context.Context) error {
	if w == nil {
		return nil
	}
	if last := w.unchanged(); last != nil {
		return last.fault
	}
	select {
	case w.reloading <- struct{}{}:
		defer func() { <-w.reloading }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if w.last.Load() == nil {
		w.confirmStart(ctx)
	}
	if last := w.unchanged(); last != nil {
		return last.fault
	}
	return w.reload(ctx)
}

// unchanged returns the version that was applied last, or nil if the file is no longer that one.
func (w *Watcher) unchanged() *version {
	last := w.last.Load()
	if last == nil {
		return nil
	}
	next := last.recheck()
	if next != nil && next != last {
		w.last.CompareAndSwap(last, next)
	}
	return next
}

// confirmStart spares the first call the wait of a reload, if the file is completely saved and says what it did at the start.
func (w *Watcher) confirmStart(ctx context.Context) {
	current := readVersion(w.File)
	if now, err := w.load(); err == nil && reflect.DeepEqual(now, w.started) && !current.superseded(ctx) {
		w.last.Store(current)
	}
}

// reload applies the file once it has stayed the same from [QuietTime] before it was loaded until after.
func (w *Watcher) reload(ctx context.Context) error {
	for began := time.Now(); time.Since(began) < longestSave; {
		before := readVersion(w.File)
		if !sleep(ctx, QuietTime) {
			return ctx.Err()
		}
		next, err := w.load()
		settled := before.recheck()
		if settled == nil {
			continue
		}
		if err = w.apply(next, err); err != nil {
			withoutPath := strings.NewReplacer("open "+w.File+": ", "", w.File+": ", "", w.File, "its file")
			settled.fault = Fault{withoutPath.Replace(err.Error())}
		}
		w.last.Store(settled)
		return settled.fault
	}
	return errors.New("its file keeps changing")
}

// Fault is what is wrong with a watched file.
type Fault struct {
	// ForOwner is the whole message, which may quote a secret from the file.
	ForOwner string
}

// faultPlace matches the line or the key that a fault starts with. A key ends at = or :, where a misplaced value may begin.
var faultPlace = lazy.Regexp(`(?m)^(?:it is not YAML \(| *)(line \d+)|^([a-z_]+(?:\.[^\n:="]*)?)(?::|=|")`)

// Error is for clients, so it says only where the fault is.
func (f Fault) Error() string {
	var places []string
	for _, match := range faultPlace().FindAllStringSubmatch(f.ForOwner, -1) {
		places = append(places, strings.TrimRight(match[1]+match[2], ". "))
	}
	return "the fault is at " + cmp.Or(strings.Join(places, ", "), "no single setting") + "; `hostkeep doctor` shows them what it is"
}
