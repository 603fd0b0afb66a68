package core

import (
	"context"
	"errors"
	"time"

	"github.com/hostkeep/hostkeep/core/refusal"
)

// revocationPoll is how often running work checks its client's key, which another process may revoke.
const revocationPoll = 250 * time.Millisecond

var errRevoked = refusal.New(refusal.Denied, "this client's key was revoked or has expired; ask the owner for a new one")

// CheckKey refuses a client whose key has ended.
func (c Client) CheckKey() error {
	if c.Revoked != nil && c.Revoked() {
		return errRevoked
	}
	return nil
}

// UntilRevoked returns a context that is also cancelled when the client's key ends.
func (c Client) UntilRevoked(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.Revoked == nil {
		return context.WithCancel(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		ticker := time.NewTicker(revocationPoll)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				if err := c.CheckKey(); err != nil {
					cancel(err)
				}
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// explainRevocation replaces a bare cancellation by errRevoked, if that was its cause.
func explainRevocation(ctx context.Context, err error) error {
	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), errRevoked) {
		return errRevoked
	}
	return err
}
