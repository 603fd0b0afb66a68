package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hostkeep/hostkeep/core"
)

const (
	// drainTime is how long the requests already received may take once input has ended.
	drainTime = 3 * time.Second
	// maxPending is how many requests may be unanswered before reading pauses.
	maxPending = 1024
	// keptBufferBytes is the largest output buffer that is reused.
	keptBufferBytes = 4 << 20
)

// ErrTooLong is what [Frames.Receive] returns, with the message's start, for a message over [Server.MaxBytes].
var ErrTooLong = errors.New("the message is too long")

// Frames carries whole messages both ways for one client. When [Server.Serve]
// is stopped, it does not wait for a call of either method that is blocked.
type Frames interface {
	// Receive returns the next message, which is valid until it is called again.
	Receive() ([]byte, error)
	// Send gets one message that ends in a newline. Calls do not overlap.
	Send(message []byte) error
}

// Serve speaks to one client until its input ends or ctx is done. Unlike the SDK's own
// stdio connection, it answers a malformed message and goes on, and lets received calls finish.
func (s *Server) Serve(ctx context.Context, client core.Client, frames Frames) error {
	ended, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer end(nil)
	c := &stream{
		server: s, client: client, frames: frames, stopping: ctx.Done(), ended: ended, end: end,
		incoming: make(chan jsonrpc.Message), outgoing: make(chan []byte), closed: make(chan struct{}),
		room: make(chan struct{}, maxPending), pending: map[jsonrpc.ID]pendingRequest{},
	}
	from := origin{client: client, gone: ended, content: &c.content, dispatched: c.dispatched}
	session, err := s.sdk.Connect(context.WithValue(context.WithoutCancel(ctx), originKey{}, from), c, nil)
	if err != nil {
		return err
	}
	// Neither a read nor a write of a pipe can be interrupted, so each has a goroutine that Serve need not wait for.
	go c.receiveAll()
	go c.sendAll()
	// A client that has stopped reading must not keep a server that was told to stop.
	stopWatching := context.AfterFunc(ctx, func() { time.AfterFunc(drainTime, func() { end(nil) }) })
	defer stopWatching()

	err = session.Wait()
	<-ended.Done()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, request := range c.pending {
		c.recordIfRejected(request)
	}
	if cause := context.Cause(ended); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return err
}

// stream is the SDK's transport and connection for one client.
type stream struct {
	server  *Server
	client  core.Client
	frames  Frames
	content heldContent

	// Once stopping is closed no more is read, and once ended is done no more is written.
	stopping <-chan struct{}
	ended    context.Context
	end      context.CancelCauseFunc

	incoming  chan jsonrpc.Message
	outgoing  chan []byte
	closed    chan struct{}
	closeOnce sync.Once
	// readErr is why incoming was closed.
	readErr error
	// room holds a token for each pending request, except subscriptions.
	room chan struct{}

	mu      sync.Mutex
	pending map[jsonrpc.ID]pendingRequest
}

// pendingRequest is a request that the SDK has not answered yet.
type pendingRequest struct {
	method                string
	dispatched, cancelled bool
}

func (c *stream) dispatched(id jsonrpc.ID) {
	c.update(id, func(request *pendingRequest) { request.dispatched = true })
}

// DropResponse is how the SDK says that the client cancelled a request, which then gets no answer.
func (c *stream) DropResponse(id jsonrpc.ID) {
	c.update(id, func(request *pendingRequest) { request.cancelled = true })
}

func (c *stream) update(id jsonrpc.ID, change func(*pendingRequest)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if request, found := c.pending[id]; found {
		change(&request)
		c.pending[id] = request
	}
}

// recordIfRejected records a call that the SDK answered, or dropped, without running it.
func (c *stream) recordIfRejected(request pendingRequest) {
	if request.method == methodCall && !request.dispatched {
		c.server.recordRejected(c.ended, c.client, 1)
	}
}

func (c *stream) receiveAll() {
	defer close(c.incoming)
	for {
		frame, err := c.frames.Receive()
		if errors.Is(err, ErrTooLong) {
			c.reject(inspect(frame), jsonrpc.CodeInvalidRequest, tooLongAdvice)
			continue
		} else if err != nil {
			c.readErr = err
			return
		}
		if message := c.admit(frame); message != nil {
			select {
			case c.incoming <- message:
				// The next read blocks this thread, and the call would wait for another to wake up.
				runtime.Gosched()
			case <-c.ended.Done():
				return
			}
		}
	}
}

