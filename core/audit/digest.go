package audit

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	digestKey  = "audit/path-key.json"
	digestLock = "locks/path-key"
)

// Use is a path that a call named.
type Use struct {
	Path project.Path
	// Tree says that the call also used whatever lies inside.
	Tree bool
}

// Digests returns what a record's Paths hold for these uses in a project. The digests are
// keyed with a secret from the store, so a copy of the journal cannot be probed for likely names.
func Digests(store ports.Store, projectName string, uses []Use) ([]string, error) {
	key, err := loadKey(store)
	if err != nil {
		return nil, err
	}
	return appendDigests(nil, key, projectName, uses), nil
}

func appendDigests(digests []string, key []byte, projectName string, uses []Use) []string {
	for _, use := range uses {
		text := projectName + "\x00" + hostpath.Fold(string(use.Path))
		if use.Tree {
			text += "/"
		}
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		digests = append(digests, hex.EncodeToString(mac.Sum(nil)[:12]))
	}
	return digests
}

// loadKey returns the digests' key, and makes it on first use. Only making it takes
// a lock, so that a suspended process cannot block the others later.
func loadKey(store ports.Store) ([]byte, error) {
	key, err := state.Load[[]byte](store, digestKey, formatVersion)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	unlock, err := state.Lock(context.Background(), store, digestLock, state.ShortWait)
	if err != nil {
		return nil, err
	}
	defer unlock()
	key, err = state.Load[[]byte](store, digestKey, formatVersion)
	if errors.Is(err, fs.ErrNotExist) {
		key = []byte(rand.Text())
		err = state.Save(store, digestKey, formatVersion, key)
	}
	return key, err
}
