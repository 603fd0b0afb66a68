package http

import (
	"io"
	"mime"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/hostkeep/hostkeep/core/refusal"
)

// stallTime is how long a download may make no progress while it holds a file open.
const stallTime = time.Minute

func (g *gate) peekDownload(c echo.Context) error {
	name, err := g.Exports.Peek(c.Param("token"))
	if err != nil {
		return g.refuseDownload(c, err)
	}
	asAttachment(c, name)
	return c.NoContent(http.StatusOK)
}

func (g *gate) download(c echo.Context) error {
	file, err := g.Exports.Open(c.Request().Context(), c.Param("token"))
	if err != nil {
		return g.refuseDownload(c, err)
	}
	defer file.Close()
	asAttachment(c, file.Name)
	// With the length stated, a download that is cut short cannot pass for the whole file.
	c.Response().Header().Set("Content-Length", strconv.FormatInt(file.Size, 10))
	// The write deadline would outlast the request on a connection that is used again.
	c.Response().Header().Set("Connection", "close")
	c.Response().WriteHeader(http.StatusOK)
	control := http.NewResponseController(c.Response())
	// The gate's deadline would end the request's context during a long download.
	_ = control.SetReadDeadline(time.Time{}) // an embedder's writer may have no deadlines
	for err == nil {
		_ = control.SetWriteDeadline(time.Now().Add(stallTime))
		_, err = io.CopyN(c.Response(), file, 256<<10)
	}
	return nil
}

// asAttachment keeps a browser from running a project's page as one of this server's.
func asAttachment(c echo.Context, name string) {
	c.Response().Header().Set("Content-Type", "application/octet-stream")
	c.Response().Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

func (g *gate) refuseDownload(c echo.Context, err error) error {
	switch refused := refusal.From(err); {
	case refused.Code == refusal.JournalUnavailable:
		return reject(c, http.StatusServiceUnavailable, refused.Message)
	case refused.Code != refusal.NotFound:
		return reject(c, http.StatusGone, refused.Message)
	case g.failures.Allow():
		return reject(c, http.StatusNotFound, refused.Message)
	}
	return tooMany(c)
}
