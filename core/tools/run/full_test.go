package run_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/runner"
	"github.com/hostkeep/hostkeep/ports"
)

var errFull = errors.New("no space left")

// fillingStore takes no bytes while full is set.
type fillingStore struct {
	ports.Store
	full *atomic.Bool
}

func (s fillingStore) Put(key string, value []byte) error {
	if s.full.Load() {
		return errFull
	}
	return s.Store.Put(key, value)
}

func (s fillingStore) Create(key string) (ports.Draft, error) {
	draft, err := s.Store.Create(key)
	return fillingDraft{draft, s.full}, err
}

type fillingDraft struct {
	ports.Draft
	full *atomic.Bool
}

func (d fillingDraft) Write(p []byte) (int, error) {
	if d.full.Load() {
		return 0, errFull
	}
	return d.Draft.Write(p)
}

func TestAProgramThatFillsTheStateDiskStillHasItsExitCode(t *testing.T) {
	s := newWorld(t).open(core.Limits{})
	s.has(s.call("go", `{"program": "fills the disk for a while"}`), "before\n", "during\n", "still\n", "exit_code: 0")
	s.has(s.call("go", `{"program": "fills the disk"}`), "before\n", "exit_code: 0", "not all of its output could be kept: no space left")
	s.full.Store(false)
}

func TestARunThatCouldNotBecomeAJobHoldsNoSlot(t *testing.T) {
	s := newWorld(t).open(core.Limits{JobAfter: time.Nanosecond})
	waiting := s
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	// Progress is reported once the attempt has failed.
	waiting.ctx = core.WithProgress(ctx, func(string) {
		s.full.Store(false)
		for range runner.MostJobs {
			s.job("slow")
		}
		cancel()
	})
	s.has(waiting.call("go", `{"program": "fills the disk and waits"}`), "cancelled")
}
