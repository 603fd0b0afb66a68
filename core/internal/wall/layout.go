package wall

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/hostkeep/hostkeep/core/internal/gitconfig"
	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// Rules are all that decides a project's walls, but for what lies in its folder.
type Rules struct {
	// Machine may have no filesystem. The walls then go by the rules alone.
	Machine    hostpath.Machine
	Name, Root string

	Hide, Protect             *Patterns
	AlwaysHide, AlwaysProtect []Exact
	// Owner says where the owner's git settings lie.
	Owner gitconfig.Owner
	// InScratch is set only for the walls of a task or command. It reports whether a folder is, or lies in, a scratch folder.
	InScratch func(folder string) bool
	// Tops remembers the entries at the project's top that can extend a wall.
	Tops *statcache.Cache
}

// Layout is a project's two walls as they stand for one call. Each part is looked up when it
// is first needed, so a read never pays for what is protected. It is safe for concurrent use.
type Layout struct {
	Rules

	hiddenOnce, protectedOnce sync.Once
	hidden, protected         Wall

	mu sync.Mutex
	// inner has, for the folders below the top in which a change has been judged, what
	// each protects by being a repository's top. It is nil for one that does not exist.
	inner map[string]*Wall
}

// Hidden returns the hidden paths. A caller that holds the project's top passes it, which saves opening it; others pass nil.
func (l *Layout) Hidden(top ports.Folder) *Wall {
	l.hiddenOnce.Do(func() {
		l.hidden = Wall{patterns: l.Hide, exact: slices.Clip(l.AlwaysHide), inScratch: l.InScratch}
		if l.Machine.Files != nil {
			s := l.survey(&l.hidden)
			s.links("", s.topEntries(top))
		}
	})
	return &l.hidden
}

// Protected returns the protected paths. It leaves out the repositories below the top, since finding them all takes a walk.
func (l *Layout) Protected() *Wall {
	l.protectedOnce.Do(func() {
		l.inner = map[string]*Wall{}
		l.protected = Wall{patterns: l.Protect, exact: slices.Clip(l.AlwaysProtect), inScratch: l.InScratch}
		if l.Machine.Files != nil {
			s := l.survey(&l.protected)
			s.repository("", s.topEntries(nil))
			l.protected.more = l.controlsBareRepository
		}
	})
	return &l.protected
}

// ProtectedAt is Protected together with what the repositories on the way to a path protect.
func (l *Layout) ProtectedAt(path string) *Wall {
	w := *l.Protected()
	l.mu.Lock()
	defer l.mu.Unlock()
	for end := range len(path) {
		if path[end] != '/' || l.Machine.Files == nil {
			continue
		}
		inner, known := l.inner[path[:end]]
		if !known {
			inner = l.surveyInner(path[:end])
			l.inner[path[:end]] = inner
		}
		// Stopping here also keeps the next look from going through a link.
		if inner == nil {
			break
		}
		w.exact = append(slices.Clip(w.exact), inner.exact...)
		w.aliases = append(slices.Clip(w.aliases), inner.aliases...)
		w.Fault = cmp.Or(w.Fault, inner.Fault)
		if w.Fault != nil {
			break
		}
	}
	return &w
}

// surveyInner returns what a folder below the top protects, or nil if it cannot be opened and that is no fault.
func (l *Layout) surveyInner(folder string) *Wall {
	w := &Wall{patterns: l.Protect, inScratch: l.InScratch}
	s, onMachine := l.survey(w), hostpath.Join(l.Root, folder)
	held, err := s.Files.OpenRoot(onMachine)
	if err != nil {
		s.Report(onMachine, err)
		if w.Fault == nil {
			return nil
		}
		return w
	}
	_, err = held.Lookup(".git")
	_ = held.Close() // nothing was written through it
	s.Report(onMachine, err)
	if err == nil {
		s.repository(folder, s.List(onMachine))
	}
	return w
}

// controlsBareRepository recognises the hooks and settings of a bare repository, whatever that is called, by the HEAD beside them.
func (l *Layout) controlsBareRepository(path, foldedName string, isFolder bool) bool {
	isSetting := !isFolder && (foldedName == "config" || foldedName == "config.worktree" || foldedName == "commondir")
	if !isSetting && foldedName != "hooks" {
		return false
	}
	var head ports.Info
	folder, _ := split(path)
	err := hostpath.In(l.Machine.Files, l.Root, folder, func(held ports.Folder) (err error) {
		head, err = held.Lookup("HEAD")
		return err
	})
	if err != nil {
		return !hostpath.IsAbsence(err)
	}
	return head.Kind != ports.Directory
}

// listTop returns the few entries at the project's top that can extend a wall.
func (l *Layout) listTop(top ports.Folder) ([]ports.Entry, error) {
	const bytesPerEntry = 64
	info := l.Tops.Describe(top)
	return statcache.Load(l.Tops, &info, func() (kept []ports.Entry, bytes int, err error) {
		entries, err := top.List()
		for _, entry := range entries {
			extendsHidden := entry.Kind == ports.Link && l.Hide.concerns(entry.Name)
			if extendsHidden || entry.Kind != ports.RegularFile && l.Protect.concerns(entry.Name) {
				// The name may share its memory with the whole listing.
				kept = append(kept, ports.Entry{Name: strings.Clone(entry.Name), Kind: entry.Kind})
			}
		}
		return kept, bytesPerEntry * len(kept), err
	})
}
