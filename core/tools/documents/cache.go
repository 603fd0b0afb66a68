package documents

import (
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/core/internal/filetype"
)

const (
	cacheBytes = 128 << 20
	// entryBytes is about what an entry costs besides its text.
	entryBytes = 256
	// cacheTime is how long an unused cache holds on to its memory.
	cacheTime = 30 * time.Minute
)

// cache keeps conversions in memory, so that no document's text is stored. The key is
// the file's content, so an entry is never stale, and is still found after the file has moved.
type cache struct {
	mu      sync.Mutex
	entries map[fingerprint]conversion
	bytes   int
	expiry  *time.Timer
}

type fingerprint struct {
	kind filetype.Kind
	hash uint64
}

func (c *cache) get(key fingerprint) (conversion, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.expiry != nil {
		c.expiry.Reset(cacheTime)
	}
	known, found := c.entries[key]
	return known, found
}

func (c *cache) put(key fingerprint, converted conversion) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries, c.expiry = map[fingerprint]conversion{}, time.AfterFunc(cacheTime, c.empty)
	}
	c.remove(key)
	// Entries go at random. If the oldest went, repeated searches of a folder that does not fit would never find one.
	for other := range c.entries {
		if c.bytes+converted.bytes <= cacheBytes {
			break
		}
		c.remove(other)
	}
	c.entries[key] = converted
	c.bytes += converted.bytes + entryBytes
}

func (c *cache) remove(key fingerprint) {
	if known, found := c.entries[key]; found {
		c.bytes -= known.bytes + entryBytes
		delete(c.entries, key)
	}
}

func (c *cache) empty() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries, c.bytes, c.expiry = nil, 0, nil
}
