package contenthash

import (
	"sync"
	"time"
)

const (
	// entryBytes is about what an entry costs besides its value.
	entryBytes = 256
	// recentPuts is for how many further puts an entry counts as recent.
	recentPuts = 16
)

// Cache keeps what was made of files, in memory only. A key holds a [File]'s Sum, so an entry is never stale, and is
// still found after the file has moved. It needs no project or path: a call can make the key only by reading
// the whole file, under its own project's rules. The cache is safe for concurrent use.
type Cache[K comparable, V any] struct {
	MaxBytes int64
	// MaxEntries is no limit if it is 0.
	MaxEntries int
	// Idle is how long after its last use the cache is emptied.
	Idle time.Duration

	mu      sync.Mutex
	entries map[K]entry[V]
	bytes   int64
	puts    int
	expiry  *time.Timer
}

type entry[V any] struct {
	value V
	bytes int64
	put   int
}

// Get returns the value for a key, if it is kept.
func (c *Cache[K, V]) Get(key K) (value V, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.expiry != nil {
		c.expiry.Reset(c.Idle)
	}
	kept, found := c.entries[key]
	return kept.value, found
}

// Put keeps a value of that many bytes, unless it is larger than the whole cache. Put it again when it has grown.
func (c *Cache[K, V]) Put(key K, value V, bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries, c.expiry = map[K]entry[V]{}, time.AfterFunc(c.Idle, c.empty)
	}
	c.remove(key)
	bytes += entryBytes
	if bytes > c.MaxBytes {
		return
	}
	for c.bytes+bytes > c.MaxBytes || c.MaxEntries > 0 && len(c.entries) >= c.MaxEntries {
		c.remove(c.victim())
	}
	c.puts++
	c.entries[key] = entry[V]{value, bytes, c.puts}
	c.bytes += bytes
}

// victim picks any entry that is not recent, or else the oldest. If the oldest always
// went, repeated searches of a folder that does not fit would never find an entry.
func (c *Cache[K, V]) victim() (oldest K) {
	age := -1
	for key, kept := range c.entries {
		if c.puts-kept.put > age {
			oldest, age = key, c.puts-kept.put
		}
		if age >= recentPuts {
			break
		}
	}
	return oldest
}

func (c *Cache[K, V]) remove(key K) {
	c.bytes -= c.entries[key].bytes
	delete(c.entries, key)
}

func (c *Cache[K, V]) empty() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries, c.bytes, c.expiry = nil, 0, nil
}
