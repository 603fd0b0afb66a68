package console

import (
	"math"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/review"
)

// pageBounds keep an answer to a few megabytes.
var pageBounds = review.Bounds{Files: 20_000, PatchBytes: 128 << 10, TotalBytes: 4 << 20}

// mostRuns bounds the runs that are shown with a stretch. Activity has the earlier ones.
const mostRuns = 1000

var errNotKept = refusal.New(refusal.NotFound, "this change is no longer kept")

func (c *Console) stretchOf(id string) (review.Stretch, error) {
	stretch, err := review.StretchOf(c.options.Keeper.History(), id)
	if refusal.Is(err, refusal.NotFound) {
		err = errNotKept
	}
	return stretch, err
}

type diffQuery struct {
	// ID is a change's, or any change's of a stretch.
	ID string `param:"id"`
	// Path asks for one file, however long its patch is.
	Path project.Path `query:"path"`
	// Known is the version of the stretch that the page has. If it is still that, the answer is null.
	Known string `query:"known"`
}

func (q diffQuery) bounds() review.Bounds {
	if q.Path != project.Top {
		return review.Bounds{Paths: []project.Path{q.Path}, Files: pageBounds.Files, PatchBytes: math.MaxInt, TotalBytes: math.MaxInt}
	}
	return pageBounds
}

func (c *Console) work(e echo.Context, query diffQuery) (*review.Work, error) {
	stretch, err := c.stretchOf(query.ID)
	if err != nil || stretch.Version == query.Known {
		return nil, err
	}
	work, err := review.Read(e.Request().Context(), c.options.Keeper.History(), stretch, query.bounds())
	if query.Path != project.Top {
		work.Steps = nil
	}
	return &work, err
}

func (c *Console) oneChange(e echo.Context, query diffQuery) (review.Diff, error) {
	kept := c.options.Keeper.History()
	one, err := kept.Find(query.ID)
	if refusal.Is(err, refusal.NotFound) {
		err = errNotKept
	}
	if err != nil {
		return review.Diff{}, err
	}
	return review.Compare(e.Request().Context(), kept, []history.Listed{one}, query.bounds())
}

// runs are the tasks and commands around a stretch, newest first, also those that changed nothing.
func (c *Console) runs(e echo.Context) ([]activityRow, error) {
	stretch, err := c.stretchOf(e.Param("id"))
	if err != nil {
		return nil, err
	}
	return withIndex(c.index, func() ([]activityRow, error) { return c.index.runs(stretch) })
}

func (x *journalIndex) runs(stretch review.Stretch) (rows []activityRow, _ error) {
	from, until := stretch.Period()
	for i, entry := range slices.Backward(x.entries) {
		theirs := entry.run && entry.client == stretch.Client && entry.project == stretch.Project
		if !theirs || entry.time < from.Unix() || entry.time >= until.Unix() {
			continue
		}
		row, err := x.row(i + 1)
		rows = append(rows, row)
		if err != nil || len(rows) == mostRuns {
			return rows, err
		}
	}
	return rows, nil
}
