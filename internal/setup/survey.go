package setup

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/ports"
)

const maxManifestBytes = 1 << 20

// A survey collects what the toolchains in one folder need.
type survey struct {
	ctx     context.Context
	project *project.Project
	starter *programs.Starter
	home    string
	write   bool
	level   ports.Confinement

	tasks          taskList
	scratch, reads []string
	env            map[string]string
	notes          []string
}

func (s *survey) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.notes, note) {
		s.notes = append(s.notes, note)
	}
}

// noteUnreadable tells the owner why a file gave no tasks.
func (s *survey) noteUnreadable(name project.Path, cause error) {
	s.note("%s could not be read, so nothing is proposed from it: %q", name, cause.Error())
}

// read returns the text and the name of the first of these files that exists.
func (s *survey) read(names ...project.Path) (content string, found project.Path) {
	for _, name := range names {
		content, err := s.text(name)
		if err == nil {
			return content, name
		}
		if !refusal.Is(err, refusal.NotFound) {
			s.noteUnreadable(name, err)
			break
		}
	}
	return "", ""
}

// text reads a file that may be missing or unreadable, and notes neither.
func (s *survey) text(name project.Path) (string, error) {
	file, err := s.project.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.NewSectionReader(file, 0, maxManifestBytes))
	if err != nil {
		return "", err
	}
	decoded, err := text.Decode(raw, "")
	if err != nil {
		return "", err
	}
	return decoded.Text, nil
}

// has reports whether the project has one of these entries, of any kind.
func (s *survey) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		place, err := s.project.Find(project.Path(name))
		if err == nil {
			place.Close()
		}
		return err == nil
	})
}

// short writes a path in the home folder with ~, so that the file suits another machine too.
func (s *survey) short(path string) string {
	if below, err := filepath.Rel(s.home, path); err == nil && s.home != "" && filepath.IsLocal(below) {
		return "~/" + filepath.ToSlash(below)
	}
	return path
}

// installed reports whether a program is on the owner's PATH, outside the project.
func (s *survey) installed(name string) bool {
	_, err := s.starter.Program(name)
	return err == nil
}

func (s *survey) addScratch(folders ...string) {
	for _, folder := range folders {
		if !slices.Contains(s.scratch, folder) {
			s.scratch = append(s.scratch, folder)
		}
	}
}

// addIgnoredScratch adds only the folders that .gitignore names. In other projects they may hold sources, which must stay undoable.
func (s *survey) addIgnoredScratch(folders ...string) {
	ignored, _ := s.text(".gitignore") // without one, none is taken for output
	for _, folder := range folders {
		if regexp.MustCompile(`(?m)^(\*\*)?/?` + regexp.QuoteMeta(folder) + `(/\*{0,2})?\s*$`).MatchString(ignored) {
			s.addScratch(folder)
		}
	}
}
