// Package keys gives each remote client a credential of its own, with its own
// projects, scopes and expiry. Only hashes are stored, and nothing is cached, so
// what one process revokes is refused by all from their next request.
//
// Read key.go for a key's terms, secret.go for a credential's form, and manager.go for
// how keys are made, checked and revoked. pair.go and signin.go are the two halves of
// an OAuth sign-in, and refused.go records attempts with a key that has ended.
package keys

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/internal/lib/lazy"
)

// Key describes a credential. It holds no secret.
type Key struct {
	// ID tells the key from every other that has had its name.
	ID     string       `json:"id"`
	Name   string       `json:"name"`
	Scopes []core.Scope `json:"scopes"`
	// Projects is nil for a key that sees all of them.
	Projects []string  `json:"projects"`
	Created  time.Time `json:"created"`
	// Expires is zero for a key that lasts until it is revoked.
	Expires time.Time `json:"expires,omitzero"`
	// Status is "active", "expired", or "pairing" until its code is typed into the sign-in page.
	Status string `json:"status"`
	// RedirectHost is the host that received the key's sign-in, if it came from one.
	RedirectHost string `json:"via,omitempty"`
}

// The values of [Key.Status]. A revoked key has none, since it is removed.
const (
	statusActive  = "active"
	statusPairing = "pairing"
	statusExpired = "expired"
)

// Expired reports whether the key's time had run out when it was read.
func (k Key) Expired() bool { return k.Status == statusExpired }

// ClientName is the [core.Client.Name] of the key's client: the owner of its changes, jobs and grants.
func (k Key) ClientName() string { return k.Name + audit.KeyMark + k.ID }

// Spec is what the owner chooses for a new key.
type Spec struct {
	Name string
	// Scopes are some of [Options.Scopes]. None means read.
	Scopes []core.Scope
	// Projects are what the key sees. None means all.
	Projects []string
	// Lifetime is zero for a key that does not expire.
	Lifetime time.Duration
}

const maxNameLength = 64

var nameSyntax = lazy.Regexp(`^[a-zA-Z0-9][a-zA-Z0-9._-]*$`)

// Check reports what is wrong with the spec, given the scopes that exist.
func (s Spec) Check(scopes []core.Scope) error {
	if len(s.Name) > maxNameLength || !nameSyntax().MatchString(s.Name) {
		return fmt.Errorf("%q cannot name a key; use up to %d letters, digits, '.', '_' and '-', and start with a letter or digit",
			s.Name, maxNameLength)
	}
	// Such a key would inherit nothing, but the journal would seem to speak of the owner.
	if slices.Contains([]string{"owner", "cli", "stdio", "console"}, strings.ToLower(s.Name)) {
		return fmt.Errorf("%s is the name of one of Hostkeep's own clients; choose another", s.Name)
	}
	for _, scope := range s.Scopes {
		if !slices.Contains(scopes, scope) {
			return fmt.Errorf("%q is not a scope; choose from %s", scope, text.Join(scopes, ", "))
		}
	}
	if slices.Contains(s.Projects, "") {
		return fmt.Errorf("a project of key %s has no name; leave the option out to give it every project", s.Name)
	}
	if s.Lifetime < 0 {
		return fmt.Errorf("key %s would have expired already; give it a lifetime above zero", s.Name)
	}
	return nil
}

func (m *Manager) newKey(spec Spec, id, status string) Key {
	key := Key{ID: id, Name: spec.Name, Created: m.options.Now().UTC(), Status: status, Scopes: []core.Scope{core.ScopeRead}}
	if len(spec.Scopes) > 0 {
		unwanted := func(scope core.Scope) bool { return !slices.Contains(spec.Scopes, scope) }
		key.Scopes = slices.DeleteFunc(slices.Clone(m.options.Scopes), unwanted)
	}
	if len(spec.Projects) > 0 {
		key.Projects = slices.Compact(slices.Sorted(slices.Values(spec.Projects)))
	}
	if spec.Lifetime > 0 {
		key.Expires = key.Created.Add(spec.Lifetime)
	}
	return key
}
