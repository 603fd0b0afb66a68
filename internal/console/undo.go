package console

import (
	"context"

	"github.com/labstack/echo/v4"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/review"
)

// undoRequest names one Change, or else a Stretch: all of it, or its changes From one on.
type undoRequest struct {
	Change  string `json:"change"`
	Stretch string `json:"stretch"`
	From    string `json:"from"`
	// Path limits the undo to one file or folder.
	Path project.Path `json:"path"`
	// Digest is the preview's.
	Digest string `json:"digest"`
}

// undoFor skips conflicts, since the preview names them and nothing else than what it showed is done.
func (c *Console) undoFor(request undoRequest) (change.Undo, error) {
	undo := change.Undo{Change: request.Change, SkipConflicts: true}
	if request.Path != project.Top {
		undo.Paths = []project.Path{request.Path}
	}
	if request.Change != "" {
		return undo, nil
	}
	stretch, err := c.stretchOf(request.Stretch)
	undo.Run = stretch.Filter()
	undo.Run.First = max(undo.Run.First, request.From)
	return undo, err
}

type undoPreview struct {
	// Diff is what the undo would do to the files as they are now.
	Diff   review.Diff `json:"diff"`
	Digest string      `json:"digest"`
	// These are left alone, as [change.UndoResult] says why. Missed counts the changes whose copies are gone.
	Conflicts []project.Path `json:"conflicts"`
	Protected []project.Path `json:"protected"`
	Missed    int            `json:"missed"`
}

func (c *Console) previewUndo(e echo.Context, request undoRequest) (preview undoPreview, err error) {
	undo, err := c.undoFor(request)
	if err != nil {
		return preview, err
	}
	ctx := e.Request().Context()
	undo.Inspect = func(result change.UndoResult) (err error) {
		preview = undoPreview{Digest: delta.Digest(result.Steps), Conflicts: result.Conflicts, Protected: result.Protected, Missed: len(result.Gone)}
		preview.Diff, err = review.Collect(ctx, result.Steps, pageBounds)
		return err
	}
	err = c.perform(ctx, review.PreviewUndo(c.options.Keeper.History(), undo, c.options.UndoRules))
	return preview, err
}

// undo sees its change through, even if the tab is closed meanwhile.
func (c *Console) undo(e echo.Context, request undoRequest) (none, error) {
	undo, err := c.undoFor(request)
	if err != nil {
		return none{}, err
	}
	outdated := refusal.New(refusal.Conflict, "the files have changed since this preview, so nothing was done")
	asPreviewed := false
	undo.Inspect = func(result change.UndoResult) error {
		asPreviewed = delta.Digest(result.Steps) == request.Digest
		if !asPreviewed {
			return outdated
		}
		return nil
	}
	err = c.perform(context.WithoutCancel(e.Request().Context()), review.Undo(c.options.Keeper.History(), undo, c.options.UndoRules))
	if err == nil && !asPreviewed {
		err = outdated
	}
	return none{}, err
}

func (c *Console) perform(ctx context.Context, tool core.Tool) error {
	return refusalOf(c.options.Keeper.Perform(ctx, core.Unrestricted(Client), tool, nil))
}
