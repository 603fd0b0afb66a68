package keys

import (
	"slices"
	"time"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// revokedGroup has the records of the latest revoked keys. They admit nobody;
	// they only serve to tell a revoked key from a guess.
	revokedGroup = "revoked-keys"
	maxRevoked   = 100

	// eventRefused counts the attempts with a revoked or expired key since its previous such event.
	eventRefused = "key_refused"
)

// attempts counts the uses of one ended key in this process.
type attempts struct {
	recorded, pending int
	recordedAt        time.Time
}

// moveToRevoked ends a key. If its record cannot be kept, it is deleted.
func (m *Manager) moveToRevoked(id string) error {
	store := m.options.Store
	kept, _ := store.List(revokedGroup) // the next revocation tries again
	slices.SortFunc(kept, func(a, b ports.Item) int { return b.Modified.Compare(a.Modified) })
	for _, old := range kept[min(len(kept), maxRevoked-1):] {
		_ = store.Delete(revokedGroup + "/" + old.Name)
	}
	if store.Rename(group+"/"+id, revokedGroup+"/"+id) == nil {
		return nil
	}
	return store.Delete(group + "/" + id)
}

// issued reports whether the credential is one that the key's client was given.
func (r record) issued(credential string) bool {
	return r.Secret.matches(credential) || r.SignIn.Family.matches(familyOf(credential)) || r.SignIn.Access.find(credential) != nil
}

// countIfEnded puts an attempt with a revoked or expired key on record. So that its holder cannot fill
// the journal, an event is written only when the count has doubled, or an hour after the last.
func (m *Manager) countIfEnded(credential string) {
	id := idOf(credential)
	stored, err := m.load(id)
	if err != nil && state.IsID(id) {
		stored, err = state.Load[record](m.options.Store, revokedGroup+"/"+id, formatVersion)
		stored.Status = statusExpired
	}
	if err != nil || !stored.Expired() || !stored.issued(credential) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	count, now := m.attempts[id], m.options.Now()
	count.pending++
	if count.pending >= count.recorded || now.Sub(count.recordedAt) >= time.Hour {
		m.options.Log.Append(audit.Record{Client: stored.ClientName(), Event: eventRefused, Outcome: misused, Count: count.pending})
		count = attempts{recorded: count.recorded + count.pending, recordedAt: now}
	}
	m.attempts[id] = count
}
