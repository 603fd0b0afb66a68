package console

import (
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/hostkeep/hostkeep/core/audit"
)

// LinkLifetime is how long a link that nobody has used stays good.
const LinkLifetime = 10 * time.Minute

// securityHeaders let the page load its own files and nothing else, and let no text become markup.
var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
		"connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
		"require-trusted-types-for 'script'; trusted-types 'none'",
	"X-Frame-Options":              "DENY",
	"X-Content-Type-Options":       "nosniff",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin",
	"Cache-Control":                "no-store",
}

// sessions trades one-time codes for credentials. Both live in memory only, and are
// looked up by their hashes, so that the time taken tells nothing about them.
type sessions struct {
	codes       sync.Map // hash → when it lapses
	credentials sync.Map // hash → true
}

func hashOf(secret string) [sha256.Size]byte { return sha256.Sum256([]byte(secret)) }

func (s *sessions) newCode(now time.Time) (code string) {
	code = rand.Text()
	s.codes.Store(hashOf(code), now.Add(LinkLifetime))
	time.AfterFunc(LinkLifetime, func() { s.codes.Delete(hashOf(code)) })
	return code
}

func (s *sessions) redeem(code string, now time.Time) (credential string, ok bool) {
	if lapses, found := s.codes.LoadAndDelete(hashOf(code)); !found || !now.Before(lapses.(time.Time)) {
		return "", false
	}
	credential = rand.Text()
	s.credentials.Store(hashOf(credential), true)
	return credential, true
}

func (s *sessions) valid(credential string) bool {
	_, found := s.credentials.Load(hashOf(credential))
	return found
}

// bearer returns the request's secret. That is in a header and not a cookie,
// which the browser would also send to every other port of this machine.
func bearer(e echo.Context) string {
	return strings.TrimPrefix(e.Request().Header.Get("Authorization"), "Bearer ")
}

// checkOrigin keeps out other pages: those on other ports, and those whose name was rebound to this machine.
func (c *Console) checkOrigin(next echo.HandlerFunc) echo.HandlerFunc {
	return func(e echo.Context) error {
		for name, value := range securityHeaders {
			e.Response().Header().Set(name, value)
		}
		r := e.Request()
		ownHost := r.Host == "127.0.0.1:"+c.port || r.Host == "localhost:"+c.port
		origin := r.Header.Get("Origin")
		// A widget has no origin, and may load its own files.
		ownOrigin := origin == "" || origin == "http://"+r.Host || origin == "null" && strings.HasPrefix(r.URL.Path, framesPath)
		if !ownHost || !ownOrigin {
			return echo.NewHTTPError(http.StatusForbidden, "the console answers only its own page, at 127.0.0.1:"+c.port)
		}
		return next(e)
	}
}

func (c *Console) authenticate(next echo.HandlerFunc) echo.HandlerFunc {
	return func(e echo.Context) error {
		if !c.sessions.valid(bearer(e)) {
			return echo.NewHTTPError(http.StatusUnauthorized, "run hostkeep console for a link")
		}
		return next(e)
	}
}

func (c *Console) signIn(e echo.Context) (credential string, err error) {
	credential, ok := c.sessions.redeem(bearer(e), c.options.Keeper.Now())
	if !ok {
		return "", echo.NewHTTPError(http.StatusUnauthorized, "this link has been used or has lapsed")
	}
	c.options.Keeper.Log().Append(audit.Record{Client: Client, Event: "console_entered", Outcome: audit.OK})
	return credential, nil
}
