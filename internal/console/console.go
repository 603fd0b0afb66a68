// Package console serves the page on which the owner answers requests, reads
// the record, undoes changes and revokes access. It listens on a loopback port
// of its own, and admits only a browser that came through a one-time link.
//
// Read console.go, auth.go for who gets in, and routes.go for the API. Each view has a file
// of its own: requests, access, activity (with index), stretches (with changes and undo), and
// dashboard (with frames). browser.go and linkfolder.go open the page in the owner's browser.
package console

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/keys"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/internal/review"
	"github.com/hostkeep/hostkeep/internal/widgets"
	"github.com/hostkeep/hostkeep/ports"
)

// Client is the name in the journal of what the owner does here.
const Client = "console"

// Options are what a [Console] shows and acts on. All but Port and ErrorLog are required.
type Options struct {
	// Port is on 127.0.0.1. Zero takes a free one.
	Port   int
	Keeper *core.Keeper
	// ReservePort keeps tasks away from the port, until the function that it returns is called.
	ReservePort func(context.Context, uint16) (func(), error)
	// Starter opens the browser.
	Starter *programs.Starter
	Queue   *approval.Queue
	Keys    *keys.Manager
	Journal ports.Journal
	// WhyDead says why no call can use a grant any more, or returns "".
	WhyDead func(approval.Grant) string
	// Warning gives what to show above every view, or "".
	Warning func(context.Context) string
	// Dashboard has the widgets and themes. They are served only while packs are on.
	Dashboard *widgets.Dashboard
	// UndoRules must not ask for approval, since the owner has just pressed the button.
	UndoRules review.Rules
	ErrorLog  *log.Logger
}

// Console is a running console. It is safe for concurrent use.
type Console struct {
	options  Options
	port     string
	server   *http.Server
	stop     context.CancelFunc
	sessions sessions
	index    *journalIndex
	// totals keeps the latest [totals] of each stretch by its id, since working them out reads all of its files.
	totals sync.Map
	// frameKey signs the addresses of widgets' frames.
	frameKey    string
	releasePort func()

	mu sync.Mutex
	// removeLink removes the file that Show wrote. It is nil unless a browser is starting.
	removeLink func()
}

// Start listens and serves until [Console.Close].
func Start(options Options) (*Console, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: options.Port})
	if err != nil {
		return nil, fmt.Errorf("start the console: %w", err)
	}
	address, _ := listener.Addr().(*net.TCPAddr)
	running, stop := context.WithCancel(context.Background())
	release, err := options.ReservePort(running, address.AddrPort().Port())
	if err != nil {
		stop()
		return nil, fmt.Errorf("start the console: %w", errors.Join(err, listener.Close()))
	}
	c := &Console{
		options: options, port: strconv.Itoa(address.Port), stop: stop, releasePort: sync.OnceFunc(release),
		index: &journalIndex{journal: options.Journal, shared: map[labels]*labels{}}, frameKey: rand.Text(),
	}
	c.server = &http.Server{
		Handler: c.routes(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: options.ErrorLog, BaseContext: func(net.Listener) context.Context { return running },
	}
	go func() {
		if err := c.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			options.Keeper.Report(fmt.Errorf("the console has stopped: %w", err))
		}
	}()
	return c, nil
}

// Link returns a new address that admits one browser, within [LinkLifetime].
// Whoever has it can approve, so it belongs in no log and no process's arguments.
func (c *Console) Link() string {
	// A fragment is never sent, so a link preview that fetches the address does not spend it.
	return "http://127.0.0.1:" + c.port + "/#enter=" + c.sessions.newCode(c.options.Keeper.Now())
}

// Close stops serving. Every link and credential ends with it.
func (c *Console) Close() error {
	defer c.releasePort()
	c.stop()
	c.removeLinkFile()
	// Allowing a request can end the process that serves this console, and the page should still get its reply.
	grace, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	if c.server.Shutdown(grace) == nil {
		return nil
	}
	return c.server.Close()
}
