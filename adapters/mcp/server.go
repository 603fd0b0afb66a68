// Package mcp binds a keeper to the Model Context Protocol, in both its 2025
// and 2026-07-28 forms. The official SDK speaks the protocol; this package
// sees to it that every call reaches the dispatcher, also one that the SDK
// turns away, so that each leaves a record.
//
// Read server.go for what both transports share, then stream.go for a stream such as stdio
// and endpoint.go for HTTP. envelope.go inspects messages, and content.go keeps large results quick.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/refusal"
)

// Keeper is what a transport needs of a [core.Keeper]. Its tools are asked for anew at every request.
type Keeper interface {
	Tools(client core.Client) []core.Listing
	Call(ctx context.Context, client core.Client, name string, arguments json.RawMessage) core.Result
}

const (
	methodCall   = "tools/call"
	methodListen = "subscriptions/listen"

	// defaultWriteBytes is the default of [core.Limits.WriteBytes].
	defaultWriteBytes = 10 << 20

	instructions = "Hostkeep gives you the folders and commands that their owner named. Start with list_projects. " +
		"Paths are relative to a project's folder. A refusal says what to do next; do not look for a way around it."
)

// Server serves one keeper to any number of clients.
type Server struct {
	keeper Keeper
	sdk    *sdk.Server
	// maxBytes caps one message.
	maxBytes int64
}

// NewServer returns a server that reports this version of Hostkeep to clients.
// It takes messages large enough for writeBytes of text at its worst JSON escaping.
// Pass the keeper's [core.Limits.WriteBytes], or zero for that limit's default.
func NewServer(keeper Keeper, version string, writeBytes int) *Server {
	writeBytes = cmp.Or(writeBytes, defaultWriteBytes)
	s := &Server{keeper: keeper, maxBytes: int64(len(`\u0001`))*int64(writeBytes) + maxEnvelopeBytes}
	s.sdk = sdk.NewServer(&sdk.Implementation{Name: "hostkeep", Title: "Hostkeep", Version: version}, &sdk.ServerOptions{
		Instructions: instructions,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{ListChanged: true}},
		// What a client is offered depends on its key.
		SetCacheable: func(_ context.Context, _ sdk.Request, cache *sdk.Cacheable) { cache.CacheScope = "private" },
	})
	s.sdk.AddReceivingMiddleware(s.intercept)
	return s
}

// ToolsChanged notifies the clients on a stream, and those with an open subscription, that the list of tools has changed.
func (s *Server) ToolsChanged() {
	// The SDK sends that notice only for a change to its own list, which no client is shown.
	s.sdk.AddTool(&sdk.Tool{Name: "placeholder", InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
}

// MaxBytes is the size of the largest message that is read.
func (s *Server) MaxBytes() int64 { return s.maxBytes }

// origin is where a session's requests come from: one stream, or one HTTP request.
type origin struct {
	client core.Client
	// gone ends when the client has left. Without it, an approval that came late would run for nobody.
	gone context.Context
	// dispatched is called for each call that reaches the dispatcher. The transport records the others.
	dispatched func(jsonrpc.ID)
	// The transport passes every message that it sends through content.
	content *heldContent
}

// originKey carries the origin in the context that a session was connected with.
type originKey struct{}

type servingKey struct{}

// WithSubscriptionsUntil returns a context for HTTP requests whose subscriptions end when serving does.
// A server that stops can then wait for its calls, and not for those.
func WithSubscriptionsUntil(ctx, serving context.Context) context.Context {
	return context.WithValue(ctx, servingKey{}, serving)
}

// intercept serves the tools itself, since they differ between clients and can change while one is connected.
func (s *Server) intercept(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		from := ctx.Value(originKey{}).(origin)
		if call, ok := request.(*sdk.CallToolRequest); ok {
			return s.call(ctx, from, call)
		}
		// The SDK would answer these as if they were among the server's capabilities.
		switch capability, _, _ := strings.Cut(method, "/"); capability {
		case "prompts", "resources", "logging", "completion":
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "Hostkeep offers only tools"}
		}
		if method == methodListen {
			// Over HTTP the SDK would keep a subscription for good.
			var cancel context.CancelFunc
			ctx, cancel = from.client.UntilRevoked(ctx)
			defer cancel()
			defer context.AfterFunc(from.gone, cancel)()
			if serving, ok := ctx.Value(servingKey{}).(context.Context); ok {
				defer context.AfterFunc(serving, cancel)()
			}
		}
		result, err := next(ctx, method, request)
		if list, ok := result.(*sdk.ListToolsResult); ok && err == nil {
			list.Tools = describe(s.keeper.Tools(from.client))
		}
		return result, err
	}
}

func (s *Server) call(ctx context.Context, from origin, request *sdk.CallToolRequest) (sdk.Result, error) {
	from.dispatched(request.ID)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopWatching := context.AfterFunc(from.gone, cancel)
	defer stopWatching()

	name := request.Params.Name
	result := s.keeper.Call(withProgress(ctx, request), from.client, name, request.Params.Arguments)
	if result.Refusal == refusal.InvalidArgument && !s.offers(from.client, name) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: result.Err().Error()}
	}
	answer := &callResult{ContentKey: from.content.hold(result.Blocks), IsError: result.Refusal != ""}
	if request.Params.Meta[sdk.MetaKeyProtocolVersion] != nil {
		answer.ResultType = "complete"
	}
	return answer, nil
}

func (s *Server) offers(client core.Client, name string) bool {
	return slices.ContainsFunc(s.keeper.Tools(client), func(tool core.Listing) bool { return tool.Name == name })
}

func describe(listings []core.Listing) []*sdk.Tool {
	tools := make([]*sdk.Tool, len(listings))
	for i, tool := range listings {
		hints := &sdk.ToolAnnotations{
			ReadOnlyHint: tool.Hints.ReadOnly, DestructiveHint: &tool.Hints.Destructive,
			IdempotentHint: tool.Hints.Idempotent, OpenWorldHint: &tool.Hints.OpenWorld,
		}
		tools[i] = &sdk.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema, Annotations: hints}
	}
	return tools
}

func withProgress(ctx context.Context, call *sdk.CallToolRequest) context.Context {
	token := call.Params.GetProgressToken()
	if token == nil {
		return ctx
	}
	var sent atomic.Int64
	return core.WithProgress(ctx, func(message string) {
		progress := &sdk.ProgressNotificationParams{ProgressToken: token, Progress: float64(sent.Add(1)), Message: message}
		_ = call.Session.NotifyProgress(ctx, progress) // a client that has gone misses nothing
	})
}

// recordRejected records calls that never reached the dispatcher, as calls of a tool with no name.
func (s *Server) recordRejected(ctx context.Context, client core.Client, count int) {
	for range count {
		s.keeper.Call(context.WithoutCancel(ctx), client, "", nil)
	}
}
