package keys

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/internal/lookalike"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	formatVersion = 1
	group         = "keys"
	lockKey       = "locks/keys"
	// misused is the outcome on record when Hostkeep refuses or ends a key of its own accord.
	misused = string(refusal.Denied)
)

// The events of keys. Their client is the key's.
const (
	eventCreated  = "key_created"
	eventPairing  = "key_pairing"
	eventSignedIn = "key_signed_in"
	// eventRevoked has the outcome denied if Hostkeep itself ended the key, because it was misused.
	eventRevoked = "key_revoked"
)

// ErrInvalid says that a credential is wrong, revoked or expired. It does not say which.
var ErrInvalid = errors.New("the credential is wrong, revoked or expired")

// ErrTokenExpired is [ErrInvalid] for an access token that was good and has run out, so that its client should refresh it.
var ErrTokenExpired = fmt.Errorf("the access token has run out: %w", ErrInvalid)

// Options are what a [Manager] works with. Store, Log and Scopes are required.
type Options struct {
	Store ports.Store
	Log   *audit.Log
	// Now is the clock; the default is [time.Now].
	Now func() time.Time
	// Scopes are those of the tools that exist, in the order in which a key lists them:
	// [core.ScopeRead], [core.ScopeWrite], [core.ScopeTasks], and the Scope constants of the families in use.
	Scopes []core.Scope
	// OnRemove, when set, is called with the [Key.ClientName] of a key that was removed, so that its grants can end too.
	OnRemove func(client string) error
}

// Manager holds the keys that all of the owner's Hostkeep processes share. It is safe for concurrent use.
type Manager struct {
	options Options

	mu sync.Mutex
	// attempts counts the uses of ended keys, by their ids.
	attempts map[string]attempts
}

// NewManager returns the manager of the keys in a store.
func NewManager(options Options) *Manager {
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Manager{options: options, attempts: map[string]attempts{}}
}

// record is a key with all of its credentials, so that removing one value ends them together.
type record struct {
	Key
	Secret digest `json:"secret,omitempty"`
	// Deadline ends a sign-in whose client does not pair, exchange or refresh in time.
	Deadline time.Time `json:"lapses,omitzero"`
	Pairing  pairing   `json:"pairing,omitzero"`
	SignIn   signIn    `json:"sign_in,omitzero"`
}

// passed reports whether a deadline has come. The zero time never does.
func passed(moment, now time.Time) bool { return !moment.IsZero() && !now.Before(moment) }

// load returns a key's record with its status as of now, or [ErrInvalid] if there is none.
func (m *Manager) load(id string) (record, error) {
	if !state.IsID(id) {
		return record{}, ErrInvalid
	}
	stored, err := state.Load[record](m.options.Store, group+"/"+id, formatVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return stored, ErrInvalid
	}
	if now := m.options.Now(); passed(stored.Expires, now) || passed(stored.Deadline, now) {
		stored.Status = statusExpired
	}
	return stored, err
}

// find returns a record that has not expired and that matches.
func (m *Manager) find(id string, matches func(record) bool) (record, error) {
	stored, err := m.load(id)
	if err == nil && (stored.Expired() || !matches(stored)) {
		return record{}, ErrInvalid
	}
	return stored, err
}

func isActive(stored record) bool { return stored.Status == statusActive }

// update changes a record that matches. It looks before it locks, so that a wrong credential never takes the lock.
func (m *Manager) update(ctx context.Context, id string, matches func(record) bool, change func(record) error) error {
	if _, err := m.find(id, matches); err != nil {
		return err
	}
	return m.locked(ctx, func() error {
		stored, err := m.find(id, matches)
		if err != nil {
			return err
		}
		return change(stored)
	})
}

// save stores a record. Its event, if any, is written first: a key that the journal does not know must not work.
func (m *Manager) save(stored record, event string) error {
	if event != "" {
		if err := m.options.Log.Commit(audit.Record{Client: stored.ClientName(), Event: event, Outcome: audit.OK}); err != nil {
			return fmt.Errorf("the journal cannot be written: %w", err)
		}
	}
	return state.Save(m.options.Store, group+"/"+stored.ID, formatVersion, stored)
}

