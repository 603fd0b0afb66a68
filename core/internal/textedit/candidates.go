package textedit

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/redact"
)

// candidates are the parts of a text near which some edit may match, in order: those
// where one pass found a part of an old text, and those that edits have written
// since. They spare each of many edits a search of the whole.
type candidates []redact.Span

const (
	// fewEdits are quicker to search for one by one.
	fewEdits = 8
	// anchorBytes is the most of an old text that the one pass looks for.
	anchorBytes = 64
)

// findCandidates returns the candidates for the first count edits. It takes fewer edits where their old texts are too common.
func findCandidates(text []byte, edits []Edit) (found candidates, count int) {
	for count = len(edits); count > fewEdits; count /= 2 {
		if found, narrow := scanFor(text, edits[:count]); narrow {
			return found, count
		}
	}
	return candidates{{End: len(text)}}, count
}

// maxCovered is how many bytes of a text the candidates may cover and still save time.
func maxCovered(text []byte) int { return max(len(text)/16, 128<<10) }

func (c candidates) coverTooMuch(text []byte) bool {
	covered := 0
	for _, span := range c {
		covered += max(span.End-span.Start, anchorBytes)
	}
	return covered > 2*maxCovered(text)
}

// scanFor looks for all the edits' anchors in one pass. Narrow is false if that would save no time.
func scanFor(text []byte, edits []Edit) (found candidates, narrow bool) {
	anchors := make([]string, len(edits))
	width := 8
	for i, edit := range edits {
		anchors[i] = anchor(edit.Old)
		width = min(width, len(anchors[i]))
	}
	if width == 0 {
		return nil, false
	}
	// Once no anchor is a prefix of another, a binary search finds the only one that can be a prefix of a text.
	slices.Sort(anchors)
	anchors = withoutExtensions(anchors)
	// Nearly every position is ruled out by a hash of its first bytes.
	hash := func(start []byte) uint16 {
		return uint16(binary.LittleEndian.Uint64(start) << (64 - 8*width) * 0x9e3779b97f4a7c15 >> 48)
	}
	var starts [1 << 16]bool
	for _, a := range anchors {
		starts[hash(append([]byte(a), "padding"...))] = true
	}
	end, room := max(len(text)-anchorBytes, 0), maxCovered(text)
	for at := 0; at < end && room >= 0; at++ {
		if starts[hash(text[at:])] && startsWithAny(string(text[at:at+anchorBytes]), anchors) {
			found = found.with(redact.Span{Start: at, End: at + anchorBytes})
			at, room = at+anchorBytes-1, room-anchorBytes
		}
	}
	return found.with(redact.Span{Start: end, End: len(text)}), room >= 0
}

// anchor is a part of old that any match holds as it is, whatever its line ends.
func anchor(old string) (longest string) {
	for line := range strings.Lines(old) {
		line = strings.TrimSpace(line)
		if len(line) > len(longest) {
			longest = line
		}
	}
	return longest[:min(len(longest), anchorBytes)]
}

// withoutExtensions drops each string that has an earlier one as its prefix.
func withoutExtensions(sorted []string) []string {
	kept := sorted[:1]
	for _, s := range sorted[1:] {
		if !strings.HasPrefix(s, kept[len(kept)-1]) {
			kept = append(kept, s)
		}
	}
	return kept
}

func startsWithAny(s string, sorted []string) bool {
	after, equal := slices.BinarySearch(sorted, s)
	return equal || after > 0 && strings.HasPrefix(s, sorted[after-1])
}

// with adds a span that starts no earlier than the last.
func (c candidates) with(span redact.Span) candidates {
	if last := len(c) - 1; last >= 0 && span.Start <= c[last].End+anchorBytes {
		c[last].End = max(c[last].End, span.End)
		return c
	}
	return append(c, span)
}

// after returns the candidates in the text that the splices leave, with what those wrote.
func (c candidates) after(splices iter.Seq[Splice]) candidates {
	moved := make(candidates, 0, len(c)+1)
	shift, copied := 0, 0
	copyUpTo := func(end int) {
		for ; len(c) > 0 && c[0].Start <= end; c = c[1:] {
			if c[0].End >= copied {
				moved = moved.with(redact.Span{Start: max(c[0].Start, copied) + shift, End: min(c[0].End, end) + shift})
			}
			if c[0].End > end {
				return
			}
		}
	}
	for s := range splices {
		copyUpTo(s.Start)
		moved = moved.with(redact.Span{Start: s.Start + shift, End: s.Start + shift + len(s.With)})
		shift, copied = shift+len(s.With)-(s.End-s.Start), s.End
	}
	if len(c) > 0 {
		copyUpTo(c[len(c)-1].End)
	}
	return moved
}

// windows yields the parts of text that lie within margin bytes of a candidate. They do not overlap, or split a CRLF.
func (c candidates) windows(text []byte, margin int) iter.Seq[redact.Span] {
	return func(yield func(redact.Span) bool) {
		for i := 0; i < len(c); i++ {
			start := max(c[i].Start-margin, 0)
			for i+1 < len(c) && c[i+1].Start-c[i].End <= 2*margin+2 {
				i++
			}
			end := min(c[i].End+margin, len(text))
			if start > 0 && text[start-1] == '\r' {
				start--
			}
			if end < len(text) && text[end] == '\n' {
				end++
			}
			if !yield(redact.Span{Start: start, End: end}) {
				return
			}
		}
	}
}
