package http

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/hostkeep/hostkeep/core/keys"
	"github.com/hostkeep/hostkeep/internal/oauth"
)

// maxFormBytes caps the only bodies that are read with no credential.
const maxFormBytes = 16 << 10

// routeOAuth adds the sign-in. Only what is refused counts against the budget for
// failures, so a flood of those holds up no valid request.
func (g *gate) routeOAuth(router *echo.Echo) {
	resource := g.withOAuth(func(c echo.Context, server oauth.Server) error {
		return c.JSON(http.StatusOK, server.ResourceMetadata())
	})
	router.GET(oauth.ResourceMetadataPath, resource)
	router.GET(oauth.ResourceMetadataPath+oauth.ResourcePath, resource)
	router.GET(oauth.ServerMetadataPath, g.withOAuth(func(c echo.Context, server oauth.Server) error {
		return c.JSON(http.StatusOK, server.Metadata())
	}))
	router.POST(oauth.RegisterPath, g.withOAuth(register))
	router.POST(oauth.TokenPath, g.withOAuth(token))
	router.Match([]string{http.MethodGet, http.MethodPost}, oauth.AuthorizePath, g.withOAuth(g.authorize))
}

// withOAuth gives a handler the OAuth server at the request's address, and turns its error into an answer.
func (g *gate) withOAuth(next func(echo.Context, oauth.Server) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.Request().Body = http.MaxBytesReader(c.Response(), c.Request().Body, maxFormBytes)
		server, err := oauth.At(g.serverURL(c), g.Keys, g.Web)
		if err == nil {
			err = next(c, server)
		}
		if err == nil || c.Response().Committed {
			return nil
		}
		c.Response().Header().Set("Connection", "close")
		status := http.StatusBadRequest
		refused, foreseen := errors.AsType[*oauth.Error](err)
		switch {
		case !foreseen:
			// Any other code would make the client throw away tokens that are good.
			g.report(c, err)
			status, refused = http.StatusServiceUnavailable, &oauth.Error{Code: "temporarily_unavailable", Description: stateTrouble}
		case !g.failures.Allow():
			return tooMany(c)
		case refused.Code == oauth.InvalidClient && c.Path() == oauth.TokenPath:
			c.Response().Header().Set("WWW-Authenticate", `Basic realm="hostkeep"`)
			status = http.StatusUnauthorized
		}
		if c.Path() == oauth.AuthorizePath {
			return showProblem(c, status, refused.Description)
		}
		return c.JSON(status, refused)
	}
}

func register(c echo.Context, _ oauth.Server) error {
	var asked oauth.Registration
	if json.NewDecoder(c.Request().Body).Decode(&asked) != nil {
		const expected = "send a JSON object of at most 16 KiB, with redirect_uris as a list"
		return &oauth.Error{Code: "invalid_client_metadata", Description: expected}
	}
	registered, err := oauth.Register(asked)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusCreated, registered)
}

// postedForm leaves the query out, since secrets there end up in logs.
func postedForm(c echo.Context) (url.Values, error) {
	if c.Request().ParseForm() != nil {
		return nil, &oauth.Error{Code: oauth.InvalidRequest, Description: "send a URL-encoded form of at most 16 KiB"}
	}
	return c.Request().PostForm, nil
}

func token(c echo.Context, server oauth.Server) error {
	form, err := postedForm(c)
	if err != nil {
		return err
	}
	// Some clients name themselves this way even though they were given no secret.
	if id, _, sent := c.Request().BasicAuth(); sent && !form.Has("client_id") {
		form.Set("client_id", id)
	}
	tokens, err := server.Token(c.Request().Context(), form)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, tokens)
}

// authorize keeps no session and sets no cookie. The form posts to its own
// address, and another site cannot forge it without knowing the pairing code.
func (g *gate) authorize(c echo.Context, server oauth.Server) error {
	request, err := server.Begin(c.QueryParams())
	if err != nil {
		return err
	}
	if c.Request().Method == http.MethodGet {
		return showSignIn(c, http.StatusOK, request, "", "")
	}
	form, err := postedForm(c)
	if err != nil {
		return err
	}
	code := form.Get("pairing_code")
	location, err := server.Consent(c.Request().Context(), request, code)
	if errors.Is(err, keys.ErrInvalid) {
		status := http.StatusForbidden
		if !g.failures.Allow() {
			status = http.StatusTooManyRequests
			c.Response().Header().Set("Retry-After", "1")
		}
		return showSignIn(c, status, request, code, "That code is wrong, used or expired. Check it, or make a new one.")
	} else if err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, location)
}
