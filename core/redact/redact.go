// Package redact masks private keys and well-known forms of token, in files
// and in programs' output alike. It goes by form and never by entropy, and it
// guards against accidents: whoever can transform a secret can get it past.
//
// A mask never takes the place of a line end, so line numbers hold, and text
// that was masked once stays as it is when it is masked again.
//
// Read redact.go for the API, then what is recognised: key.go, token.go and password.go.
// writer.go and patch.go mask streams; alphabet.go finds runs of characters.
package redact

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"
)

// Mask is the text that replaces a secret.
const Mask = "[redacted]"

// Lookahead is how many bytes of a line, from a secret's start, are enough to recognise it.
const Lookahead = 1 << 10

// Span is where a secret lies in a text, in bytes. End is exclusive.
type Span struct{ Start, End int }

// Redactor goes through one text from its start, some whole lines at a time,
// and remembers whether they ended inside a private key. The zero value masks.
// It is a small value: take a copy for each text.
type Redactor struct {
	off bool
	key keyState
}

// Off returns a Redactor that finds nothing.
func Off() Redactor { return Redactor{off: true} }

// IsOff reports whether r came from [Off].
func (r Redactor) IsOff() bool { return r.off }

// Find returns the secrets in the next lines, in order.
func (r *Redactor) Find(lines string) []Span {
	if r.off {
		return nil
	}
	spans := r.key.find(lines)
	spans = appendTokens(spans, lines)
	spans = appendPasswords(spans, lines)
	return merged(spans)
}

// String returns the next lines, masked.
func (r *Redactor) String(lines string) string { return Apply(lines, r.Find(lines)) }

// Bytes returns the next lines, masked: the same slice if they hold no secret.
func (r *Redactor) Bytes(lines []byte) []byte {
	if spans := r.Find(view(lines)); len(spans) > 0 {
		return []byte(Apply(view(lines), spans))
	}
	return lines
}

// Skip passes over lines that will not be shown, and notes whether they end inside a key. Usually it reads only their end.
func (r *Redactor) Skip(lines []byte) {
	switch {
	case r.off:
	case len(lines) >= Lookahead && !MayEndInKey(lines):
		r.key = keyState{}
	default:
		r.key.find(view(lines))
	}
}

// Whole masks a complete text. It neither uses nor changes what r remembers of earlier lines.
func (r Redactor) Whole(text string) string {
	r.key = keyState{}
	return r.String(text)
}

// Apply replaces each span with [Mask]. The spans must be in order, and may reach past the text's end.
func Apply(text string, spans []Span) string {
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	copied := 0
	for _, span := range spans {
		if span.Start >= len(text) {
			break
		}
		out.WriteString(text[copied:span.Start])
		out.WriteString(Mask)
		copied = min(span.End, len(text))
	}
	out.WriteString(text[copied:])
	return out.String()
}

// merged sorts spans, and joins those that touch.
func merged(spans []Span) []Span {
	if len(spans) < 2 {
		return spans
	}
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	kept := spans[:1]
	for _, span := range spans[1:] {
		if last := &kept[len(kept)-1]; span.Start <= last.End {
			last.End = max(last.End, span.End)
		} else {
			kept = append(kept, span)
		}
	}
	return kept
}

// view reads bytes as a string without copying them. Nothing in this package keeps a part of its input.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }
