// Package notebook converts Jupyter notebooks, of formats 3 and 4.
package notebook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/documents/internal/markdown"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/internal/lib/lazy"
)

const (
	// maxBytes has room for many pictures, and is GitHub's limit for a file.
	maxBytes = 100 << 20
	// maxItems counts cells and outputs, of which a few bytes each can make millions.
	maxItems = 200_000
)

var (
	colours  = lazy.Regexp(`\x1b\[[0-9;?]*[A-Za-z]`)
	embedded = lazy.Regexp(`;base64,[A-Za-z0-9+/=]+`)

	errTooLarge    = refusal.New(refusal.TooLarge, "the notebook is too large; search_text and read_file show parts of its JSON")
	errNotNotebook = refusal.New(refusal.NotText,
		"the file is not the JSON of a notebook, as happens after a merge conflict; read_file shows it")
)

type notebook struct {
	Metadata struct {
		Language struct{ Name string } `json:"language_info"`
	}
	Cells      list[cell]
	Worksheets list[worksheet]
}

type worksheet struct{ Cells list[cell] }

type cell struct {
	Type          string `json:"cell_type"`
	Source, Input lines
	Level         int
	Outputs       list[output]
}

type output struct {
	Text      lines
	Traceback list[string]
	Name      string `json:"ename"`
	Value     string `json:"evalue"`
	Data      struct {
		Markdown lines   `json:"text/markdown"`
		Plain    lines   `json:"text/plain"`
		HTML     present `json:"text/html"`
		PNG      present `json:"image/png"`
		JPEG     present `json:"image/jpeg"`
		SVG      present `json:"image/svg+xml"`
	}
}

// list is an array whose items are decoded one at a time, since all at once they can take a hundred times its size.
type list[T any] []byte

func (l *list[T]) UnmarshalJSON(raw []byte) error {
	if raw[0] == '[' {
		*l = bytes.Clone(raw)
	}
	return nil
}

func (l list[T]) each(visit func(T) error) error {
	decoder := json.NewDecoder(bytes.NewReader(l))
	_, _ = decoder.Token() // the bracket, or nothing
	for decoder.More() {
		var item T
		if decoder.Decode(&item) != nil {
			return errNotNotebook
		} else if err := visit(item); err != nil {
			return err
		}
	}
	return nil
}

func join(parts list[string], ending string) (string, error) {
	var out strings.Builder
	err := parts.each(func(part string) error {
		out.WriteString(part + ending)
		return nil
	})
	return out.String(), err
}

// lines is a text that is written whole, or as a list of its lines.
type lines string

func (l *lines) UnmarshalJSON(raw []byte) error {
	if raw[0] != '[' {
		return json.Unmarshal(raw, (*string)(l))
	}
	whole, err := join(raw, "")
	*l = lines(whole)
	return err
}

// present records that a value is there, without keeping it.
type present bool

func (p *present) UnmarshalJSON([]byte) error {
	*p = true
	return nil
}

// Convert gives each cell with its output, and a mention for each picture.
func Convert(file io.ReaderAt, size int64) (markdown.Document, error) {
	book, err := parse(file, size)
	if err != nil {
		return markdown.Document{}, err
	}
	c := &converter{language: text.Cut(markdown.OneLine(book.Metadata.Language.Name), 20)}
	err = book.Cells.each(c.cell)
	if err == nil { // Format 3 has its cells in worksheets.
		err = book.Worksheets.each(func(sheet worksheet) error { return sheet.Cells.each(c.cell) })
	}
	if err != nil {
		return markdown.Document{}, err
	}
	return markdown.Document{Unit: "Cell", Sections: c.sections}, nil
}

type converter struct {
	language string
	sections []string
	items    int
}

func (c *converter) count() error {
	c.items++
	if c.items > maxItems {
		return errTooLarge
	}
	return nil
}

func (c *converter) cell(from cell) error {
	var w markdown.Writer
	switch source := string(cmp.Or(from.Source, from.Input)); from.Type {
	case "code":
		w.Code(c.language, source)
	case "heading":
		w.Heading(from.Level, source)
	default:
		w.Paragraph(embedded().ReplaceAllString(source, ";base64,…"))
	}
	err := from.Outputs.each(func(o output) error {
		o.write(&w)
		return c.count()
	})
	c.sections = append(c.sections, w.String())
	return cmp.Or(err, c.count())
}

func parse(file io.ReaderAt, size int64) (book notebook, err error) {
	document, err := text.Open(file, size, "")
	if err != nil {
		return book, markdown.ErrDamaged
	}
	r, err := document.Unmasked()
	if err != nil {
		return book, err
	}
	raw, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	switch {
	case err != nil:
		return book, err
	case len(raw) > maxBytes:
		return book, errTooLarge
	case json.Unmarshal(raw, &book) != nil || book.Cells == nil && book.Worksheets == nil:
		return book, errNotNotebook
	}
	return book, nil
}

func (o output) write(w *markdown.Writer) {
	traceback, _ := join(o.Traceback, "\n") // a traceback that is not text is left out
	switch data := o.Data; {
	case bool(data.PNG || data.JPEG || data.SVG):
		w.Paragraph("[picture]")
	case data.Markdown != "":
		w.Paragraph(string(data.Markdown))
	case bool(data.HTML) && data.Plain == "":
		w.Paragraph("[HTML output]")
	case o.Name != "" && traceback == "":
		w.Code("output", o.Name+": "+o.Value)
	default:
		w.Code("output", asShown(cmp.Or(string(data.Plain), string(o.Text), traceback)))
	}
}

// asShown returns output as a terminal leaves it: without colour codes, or what a progress bar has written over.
func asShown(printed string) string {
	var out strings.Builder
	for line := range strings.Lines(colours().ReplaceAllString(printed, "")) {
		line = strings.TrimRight(line, "\r\n")
		out.WriteString(line[strings.LastIndexByte(line, '\r')+1:] + "\n")
	}
	return out.String()
}
