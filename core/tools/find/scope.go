package find

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/pattern"
	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

// scope is the files that a call looks at.
type scope struct {
	project        *project.Project
	place          *project.Place
	glob           pattern.List
	includeIgnored bool
	// readsDocuments says that the tools were given a reader of documents.
	readsDocuments bool

	cache *statcache.Cache
	// cacheIsWarm says that the cache held something when the call began.
	cacheIsWarm bool
	// sequential keeps no more folders open than the walk is deep, at the price of using one core.
	sequential bool
}

// open returns a scope, whose place the caller closes. Argument is the name under which the client gave the glob.
func (f *finder) open(call *core.Call, folder, argument, written string, includeIgnored bool) (*scope, error) {
	path, err := call.Tree(folder)
	if err != nil {
		return nil, err
	}
	glob, err := parseGlob(argument, plainSpelling(written), plainSpelling(string(path)))
	if err != nil {
		return nil, err
	}
	place, err := call.Project.Find(path)
	if err != nil {
		return nil, err
	}
	warm := f.cache.NextRound()
	return &scope{
		project: call.Project, place: place, glob: glob, includeIgnored: includeIgnored,
		readsDocuments: f.documents != nil, cache: f.cache, cacheIsWarm: warm,
	}, nil
}

// parseGlob reads a glob that is relative to folder, or that spells folder out first.
func parseGlob(argument, glob, folder string) (pattern.List, error) {
	if strings.Contains("/"+glob+"/", "/../") {
		return nil, refusal.New(refusal.InvalidArgument, `%s cannot hold ".."; give it from the folder down`, argument)
	}
	list, err := pattern.Glob(glob)
	if err != nil {
		return nil, refusal.New(refusal.InvalidArgument, "%s is not a usable glob: %v; write one like *.go or src/**/*.{js,ts}", argument, err)
	}
	if rest, spelt := strings.CutPrefix(glob, folder+"/"); spelt {
		more, _ := pattern.Glob("/" + cmp.Or(rest, "**")) // it fails if the folder's name was part of the glob's syntax
		list = append(list, more...)
	}
	return list, nil
}

// walk visits the regular files that the glob matches and the folders on their way, and notes all else in report.
func (s *scope) walk(ctx context.Context, report *report, visit func(project.Entry) error) error {
	below := func(path project.Path) string { return plainSpelling(string(path.Below(s.place.Path))) }
	walk := project.Walk{Unreadable: report.skip, Ahead: !s.sequential, Cache: s.cache}
	walk.Visit = func(entry project.Entry) error {
		switch path := below(entry.Path); {
		case entry.Kind == ports.Directory && !s.glob.MayMatchInside(path):
			return fs.SkipDir
		case entry.Kind == ports.Directory:
			return visit(entry)
		case !s.glob.Matches(path, false):
			if entry.Kind == ports.Link && s.glob.MayMatchInside(path) && !s.leadsToFile(entry.Path) {
				report.links.add(entry.Path)
			}
		case entry.Kind == ports.RegularFile:
			return visit(entry)
		case entry.Kind == ports.Link:
			report.links.add(entry.Path)
		default:
			report.skip(entry.Path, project.Explain(entry.Path, ports.ErrNotFile))
		}
		return nil
	}
	if !s.includeIgnored {
		walk.Ignored = func(path project.Path, kind ports.Kind) {
			isFolder := kind == ports.Directory
			if isFolder && s.glob.MayMatchInside(below(path)) || !isFolder && s.glob.Matches(below(path), false) {
				report.ignored.add(path)
			}
		}
	}
	return s.place.Walk(ctx, walk)
}

// leadsToFile is false for a link that may lead to a folder, which includes any that leaves the project.
func (s *scope) leadsToFile(link project.Path) bool {
	_, kind, visible := s.project.Resolve(link)
	return visible && kind != ports.Directory
}

// retry runs a pass through the scope, and runs it again sequentially if it ran out of descriptors.
func (s *scope) retry(pass func() (*report, error)) error {
	report, err := pass()
	if !s.sequential && (report.exhausted || errors.Is(err, ports.ErrTooManyOpen)) {
		s.sequential = true
		report, err = pass()
	}
	return report.finish(err)
}
