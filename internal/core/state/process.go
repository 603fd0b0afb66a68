package state

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/hostkeep/hostkeep/ports"
)

const (
	liveGroup    = "live"
	scratchGroup = "scratch"
	joinLock     = "locks/join"
	// joinWait leaves another process time to clear up after a crash.
	joinWait = time.Minute
)

// Process is this process among those that share the store. It counts as alive
// while it holds a lock, which the system drops when it dies.
type Process struct {
	// ID names the process in what it stores.
	ID string

	store  ports.Store
	unlock func()
}

// Join registers this process, then calls tidy with the ids of those that died, while
// no other process can start. Their entries are removed afterwards.
func Join(ctx context.Context, store ports.Store, tidy func(self *Process, dead []string)) (*Process, error) {
	// Without this lock, a process between making its key and locking it would look dead.
	unlockJoin, err := Lock(ctx, store, joinLock, joinWait)
	if err != nil {
		return nil, fmt.Errorf("lock the state folder: %w", err)
	}
	defer unlockJoin()
	others, err := store.List(liveGroup)
	if err != nil {
		return nil, err
	}
	self := &Process{ID: NewID(), store: store}
	if self.unlock, err = store.Lock(ctx, liveGroup+"/"+self.ID, ports.Exclusive); err != nil {
		return nil, err
	}
	var dead []string
	for _, other := range others {
		if !self.Alive(other.Name) {
			dead = append(dead, other.Name)
		}
	}
	tidy(self, dead)
	for _, process := range dead {
		_ = self.forget(process) // the next start tries again
	}
	return self, nil
}

// Alive reports whether a process still runs. When in doubt it says yes, since a dead process's unfinished work is rolled back.
func (p *Process) Alive(process string) bool {
	if process == p.ID {
		return true
	}
	if !IsID(process) {
		return false
	}
	key := liveGroup + "/" + process
	// Locking a missing key would make it, and the next start would take that for a crash.
	blob, err := p.store.Open(key)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	_ = blob.Close()
	unlock, err := TryLock(p.store, key, ports.Shared)
	if err != nil {
		return true
	}
	unlock()
	return false
}

// Scratch makes a private temporary file. Closing it removes it, and so does the next start after a crash.
func (p *Process) Scratch() (ports.Draft, error) {
	key, remove := p.ScratchGroup()
	draft, err := p.store.Create(key)
	if err != nil {
		return nil, err
	}
	return scratch{draft, remove}, nil
}

// ScratchGroup names a private temporary group. Closing removes it, and so does the next start after a crash.
func (p *Process) ScratchGroup() (string, io.Closer) {
	key := scratchGroup + "/" + p.ID + "/" + NewID()
	return key, remover(func() error { return p.store.Delete(key) })
}

type remover func() error

func (r remover) Close() error { return r() }

type scratch struct {
	ports.Draft
	remove io.Closer
}

func (s scratch) Close() error { return errors.Join(s.Draft.Close(), s.remove.Close()) }

// Leave unregisters the process, and removes its temporary files.
func (p *Process) Leave() error {
	// Between unlocking its key and removing it, a process would look crashed.
	unlockJoin, err := Lock(context.Background(), p.store, joinLock, ShortWait)
	if err == nil {
		defer unlockJoin()
	}
	return p.forget(p.ID)
}

func (p *Process) forget(process string) error {
	if process == p.ID {
		p.unlock()
	}
	return errors.Join(p.store.Delete(scratchGroup+"/"+process), p.store.Delete(liveGroup+"/"+process))
}
