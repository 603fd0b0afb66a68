package tasks

import (
	"context"
	"slices"
	"time"

	"github.com/hostkeep/hostkeep/core/internal/manifest"
	"github.com/hostkeep/hostkeep/core/internal/pattern"
	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/core/internal/wall"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// A survey is what the one walk before a run finds.
type survey struct {
	began time.Time
	// files are the visible ones. They show what has changed since an earlier run, or during this one.
	files manifest.Manifest
	// hidden and protected are lists of entries, since the kernel knows no patterns. A folder counts for all that it
	// holds. Hidden also has what could not be looked into, and sockets, pipes and devices, which lead out of the project.
	hidden, protected []project.Path
	// scratch has the scratch folders that exist.
	scratch []project.Path
	// foreign is an entry in or above the writable folders that a draft could not change, or else Top.
	foreign project.Path

	// The rest is for the walk.
	in     *project.Project
	writes []project.Path
	// reveal matches the hidden paths that the run may read, and all that such a folder holds.
	reveal pattern.List
}

// listingsBytes holds the names of some 200,000 files.
const listingsBytes = 16 << 20

// listings spare a walk from reading the folders that have not changed since an earlier one.
func (e *Engine) listings() *statcache.Cache {
	cache := e.cache()
	cache.NextRound()
	return cache
}

// takeSurvey walks a project that [project.Project.ForRun] returned.
func (e *Engine) takeSurvey(ctx context.Context, run *project.Project, reveal pattern.List) (*survey, error) {
	top, err := run.Locate(project.Top)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	if err := run.CheckWalls(project.Top, ports.Directory); err != nil {
		return nil, err
	}
	s := &survey{began: e.keeper.Now(), in: run, writes: run.Settings().Write, reveal: reveal}
	err = top.Walk(ctx, project.Walk{
		Ahead: true, Describe: true, Cache: e.listings(), Visit: s.visit, Hidden: s.visitHidden,
		Unreadable: func(path project.Path, _ error) {
			s.hidden = append(s.hidden, path)
			s.files.MarkUnlisted(path)
		},
	})
	return s, err
}

func (s *survey) visit(entry project.Entry) error {
	path := entry.Path
	info, _ := entry.Info() // One that has just gone is absent.
	s.files.Add(path, info)
	switch {
	case entry.Kind == ports.Special:
		s.hidden = append(s.hidden, path)
	case inLast(s.protected, path):
	case s.in.WhyProtected(path, entry.Kind) != wall.NoReason:
		s.protect(path)
	case info.Foreign && s.foreign == project.Top && (within(path, s.writes) || above(path, s.writes)):
		s.foreign = path
	}
	if entry.Kind == ports.Directory && !inLast(s.scratch, path) && !inLast(s.protected, path) && s.in.InScratch(path, entry.Kind) {
		s.scratch = append(s.scratch, path)
	}
	return nil
}

func (s *survey) visitHidden(path project.Path, kind ports.Kind) error {
	if !s.reveals(path, kind) || !canReveal(s.in, path, kind) {
		s.hidden = append(s.hidden, path)
	} else if !inLast(s.protected, path) {
		s.protect(path)
	}
	return nil
}

// canReveal is false of Hostkeep's own files, and of an entry that no rule hides, which is a second name for one of those.
func canReveal(in *project.Project, hidden project.Path, kind ports.Kind) bool {
	why := in.WhyHidden(hidden, kind)
	return why != wall.Always && why != wall.NoReason
}

// protect lists an entry as protected, unless it lies in a revealed folder and
// outside the writes. It could not land anyway, and packages hold thousands of those.
func (s *survey) protect(path project.Path) {
	if folder, _ := path.Split(); within(path, s.writes) || folder == project.Top || !s.reveals(folder, ports.Directory) {
		s.protected = append(s.protected, path)
	}
}

func (s *survey) reveals(path project.Path, kind ports.Kind) bool {
	return len(s.reveal) > 0 && s.reveal.Covers(hostpath.Fold(string(path)), kind == ports.Directory)
}

// inLast is within for a list that a walk is filling. Only its last entry counts, since a walk ends a folder before it goes on.
func inLast(found []project.Path, path project.Path) bool {
	return len(found) > 0 && path.Within(found[len(found)-1])
}

// within reports whether a path is, or lies in, one of the folders.
func within(path project.Path, folders []project.Path) bool {
	return slices.ContainsFunc(folders, path.Within)
}

// above reports whether folder is, or holds, one of the paths.
func above(folder project.Path, paths []project.Path) bool {
	return slices.ContainsFunc(paths, func(path project.Path) bool { return path.Within(folder) })
}

// only returns the paths that pass a test.
func only(paths []project.Path, test func(project.Path) bool) []project.Path {
	return slices.DeleteFunc(slices.Clone(paths), func(path project.Path) bool { return !test(path) })
}
