// Package history keeps changes in the store, so that they can be listed, shown and undone. It never changes a
// project's files: core/change plans that, and core/internal/apply carries it out. The core and the owner's
// console and command line share this package; no embedder needs it.
//
// Read record.go for what is known of a change. writer.go, format.go and format1.go have the stored format, and
// entry.go the names in the store. store.go adds changes, reader.go reads them back, list.go chooses among them,
// and prune.go removes them. lease.go has what is stored about a task that writes a project in place.
package history

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

// Options are what a [History] works with. All are required.
type Options struct {
	Files ports.FileSystem
	Store ports.Store
	// Process is this process's id, and Alive reports whether another still runs.
	Process string
	Alive   func(process string) bool
	// Scratch makes a private temporary file, which closing removes.
	Scratch func() (ports.Draft, error)
	// Copies for undo are kept for KeepFor, and up to KeepBytes in all.
	KeepFor   time.Duration
	KeepBytes int64
	Now       func() time.Time
	// Report receives errors that are for the owner and not for a client.
	Report func(error)
	// Recovered receives each interrupted change, and a sentence on what became of it.
	Recovered func(interrupted Record, outcome string)
}

// History is the changes in one store. It is safe for concurrent use.
type History struct {
	Options

	closing    context.Context
	stop       context.CancelFunc
	background sync.WaitGroup

	mu sync.Mutex
	// queues has a channel of capacity one for each folder that has been locked.
	queues map[string]chan struct{}
	lastID int64
	// Listing all kept changes is too slow for every write, so pruning waits for enough growth or time.
	grown  int64
	pruned time.Time
}

// New opens nothing yet.
func New(options Options) *History {
	h := &History{Options: options, queues: map[string]chan struct{}{}}
	h.closing, h.stop = context.WithCancel(context.Background())
	return h
}

// Go runs work in the background. Its context ends when Close is called.
func (h *History) Go(work func(context.Context)) { h.background.Go(func() { work(h.closing) }) }

// Close waits for the recovery and pruning that have begun.
func (h *History) Close() {
	h.stop()
	h.background.Wait()
}

// An id starts with its time in microseconds, in this many hex digits.
const timeDigits = 13

// NewID returns the id for a change that is about to be made. Ids sort by time.
func (h *History) NewID() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastID = max(h.lastID+1, h.Now().UnixMicro())
	return fmt.Sprintf("%0*x%s", timeDigits, h.lastID, state.NewID()[:3])
}

// TimeOf returns when a change was made, going by its id.
func TimeOf(id string) time.Time {
	microseconds, _ := strconv.ParseInt(id[:min(len(id), timeDigits)], 16, 64) // a malformed id counts as very old
	return time.UnixMicro(microseconds).UTC()
}

// Lock takes the store's lock on the folder at root, and shared locks on the folders above it, which another
// process may serve. It recovers nothing, so whoever is about to change files calls apply.Lock instead.
func (h *History) Lock(ctx context.Context, root string) (unlock func(), err error) {
	// This process's callers queue here, in order, and only the first waits on the store.
	queue := h.queue(root)
	select {
	case queue <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	held := []func(){func() { <-queue }}
	unlock = func() {
		for _, release := range slices.Backward(held) {
			release()
		}
	}
	names := namesOf(root)
	for depth := min(1, len(names)); depth <= len(names); depth++ {
		sum := sha256.Sum256([]byte(strings.Join(names[:depth], "/")))
		release, err := h.Store.Lock(ctx, "locks/folder-"+hex.EncodeToString(sum[:8]), ports.LockMode(depth < len(names)))
		if err != nil {
			unlock()
			return nil, err
		}
		held = append(held, release)
	}
	return unlock, nil
}

func (h *History) queue(root string) chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.queues[root] == nil {
		h.queues[root] = make(chan struct{}, 1)
	}
	return h.queues[root]
}

func namesOf(root string) []string {
	return strings.FieldsFunc(hostpath.Fold(root), func(r rune) bool { return r == '/' || r == '\\' })
}

// Overlap reports whether one folder is or holds the other, so that their locks exclude each other.
func Overlap(a, b string) bool {
	first, second := namesOf(a), namesOf(b)
	shared := min(len(first), len(second))
	return slices.Equal(first[:shared], second[:shared])
}
