package change

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// Lock keeps all other changes out of the folder at root, from plan to apply.
// It first rolls back any change that was left half done there, or above or below.
func (h *History) Lock(ctx context.Context, root string) (unlock func(), err error) {
	// One that cannot be rolled back must not block the folder for good. It is safe to try again later.
	tried := map[string]bool{}
	for {
		if unlock, err = h.lock(ctx, root); err != nil {
			return nil, err
		}
		// Whoever was at work on one of these would have kept this lock from being had.
		left := slices.DeleteFunc(h.unfinished(), func(u unfinished) bool { return tried[u.key] || !overlap(u.Root, root) })
		if len(left) == 0 {
			return unlock, nil
		}
		if left[0].Root != root {
			unlock()
			if unlock, err = h.lock(ctx, left[0].Root); err != nil {
				return nil, err
			}
		}
		tried[left[0].key] = true
		if err := h.settle(left[0].key, unlock); err != nil {
			h.options.Report(fmt.Errorf("recover change %s: %w", left[0].ID, err))
		}
	}
}

func namesOf(root string) []string {
	return strings.FieldsFunc(hostpath.Fold(root), func(r rune) bool { return r == '/' || r == '\\' })
}

// overlap reports whether two folders' locks exclude each other.
func overlap(a, b string) bool {
	first, second := namesOf(a), namesOf(b)
	shared := min(len(first), len(second))
	return slices.Equal(first[:shared], second[:shared])
}

// lock also locks the folders above root, shared, since another process may serve one of those.
func (h *History) lock(ctx context.Context, root string) (unlock func(), err error) {
	// This process's callers queue here, in order, and only the first waits on the store.
	turn := h.turn(root)
	select {
	case turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	held := []func(){func() { <-turn }}
	unlock = func() {
		for _, release := range slices.Backward(held) {
			release()
		}
	}
	names := namesOf(root)
	for depth := min(1, len(names)); depth <= len(names); depth++ {
		sum := sha256.Sum256([]byte(strings.Join(names[:depth], "/")))
		release, err := h.options.Store.Lock(ctx, "locks/folder-"+hex.EncodeToString(sum[:8]), ports.LockMode(depth < len(names)))
		if err != nil {
			unlock()
			return nil, err
		}
		held = append(held, release)
	}
	return unlock, nil
}

func (h *History) turn(root string) chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.turns[root] == nil {
		h.turns[root] = make(chan struct{}, 1)
	}
	return h.turns[root]
}
