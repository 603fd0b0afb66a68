// Package http serves MCP at /mcp, behind a gate that checks the host name,
// the rate and the credential before any body is read. Beside it are the OAuth
// sign-in and the export links, whose credentials are their own.
//
// Read server.go for the routes, gate.go for the checks, oauth.go and page.go for
// the sign-in, and download.go for the links.
package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/hostkeep/hostkeep/adapters/mcp"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/keys"
	"github.com/hostkeep/hostkeep/core/tools/exports"
	"github.com/hostkeep/hostkeep/internal/oauth"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	headerTime = 10 * time.Second
	// shutdownTime is what running calls get to finish.
	shutdownTime = 5 * time.Second

	defaultRequestsPerSecond = 200
)

// MinTokenChars is the least length of the owner's token.
const MinTokenChars = 32

// Options are all optional. With neither a Token nor Keys, nobody is let in.
type Options struct {
	// Token is the owner's credential, which has every scope.
	Token string
	// Keys are all other credentials, and are asked on every request. Without them there is no sign-in.
	Keys *keys.Manager
	// Web fetches the metadata documents of clients that sign in. Without it, they register themselves.
	Web ports.Web
	// Exports are served for download.
	Exports *exports.Links
	// PublicURL is the base of sign-in addresses and links. Without it, that is the address that each request names.
	PublicURL string
	// AllowedHosts are the names that may be used besides the loopback ones and PublicURL's.
	AllowedHosts []string
	// RequestsPerSecond limits each client (200). Requests with no valid credential share one lower limit.
	RequestsPerSecond int
	// SecurityContact is the address in /.well-known/security.txt.
	SecurityContact string
	// Report receives the errors that only the owner should see.
	Report func(error)
}

func (o Options) withDefaults() (Options, error) {
	if o.Token != "" && len(o.Token) < MinTokenChars {
		return o, fmt.Errorf("the owner's token (HOSTKEEP_TOKEN) has fewer than %d characters; make one with: openssl rand -hex 24",
			MinTokenChars)
	}
	if o.RequestsPerSecond < 0 {
		return o, errors.New("the requests per second cannot be negative")
	}
	o.RequestsPerSecond = cmp.Or(o.RequestsPerSecond, defaultRequestsPerSecond)
	if o.PublicURL == "" {
		return o, nil
	}
	public, err := url.Parse(o.PublicURL)
	if err != nil || public.Hostname() == "" || o.PublicURL != public.Scheme+"://"+public.Host {
		return o, fmt.Errorf("the public URL %q is not an address like https://box.example.com, with no path", o.PublicURL)
	}
	o.AllowedHosts = append(slices.Clip(o.AllowedHosts), public.Hostname())
	return o, nil
}

// NewHandler returns a handler for the MCP server and for what the options add, all behind the gate.
func NewHandler(server *mcp.Server, options Options) (http.Handler, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	g := newGate(options)
	serveMCP := server.HTTPHandler()
	router := echo.New()
	router.Logger.SetOutput(io.Discard)
	router.Pre(addSecurityHeaders, g.checkHost)
	router.Any(oauth.ResourcePath, g.identified(func(c echo.Context, client core.Client) error {
		serveMCP(c.Response(), c.Request(), client)
		return nil
	}))
	if options.Keys != nil {
		g.routeOAuth(router)
	}
	if options.SecurityContact != "" {
		router.GET("/.well-known/security.txt", g.securityTxt)
	}
	if options.Exports != nil {
		router.GET(exports.Route+":token", g.download)
		router.HEAD(exports.Route+":token", g.peekDownload)
	}
	return router, nil
}

// securityTxt serves RFC 9116's file. It is made on request, so its required expiry never passes.
func (g *gate) securityTxt(c echo.Context) error {
	expires := time.Now().UTC().AddDate(0, 1, 0).Format(time.RFC3339)
	return c.String(http.StatusOK, "Contact: "+g.SecurityContact+"\nExpires: "+expires+"\n")
}

// Serve runs a handler until ctx is done, then gives running calls a few seconds.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, errorLog *log.Logger) error {
	// There is no limit on writing, since a call may be silent for minutes.
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: headerTime, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10, ErrorLog: errorLog,
		BaseContext: func(net.Listener) context.Context { return mcp.WithSubscriptionsUntil(context.Background(), ctx) },
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTime)
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
