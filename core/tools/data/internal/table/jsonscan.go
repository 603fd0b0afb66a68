package table

import (
	"bytes"
	"encoding/json"
	"errors"
)

// This file finds where values start and end, and leaves their insides to encoding/json.
// That package's own stream of tokens is too slow for a large log and stops at the NaN that Python writes.

var errBadJSON = errors.New("not JSON")

// valueLength measures the JSON value at the start of text. It is 0 if there
// is none or the text has ended inside it, and negative if more text is needed.
func valueLength(text []byte, ended bool) int {
	depth := 0
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			if depth == 0 && at > 0 {
				return at
			}
			for at++; at < len(text) && text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
			if depth == 0 && at < len(text) {
				return at + 1
			} else if at >= len(text) {
				depth++ // The string is still open.
			}
		case '{', '[':
			if depth == 0 && at > 0 {
				return at
			}
			depth++
		case '}', ']':
			depth--
			if depth <= 0 {
				return at + 1 + depth
			}
		case ',', ':', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return at
			}
		}
	}
	switch {
	case !ended:
		return -1
	case depth > 0:
		return 0
	}
	return len(text)
}

// peek moves past what may lie between values (spaces, commas, comment lines
// and code fences) and returns the next byte, or 0 at the end.
func (w *window) peek() byte {
	for w.more() {
		switch rest := w.rest(); {
		case len(rest) < 3 && !w.ended:
			w.extend()
		case rest[0] <= ' ' || rest[0] == ',':
			w.start++
		case bytes.HasPrefix(rest, []byte("//")), bytes.HasPrefix(rest, []byte("```")):
			w.take(lineLength)
		default:
			return rest[0]
		}
	}
	return 0
}

// inside steps into an array or an object, and yields at each item or member.
// The loop's body must consume that item.
func (w *window) inside(closing byte) func(yield func() bool) {
	return func(yield func() bool) {
		for w.start++; w.peek() != closing; {
			if w.err != nil || !yield() {
				return
			}
		}
		w.start++
	}
}

// value takes the next value. If there is none, it fails the window and returns null.
func (w *window) value() []byte {
	w.peek()
	if value := w.take(valueLength); len(value) > 0 {
		return value
	}
	w.fail(errBadJSON)
	return []byte("null")
}

// key takes a member's name and its colon.
func (w *window) key() []byte {
	key := w.unquote(w.value())
	if !w.ended { // The window may move.
		key = bytes.Clone(key)
	}
	if w.peek() == ':' {
		w.start++
	} else {
		w.fail(errBadJSON)
	}
	return key
}

func (w *window) unquote(value []byte) []byte {
	if value[0] == '"' && bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	}
	var text string
	if value[0] != '"' || json.Unmarshal(value, &text) != nil {
		w.fail(errBadJSON)
	}
	return []byte(text)
}

// cell takes the next value as a cell.
func (w *window) cell() cell {
	switch value := w.value(); value[0] {
	case '"':
		return cell{w.unquote(value), typed}
	case '{', '[':
		var compact bytes.Buffer
		if json.Compact(&compact, value) != nil {
			return cell{value, nested} // It may hold NaN or a last comma, which SQLite's functions accept.
		}
		return cell{compact.Bytes(), nested}
	default:
		switch string(value) {
		case "null":
			return cell{}
		case "true", "false", "NaN", "Infinity", "-Infinity":
			return cell{value, typed}
		}
		if !json.Valid(value) {
			w.fail(errBadJSON)
		}
		return cell{value, numeric}
	}
}
