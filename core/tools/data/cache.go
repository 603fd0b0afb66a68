package data

import (
	"slices"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/core/tools/data/internal/table"
)

const (
	keptBytes = 256 << 20
	keptFiles = 16
	// keptFor is how long after the latest question the memory is given back.
	keptFor = 15 * time.Minute
)

// cacheKey is all that a file's tables depend on. It needs no project or path, because a
// call can make the key only by reading the whole file, under its own project's rules.
type cacheKey struct {
	content uint64
	options table.Options
}

type cached struct {
	key  cacheKey
	file *table.File
}

// cache keeps the tables of the files that were asked about last.
type cache struct {
	capacity int64

	mutex sync.Mutex
	// files has the most recent first.
	files []cached
	idle  *time.Timer
}

func (c *cache) get(key cacheKey) *table.File {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, kept := range c.files {
		if kept.key == key {
			return kept.file
		}
	}
	return nil
}

// put also checks the size of every other file again, since each grows with the columns that are loaded.
func (c *cache) put(key cacheKey, file *table.File) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	others := slices.DeleteFunc(c.files, func(kept cached) bool { return kept.key == key })
	c.files = nil
	room := c.capacity
	for _, kept := range slices.Insert(others, 0, cached{key, file}) {
		if size := kept.file.Bytes(); size <= room && len(c.files) < keptFiles {
			c.files, room = append(c.files, kept), room-size
		}
	}
	if c.idle != nil {
		c.idle.Stop()
	}
	c.idle = time.AfterFunc(keptFor, c.clear)
}

func (c *cache) clear() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.files = nil
}
