package http

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/time/rate"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/keys"
	"github.com/hostkeep/hostkeep/internal/oauth"
)

const (
	// failuresPerSecond caps the rate of failed attempts, however high the limit for clients is.
	failuresPerSecond = 20
	// ownerClient is the name in the journal of whoever shows the owner's token.
	ownerClient = "owner"
)

// gate holds the state of the checks that come before any handler.
type gate struct {
	Options
	token   [sha256.Size]byte
	reports rate.Sometimes
	// failures is the one budget of all failed attempts, since behind a tunnel everyone has the same address.
	failures *rate.Limiter

	mu      sync.Mutex
	clients map[string]*rate.Limiter
}

func newGate(options Options) *gate {
	return &gate{
		Options: options, token: sha256.Sum256([]byte(options.Token)), reports: rate.Sometimes{Interval: time.Minute},
		failures: newBudget(min(options.RequestsPerSecond, failuresPerSecond)), clients: map[string]*rate.Limiter{},
	}
}

// newBudget returns a rate limit whose burst is enough for a handshake, however low the rate.
func newBudget(perSecond int) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(perSecond), max(perSecond, 10))
}

// checkHost keeps out web pages, also those whose name was rebound to this machine.
func (g *gate) checkHost(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		request := c.Request()
		// Without a deadline, a refused request could keep its connection by never sending the body.
		_ = http.NewResponseController(c.Response()).SetReadDeadline(time.Now().Add(headerTime)) // an embedder's writer may have none
		if !g.allows(&url.URL{Host: request.Host}) {
			return reject(c, http.StatusForbidden, "this host name is not allowed; the owner can add it to allowed_hosts")
		}
		for _, origin := range request.Header.Values("Origin") {
			if page, err := url.Parse(origin); err != nil || !g.allows(page) {
				return reject(c, http.StatusForbidden, "this origin is not allowed; the owner can add its host to allowed_hosts")
			}
		}
		return next(c)
	}
}

func (g *gate) allows(address *url.URL) bool {
	name := address.Hostname()
	if ip, err := netip.ParseAddr(name); err == nil && ip.IsLoopback() || strings.EqualFold(name, "localhost") {
		return true
	}
	return name != "" && slices.ContainsFunc(g.AllowedHosts, func(allowed string) bool { return strings.EqualFold(allowed, name) })
}

// addSecurityHeaders keeps browsers and proxies from storing, framing or running any answer.
func addSecurityHeaders(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Set("Cache-Control", "no-store")
		header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		return next(c)
	}
}

// serverURL is the address at which the client reached the server. It ignores forwarding headers, which anyone can send.
func (g *gate) serverURL(c echo.Context) string {
	if g.PublicURL != "" {
		return g.PublicURL
	}
	if c.IsTLS() {
		return "https://" + strings.ToLower(c.Request().Host)
	}
	return "http://" + strings.ToLower(c.Request().Host)
}

// identified admits a request that shows a valid credential and is within its client's budget.
func (g *gate) identified(next func(echo.Context, core.Client) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		authorization, base := c.Request().Header.Get("Authorization"), g.serverURL(c)
		client, err := g.identify(authorization, base)
		switch {
		case errors.Is(err, keys.ErrInvalid):
			// A sign-in and a refresh each begin with a 401. Those are no guesses, so they do not count as failures.
			if authorization != "" && !errors.Is(err, keys.ErrTokenExpired) && !g.failures.Allow() {
				return tooMany(c)
			}
			return g.challenge(c, base, authorization != "")
		case err != nil:
			g.report(c, err)
			return reject(c, http.StatusServiceUnavailable, stateTrouble)
		case !g.budgetOf(client).Allow():
			return tooMany(c)
		}
		client.ServerURL = base
		return next(c, client)
	}
}

func (g *gate) identify(authorization, base string) (core.Client, error) {
	scheme, credential, _ := strings.Cut(authorization, " ")
	credential = strings.TrimSpace(credential)
	if credential == "" || !strings.EqualFold(scheme, "Bearer") {
		return core.Client{}, keys.ErrInvalid
	}
	// Hashes are compared so that the time taken shows nothing, not even the length.
	shown := sha256.Sum256([]byte(credential))
	if subtle.ConstantTimeCompare(shown[:], g.token[:]) == 1 {
		return core.Unrestricted(ownerClient), nil
	}
	if g.Keys == nil {
		return core.Client{}, keys.ErrInvalid
	}
	return g.Keys.Authenticate(credential, base+oauth.ResourcePath)
}

// challenge answers 401, and says where to sign in. Tried says that the request had a credential.
func (g *gate) challenge(c echo.Context, base string, tried bool) error {
	challenge := `Bearer realm="hostkeep"`
	if g.Keys != nil {
		// The least scope is named: the owner chooses what a client gets, whatever it asks for.
		metadata := base + oauth.ResourceMetadataPath + oauth.ResourcePath
		challenge += fmt.Sprintf(`, resource_metadata="%s", scope="%s"`, metadata, core.ScopeRead)
	}
	if tried {
		challenge += `, error="invalid_token"`
	}
	c.Response().Header().Set("WWW-Authenticate", challenge)
	return reject(c, http.StatusUnauthorized, "send a valid token or key as Authorization: Bearer, or sign in")
}

const stateTrouble = "Hostkeep cannot use its state folder just now; the owner finds the cause in its log"

// report tells the owner, but not so often that requests can fill a log.
func (g *gate) report(c echo.Context, err error) {
	if g.Report != nil && c.Request().Context().Err() == nil {
		g.reports.Do(func() { g.Report(err) })
	}
}

func (g *gate) budgetOf(client core.Client) *rate.Limiter {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.clients[client.Name] == nil {
		g.clients[client.Name] = newBudget(g.RequestsPerSecond)
	}
	return g.clients[client.Name]
}

func tooMany(c echo.Context) error {
	c.Response().Header().Set("Retry-After", "1")
	return reject(c, http.StatusTooManyRequests, "too many requests; wait a second (see limits.requests_per_second)")
}

// reject refuses a request and closes the connection, since net/http would read the body first to keep it open.
func reject(c echo.Context, status int, why string) error {
	c.Response().Header().Set("Connection", "close")
	return c.String(status, why+"\n")
}
