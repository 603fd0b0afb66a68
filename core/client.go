package core

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hostkeep/hostkeep/core/refusal"
)

// Scope is a kind of thing that a client may do. A module's scope is its name.
type Scope string

// The scopes of the tools that are always there.
const (
	ScopeRead  Scope = "read"
	ScopeWrite Scope = "write"
	ScopeTasks Scope = "tasks"
	// ScopeAll includes every scope.
	ScopeAll Scope = "*"
)

// Client is who calls, as the transport established it. What a client says about itself never goes here.
type Client struct {
	// Name appears in the journal, and owns the client's changes, jobs and grants. A key's
	// client is NAME#ID, so that it shares nothing with another that has or had that name.
	Name   string
	Scopes []Scope
	// Projects names what the client sees. Nil means all.
	Projects []string
	// Revoked is set for a client whose key can be revoked, perhaps by another
	// process. Work that outlasts a call, such as a job, polls it and ends once it is true.
	Revoked func() bool
	// ServerURL is the address, with no path, at which a client of HTTP and its user reach this server.
	ServerURL string
	// Transient marks a client whose Hostkeep ends with the call, so that nothing can be left running for it.
	Transient bool
	// ApprovalWait, when set, takes the place of [Limits.ApprovalWait], for a client that can wait longer.
	ApprovalWait time.Duration
}

// Unrestricted returns a client that has every scope and sees every project.
func Unrestricted(name string) Client { return Client{Name: name, Scopes: []Scope{ScopeAll}} }

// Has reports whether the client holds a scope.
func (c Client) Has(scope Scope) bool {
	return slices.Contains(c.Scopes, scope) || slices.Contains(c.Scopes, ScopeAll)
}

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
