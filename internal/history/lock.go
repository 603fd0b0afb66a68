package history

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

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
