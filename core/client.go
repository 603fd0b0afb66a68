package core

import (
	"slices"
	"time"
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
