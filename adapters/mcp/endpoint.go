package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hostkeep/hostkeep/core"
)

const (
	sessionHeader = "Mcp-Session-Id"
	// bodyTime is how long a client may take to send one message.
	bodyTime = 2 * time.Minute
)

// HTTPHandler returns a function that answers one request of streamable HTTP. Its caller must have
// identified the client and checked the host name, as adapters/http does.
//
// It keeps no sessions: that serves both forms of the protocol, and each request
// needs its own credential. A 2025 client is still given a session id, which
// grants nothing and only tells its cancellations from those of its other windows.
func (s *Server) HTTPHandler() func(http.ResponseWriter, *http.Request, core.Client) {
	// The SDK's own check of the host would refuse a tunnel that the owner has listed.
	options := &sdk.StreamableHTTPOptions{Stateless: true, MaxRequestBodyBytes: s.maxBytes, DisableLocalhostProtection: true}
	e := &endpoint{server: s, handler: sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.sdk }, options)}
	return e.serve
}

type endpoint struct {
	server  *Server
	handler http.Handler
	running sync.Map // runningCall → context.CancelFunc
}

type runningCall struct{ client, session, id string }

func (e *endpoint) serve(w http.ResponseWriter, r *http.Request, client core.Client) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	body, err := e.readBody(w, r)
	message := inspect(body)
	var dispatched atomic.Int64
	// The record of a call that the SDK turns away is written before its answer is complete.
	defer func() { e.server.recordRejected(ctx, client, message.calls-int(dispatched.Load())) }()
	if _, pastLimit := errors.AsType[*http.MaxBytesError](err); pastLimit || message.tooLong {
		w.Header().Set("Connection", "close")
		http.Error(w, tooLongAdvice, http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		http.Error(w, "the body is cut short", http.StatusBadRequest)
		return
	}

	call := runningCall{client.Name, r.Header.Get(sessionHeader), string(message.ID)}
	switch {
	case message.Method == "initialize":
		w.Header().Set(sessionHeader, rand.Text())
	case message.Method == methodCall && call.session != "":
		e.running.Store(call, cancel)
		defer e.running.Delete(call)
	case message.Method == "notifications/cancelled":
		call.id = string(message.Params.RequestID)
		if found, ok := e.running.Load(call); ok {
			found.(context.CancelFunc)()
		}
	}
	w.Header().Set("X-Accel-Buffering", "no")
	from := origin{client: client, gone: ctx, content: new(heldContent), dispatched: func(jsonrpc.ID) { dispatched.Add(1) }}
	r = r.WithContext(context.WithValue(r.Context(), originKey{}, from))
	r.Body = io.NopCloser(bytes.NewReader(body))
	e.handler.ServeHTTP(expandingWriter{w, from.content}, r)
}

// expandingWriter puts held content into the SDK's messages, each of which the SDK writes in one piece.
type expandingWriter struct {
	http.ResponseWriter
	content *heldContent
}

func (w expandingWriter) Write(message []byte) (int, error) {
	_, err := w.ResponseWriter.Write(w.content.expand(nil, message))
	return len(message), err
}

// Unwrap lets the SDK flush.
func (w expandingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (e *endpoint) readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > e.server.maxBytes {
		return nil, &http.MaxBytesError{Limit: e.server.maxBytes}
	}
	// A deadline that stayed would end the request's context during a long call.
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTime)) // an embedder's writer may have none
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, e.server.maxBytes))
	if err == nil {
		_ = control.SetReadDeadline(time.Time{})
	}
	return body, err
}
