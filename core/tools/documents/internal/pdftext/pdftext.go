// Package pdftext finds the paragraphs, headings and tables of a PDF's page, from where its words lie.
// Start with pdftext.go. order.go puts the lines in reading order, and table.go finds the tables.
package pdftext

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hostkeep/hostkeep/core/tools/documents/internal/markdown"
	"github.com/hostkeep/hostkeep/ports"
)

// Distances are in heights of the line's font.
const (
	// cellGap is wider than a space, even of a typewriter.
	cellGap      = 0.75
	paragraphGap = 0.6
	// headingSize is measured against the page's usual font.
	headingSize     = 1.25
	maxHeadingBytes = 120
)

// line is words on one baseline, joined into cells where they are close.
type line struct {
	cells       []cell
	bottom, top float32
	// size is the height of its smallest font.
	size  float32
	bytes int
}

type cell struct {
	text        string
	left, right float32
}

// Markdown converts a page. Prose stays in the order in which it is drawn, which keeps the page's columns apart.
func Markdown(page ports.PDFText) string {
	var lines []line
	for _, words := range sortTableRows(placeFields(mendLines(page.Lines), page.Filled)) {
		lines = append(lines, newLine(words))
	}
	var w markdown.Writer
	usual := usualSize(lines)
	for prose, at := 0, 0; prose < len(lines); {
		end := tableEnd(lines, at)
		rows := tabulate(lines[at:end])
		if rows == nil && at < len(lines) {
			at = max(end, at+1)
			continue
		}
		writeProse(&w, lines[prose:at], usual)
		w.Table(rows)
		prose, at = end, end
	}
	for _, comment := range page.Comments {
		w.Paragraph("[comment: " + markdown.OneLine(comment) + "]")
	}
	return w.String()
}

func newLine(words []ports.PDFWord) line {
	first := words[0]
	l := line{bottom: first.Bottom, top: first.Top, size: height(first)}
	var texts []string
	current := cell{left: first.Left, right: first.Right}
	for i, word := range words {
		if i > 0 && areApart(words[i-1], word) && (i > 1 || !isMarker(first.Text)) {
			current.text = strings.Join(texts, " ")
			l.cells, texts = append(l.cells, current), texts[:0]
			current = cell{left: word.Left, right: word.Right}
		}
		if i == 0 && isBullet(word.Text) {
			word.Text = "-"
		}
		texts = append(texts, word.Text)
		current.left, current.right = min(current.left, word.Left), max(current.right, word.Right)
		l.size, l.bytes = min(l.size, height(word)), l.bytes+len(word.Text)
	}
	current.text = strings.Join(texts, " ")
	l.cells = append(l.cells, current)
	return l
}

// isBullet reports whether a word is a bullet. Symbol fonts have theirs in the private range of Unicode.
func isBullet(word string) bool {
	c, size := utf8.DecodeRuneInString(word)
	return size == len(word) && (strings.ContainsRune("•●◦▪‣", c) || unicode.Is(unicode.Co, c))
}

// isMarker reports whether a line's first word is that of a list's item, like 3. or (b).
func isMarker(word string) bool {
	return isBullet(word) || len(word) <= len("(iv)") && (strings.HasSuffix(word, ".") || strings.HasSuffix(word, ")"))
}

// usualSize returns the size of the font in which most of the page is set.
func usualSize(lines []line) (usual float32) {
	bytes := map[float32]int{}
	for _, l := range lines {
		bytes[l.size] += l.bytes
		if bytes[l.size] > bytes[usual] {
			usual = l.size
		}
	}
	return usual
}

func writeProse(w *markdown.Writer, lines []line, usual float32) {
	isLarge := func(l line) bool { return l.size > headingSize*usual }
	var texts []string
	for i, l := range lines {
		texts = append(texts, l.text())
		if i+1 < len(lines) && isLarge(l) == isLarge(lines[i+1]) && l.leadsTo(lines[i+1], paragraphGap) {
			continue
		}
		block := strings.Join(texts, "\n")
		if isLarge(l) && len(block) <= maxHeadingBytes && strings.ContainsFunc(block, unicode.IsLetter) {
			w.Heading(3, block)
		} else {
			w.Paragraph(block)
		}
		texts = texts[:0]
	}
}

// leadsTo reports whether the next line lies just below, or beside.
func (l line) leadsTo(next line, gap float32) bool {
	return l.bottom-next.top <= gap*(l.top-l.bottom) && next.bottom < l.top
}

func (l line) text() string {
	texts := make([]string, len(l.cells))
	for i, c := range l.cells {
		texts[i] = c.text
	}
	return strings.Join(texts, " ")
}
