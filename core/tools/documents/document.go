package documents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core/internal/contenthash"
	"github.com/hostkeep/hostkeep/core/internal/filetype"
	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/documents/internal/markdown"
	"github.com/hostkeep/hostkeep/core/tools/documents/internal/notebook"
	"github.com/hostkeep/hostkeep/core/tools/documents/internal/office"
	"github.com/hostkeep/hostkeep/core/tools/documents/internal/pdftext"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	maxFileBytes = 2 << 30
	// documentTime ends a call before clients give up on it.
	documentTime = 50 * time.Second
	// keySections is how many sections back a private key may have begun.
	keySections = 2

	noText      = "[no text]\n"
	damagedPage = "[damaged]\n"
)

type cacheKey struct {
	kind    filetype.Kind
	content uint64
}

// conversion is what is known of one document's text. The copy in the cache is never changed.
type conversion struct {
	// unit is Page, Slide or Cell, or empty for a document that is one section.
	unit  string
	count int
	// bodies has the sections by number. A PDF's are converted as they are asked for.
	bodies map[int]string
	bytes  int
	// refused says why the document cannot be opened, and stopped why a PDF could not be read to its end.
	refused, stopped error
}

// document is a conversion that one call reads, and may add to.
type document struct {
	conversion
	reader *Reader
	ctx    context.Context
	file   *contenthash.File
	key    cacheKey
	pdf    ports.PDF
	// grown says that the cache does not have all of the conversion.
	grown bool
}

// open returns a file's conversion, from the cache if it is there. The document is usable until ctx ends.
func (r *Reader) open(ctx context.Context, file ports.File, offers func(string) bool) (*document, error) {
	kind, err := readable(file, offers)
	if err != nil {
		return nil, err
	}
	content, err := contenthash.Read(ctx, file, file.Info().Size)
	if err != nil {
		return nil, err
	}
	d := &document{reader: r, ctx: ctx, file: content, key: cacheKey{kind, content.Sum}}
	if known, found := r.cache.Get(d.key); found {
		d.conversion = known
		d.bodies = maps.Clone(known.bodies)
		return d, d.refused
	}
	d.refused = d.convert()
	// Only these refusals are worth remembering. Other failures may not happen again.
	d.grown = d.refused == nil || refusal.Is(d.refused, refusal.NotText, refusal.TooLarge)
	if d.refused != nil {
		d.close()
		return nil, cmp.Or(content.Err(), d.refused)
	}
	return d, nil
}

// readable returns a file's kind, and refuses one that is not read as a document.
func readable(file ports.File, offers func(string) bool) (filetype.Kind, error) {
	info := file.Info()
	kind := filetype.Of(info.Name, file)
	switch {
	case info.Size == 0:
		return kind, refusal.New(refusal.NotText, "the file is empty; if it is still being saved or downloaded, try again later")
	case info.Size > maxFileBytes:
		return kind, refusal.New(refusal.TooLarge, "the file is over %d bytes; ask the owner to split it", int64(maxFileBytes))
	case kind == filetype.PDF, kind == filetype.Office, kind == filetype.Notebook:
		return kind, nil
	case kind != filetype.Other:
		return kind, kind.NotText(offers)
	case filetype.IsZip(file):
		return filetype.Office, nil
	case filetype.Named(info.Name) == filetype.Other:
		return kind, refusal.New(refusal.NotText, "the file is no PDF, DOCX, PPTX, ODT or notebook; read_file reads text")
	}
	return kind, refusal.New(refusal.NotText, "the file is damaged, or is not what its name says; "+
		"read_file shows it if it is text, such as RTF or a saved web page")
}

func (d *document) convert() (err error) {
	d.bodies = map[int]string{}
	var converted markdown.Document
	switch d.key.kind {
	case filetype.PDF:
		d.unit = "Page"
		return d.openPDF()
	case filetype.Notebook:
		converted, err = notebook.Convert(d.file, d.file.Size)
	default:
		converted, err = office.Convert(d.ctx, d.file, d.file.Size)
	}
	d.unit, d.count = converted.Unit, len(converted.Sections)
	for i, body := range converted.Sections {
		d.add(i+1, body)
	}
	return err
}

func (d *document) add(number int, body string) {
	const overhead = 64
	d.bodies[number], d.grown = body, true
	d.bytes += len(body) + overhead
}

// close hands what was converted to the cache.
func (d *document) close() {
	d.closePDF()
	if d.grown && d.file.Err() == nil {
		d.reader.cache.Put(d.key, d.conversion, int64(d.bytes))
	}
}

// section is a page, slide or cell under its heading, as a client may see it.
type section struct {
	number   int
	markdown string
	// unread is set for a PDF's page that gave no text, and masked for a section that holds a secret.
	unread, masked bool
}

// sections yields the wanted sections, masked. It also reads the ones just before, where a private key may begin.
func (d *document) sections(wanted span, redactor redact.Redactor) iter.Seq2[section, error] {
	return func(yield func(section, error) bool) {
		for number := max(wanted.first-keySections, 1); number <= wanted.last; number++ {
			body, err := d.body(number)
			if err != nil && number < wanted.first && d.ctx.Err() == nil {
				continue
			} else if err != nil {
				yield(section{}, err)
				return
			}
			// The headings are kept from the redactor, so that they cannot end a key.
			secrets := redactor.Find(body)
			if number < wanted.first {
				continue
			}
			s := section{number: number, masked: len(secrets) > 0}
			s.unread = d.key.kind == filetype.PDF && (body == noText || body == damagedPage)
			s.markdown = markdown.Finish(redact.Apply(body, secrets))
			if d.unit != "" {
				s.markdown = fmt.Sprintf("## %s %d\n\n%s\n", d.unit, number, s.markdown)
			}
			if !yield(s, nil) {
				return
			}
		}
	}
}

// body returns a section's text. It converts a PDF's page that is not known yet.
func (d *document) body(number int) (string, error) {
	if body, known := d.bodies[number]; known {
		return body, nil
	}
	if d.bytes > markdown.MaxBytes {
		return "", refusal.New(refusal.TooLarge, "the document has over %d bytes of text; ask the owner to split it", markdown.MaxBytes)
	}
	if err := d.openPDF(); err != nil {
		return "", err
	}
	page, err := d.pdf.Text(number)
	body := pdftext.Markdown(page)
	switch {
	case errors.Is(err, ports.ErrPDFDamaged):
		body = damagedPage
	case err != nil:
		return "", d.pageFailed(number, err)
	case strings.TrimSpace(body) == "":
		body = noText
	}
	d.add(number, body)
	return body, nil
}
