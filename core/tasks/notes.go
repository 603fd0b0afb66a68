package tasks

import (
	"fmt"
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/ports"
)

// mostListed keeps a note short.
const mostListed = 10

// outcomeNotes tell a client what became of all that a run wrote. WhyDiscarded follows "thrown away".
func outcomeNotes(in *project.Project, outcome history.Outcome, whyDiscarded string) (notes []string) {
	add := func(label string, paths []project.Path) {
		if len(paths) > 0 {
			notes = append(notes, label+" "+listPaths(paths))
		}
	}
	add("changed", outcome.Changed)
	add("created", outcome.Created)
	add("deleted", outcome.Deleted)
	if outcome.Scratch > 0 {
		notes = append(notes, fmt.Sprintf("files and folders changed in scratch folders, which undo leaves as they are: %d", outcome.Scratch))
	}
	add("these were changed too, and cannot be undone, since they were in use or too large for limits.undo_bytes:", outcome.Unkept)
	add("hidden or protected, so they did not land:", outcome.Guarded)
	add("thrown away"+whyDiscarded+":", ignoredLast(in, outcome.Discarded))
	return notes
}

// ignoredLast puts what the client may miss before caches and build output.
func ignoredLast(in *project.Project, paths []project.Path) []project.Path {
	// Each test reads the .gitignore files above its path.
	const mostTested = 300
	var first, last []project.Path
	for i, path := range paths {
		if len(first) < mostListed && i < mostTested && !in.InScratch(path, ports.Directory) && !in.Ignores(path, ports.Directory) {
			first = append(first, path)
		} else {
			last = append(last, path)
		}
	}
	return slices.Concat(first, last)
}

// listPaths names the first few paths, and counts the rest.
func listPaths(paths []project.Path) string { return text.FirstFew(paths, mostListed) }
