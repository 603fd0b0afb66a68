package state

import (
	"context"
	"fmt"
	"time"

	"github.com/hostkeep/hostkeep/ports"
)

// TryLock takes a lock without waiting. For one that is held, the error is [context.Canceled].
func TryLock(store ports.Store, key string, mode ports.LockMode) (unlock func(), err error) {
	atOnce, cancel := context.WithCancel(context.Background())
	cancel()
	return store.Lock(atOnce, key, mode)
}

// Held reports whether anyone holds a lock. When in doubt it says yes.
func Held(store ports.Store, key string) bool {
	unlock, err := TryLock(store, key, ports.Exclusive)
	if err == nil {
		unlock()
	}
	return err != nil
}

// ShortWait is ample for a lock that its holders keep for a few writes.
const ShortWait = 5 * time.Second

// Lock takes an exclusive lock, but gives up after a while: a suspended process never releases its locks.
func Lock(ctx context.Context, store ports.Store, key string, wait time.Duration) (unlock func(), err error) {
	limited, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	unlock, err = store.Lock(limited, key, ports.Exclusive)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("another Hostkeep has held %s in the state folder for %s; if it is suspended, resume or end it", key, wait)
	}
	return unlock, err
}
