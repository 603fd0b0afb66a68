// Package state has the conventions by which Hostkeep's processes share one
// [ports.Store]: versioned documents, ids, and knowing who is still alive.
package state

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/hostkeep/hostkeep/ports"
)

type document[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Save stores a value as JSON with its format's version, atomically and durably.
func Save[T any](store ports.Store, key string, version int, value T) error {
	encoded, err := json.Marshal(document[T]{version, value})
	if err != nil {
		return err
	}
	return store.Put(key, append(encoded, '\n'))
}

// Load reads what Save stored. A missing key is [io/fs.ErrNotExist]; any other
// version is an error, so that a newer Hostkeep's data is never misread.
func Load[T any](store ports.Store, key string, version int) (T, error) {
	var value T
	encoded, err := store.Get(key)
	if err != nil {
		return value, err
	}
	var stored document[json.RawMessage]
	if err = json.Unmarshal(encoded, &stored); err == nil {
		if stored.Version != version {
			return value, fmt.Errorf("%s in the state folder has format %d, and this Hostkeep reads format %d; upgrade it", key, stored.Version, version)
		}
		err = json.Unmarshal(stored.Data, &value)
	}
	if err != nil {
		return value, fmt.Errorf("%s in the state folder is damaged: %w", key, err)
	}
	return value, nil
}

// NewID returns twelve random hex digits: unique among the owner's records, but no secret.
func NewID() string {
	var id [6]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}

// IsID reports whether text from a client is only lower-case hex digits, and so is safe inside a key.
func IsID(text string) bool {
	for _, c := range []byte(text) {
		if (c < '0' || c > '9') && (c < 'a' || c > 'f') {
			return false
		}
	}
	return text != "" && len(text) <= 64
}
