// Package markdown writes the output of the converters. Nothing in it is bold or
// escaped, so that a search finds the words as the person wrote them.
package markdown

import (
	"strings"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
)

const (
	// MaxBytes bounds one document's text. A book has about a fiftieth of it.
	MaxBytes = 48 << 20
	// maxLineBytes keeps every line short enough for an answer.
	maxLineBytes = 8000
	// cellBreak takes the place of <br> until secrets have been masked, since the tag would seem to end a private key.
	cellBreak = "\u2028"
	// maxPadding keeps one very long row from making all the others as long.
	maxPadding = 32
)

// ErrDamaged is the refusal of a document that cannot be made out.
var ErrDamaged error = refusal.New(refusal.NotText,
	"the document is damaged or cut short; if it is still being saved or downloaded, try again later")

// Document is a converted file.
type Document struct {
	// Unit is Slide or Cell, or empty for a document that is one section.
	Unit string
	// Sections are empty or end in a line end.
	Sections []string
}

// Writer puts blank lines between blocks. It passes over empty ones.
type Writer struct {
	out    strings.Builder
	inList bool
}

func (w *Writer) String() string { return w.out.String() }

// Paragraph adds a block as it is.
func (w *Writer) Paragraph(content string) { w.block("", content, false) }

// Heading adds a heading of a level from 1.
func (w *Writer) Heading(level int, content string) {
	w.block(strings.Repeat("#", min(max(level, 1), 6))+" ", OneLine(content), false)
}

// Item adds a list's item at a depth from 0. The marker is a dash or a number.
func (w *Writer) Item(depth int, marker, content string) {
	indent := strings.Repeat("    ", min(max(depth, 0), 9))
	w.block(indent+marker+" ", strings.ReplaceAll(strings.TrimSpace(content), "\n", "\n  "+indent), true)
}

// Code adds a fenced block.
func (w *Writer) Code(language, code string) {
	fence := "```"
	for strings.Contains(code, fence) {
		fence += fence
	}
	if strings.TrimSpace(code) != "" {
		w.Paragraph(fence + language + "\n" + strings.Trim(code, "\n") + "\n" + fence)
	}
}

// Table adds rows of cells. The first row serves as the header.
func (w *Writer) Table(rows [][]string) {
	width, filled := 0, false
	for _, row := range rows {
		width = max(width, len(row))
	}
	var table strings.Builder
	for i, row := range rows {
		for _, cell := range row {
			cell = strings.Join(strings.FieldsFunc(strings.TrimSpace(cell), func(c rune) bool { return c == '\n' }), cellBreak)
			filled = filled || cell != ""
			table.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		if i == 0 {
			table.WriteString(strings.Repeat("|  ", width-len(row)) + "|\n" + strings.Repeat("| --- ", width))
		} else {
			table.WriteString(strings.Repeat("|  ", min(width-len(row), maxPadding)))
		}
		table.WriteString("|\n")
	}
	if filled {
		w.Paragraph(table.String())
	}
}

func (w *Writer) block(prefix, content string, isItem bool) {
	content = strings.TrimLeft(strings.TrimRight(content, " \t\n\u00a0"), "\n")
	if content == "" {
		return
	}
	if w.out.Len() > 0 && (!isItem || !w.inList) {
		w.out.WriteByte('\n')
	}
	w.out.WriteString(prefix)
	w.out.WriteString(typesetting.Replace(content))
	w.out.WriteByte('\n')
	w.inList = isItem
}

// typesetting lists the characters that would keep a search from finding a phrase, each followed by its plain form.
var typesetting = strings.NewReplacer(
	"\r\n", "\n", "\r", "\n", "\u00a0", " ", "\u00ad", "", "\u200b", "",
	"ﬀ", "ff", "ﬁ", "fi", "ﬂ", "fl", "ﬃ", "ffi", "ﬄ", "ffl",
)

// OneLine puts single spaces between a text's words.
func OneLine(content string) string { return strings.Join(strings.Fields(content), " ") }

// Finish completes a section after it has been masked. It breaks the lines that are too long for an answer,
// at a space if there is one.
func Finish(content string) string {
	content = strings.ReplaceAll(content, cellBreak, "<br>")
	var out strings.Builder
	for line := range strings.Lines(content) {
		for len(line) > maxLineBytes {
			part := text.Cut(line, maxLineBytes)
			if space := strings.LastIndexByte(part, ' '); space > len(part)/2 {
				part = part[:space+1]
			}
			out.WriteString(part + "\n")
			line = line[len(part):]
		}
		out.WriteString(line)
	}
	return out.String()
}
