package git

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/text"
	"github.com/hostkeep/hostkeep/ports"
)

// notes collects what an answer says beside its payload.
type notes struct {
	facts []string
	// incomplete says that something was left out, so the answer must not say that there was nothing.
	incomplete bool
}

func (n *notes) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(n.facts, note) {
		n.facts = append(n.facts, note)
	}
}

// noteAbout says something of the paths, if there are any.
func (n *notes) noteAbout(paths []project.Path, what string) {
	if len(paths) > 0 {
		n.note("%s: %s", what, firstFew(paths))
	}
}

// noteSkipped is noteAbout for paths that the answer leaves out.
func (n *notes) noteSkipped(paths []project.Path, why string) {
	n.noteAbout(paths, why)
	n.incomplete = n.incomplete || len(paths) > 0
}

func (n *notes) withNotes(answer core.Answer) core.Answer {
	for _, note := range n.facts {
		answer = answer.With("note", note)
	}
	return answer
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
