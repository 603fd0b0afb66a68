package ports

import (
	"context"
	"io"
	"time"
)

// Store is the owner-only place for Hostkeep's own state, shared by all of the
// owner's Hostkeep processes. A key is a relative path with "/" between its
// parts; a group is a key's leading parts, and is made when needed. A missing key is
// [io/fs.ErrNotExist].
type Store interface {
	// Get returns a whole value.
	Get(key string) ([]byte, error)
	// Put sets a value atomically and durably.
	Put(key string, value []byte) error
	// Create starts a value that must not exist yet and that others can read as it grows.
	Create(key string) (Draft, error)
	// Open opens a value for reading in parts.
	Open(key string) (Blob, error)
	// Rename gives a closed value another key, atomically.
	Rename(key, to string) error
	// Sync makes the keys that a group has gained and lost survive a power cut.
	Sync(group string) error
	// Delete removes a value or a whole group. A missing one is no error.
	Delete(key string) error
	// List describes what lies directly in a group, sorted by name. A missing group is empty.
	List(group string) ([]Item, error)

	// Lock waits for a lock that holds across processes and ends with its
	// holder. The key becomes an empty value. A free lock is taken even when
	// ctx is done; one that stays taken until then gives ctx's error.
	Lock(ctx context.Context, key string, mode LockMode) (unlock func(), err error)
}

// FolderStore is an optional ability of a [Store] whose groups are folders on the machine.
type FolderStore interface {
	// Folder makes a group and returns its path, for [FileSystem.OpenRoot].
	// What is renamed into it can be listed and deleted by its key.
	Folder(group string) (path string, err error)
	// Names is a quicker List that gives names alone, in no particular order.
	Names(group string) ([]string, error)
}

// Located is an optional ability of a [Store] or a [Journal] that lies in the
// machine's folders. A keeper hides those places from every project. A wrapper
// must pass the method on, or its embedder must name them in the keeper's options.
type Located interface {
	// Locations are absolute paths.
	Locations() []string
}

// LockMode says whether a lock admits other holders.
type LockMode bool

// The modes of [Store.Lock].
const (
	Exclusive LockMode = false
	Shared    LockMode = true
)

// Blob is a stored value held for reading.
type Blob interface {
	io.ReaderAt
	io.Closer
	// Size is the value's length now.
	Size() (int64, error)
}

// Draft is a stored value that is being written. It has nothing to do with a task's [FolderDraft].
type Draft interface {
	Blob
	io.Writer
	// Sync makes what was written survive a power cut.
	Sync() error
}

// Item describes a value or group in a [Store].
type Item struct {
	Name     string
	Size     int64
	Modified time.Time
}
