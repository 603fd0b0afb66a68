// Package listing works things out from a held folder's entries, and remembers
// them in a [statcache.Cache] while the folder does not change. It applies no rules.
package listing

import (
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// Sorted lists a folder in the order of a walk. The caller must not change the result.
func Sorted(cache *statcache.Cache, folder ports.Folder) ([]ports.Entry, error) {
	const bytesPerEntry = 64
	info := cache.Describe(folder)
	return statcache.Load(cache, &info, func() (entries []ports.Entry, bytes int, err error) {
		entries, err = folder.List()
		for _, entry := range entries {
			bytes += bytesPerEntry + len(entry.Name)
		}
		slices.SortFunc(entries, compare)
		// An entry that is replaced during a listing can be in it twice.
		return slices.Compact(entries), bytes, err
	})
}

// compare sorts a folder as if its name ended in "/", which puts a whole walk in the byte order of its paths.
func compare(a, b ports.Entry) int { return strings.Compare(sortKey(a), sortKey(b)) }

func sortKey(entry ports.Entry) string {
	if entry.Kind == ports.Directory {
		return entry.Name + "/"
	}
	return entry.Name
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
