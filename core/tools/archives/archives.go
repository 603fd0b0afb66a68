// Package archives has the tools that list, extract and create zip and tar
// archives. An archive is never trusted: its names go through a project's
// rules, and its claims about size through the limits, before anything is written.
//
// Start with archives.go and source.go. list.go, extract.go and create.go have one tool each,
// and writer.go writes the formats. Package internal/core/archive reads them.
package archives

import "github.com/hostkeep/hostkeep/core"

// Tools returns list_archive, extract_archive and create_archive.
func Tools() []core.Tool { return []core.Tool{listArchive(), extractArchive(), createArchive()} }
