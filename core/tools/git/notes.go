package git

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/ports"
)

// namedPaths is how many paths a message names before it counts the rest.
const namedPaths = 5

// note adds to what the answer says beside its payload.
func (r *repo) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
	}
}

// noteAbout says something of the paths, if there are any.
func (r *repo) noteAbout(paths []project.Path, what string) {
	if len(paths) > 0 {
		r.note("%s: %s", what, text.FirstFew(paths, namedPaths))
	}
}

// noteSkipped is noteAbout for paths that the answer leaves out.
func (r *repo) noteSkipped(paths []project.Path, why string) {
	r.noteAbout(paths, why)
	r.incomplete = r.incomplete || len(paths) > 0
}

// noteNothing says that there was nothing, unless something was left out or the client seems to mean another path.
func (r *repo) noteNothing(nothing string) {
	if err := r.checkOnDisk(r.scope); err != nil {
		r.note("git has nothing for this path: %s", refusal.From(err).Message)
	} else if !r.incomplete {
		r.note("%s", nothing)
	}
}

// checkOnDisk gives the file tools' advice for a path that is misspelt, is a link or goes through one.
func (r *repo) checkOnDisk(path project.Path) error {
	place, err := r.call.Project.Find(path)
	if err != nil {
		return err
	}
	defer place.Close()
	if place.Info.Kind == ports.Link {
		return r.call.Project.RefuseLink(path, path)
	}
	return nil
}

func (r *repo) noteIfShallow() {
	if r.CommonDir.Has("shallow") {
		r.note("this is a shallow clone, so its history ends early")
	}
}

// listChanges is the answer of a tool that has changed these files. It cannot be asked for again, and so has no pages.
func (r *repo) listChanges(differences []difference) core.Answer {
	const maxBytes = 2 << 10
	lines := nameStatus(differences)
	if len(lines) > maxBytes {
		r.note("only the first files are listed")
	}
	return core.Text(text.Cut(lines, maxBytes))
}

// detailLines cuts a list of files to what a request for approval shows.
func detailLines(list string) []string {
	const maxLines = 200
	lines := strings.FieldsFunc(list, func(r rune) bool { return r == '\n' })
	if more := len(lines) - maxLines; more > 0 {
		lines = append(lines[:maxLines], fmt.Sprintf("and %d more", more))
	}
	return lines
}
