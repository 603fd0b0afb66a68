// Package statcache remembers what was worked out from a file or folder for as
// long as its metadata proves that it has not changed.
//
// The proof is the entry's identity, size and two times. One of those times is
// the system's own, which no program can set back. Its clock moves in steps, so
// two changes can get the same time. A value is therefore kept only if it was
// read a full step after those times were first seen. That also makes a first
// look at anything cheap: it only notes the times.
package statcache

import (
	"maps"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/internal/lib/filetime"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// entryBytes is about what an entry takes without its value.
	entryBytes = 128
	// keptRounds is how long an unused entry may keep others out of a full cache.
	keptRounds = 8
)

// State is what a lookup found.
type State uint8

// The states.
const (
	// Unknown means that nothing is remembered, and nothing can be yet.
	Unknown State = iota
	// Wanted means that what is read from now on may be given to [Cache.Put].
	Wanted
	// Found means that the value is remembered.
	Found
)

// Cache is safe for concurrent use. A nil one remembers nothing.
type Cache struct {
	limit int
	began time.Time

	mu      sync.Mutex
	entries map[ports.ID]*entry
	// reliable says of the volumes met in this round whether their times can be trusted.
	reliable      map[uint64]bool
	bytes, values int
	round         uint32
	// full is set when something did not fit in this round.
	full bool
}

type stamp struct{ size, modified, touched int64 }

func stampOf(info *ports.Info) stamp {
	return stamp{info.Size, info.Modified.UnixNano(), info.Touched.UnixNano()}
}

type entry struct {
	stamp
	// seen is when the stamp was first met, from the cache's beginning.
	seen  time.Duration
	value any
	bytes int32
	round uint32
}

// New makes a cache that holds about so many bytes at most.
func New(limit int) *Cache {
	return &Cache{limit: limit, began: time.Now(), entries: map[ports.ID]*entry{}, reliable: map[uint64]bool{}}
}

// NextRound starts a pass through a tree, and reports whether any value is remembered. A full cache
// drops only what recent rounds did not use. Evicting for each new entry would gain nothing on a tree that is too large.
func (c *Cache) NextRound() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.round++
	clear(c.reliable)
	if c.full {
		maps.DeleteFunc(c.entries, func(_ ports.ID, e *entry) bool {
			unused := c.round-e.round > keptRounds
			if unused {
				c.forget(e)
				c.bytes -= entryBytes
			}
			return unused
		})
	}
	c.full = false
	return c.values > 0
}

// Describe gives a folder's own metadata. Nothing on a volume is remembered until one of its folders has been described in this round.
func (c *Cache) Describe(folder ports.Folder) (info ports.Info) {
	timer, able := folder.(ports.ChangeTimer)
	if c == nil || !able {
		return info
	}
	info, err := timer.Describe()
	if err != nil {
		return ports.Info{}
	}
	c.mu.Lock()
	_, known := c.reliable[info.ID.Volume]
	c.mu.Unlock()
	if !known {
		reliable := timer.TimesEveryChange()
		c.mu.Lock()
		c.reliable[info.ID.Volume] = reliable
		c.mu.Unlock()
	}
	return info
}

// Get returns the value that was put for an entry with just this metadata.
func Get[V any](c *Cache, info *ports.Info) (value V, state State) {
	if c == nil || info.Touched.IsZero() {
		return value, Unknown
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.reliable[info.ID.Volume] {
		return value, Unknown
	}
	e := c.entries[info.ID]
	switch {
	case e == nil && !c.reserve(entryBytes):
		return value, Unknown
	case e == nil:
		c.entries[info.ID] = &entry{stamp: stampOf(info), seen: time.Since(c.began), round: c.round}
		return value, Unknown
	}
	e.round = c.round
	if e.stamp != stampOf(info) {
		c.forget(e)
		e.stamp, e.seen = stampOf(info), time.Since(c.began)
		return value, Unknown
	}
	if kept, ok := e.value.(V); ok {
		return kept, Found
	}
	if c.full || time.Since(c.began)-e.seen <= filetime.Tick(info.Modified, info.Touched) {
		return value, Unknown
	}
	return value, Wanted
}

// Put keeps a value of about so many bytes, which was read after [Get] wanted it for the same metadata.
func (c *Cache) Put(info *ports.Info, value any, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[info.ID]
	if e == nil || e.stamp != stampOf(info) {
		return
	}
	c.forget(e)
	if c.reserve(bytes) {
		e.value, e.bytes = value, int32(bytes)
		c.values++
	}
}

// Load returns what is remembered for this metadata, or else reads it.
func Load[V any](c *Cache, info *ports.Info, read func() (value V, bytes int, err error)) (V, error) {
	value, state := Get[V](c, info)
	if state == Found {
		return value, nil
	}
	value, bytes, err := read()
	if err == nil && state == Wanted {
		c.Put(info, value, bytes)
	}
	return value, err
}

func (c *Cache) reserve(bytes int) bool {
	if c.bytes+bytes > c.limit {
		c.full = true
		return false
	}
	c.bytes += bytes
	return true
}

func (c *Cache) forget(e *entry) {
	if e.value != nil {
		c.bytes -= int(e.bytes)
		c.values--
		e.value = nil
	}
}
