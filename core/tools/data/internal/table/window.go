package table

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/hostkeep/hostkeep/core/refusal"
)

// textSource is a text that can be read from its start again.
type textSource struct {
	ctx  context.Context
	open func() (io.Reader, error)
	// lenient lets bytes pass that are not UTF-8, because the caller named the encoding.
	lenient bool
}

// window buffers a text from the start of the current record on. A parser that reaches the end
// of the buffer extends it and parses the record again. After an error it gives nothing more.
type window struct {
	textSource
	reader io.Reader
	buffer []byte
	start  int
	ended  bool
	err    error
	// lines is the number of line ends before the position counted. afterCR says that the last byte there was a CR.
	lines, counted int
	afterCR        bool
}

func (s textSource) window() *window {
	w := &window{textSource: s, buffer: make([]byte, 0, 64<<10)}
	w.reader, w.err = s.open()
	w.extend()
	return w
}

func (w *window) rest() []byte   { return w.buffer[w.start:] }
func (w *window) more() bool     { return w.err == nil && (w.start < len(w.buffer) || !w.ended) }
func (w *window) fail(err error) { w.err = cmp.Or(w.err, err) }

// line returns the number of the line in which the window starts.
func (w *window) line() int {
	if passed := w.buffer[w.counted:w.start]; len(passed) > 0 {
		w.lines += bytes.Count(passed, []byte("\n"))
		if bytes.IndexByte(passed, '\r') >= 0 {
			w.lines += bytes.Count(passed, []byte("\r")) - bytes.Count(passed, []byte("\r\n"))
		}
		if w.afterCR && passed[0] == '\n' {
			w.lines--
		}
		w.afterCR = passed[len(passed)-1] == '\r'
	}
	w.counted = w.start
	return w.lines + 1
}

// extend drops what has been taken, and reads more. The buffer doubles for a record that fills it.
func (w *window) extend() {
	line, kept := w.line(), len(w.rest())
	if kept >= maxRowBytes {
		w.fail(refusal.New(refusal.TooLarge, "the record that starts in line %d is longer than %d MiB; "+
			"look there for a quote or bracket that is never closed", line, maxRowBytes>>20))
	}
	w.fail(w.ctx.Err())
	if w.err != nil {
		return
	}
	w.buffer = slices.Grow(append(w.buffer[:0], w.rest()...), kept)
	w.start, w.counted = 0, 0
	n, err := io.ReadFull(w.reader, w.buffer[kept:min(cap(w.buffer), maxRowBytes)])
	w.buffer = w.buffer[:kept+n]
	w.ended = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if !w.ended {
		w.err = err
	}
}

// take moves past a record, which stays valid until the window is next extended.
// length measures it, and is negative while it needs more text.
func (w *window) take(length func(rest []byte, ended bool) int) []byte {
	for ; w.err == nil; w.extend() {
		if n := length(w.rest(), w.ended); n >= 0 {
			record := w.rest()[:n]
			if !w.lenient && !utf8.Valid(record) {
				w.err = refusal.New(refusal.NotText, "line %d is not valid UTF-8; pass encoding, "+
					"such as windows-1252 for a file from Excel on Western Windows, or utf-8 to read on regardless", w.line())
			}
			w.start += n
			return record
		}
	}
	return nil
}

// lineLength measures a line with its end, which is LF, CRLF or CR.
func lineLength(rest []byte, ended bool) int {
	at := bytes.IndexAny(rest, "\r\n")
	if at < 0 {
		at = len(rest)
	}
	return pastLineEnd(rest, at, ended)
}

// pastLineEnd returns the position after the line end at the given one, which may also be the end of the text.
// It is negative if more text is needed to tell CR from CRLF.
func pastLineEnd(rest []byte, at int, ended bool) int {
	switch {
	case at < len(rest) && rest[at] == '\n':
		return at + 1
	case at+1 < len(rest) && rest[at+1] == '\n':
		return at + 2
	case at+1 < len(rest) || ended:
		return min(at+1, len(rest))
	}
	return -1
}
