package console

import (
	"crypto/hmac"
	"crypto/sha256"
	"embed"
	"fmt"
	"html"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/internal/packs"
)

// framesPath is where widgets are served. Each lies in two sandboxed frames: the outer one
// is the console's own, and the inner one is the pack's. frame/outer.js says why.
const framesPath = "/frames/"

//go:embed frame
var frameFiles embed.FS

func embedded(files embed.FS, name string) string {
	content, _ := files.ReadFile(name) // the names are fixed
	return string(content)
}

// framePath is where a pack's files are served. It holds a token, because a frame sends no credential and
// those files are not for everyone on this machine. The token admits to that version of that pack only.
func (c *Console) framePath(pack *packs.Pack) string {
	token := hmac.New(sha256.New, []byte(c.frameKey))
	fmt.Fprintln(token, pack.ID, pack.Digest)
	return fmt.Sprintf("%s%s/%x/", framesPath, pack.ID, token.Sum(nil)[:16])
}

// serveFrame answers GET /frames/ID/TOKEN/FILE with a file of the pack or, without FILE, with the outer frame.
func (c *Console) serveFrame(e echo.Context) error {
	r, name := e.Request(), e.Param("*")
	pack, err := c.options.Dashboard.Widget(e.Param("id"))
	// In a tab of its own, a widget could navigate wherever it liked.
	if err != nil || !hmac.Equal([]byte(r.URL.Path), []byte(c.framePath(pack)+name)) || r.Header.Get("Sec-Fetch-Dest") == "document" {
		return echo.ErrNotFound
	}
	origin := "http://" + r.Host
	own, widgetPage := origin+c.framePath(pack), pack.Widget.Page
	header := e.Response().Header()
	header.Del("X-Frame-Options")
	header.Set("Referrer-Policy", "no-referrer")
	if name == "" {
		// A frame's navigations are checked against its parent's frame-src, so this is what pins the widget to its page.
		header.Set("Content-Security-Policy", "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline'; "+
			"style-src 'unsafe-inline'; frame-src "+own+widgetPage+"; frame-ancestors "+origin)
		markup, script := embedded(frameFiles, "frame/outer.html"), embedded(frameFiles, "frame/outer.js")
		title, source := html.EscapeString(pack.Widget.Title), html.EscapeString(own+widgetPage)
		return e.HTML(http.StatusOK, fmt.Sprintf(markup, script, title, source))
	}
	confine(header, own, pack.Manifest.Hosts)
	content, mediaType, found := pack.File(name)
	switch {
	case !found:
		return echo.ErrNotFound
	case name == widgetPage:
		return e.HTML(http.StatusOK, c.withPrelude(content))
	}
	return e.Blob(http.StatusOK, mediaType, content)
}

// confine sets the headers that let a pack's document reach only its own files and its hosts.
func confine(header http.Header, own string, hosts []string) {
	sources, patterns := own, fmt.Sprintf("%q", own+"*")
	for _, host := range hosts {
		sources += " https://" + host
		patterns += fmt.Sprintf(" %q", "https://"+host)
	}
	// A widget can already run any code, so inline script adds nothing. A frame
	// from one of its hosts would bring a policy of its own, so there are none.
	header.Set("Content-Security-Policy", "sandbox allow-scripts; default-src "+sources+" data: blob: 'unsafe-inline' 'unsafe-eval'; "+
		"frame-src 'none'; object-src 'none'; form-action 'none'; base-uri 'none'")
	// These cover what that policy does not, in the browsers that know them: WebRTC, preconnect and DNS prefetch.
	header.Set("Connection-Allowlist", "("+patterns+"); webrtc=block")
	header.Set("X-DNS-Prefetch-Control", "off")
	// A sandboxed page has no origin, so even its own files are another origin's.
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Cross-Origin-Resource-Policy", "cross-origin")
}

// withPrelude puts the console's styles and the bridge ahead of a widget's page. Browsers ignore the second doctype.
func (c *Console) withPrelude(content []byte) string {
	markup := string(content)
	if decoded, err := text.Decode(content, ""); err == nil {
		markup = decoded.Text
	}
	style := embedded(page, "page"+tokensPath) + c.themeCSS() + embedded(frameFiles, "frame/widget.css")
	return "<!doctype html><style>" + style + "</style><script>" + embedded(frameFiles, "frame/bridge.js") + "</script>" + markup
}
