package console

import (
	"errors"

	"github.com/labstack/echo/v4"

	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/keys"
)

type access struct {
	Grants []shownGrant `json:"grants"`
	Keys   []keys.Key   `json:"keys"`
	// Warning comes beside the lists, so that one damaged key does not keep the rest from being revoked.
	Warning string `json:"warning,omitempty"`
}

type shownGrant struct {
	approval.Grant
	// Dead says why no call can use the grant any more.
	Dead string `json:"dead,omitempty"`
}

func (c *Console) access(echo.Context) (found access, _ error) {
	overview, grantsErr := c.options.Queue.Overview()
	for _, grant := range overview.Grants {
		found.Grants = append(found.Grants, shownGrant{grant, c.options.WhyDead(grant)})
	}
	var keysErr error
	found.Keys, keysErr = c.options.Keys.List()
	if err := errors.Join(grantsErr, keysErr); err != nil {
		found.Warning = err.Error()
	}
	return found, nil
}

func (c *Console) revokeKey(e echo.Context) error {
	return c.options.Keys.Revoke(e.Request().Context(), e.Param("client"))
}
