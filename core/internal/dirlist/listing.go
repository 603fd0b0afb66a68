// Package dirlist works things out from a held folder's entries, and remembers
// them in a [statcache.Cache] while the folder does not change. It applies no rules.
package dirlist

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// Sorted lists a folder in the order of [Compare]. The caller must not change the result.
func Sorted(cache *statcache.Cache, folder ports.Folder) ([]ports.Entry, error) {
	const bytesPerEntry = 64
	info := cache.Describe(folder)
	return statcache.Load(cache, &info, func() (entries []ports.Entry, bytes int, err error) {
		entries, err = folder.List()
		for _, entry := range entries {
			bytes += bytesPerEntry + len(entry.Name)
		}
		slices.SortFunc(entries, Compare)
		// An entry that is replaced during a listing can be in it twice.
		return slices.Compact(entries), bytes, err
	})
}

// Compare sorts a folder as if its name ended in "/", which puts a whole walk in the byte order of its paths.
func Compare(a, b ports.Entry) int {
	if a.Kind != ports.Directory && b.Kind != ports.Directory {
		return strings.Compare(a.Name, b.Name)
	}
	shared := min(len(a.Name), len(b.Name))
	if order := strings.Compare(a.Name[:shared], b.Name[:shared]); order != 0 {
		return order
	}
	next := func(entry ports.Entry) byte {
		switch {
		case len(entry.Name) > shared:
			return entry.Name[shared]
		case entry.Kind == ports.Directory:
			return '/'
		}
		return 0
	}
	return cmp.Compare(next(a), next(b))
}

// JoinAll puts the paths of a folder's entries end to end, which takes one
// allocation, and says where in each path the name starts. The folder may be "".
func JoinAll(folder string, entries []ports.Entry) (paths string, nameAt int) {
	if folder != "" {
		folder += "/"
	}
	size := len(folder) * len(entries)
	for _, entry := range entries {
		size += len(entry.Name)
	}
	var all strings.Builder
	all.Grow(size)
	for _, entry := range entries {
		all.WriteString(folder)
		all.WriteString(entry.Name)
	}
	return all.String(), len(folder)
}

// Spelling returns the name under which a folder lists what it would find by the asked one.
// The two differ only on a disk that ignores letter case or Unicode form.
func Spelling(cache *statcache.Cache, folder ports.Folder, asked string) string {
	const bytesPerEntry = 128
	if loose, able := folder.(ports.LooseMatcher); !able || !loose.MatchesLoosely(asked) {
		return asked
	}
	info := cache.Describe(folder)
	spellings, _ := statcache.Load(cache, &info, func() (map[string][]string, int, error) {
		entries, err := folder.List()
		byFolded := make(map[string][]string, len(entries))
		for _, entry := range entries {
			folded := hostpath.Fold(entry.Name)
			byFolded[folded] = append(byFolded[folded], entry.Name)
		}
		return byFolded, bytesPerEntry * len(entries), err
	})
	// The disk may tell apart names that fold alike.
	alike := spellings[hostpath.Fold(asked)]
	if slices.Contains(alike, asked) {
		return asked
	}
	if len(alike) > 1 {
		alike = slices.DeleteFunc(slices.Clone(alike), func(name string) bool { return !strings.EqualFold(name, asked) })
	}
	if len(alike) != 1 {
		return asked
	}
	return alike[0]
}
