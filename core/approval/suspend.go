package approval

import (
	"context"
	"errors"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

const suspendedLock = "locks/approvals-suspended"

// Suspend keeps every queue that shares the store from allowing anything until
// resume is called. It is for while Hostkeep itself makes key presses or clicks,
// which a console could not tell from the owner's. Callers take turns.
func Suspend(ctx context.Context, store ports.Store) (resume func(), err error) {
	return store.Lock(ctx, suspendedLock, ports.Exclusive)
}

// notSuspended refuses during a suspension, and else keeps one from starting until release is called.
// It does not wait, since a press during a suspension may be Hostkeep's own and must not count afterwards.
func (q *Queue) notSuspended() (release func(), err error) {
	release, err = state.TryLock(q.options.Store, suspendedLock, ports.Shared)
	if errors.Is(err, context.Canceled) {
		err = refusal.New(refusal.Busy,
			"Hostkeep is using the keyboard or mouse for an assistant, so nothing can be allowed; press again in a moment")
	}
	return release, err
}
