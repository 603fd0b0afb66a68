// Package excerpt shortens a program's output to its start and its end, since
// the first error and the final summary are what a reader wants.
package excerpt

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// markerRoom is enough for the line that says how much was left out.
const markerRoom = 64

// Writer keeps the start and the end of what is written to it.
type Writer struct {
	limit      int
	head, tail []byte
	total      int64
}

// New returns a Writer whose text has at most limit bytes.
func New(limit int) *Writer { return &Writer{limit: max(limit, 2*markerRoom)} }

// Write implements [io.Writer]. It never fails.
func (w *Writer) Write(p []byte) (int, error) {
	first := 0
	if w.total == int64(len(w.head)) {
		first = min(len(p), w.limit/2-len(w.head))
	}
	w.total += int64(len(p))
	w.head = append(w.head, p[:first]...)
	keep := w.limit - w.limit/2
	w.tail = append(w.tail, p[max(first, len(p)-2*keep):]...)
	if len(w.tail) >= 2*keep {
		w.tail = append(w.tail[:0], w.tail[len(w.tail)-keep:]...)
	}
	return len(p), nil
}

// Skip notes that n bytes were lost at this point.
func (w *Writer) Skip(n int64) {
	if n > 0 {
		w.total += n
		w.tail = w.tail[:0]
	}
}

// Text returns what was kept, as valid UTF-8, and how many bytes were left out.
// A line in the text marks the gap, which lies between lines where it can.
func (w *Writer) Text() (text string, omitted int64) {
	if kept := len(w.head) + len(w.tail); int64(kept) == w.total && kept <= w.limit {
		return AsText(slices.Concat(w.head, w.tail)), 0
	}
	head := TrimEnd(w.head)
	tail := w.tail[max(0, len(w.tail)-(w.limit-len(head)-markerRoom)):]
	if i := bytes.IndexByte(tail, '\n'); i >= 0 && i < len(tail)/2 {
		tail = tail[i+1:]
	}
	for i := 1; i < utf8.UTFMax && len(tail) > 0 && !utf8.RuneStart(tail[0]); i++ {
		tail = tail[1:]
	}
	omitted = w.total - int64(len(head)+len(tail))
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", strings.TrimSuffix(AsText(head), "\n"), omitted, AsText(tail)), omitted
}

// TrimEnd is for output that was cut at an arbitrary byte. It makes it end after
// a line if one ends in its second half, and otherwise after a whole character.
func TrimEnd(output []byte) []byte {
	if i := bytes.LastIndexByte(output, '\n'); i >= len(output)/2 {
		return output[:i+1]
	}
	for i := len(output) - 1; i >= 0 && i > len(output)-utf8.UTFMax; i-- {
		if utf8.RuneStart(output[i]) && !utf8.FullRune(output[i:]) {
			return output[:i]
		}
	}
	return output
}

// AsText makes output valid UTF-8 without making it longer.
func AsText(output []byte) string { return strings.ToValidUTF8(string(output), "?") }
