// Package relay passes a confined command's connections on. The caller decides where each may lead.
package relay

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

// mostConnections keeps one listener from using up the process's descriptors. More wait their turn.
const mostConnections = 256

// Forward joins each connection to one from dial. It returns when ctx is done and all are closed.
func Forward(ctx context.Context, listener net.Listener, dial func() (io.ReadWriteCloser, error)) {
	serve(ctx, listener, func(client net.Conn) {
		if server, err := dial(); err == nil {
			join(ctx, client, server, func() (io.Reader, error) { return client, nil })
		}
	})
}

// serve handles each connection in a goroutine of its own, and closes it afterwards or when ctx is done.
func serve(ctx context.Context, listener net.Listener, handle func(net.Conn)) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var running sync.WaitGroup
	defer running.Wait()
	slots := make(chan struct{}, mostConnections)
	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(50 * time.Millisecond) // It is out of descriptors for now.
			continue
		}
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			defer client.Close()
			defer context.AfterFunc(ctx, func() { _ = client.Close() })()
			handle(client)
		})
	}
}

// join copies both ways until both have ended, and closes both. Outgoing gives what the client sends, or refuses it.
func join(ctx context.Context, client, server io.ReadWriteCloser, outgoing func() (io.Reader, error)) {
	closeBoth := func() { _, _ = client.Close(), server.Close() }
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	pass := func(to io.Writer, from io.Reader) {
		_, err := io.Copy(to, from)
		// A client may finish sending and still wait for its answer.
		if half, ok := to.(interface{ CloseWrite() error }); !ok || err != nil || half.CloseWrite() != nil {
			closeBoth()
		}
	}
	var incoming sync.WaitGroup
	incoming.Go(func() { pass(client, server) })
	if sent, err := outgoing(); err == nil {
		pass(server, sent)
	} else {
		closeBoth()
	}
	incoming.Wait()
}
