package console

import (
	"embed"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

const maxBodyBytes = 64 << 10

//go:embed page
var page embed.FS

// mediaTypes is used instead of package mime, which asks the Windows registry, where a script is often plain text.
var mediaTypes = map[string]string{".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

func (c *Console) routes() http.Handler {
	router := echo.New()
	router.HTTPErrorHandler = sendError
	router.Pre(c.checkOrigin)
	router.GET("/*", c.servePage)
	router.POST("/enter", query(c.signIn))

	queue := c.options.Queue
	api := router.Group("/api", c.authenticate)
	api.GET("/watch", c.watch)
	api.GET("/requests/:id", query(func(e echo.Context) (ports.Proposal, error) { return queue.Proposal(e.Param("id")) }))
	api.POST("/requests/:id/:choice", action(c.decide))
	api.GET("/access", query(c.access))
	api.DELETE("/grants/:id", action(func(e echo.Context) error { return queue.Revoke(e.Param("id")) }))
	api.DELETE("/keys/:client", action(c.revokeKey))
	api.GET("/stretches", bound(c.stretches))
	api.GET("/stretches/:id", bound(c.work))
	api.GET("/stretches/:id/runs", query(c.runs))
	api.GET("/changes/:id", bound(c.oneChange))
	api.POST("/undo/preview", bound(c.previewUndo))
	api.POST("/undo", bound(c.undo))
	api.GET("/activity", bound(c.activity))
	api.GET("/chain", query(c.chain))
	c.dashboardRoutes(api.Group("", c.requirePacks))
	router.GET(framesPath+":id/:token/*", c.serveFrame)
	return http.MaxBytesHandler(router, maxBodyBytes)
}

func (c *Console) servePage(e echo.Context) error {
	name := e.Request().URL.Path
	if name == "/" {
		name = "/index.html"
	}
	content, err := page.ReadFile("page" + name)
	if err != nil || !c.options.Dashboard.Packs.On() && strings.HasPrefix(name, dashboardPath) {
		return echo.ErrNotFound
	}
	if name == tokensPath {
		content = append(content, c.themeCSS()...)
	}
	return e.Blob(http.StatusOK, mediaTypes[path.Ext(name)]+"; charset=utf-8", content)
}

// sendError answers with the whole error, since the reader is the owner.
func sendError(err error, e echo.Context) {
	status, problem := http.StatusInternalServerError, struct {
		Error string       `json:"error"`
		Code  refusal.Code `json:"code,omitempty"`
	}{Error: err.Error()}
	if refused, is := errors.AsType[*refusal.Error](err); is {
		status, problem.Error, problem.Code = http.StatusConflict, refused.Message, refused.Code
	} else if failed, is := errors.AsType[*echo.HTTPError](err); is {
		status, problem.Error = failed.Code, fmt.Sprint(failed.Message)
	}
	if !e.Response().Committed {
		_ = e.JSON(status, problem) // the page has gone
	}
}

// query makes a handler that answers with what find returns, as JSON.
func query[T any](find func(echo.Context) (T, error)) echo.HandlerFunc {
	return func(e echo.Context) error {
		found, err := find(e)
		if err != nil {
			return err
		}
		return e.JSON(http.StatusOK, found)
	}
}

// bound is query with arguments, from the URL's query or a JSON body.
func bound[A, T any](find func(echo.Context, A) (T, error)) echo.HandlerFunc {
	return query(func(e echo.Context) (found T, err error) {
		var arguments A
		if e.Bind(&arguments) != nil {
			return found, refusal.New(refusal.InvalidArgument, "the request is malformed, or over %d bytes", maxBodyBytes)
		}
		return find(e, arguments)
	})
}

// none is the answer of a handler that has nothing to return.
type none struct{}

// action makes a handler that only succeeds or fails.
func action(do func(echo.Context) error) echo.HandlerFunc {
	return query(func(e echo.Context) (none, error) { return none{}, do(e) })
}
