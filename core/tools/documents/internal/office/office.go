// Package office converts the zipped XML formats of Word, PowerPoint and OpenDocument.
//
// Start with office.go, which holds the limits, and element.go. word.go, slides.go and opendocument.go
// convert one format each, and share inline.go, notes.go, numbering.go and graphic.go.
package office

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/zipparts"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/documents/internal/markdown"
)

// The limits hold for a whole document. One of two thousand pages is within them.
const (
	maxXMLBytes = 192 << 20
	// maxTokenBytes bounds a tag or a text, which is all in memory before it can be counted.
	maxTokenBytes = 16 << 20
	// maxNodes counts the elements and texts that are kept.
	maxNodes = 3_000_000
	maxDepth = 200
	// maxSpan is more columns than a word processor allows.
	maxSpan = 256
)

var errTooLarge error = refusal.New(refusal.TooLarge,
	"the document expands to more than is read; ask the owner to split it, or to export it as PDF")

// Convert tells the format by the file's content.
func Convert(ctx context.Context, file io.ReaderAt, size int64) (markdown.Document, error) {
	parts, err := zipparts.Open(file, size, maxXMLBytes)
	if err != nil {
		return markdown.Document{}, unreadable(err)
	}
	a := &archive{ctx: ctx, parts: parts, xmlBytes: maxXMLBytes, nodes: maxNodes, textBytes: markdown.MaxBytes}
	converted := a.convert()
	if a.err != nil {
		return markdown.Document{}, cmp.Or(ctx.Err(), a.err)
	}
	return converted, nil
}

func (a *archive) convert() markdown.Document {
	if a.parts.Find("content.xml") != nil && a.parts.Find("mimetype") != nil {
		return convertOpenDocument(a)
	}
	name := a.links("").ByKind["officeDocument"]
	if name == "" {
		a.fail(refusal.New(refusal.NotText, "the file is a zip archive, but no DOCX, PPTX or ODT"))
		return markdown.Document{}
	}
	switch main := a.part(name); main.name() {
	case "document":
		return convertWord(a, name, main)
	case "presentation":
		return convertSlides(a, name, main)
	case "workbook":
		a.fail(refusal.New(refusal.NotText, "the file is a workbook; a copy named .xlsx can be queried"))
	default:
		a.fail(markdown.ErrDamaged)
	}
	return markdown.Document{}
}

// archive reads parts within the limits. It keeps the first error, after which every part is empty.
type archive struct {
	ctx   context.Context
	parts zipparts.Parts
	// These are what is left of each limit.
	xmlBytes, nodes, textBytes int
	err                        error
}

// unreadable is the refusal for an error from the zip or its XML.
func unreadable(err error) error {
	if errors.Is(err, zipparts.ErrTooLarge) {
		return errTooLarge
	}
	return markdown.ErrDamaged
}

func (a *archive) fail(err error) { a.err = cmp.Or(a.err, err) }

// spend takes an amount from what is left of a limit, and reports whether the work can go on.
func (a *archive) spend(left *int, amount int) bool {
	if amount > *left {
		a.fail(errTooLarge)
	} else {
		*left -= amount
	}
	return a.err == nil
}

// copied counts a text against the limit and returns it. It is called wherever
// a few bytes of XML can repeat a text, by naming it again or by nesting it.
func (a *archive) copied(text string) string {
	if !a.spend(&a.textBytes, len(text)) {
		return ""
	}
	return text
}

// decode reads a part, if it is there.
func (a *archive) decode(name string, read func(*zipparts.Decoder) error) {
	part := a.parts.Find(name)
	if part == nil || !a.spend(&a.xmlBytes, int(min(part.UncompressedSize64, maxXMLBytes+1))) {
		return
	}
	err := zipparts.Decode(a.ctx, part, maxTokenBytes, func(d *zipparts.Decoder) error {
		// An attribute that counted as missing could silently drop a link, a clause's number or the notes.
		d.Strict = true
		return read(d)
	})
	if err != nil {
		a.fail(unreadable(err))
	}
}

// part returns a part's top element, or nil if there is no such part.
func (a *archive) part(name string) (top *element) {
	a.decode(name, func(d *zipparts.Decoder) (err error) {
		top, err = a.parse(d)
		return err
	})
	return top
}

func (a *archive) links(part string) (links zipparts.Links) {
	a.decode(zipparts.LinksOf(part), func(d *zipparts.Decoder) error { return links.Read(d, part) })
	return links
}

// nested renders blocks that go inside another one, such as a table's cell or a note.
func (a *archive) nested(write func(*markdown.Writer, *element), container *element) string {
	var w markdown.Writer
	write(&w, container)
	return a.copied(strings.TrimSpace(w.String()))
}

// blanks returns the empty cells that a wider one covers.
func (a *archive) blanks(count int) []string {
	count = min(count, maxSpan)
	if count <= 0 || !a.spend(&a.nodes, count) {
		return nil
	}
	return make([]string, count)
}
