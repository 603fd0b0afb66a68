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
	longestHeld   = 32 << 10
)

// writer passes a stream on, masked.
type writer struct {
	to io.Writer
	// mask gets whole lines, but for a very long one and the stream's last.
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
	return &writer{to: w, mask: func(lines string, _ bool) string {
		for _, secret := range secrets {
			lines = strings.ReplaceAll(lines, secret, Mask)
		}
		return r.String(lines)
	}}
}

func (w *writer) Write(p []byte) (int, error) {
	w.held = append(w.held, p...)
	end := bytes.LastIndexAny(p, "\r\n") + 1
	switch {
	case end > 0:
		end += len(w.held) - len(p)
	case len(w.held) < longestHeld:
		return len(p), nil
	default:
		end = bytes.LastIndexAny(w.held, " \t\"',") + 1
		if len(w.held)-end >= longestHeld/2 {
			end = len(w.held)
		}
	}
	return len(p), w.pass(end, false)
}

func (w *writer) Close() error { return w.pass(len(w.held), true) }

func (w *writer) pass(end int, last bool) error {
	masked := w.mask(string(w.held[:end]), last)
	w.held = append(w.held[:0], w.held[end:]...)
	if masked == "" {
		return nil
	}
	_, err := io.WriteString(w.to, masked)
	return err
}
