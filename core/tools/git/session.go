package git

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// session is one call's use of a repository.
type session struct {
	*family
	call       *core.Call
	program    ports.Program
	repository *repository
	scratch    *scratch
	config
	// only, when set, limits the session to these files and folders.
	only map[project.Path]bool
	// attributeFiles has the text of those that were read, by their place in the work tree.
	attributeFiles map[project.Path]string
	// pack has the objects that are not in the scratch folder yet.
	pack  *pack
	notes []string
	// incomplete says that something was passed over, so that the answer must not say that there was nothing.
	incomplete bool
}

// begin opens the repository that holds a path: the project's, or a submodule's.
func (f *family) begin(ctx context.Context, call *core.Call, path project.Path) (*session, error) {
	found, err := findRepository(newMachine(f.Files, call.Project.Settings().Syntax), call.Project)
	if err != nil {
		return nil, err
	}
	s, err := f.open(ctx, call, found)
	if err != nil {
		return nil, err
	}
	return s.descend(ctx, path)
}

// open checks a repository, and prepares a scratch folder for it.
func (f *family) open(ctx context.Context, call *core.Call, r *repository) (*session, error) {
	s := &session{family: f, call: call, repository: r, attributeFiles: map[project.Path]string{}}
	store := r.Slashed(f.StoreFolder)
	s.scratch = &scratch{store: r.tree(store), root: store, group: project.Path(call.ScratchGroup()), made: map[project.Path]bool{}}
	if err := s.scratch.makeFolder(scratchWork); err != nil {
		return nil, err
	}
	git, err := f.installed.get(ctx, s)
	if err != nil {
		return nil, err
	}
	s.program = git.program
	if err := r.inspect(ctx, f.Starter.Projects(), f.checked); err != nil {
		return nil, err
	}
	if s.config, err = s.readConfig(git.systemFiles); err != nil {
		return nil, err
	}
	r.prefix = s.spelt(r.prefix)
	return s, s.prepareScratch()
}

func (s *session) prepareScratch() error {
	shallow, err := readSmall(s.repository.tree(s.repository.common), "shallow")
	if err != nil {
		return err
	}
	for name, content := range map[project.Path]string{
		"config":                  configuration(s.format, s.settings),
		"HEAD":                    "ref: refs/heads/none\n",
		"objects/info/alternates": quoted(hostpath.Join(s.repository.common, "objects")) + "\n",
		"shallow":                 shallow,
		"info/exclude":            s.excludes,
		"info/attributes":         s.localAttributes,
	} {
		if err := s.scratch.putText(scratchGit.Join(string(name)), content); err != nil {
			return err
		}
	}
	if s.format.refs == "reftable" {
		err = s.scratch.makeFolder(scratchGit.Join("reftable"))
	}
	return cmp.Or(err, s.scratch.makeFolder(scratchGit.Join("refs")), s.scratch.putText(scratchAttributes, s.ownerAttributes))
}

// limitTo makes the session pass over all but these paths.
func (s *session) limitTo(paths []project.Path) {
	if len(paths) > 0 && !slices.Contains(paths, project.Top) {
		s.only = setOf(paths)
	}
}

func setOf(paths []project.Path) map[project.Path]bool {
	set := make(map[project.Path]bool, len(paths))
	for _, path := range paths {
		set[path] = true
	}
	return set
}

func (s *session) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.notes, note) {
		s.notes = append(s.notes, note)
	}
}

// noteAbout says something of the paths, if there are any.
func (s *session) noteAbout(paths []project.Path, what string) {
	if len(paths) > 0 {
		s.note("%s: %s", what, firstFew(paths))
	}
}

// passOver is noteAbout for paths that the answer leaves out.
func (s *session) passOver(paths []project.Path, why string) {
	s.noteAbout(paths, why)
	s.incomplete = s.incomplete || len(paths) > 0
}

// noteNothing says that there was nothing, unless something was passed over or the path is not the one that was meant.
func (s *session) noteNothing(path project.Path, nothing string) {
	if err := s.checkOnDisk(path); err != nil {
		s.note("git has nothing for this path: %s", refusal.From(err).Message)
	} else if !s.incomplete {
		s.note("%s", nothing)
	}
}

// checkOnDisk gives the file tools' advice for a path that is misspelt, is a link or goes through one.
func (s *session) checkOnDisk(path project.Path) error {
	place, err := s.call.Project.Find(path)
	if err != nil {
		return err
	}
	defer place.Close()
	if place.Info.Kind == ports.Link {
		return s.call.Project.RefuseLink(path, path)
	}
	return nil
}

func firstFew(paths []project.Path) string {
	const named = 5
	var names []string
	for _, path := range paths[:min(len(paths), named)] {
		names = append(names, path.String())
	}
	if len(paths) > named {
		names = append(names, fmt.Sprintf("and %d more", len(paths)-named))
	}
	return strings.Join(names, ", ")
}

func (s *session) annotate(answer core.Answer) core.Answer {
	for _, note := range s.notes {
		answer = answer.With("note", note)
	}
	return answer
}
