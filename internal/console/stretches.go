package console

import (
	"context"

	"github.com/labstack/echo/v4"

	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/review"
)

type stretchesQuery struct {
	Limit int `query:"limit"`
	// Count asks to work out the totals that are missing or outdated. Without it no file is read, so the list is there at once.
	Count bool `query:"count"`
}

type stretchList struct {
	Stretches []listedStretch `json:"stretches"`
	More      bool            `json:"more"`
	// Uncounted says that some totals are missing or outdated.
	Uncounted bool `json:"uncounted"`
}

type listedStretch struct {
	review.Stretch
	Totals totals `json:"totals,omitzero"`
}

// totals are what a stretch came to at one version.
type totals struct {
	Diff      *review.Diff `json:"diff,omitempty"`
	Changes   int          `json:"changes"`
	TakenBack bool         `json:"taken_back,omitempty"`
	Failure   string       `json:"failure,omitempty"`

	version string
}

func (c *Console) cachedTotals(id string) totals {
	cached, _ := c.totals.Load(id)
	found, _ := cached.(totals)
	return found
}

func (c *Console) countTotals(ctx context.Context, kept *history.History, stretch review.Stretch) error {
	work, err := review.Read(ctx, kept, stretch, review.Brief)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// A copy, so that the cache does not hold on to the steps.
	found := totals{Diff: new(work.Diff), Changes: work.Changes, TakenBack: work.TakenBack, version: stretch.Version}
	if err != nil {
		found = totals{Failure: err.Error(), version: stretch.Version}
	}
	c.totals.Store(stretch.ID, found)
	return nil
}

func (c *Console) stretches(e echo.Context, query stretchesQuery) (stretchList, error) {
	kept := c.options.Keeper.History()
	found, more, err := review.Stretches(kept, history.Filter{}, max(query.Limit, 1))
	if err != nil {
		return stretchList{}, err
	}
	list := stretchList{Stretches: []listedStretch{}, More: more}
	for _, stretch := range found {
		switch {
		case c.cachedTotals(stretch.ID).version == stretch.Version:
		case query.Count:
			if err := c.countTotals(e.Request().Context(), kept, stretch); err != nil {
				return stretchList{}, err
			}
		default:
			list.Uncounted = true
		}
		list.Stretches = append(list.Stretches, listedStretch{stretch, c.cachedTotals(stretch.ID)})
	}
	return list, nil
}