// admit returns the message for the SDK, or answers it with an error and returns nil.
func (c *stream) admit(frame []byte) jsonrpc.Message {
	outline := inspect(frame)
	switch {
	case outline.broken:
		c.reject(outline, jsonrpc.CodeParseError, "the line is not valid JSON")
		return nil
	case outline.tooLong:
		c.reject(outline, jsonrpc.CodeInvalidRequest, tooLongAdvice)
		return nil
	}
	message, err := jsonrpc.DecodeMessage(frame)
	request, isRequest := message.(*jsonrpc.Request)
	if err != nil || isRequest && request.Method == methodCall && !request.IsCall() {
		c.reject(outline, jsonrpc.CodeInvalidRequest,
			"not a valid JSON-RPC 2.0 message; send one request a line, with an id and no batch")
		return nil
	}
	if !isRequest || !request.IsCall() {
		return message
	}
	c.mu.Lock()
	_, inUse := c.pending[request.ID]
	if !inUse {
		c.pending[request.ID] = pendingRequest{method: request.Method}
	}
	c.mu.Unlock()
	if inUse {
		// With its id, the answer would pass for that of the running request.
		c.reject(envelope{calls: outline.calls}, jsonrpc.CodeInvalidRequest, "a request with this id is still running")
		return nil
	}
	// A subscription lasts as long as the stream, so the end of input must not wait for it.
	if request.Method != methodListen {
		select {
		case c.room <- struct{}{}:
		case <-c.ended.Done():
			return nil
		}
	}
	return message
}

// reject records the calls in a message that the SDK is not shown, and answers it.
func (c *stream) reject(message envelope, code int64, why string) {
	c.server.recordRejected(c.ended, c.client, message.calls)
	var written any
	if len(message.ID) > 0 && !strings.ContainsRune("[{", rune(message.ID[0])) {
		_ = json.Unmarshal(message.ID, &written) // inspect found it valid
	}
	id, _ := jsonrpc.MakeID(written) // without a usable id the answer names none
	_ = c.send(&jsonrpc.Response{ID: id, Error: &jsonrpc.Error{Code: code, Message: why}})
}

func (c *stream) send(message jsonrpc.Message) error {
	encoded, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	select {
	case c.outgoing <- encoded:
		return nil
	case <-c.ended.Done():
		return io.EOF
	}
}

// sendAll writes messages until the SDK has closed the stream, and then ends it.
func (c *stream) sendAll() {
	var buffer []byte
	for c.ended.Err() == nil {
		select {
		case message := <-c.outgoing:
			if cap(buffer) > keptBufferBytes {
				buffer = nil
			}
			buffer = append(c.content.expand(buffer[:0], message), '\n')
			if err := c.frames.Send(buffer); err != nil {
				c.end(err)
			}
		case <-c.closed:
			c.end(nil)
		}
	}
}

func (c *stream) Connect(context.Context) (sdk.Connection, error) { return c, nil }

func (c *stream) SessionID() string { return "" }

// Close says that the SDK has nothing more to write.
func (c *stream) Close() error {
	c.closeOnce.Do(func() { close(c.closed) })
	return nil
}

// Read holds back the end of input for a while, since the SDK drops every reply from then on.
func (c *stream) Read(context.Context) (jsonrpc.Message, error) {
	err := io.EOF
	select {
	case message, more := <-c.incoming:
		if more {
			return message, nil
		}
		err = c.readErr
	case <-c.stopping:
	case <-c.ended.Done():
	}
	timeout, cancel := context.WithTimeout(c.ended, drainTime)
	defer cancel()
	// Once all tokens fit in room, no request is pending.
	for range maxPending {
		select {
		case c.room <- struct{}{}:
		case <-timeout.Done():
		}
	}
	return nil, err
}

func (c *stream) Write(ctx context.Context, message jsonrpc.Message) error {
	response, isResponse := message.(*jsonrpc.Response)
	if !isResponse {
		// Progress must stop with the call's cancellation.
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return c.send(message)
	}
	c.mu.Lock()
	request, found := c.pending[response.ID]
	delete(c.pending, response.ID)
	c.mu.Unlock()
	if found && request.method != methodListen {
		defer func() { <-c.room }()
	}
	c.recordIfRejected(request)
	if request.cancelled {
		c.content.expand(nil, response.Result) // this frees the held content
		return nil
	}
	return c.send(message)
}
