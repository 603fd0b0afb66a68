package hostkeep

import (
	"context"
	"io"
	"net"
	"net/http"
)

// ServeStdio serves one client, which has every scope, until in ends or ctx is done.
func (k *Keeper) ServeStdio(ctx context.Context, client string, in io.Reader, out io.Writer) error {
	return k.wired.ServeStdio(ctx, client, in, out)
}

// Handler returns the HTTP gate with MCP at /mcp behind it. The token is the owner's,
// and has every scope; if it is empty, only the keys of "hostkeep keys" let a client in.
func (k *Keeper) Handler(token string) (http.Handler, error) { return k.wired.Handler(token) }

// ListenAndServe serves [Keeper.Handler] at the configured address until ctx is
// done. Ready, if it is not nil, is called with the address once it is open.
func (k *Keeper) ListenAndServe(ctx context.Context, token string, ready func(net.Addr)) error {
	return k.wired.ListenAndServe(ctx, token, ready)
}

// Console is the page where the owner answers requests and takes changes back.
type Console interface {
	// Link returns an address that lets one browser in, once, within a few minutes.
	Link() string
	io.Closer
}

// StartConsole serves the console on a loopback port; zero takes a free one. Close it before the keeper.
func (k *Keeper) StartConsole(port int) (Console, error) {
	running, err := k.wired.StartConsole(port)
	if err != nil {
		return nil, err
	}
	return running, nil
}