// remove ends a key even while the journal fails, since taking access away must never wait.
func (m *Manager) remove(key Key, outcome string) error {
	if err := m.moveToRevoked(key.ID); err != nil {
		return err
	}
	m.options.Log.Append(audit.Record{Client: key.ClientName(), Event: eventRevoked, Outcome: outcome})
	err := m.options.Store.Sync(group)
	if m.options.OnRemove != nil {
		err = errors.Join(err, m.options.OnRemove(key.ClientName()))
	}
	return err
}

// locked keeps other writers out, so that no update brings a revoked key back.
func (m *Manager) locked(ctx context.Context, change func() error) error {
	unlock, err := state.Lock(ctx, m.options.Store, lockKey, state.ShortWait)
	if err != nil {
		return err
	}
	defer unlock()
	return change()
}

// Create makes a key and returns its credential, which cannot be had again.
func (m *Manager) Create(ctx context.Context, spec Spec) (Key, string, error) {
	key := m.newKey(spec, state.NewID(), statusActive)
	secret := credential(kindKey, key.ID, rand.Text()+rand.Text())
	if err := m.add(ctx, spec, record{Key: key, Secret: digestOf(secret)}, eventCreated); err != nil {
		return Key{}, "", err
	}
	return key, secret, nil
}

// add stores a new key. An expired or pairing key of that name is removed, since no client can be using it.
func (m *Manager) add(ctx context.Context, spec Spec, added record, event string) error {
	if err := spec.Check(m.options.Scopes); err != nil {
		return err
	}
	return m.locked(ctx, func() error {
		all, err := m.List()
		if err != nil {
			return err
		}
		for _, key := range all {
			if !strings.EqualFold(key.Name, added.Name) {
				continue
			}
			if key.Status == statusActive {
				return fmt.Errorf("a key called %s exists; choose another name, or first run: hostkeep keys revoke %[1]s", key.Name)
			}
			if err := m.remove(key, audit.OK); err != nil {
				return err
			}
		}
		return m.save(added, event)
	})
}

// List returns the keys, sorted by name. With an error it still returns those that could be read.
func (m *Manager) List() ([]Key, error) {
	items, failed := m.options.Store.List(group)
	var all []Key
	for _, item := range items {
		if stored, err := m.load(item.Name); err == nil {
			all = append(all, stored.Key)
		} else if !errors.Is(err, ErrInvalid) {
			failed = errors.Join(failed, err)
		}
	}
	slices.SortFunc(all, func(a, b Key) int { return cmp.Compare(a.Name, b.Name) })
	return all, failed
}

// Revoke ends the key with this [Key.Name] or [Key.ClientName]. Its client's next request
// is refused, and its calls, jobs and links end, whichever process serves them.
func (m *Manager) Revoke(ctx context.Context, name string) error {
	return m.locked(ctx, func() error {
		all, unread := m.List()
		var names []string
		for _, key := range all {
			if strings.EqualFold(key.Name, name) || key.ClientName() == name {
				return m.remove(key, audit.OK)
			}
			names = append(names, key.Name)
		}
		if alike := lookalike.Nearest(name, names); alike != "" {
			return errors.Join(fmt.Errorf("no key is called %q; did you mean %s?", name, alike), unread)
		}
		return errors.Join(fmt.Errorf("no key is called %q; see them with: hostkeep keys list", name), unread)
	})
}

// Authenticate returns the client that a key or access token stands for, or [ErrInvalid].
// Resource is the MCP address to which it was sent.
func (m *Manager) Authenticate(bearer, resource string) (core.Client, error) {
	id := idOf(bearer)
	stored, err := m.find(id, isActive)
	if err != nil {
		m.countIfEnded(bearer)
		return core.Client{}, err
	}
	switch token := stored.SignIn.Access.find(bearer); {
	case stored.Secret.matches(bearer):
	case token == nil || resource != stored.SignIn.AuthRequest.Resource:
		return core.Client{}, ErrInvalid
	case passed(token.Expires, m.options.Now()):
		return core.Client{}, ErrTokenExpired
	}
	revoked := func() bool {
		// A temporary failure to read, such as a lack of descriptors, is no reason to end hours of work.
		_, err := m.find(id, isActive)
		return errors.Is(err, ErrInvalid)
	}
	return core.Client{Name: stored.ClientName(), Scopes: stored.Scopes, Projects: stored.Projects, Revoked: revoked}, nil
}
