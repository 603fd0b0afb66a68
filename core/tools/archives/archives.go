// Package archives has the tools that list, extract and create zip and tar
// archives. An archive is never trusted: its names go through a project's
// rules, and its claims about size through the limits, before anything is written.
//
// Start with archives.go and source.go. list.go, extract.go and create.go have one tool each,
// and writer.go writes the formats. Package internal/core/archive reads them.
package archives

import (
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/internal/core/archive"
)

// Tools returns list_archive, extract_archive and create_archive.
func Tools() []core.Tool { return []core.Tool{listArchive(), extractArchive(), createArchive()} }

// allowance counts what an archive holds against the limits.
type allowance struct {
	entries, nameBytes int
	bytes, limit       int64
}

// spend counts one entry. It is called before the entry is read, so a bomb is refused quickly.
func (a *allowance) spend(name string, size int64) error {
	a.entries++
	a.nameBytes += len(name)
	switch {
	case a.entries > archive.MaxEntries || a.nameBytes > archive.MaxNameBytes:
		return archive.ErrTooManyEntries
	case size > a.limit-a.bytes:
		return archive.TooManyBytes(a.limit)
	}
	a.bytes += size
	return nil
}
