// Package delta describes the difference between two states of a project's files. It touches no disk.
//
// Read step.go and state.go for what a difference is, then tree.go for how one is built up, and replay.go for
// how several are added together. schedule.go turns one into filesystem calls.
// compare.go and show.go put one into words. content.go has helpers for files' bytes.
package delta

import (
	"cmp"
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

// Step is what a change does to one file, folder or link. An entry that no step names goes wherever its folder goes.
// Its JSON is stored, and is part of what the owner's approval is tied to.
type Step struct {
	// From is the entry's path before the change, and To its path after.
	From project.Path `json:"from,omitempty"`
	To   project.Path `json:"to,omitempty"`
	// Before is nil for a new entry, and After for a deleted one. They are the same pointer for an entry that is only moved.
	Before *State `json:"before,omitempty"`
	After  *State `json:"after,omitempty"`
	// Moved says that the entry itself was renamed, rather than a folder above it.
	Moved bool `json:"moved,omitempty"`
	// Scratch marks what a task or command does in a scratch folder. It is neither shown nor undone.
	Scratch bool `json:"scratch,omitempty"`
	// Mixed says that someone else changed the entry between two of the changes that this step adds up.
	Mixed bool `json:"-"`
}

// Path is where the entry ends up, or where it was if it is deleted.
func (s Step) Path() project.Path { return cmp.Or(s.To, s.From) }

// Kind is the entry's kind, which no step changes.
func (s Step) Kind() ports.Kind { return cmp.Or(s.After, s.Before).Kind }

// Destroys is true of a deletion and of a replacement.
func (s Step) Destroys() bool { return s.Before != nil && s.Before != s.After }

// Writes is true of a creation and of a replacement.
func (s Step) Writes() bool { return s.After != nil && s.Before != s.After }

// Replaces is true of a file that gets new content, and of a folder that gets another mode.
func (s Step) Replaces() bool { return s.Destroys() && s.Writes() }

// SetsMode is true of a folder that gets another mode.
func (s Step) SetsMode() bool { return s.Replaces() && s.Kind() == ports.Directory }

// WithoutScratch removes the steps in scratch folders, in place.
func WithoutScratch(steps []Step) []Step {
	return slices.DeleteFunc(steps, func(s Step) bool { return s.Scratch })
}

// WithoutImplied returns the steps that are worth naming: all but the folders that are made or deleted with their contents.
func WithoutImplied(steps []Step) []Step {
	parents := map[project.Path]bool{}
	for _, s := range steps {
		above, _ := s.Path().Split()
		parents[above] = true
	}
	return slices.DeleteFunc(slices.Clone(steps), func(s Step) bool {
		return s.Kind() == ports.Directory && (s.Before == nil || s.After == nil) && parents[s.Path()]
	})
}

// Conflict is the refusal for an entry that is no longer as it was when the change was planned.
func Conflict(path project.Path) error {
	return refusal.New(refusal.Conflict, "%s has changed meanwhile, so nothing was done; look at it again", path)
}

// IsStale reports whether an error only says that the files are no longer as they were.
func IsStale(err error) bool {
	return refusal.Is(err, refusal.Conflict, refusal.NotFound, refusal.InvalidPath, refusal.Exists, refusal.LinkRefused, refusal.NotAFile)
}
