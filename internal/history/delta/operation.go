package delta

import (
	"iter"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
)

// Verb says what an [Operation] does. Its values are stored.
type Verb string

const (
	// Place renames a new file, link or whole folder from its hidden staging name to its own.
	Place Verb = "place"
	// Move renames an existing entry.
	Move Verb = "move"
	// Park renames an entry to a staging name for a while, because another needs its name first.
	Park Verb = "park"
	// Remove deletes a file, link or empty folder, of which the stored change has a copy.
	Remove Verb = "remove"
	// Trash deletes a file or whole folder by renaming it into the store, which saves copying it.
	Trash Verb = "stow"
	// Chmod gives an existing folder another mode.
	Chmod Verb = "chmod"
)

// Operation is one atomic call to the filesystem. Its paths are those of the moment at which it runs.
type Operation struct {
	Verb Verb         `json:"verb"`
	From project.Path `json:"from"`
	// To is a name in the store for Trash, and empty for Remove and Chmod.
	To project.Path `json:"to,omitempty"`
	// Staged is, for Place, where the entry is before any operation has run.
	Staged project.Path `json:"staged,omitempty"`
	// Steps are indexes of the change's steps: that of the entry, and then those of all that is placed or trashed inside it.
	Steps []int32 `json:"steps"`
	// Replaces is the step whose Before is the file that the rename overwrites.
	Replaces *int32 `json:"replaces,omitempty"`
}

// Located is a state that an operation works on, with the index of its step and a path.
type Located struct {
	*State
	Step int32
	Path project.Path
}

// Entries yields all that the operation works on, with the paths that they have while its own entry is at top.
func (o Operation) Entries(steps []Step, top project.Path) iter.Seq[Located] {
	return func(yield func(Located) bool) {
		first := steps[o.Steps[0]]
		for _, i := range o.Steps {
			state, path, base := steps[i].Before, steps[i].From, first.From
			if o.Verb == Place {
				state, path, base = steps[i].After, steps[i].To, first.To
			}
			below := strings.TrimPrefix(strings.TrimPrefix(string(path), string(base)), "/")
			if !yield(Located{state, i, top.Join(below)}) {
				return
			}
		}
	}
}
