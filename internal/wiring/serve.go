package wiring

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"reflect"
	"slices"
	"sync"

	"go.uber.org/zap"

	gate "github.com/hostkeep/hostkeep/adapters/http"
	"github.com/hostkeep/hostkeep/adapters/stdio"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/keys"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/system"
)

func (k *Keeper) warnIfPrivileged() {
	if privilege := system.Privilege(); privilege != "" {
		k.logger.Warn("the system's own permissions protect nothing from a mistake or a task; start Hostkeep as an ordinary user",
			zap.String("running", privilege))
	}
}

// ServeStdio serves one client, which has every scope, until in ends or ctx is done.
func (k *Keeper) ServeStdio(ctx context.Context, client string, in io.Reader, out io.Writer) error {
	k.warnIfPrivileged()
	return stdio.Serve(ctx, k.mcpServer(), core.Unrestricted(client), in, out)
}

// Handler returns the HTTP gate with MCP at /mcp behind it. The token is the
// owner's, and has every scope; if it is empty, only [Keeper.Keys] let a client in.
func (k *Keeper) Handler(token string) (http.Handler, error) {
	made := k.current.Load()
	handler, err := k.newGate(token, made.config)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	current := func() http.Handler {
		mu.Lock()
		defer mu.Unlock()
		// A new gate forgets the sign-ins that are under way, so one is made only when its own settings change.
		if now := k.current.Load(); now != made && !sameGate(now.config, made.config) {
			if replacement, err := k.newGate(token, now.config); err == nil {
				handler, made = replacement, now
			}
		}
		return handler
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = k.watcher.Refresh(r.Context()) // The call behind the gate names a fault.
		current().ServeHTTP(w, r)
	}), nil
}

// sameGate compares the settings that newGate reads.
func sameGate(a, b config.Config) bool {
	return slices.Equal(a.AllowedHosts, b.AllowedHosts) && a.PublicURL == b.PublicURL && a.SecurityContact == b.SecurityContact &&
		a.Limits.RequestsPerSecond == b.Limits.RequestsPerSecond
}

func (k *Keeper) newGate(token string, c config.Config) (http.Handler, error) {
	hosts := slices.Clone(c.AllowedHosts)
	if host, _, err := net.SplitHostPort(k.started.Listen); err == nil && !net.ParseIP(host).IsUnspecified() {
		hosts = append(hosts, host)
	}
	return gate.NewHandler(k.mcpServer(), gate.Options{
		Token: token, Keys: k.Keys(), Web: k.options.Web, Exports: k.exports, Report: k.Report, SecurityContact: c.SecurityContact,
		PublicURL: c.PublicURL, AllowedHosts: hosts, RequestsPerSecond: c.Limits.RequestsPerSecond,
	})
}

// ListenAndServe serves [Keeper.Handler] at the configured address until ctx is
// done. Ready, if it is not nil, is called with the address once it is open.
func (k *Keeper) ListenAndServe(ctx context.Context, token string, ready func(net.Addr)) error {
	handler, err := k.Handler(token)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", k.started.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen or the listen setting", err)
	}
	address, _ := listener.Addr().(*net.TCPAddr)
	release, err := k.engine.ReservePort(ctx, address.AddrPort().Port())
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	defer release()
	if !address.IP.IsLoopback() {
		k.logger.Warn("listening beyond loopback, without TLS: anyone on the network can read tokens and files; "+
			"prefer a tunnel to a loopback address", zap.Stringer("address", address))
	}
	k.warnIfPrivileged()
	if ready != nil {
		ready(listener.Addr())
	}
	return gate.Serve(ctx, listener, handler, zap.NewStdLog(k.logger))
}

// Scopes lists what a key can be given. A module's tools have its name as their
// scope, and a key can have that before the module is switched on.
func Scopes() []core.Scope {
	scopes := []core.Scope{core.ScopeRead, core.ScopeWrite, core.ScopeTasks}
	for module := range reflect.TypeFor[config.Modules]().Fields() {
		scopes = append(scopes, core.Scope(module.Tag.Get("koanf")))
	}
	return scopes
}

// Keys returns the credentials of remote clients.
func (k *Keeper) Keys() *keys.Manager {
	return keys.NewManager(keys.Options{Store: k.Store(), Log: k.Log(), Now: k.Now, Scopes: Scopes(), OnRemove: k.queue.Forget})
}
