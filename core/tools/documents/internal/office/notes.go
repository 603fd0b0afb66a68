package office

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core/tools/documents/internal/markdown"
)

// This file has what lies outside the running text: notes, headers and footers.

// noteCounts has how many notes there have been of each kind.
type noteCounts map[string]int

// next returns the label of one more note, such as [^2] for a footnote or [^comment2].
func (c noteCounts) next(kind string) string {
	c[kind]++
	return "[^" + strings.TrimPrefix(kind, "footnote") + strconv.Itoa(c[kind]) + "]"
}

func noteText(label, author, text string) string {
	if author != "" {
		text = author + ": " + text
	}
	return label + ": " + text
}

func writeSpeakerNotes(w *markdown.Writer, notes string) {
	if notes != "" {
		w.Paragraph("Notes:\n" + notes)
	}
}

// writeMargins writes each different header or footer once.
func writeMargins(w *markdown.Writer, kind string, margins iter.Seq[*element], render func(*element) string) {
	texts := map[string]bool{}
	for margin := range margins {
		texts[render(margin)] = true
	}
	for _, text := range slices.Sorted(maps.Keys(texts)) {
		text = markdown.OneLine(text)
		if text != "" {
			w.Paragraph("[" + kind + ": " + text + "]")
		}
	}
}
