package mcp

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	fastjson "github.com/segmentio/encoding/json"

	"github.com/hostkeep/hostkeep/core"
)

// callResult is what the SDK is given for a call. The SDK would scan and copy a long text
// several times, so it gets only a key, and [heldContent.expand] puts the content in its place.
type callResult struct {
	sdk.ResultBase
	ContentKey string `json:"hostkeep/content"`
	ResultType string `json:"resultType,omitempty"`
	IsError    bool   `json:"isError,omitempty"`
}

// heldContent keeps the blocks of each result, by its key, until the SDK has encoded the rest.
type heldContent struct{ blocks sync.Map }

func (h *heldContent) hold(blocks []core.Block) (key string) {
	key = rand.Text()
	h.blocks.Store(key, blocks)
	return key
}

// expand appends an encoded message to out, with the content in the place of its key.
func (h *heldContent) expand(out, message []byte) []byte {
	// Inside a JSON string these quotes would be escaped, so no client's text can pass for the field.
	before, rest, _ := bytes.Cut(message, []byte(`"hostkeep/content":"`))
	key, after, _ := bytes.Cut(rest, []byte(`"`))
	blocks, found := h.blocks.LoadAndDelete(string(key))
	if !found {
		return append(out, message...)
	}
	out = append(append(out, before...), `"content":[`...)
	for i, block := range blocks.([]core.Block) {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendBlock(out, block)
	}
	return append(append(out, ']'), after...)
}

func appendBlock(out []byte, block core.Block) []byte {
	if block.MediaType == "" {
		out = fastjson.AppendEscape(append(out, `{"type":"text","text":`...), block.Text, 0)
		return append(out, '}')
	}
	out = fastjson.AppendEscape(append(out, `{"type":"image","mimeType":`...), block.MediaType, 0)
	out = base64.StdEncoding.AppendEncode(append(out, `,"data":"`...), block.Image)
	return append(out, `"}`...)
}
