// Package gitignore applies the .gitignore files that a walk meets. It saves work and is no wall: a client can write them.
// index.go reads which files git tracks, since no rule ignores those.
package gitignore

import (
	"io"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/pattern"
	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// File holds a folder's rules.
	File           = ".gitignore"
	repositoryMark = ".git"
	// maxBytes bounds the rules that every entry is tested against.
	maxBytes = 1 << 20
)

// Rules are the files that apply in a folder, the nearest first. Nil is none.
type Rules struct {
	folder string
	list   pattern.List
	screen pattern.Screen
	outer  *Rules
	// all is set inside an ignored folder, which is entered only for its tracked files.
	all        bool
	repository *repository
}

// Judge goes by a path's last name alone. For a folder that is not ignored, it returns the rules to enter it with.
func (r *Rules) Judge(path, name string, isFolder bool) (inside *Rules, ignored bool) {
	if !r.matches(path, name, isFolder) {
		return r, false
	}
	if r.repository == nil || !r.repository.tracked().holds(below(path, r.repository.folder), isFolder) {
		return nil, true
	}
	return &Rules{all: true, repository: r.repository}, false
}

// IgnoresAll reports whether only tracked files are left in the folder.
func (r *Rules) IgnoresAll() bool { return r != nil && r.all }

func (r *Rules) matches(path, name string, isFolder bool) bool {
	if r.IgnoresAll() {
		return true
	}
	for ; r != nil; r = r.outer {
		if !r.screen.MayMatch(name) {
			continue
		}
		if rule := r.list.Last(below(path, r.folder), isFolder); rule != nil {
			return !rule.Lifts
		}
	}
	return false
}

func below(path, folder string) string { return strings.TrimPrefix(path[len(folder):], "/") }

// Probe returns the entries that Enter looks for, in a folder that is not listed.
func Probe(folder ports.Folder) (entries []ports.Entry) {
	for _, name := range []string{repositoryMark, File} {
		if info, err := folder.Lookup(name); err == nil {
			entries = append(entries, ports.Entry{Name: name, Kind: info.Kind})
		}
	}
	return entries
}

// Enter returns what applies in a held folder, and whether it has a [File] for [Rules.With].
// As in git, a repository inside another starts afresh, and a link is no .gitignore.
func (r *Rules) Enter(folder string, held ports.Folder, entries []ports.Entry, cache *statcache.Cache) (_ *Rules, hasFile bool) {
	for _, entry := range entries {
		if entry.Name == repositoryMark {
			r = &Rules{repository: newRepository(folder, held, cache)}
		}
		hasFile = hasFile || entry.Name == File && entry.Kind == ports.RegularFile
	}
	return r, hasFile && !r.IgnoresAll()
}

// With returns the rules together with those of a folder's own file, or as they are if that fails.
func (r *Rules) With(folder string, file ports.File) (*Rules, error) {
	list, err := read(file)
	if len(list) == 0 {
		return r, err
	}
	inner := &Rules{folder: folder, list: list, outer: r}
	inner.screen.Add(list)
	if r != nil {
		inner.repository = r.repository
	}
	return inner, nil
}

func read(file ports.File) (pattern.List, error) {
	document, err := text.Open(file, file.Info().Size, "")
	if err != nil {
		return nil, err
	}
	reader, err := document.Unmasked()
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(reader, maxBytes+1))
	if err != nil {
		return nil, err
	} else if len(content) > maxBytes {
		return nil, refusal.New(refusal.TooLarge, "it is over %d bytes, so its rules are not used", maxBytes)
	}
	var list pattern.List
	for line := range strings.Lines(string(content)) {
		// Git, too, passes over a line that is no pattern.
		if rule, _ := pattern.Parse(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")); rule != nil {
			list = append(list, rule)
		}
	}
	return list, nil
}
