package redact

import (
	"bytes"
	"io"
	"slices"
	"strings"
)

const (
	// Shorter values are words such as "true" more often than secrets.
	shortestValue = 8
	// longestHeld is the length at which an unfinished line is passed on in parts.
	longestHeld = 32 << 10
)

// writer passes a stream on, masked.
type writer struct {
	to io.Writer
	// values are masked wherever they stand. The longest comes first.
	values []string
	// mask gets whole lines, except for a very long one and the stream's last.
	mask func(lines string, last bool) string
	held []byte
}

// NewWriter returns a writer that masks a stream on its way to w, and masks the given values too.
// An unfinished line is held back until Close, which does not close w.
func NewWriter(w io.Writer, values ...string) io.WriteCloser {
	var secrets []string
	for _, value := range values {
		for line := range strings.Lines(value) {
			line = strings.TrimSpace(line)
			if len(line) >= shortestValue {
				secrets = append(secrets, line)
			}
		}
	}
	// One value may hold another, whose removal would leave the rest showing.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var r Redactor
	return &writer{to: w, values: secrets, mask: func(lines string, _ bool) string { return r.String(lines) }}
}

func (w *writer) Write(p []byte) (int, error) {
	w.held = append(w.held, p...)
	if end := bytes.LastIndexAny(p, "\r\n") + 1; end > 0 {
		return len(p), w.pass(len(w.held)-len(p)+end, false)
	}
	if len(w.held) < longestHeld {
		return len(p), nil
	}
	return len(p), w.pass(w.splitPoint(), false)
}

func (w *writer) Close() error { return w.pass(len(w.held), true) }

// splitPoint says how much of a very long line to pass on. It looks for a separator at which the two parts
// are masked as the whole would be, so that a token is not parted from its label, nor a value cut in two.
func (w *writer) splitPoint() int {
	const mostTries = 16
	masked := func(text []byte) string { return Redactor{}.Whole(w.maskValues(string(text))) }
	end := len(w.held) - Lookahead
	for range mostTries {
		next := bytes.LastIndexAny(w.held[:end-1], " \t\"',;&") + 1
		if len(w.held)-next >= longestHeld/2 {
			break
		}
		end = next
		around := w.held[end-Lookahead : end+Lookahead]
		if masked(around[:Lookahead])+masked(around[Lookahead:]) == masked(around) {
			break
		}
	}
	return end
}

func (w *writer) maskValues(text string) string {
	for _, value := range w.values {
		text = strings.ReplaceAll(text, value, Mask)
	}
	return text
}

// pass writes the first end bytes of what is held.
func (w *writer) pass(end int, last bool) error {
	masked := w.mask(w.maskValues(string(w.held[:end])), last)
	w.held = append(w.held[:0], w.held[end:]...)
	if masked == "" {
		return nil
	}
	_, err := io.WriteString(w.to, masked)
	return err
}
