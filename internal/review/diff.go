package review

import (
	"cmp"
	"context"
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
)

// readBytes bounds how much is read for one diff.
const readBytes = 256 << 20

// Bounds say how much of a diff is wanted. Only Paths affects its totals.
type Bounds struct {
	// Paths, if there are any, limit the diff and its totals to these files and folders.
	Paths []project.Path
	// Files bounds the files that are listed.
	Files int
	// PatchBytes bounds one file's patch, and TotalBytes all of them.
	PatchBytes, TotalBytes int
}

// Brief is for the totals and the first few names.
var Brief = Bounds{Files: 4}

// Diff is a list of files, in the order of their paths.
type Diff struct {
	Files []File `json:"files"`
	// Count, Added and Removed include the files that are not listed.
	Count   int `json:"count"`
	Added   int `json:"added"`
	Removed int `json:"removed"`
	// Unread counts the files whose lines were not counted, and Missed the changes whose copies are gone.
	Unread int `json:"unread,omitempty"`
	Missed int `json:"missed,omitempty"`

	// empty says that nothing differs, whichever paths were asked for.
	empty bool
}

// File is one file, link or folder. A folder that was made or deleted with its contents is left out.
type File struct {
	delta.FileDiff
	// Path is the later one, if it has two.
	Path project.Path `json:"path"`
	// Deferred says that the patch was left out. Ask for this path alone to get it.
	Deferred bool `json:"deferred,omitempty"`
}

// Compare returns the net effect of a run of changes in one folder, as they were made.
func Compare(ctx context.Context, h *history.History, run []history.Listed, bounds Bounds) (Diff, error) {
	reader := h.NewReader()
	defer reader.Close()
	kept, gone := history.SplitGone(run)
	steps, err := reader.Net(ctx, kept, delta.IgnoreTimes)
	if err != nil {
		return Diff{}, err
	}
	diff, err := Collect(ctx, steps, bounds)
	diff.Missed, diff.empty = len(gone), len(steps)+len(gone) == 0
	return diff, err
}

// Collect compares the files of a change's steps.
func Collect(ctx context.Context, steps []delta.Step, bounds Bounds) (Diff, error) {
	diff := Diff{Files: []File{}}
	mayRead, room := int64(readBytes), bounds.TotalBytes
	for _, s := range delta.WithoutImplied(steps) {
		if !bounds.admits(s) {
			continue
		}
		file := File{Path: s.Path()}
		if s.ComparedSize() > mayRead {
			file.FileDiff, file.Deferred = s.Outline(), true
			diff.Unread++
		} else if err := cmp.Or(file.compare(s), ctx.Err()); err != nil {
			return Diff{}, err
		} else {
			mayRead -= s.ComparedSize()
		}
		diff.Count++
		diff.Added += file.Added
		diff.Removed += file.Removed
		if len(file.Patch) > min(room, bounds.PatchBytes) {
			file.Patch, file.Deferred = "", true
		}
		if len(diff.Files) < bounds.Files {
			room -= len(file.Patch)
			diff.Files = append(diff.Files, file)
		}
	}
	return diff, nil
}

func (f *File) compare(s delta.Step) (err error) {
	f.FileDiff, err = s.Compare()
	// One copy that is gone or damaged must not hide the other files.
	if refusal.Is(err, refusal.NotFound, refusal.Conflict) {
		f.Unseen = true
		return nil
	}
	return err
}

func (b Bounds) admits(s delta.Step) bool {
	return len(b.Paths) == 0 || slices.ContainsFunc(b.Paths, func(path project.Path) bool {
		return s.Path().Within(path) || s.Before != nil && s.From.Within(path)
	})
}
