// Package documents has read_document, which gives PDFs, text documents, slides and notebooks as Markdown.
//
// Start with documents.go. document.go is one open file, and pdf.go and ahead.go fetch a PDF's pages.
// The packages under internal convert one family of formats each.
package documents

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/contenthash"
	"github.com/hostkeep/hostkeep/core/internal/filetype"
	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

// Reader converts documents, and remembers the result for a while. It is safe for concurrent use.
type Reader struct {
	pdf   ports.PDFEngine
	cache *contenthash.Cache[cacheKey, conversion]
}

// New returns a Reader. With a nil engine it reads every format but PDF.
func New(pdf ports.PDFEngine) *Reader {
	return &Reader{pdf, &contenthash.Cache[cacheKey, conversion]{MaxBytes: 128 << 20, Idle: 30 * time.Minute}}
}

type arguments struct {
	Path   string `arg:"path,required"`
	Pages  string `arg:"pages" help:"Pages, slides or cells, like 3 or 2-5."`
	Image  bool   `arg:"image" help:"A PDF's pages as pictures."`
	Offset int    `arg:"offset" help:"First line, from 1."`
}

// Tool returns read_document.
func (r *Reader) Tool() core.Tool {
	return core.Reader(core.Spec{
		Name:        "read_document",
		Description: "Read a PDF, DOCX, PPTX, ODT or notebook as Markdown. If it is long, go on from next_offset.",
	}, r.read)
}

func (r *Reader) read(ctx context.Context, call *core.Call, args arguments) (core.Answer, error) {
	path, err := call.Path(args.Path)
	if err != nil {
		return core.Answer{}, err
	}
	if args.Offset < 0 {
		return core.Answer{}, refusal.New(refusal.InvalidArgument, "offset cannot be negative; for a document's end, use pages")
	}
	file, err := call.Project.Open(path)
	if err != nil {
		return core.Answer{}, err
	}
	defer file.Close()
	ctx, cancel := context.WithTimeout(ctx, documentTime)
	defer cancel()
	d, err := r.open(ctx, file, call.Offers)
	if err != nil {
		return core.Answer{}, err
	}
	defer d.close()
	wanted, err := d.parsePages(args.Pages)
	switch {
	case err != nil:
		return core.Answer{}, err
	case args.Image:
		return pictures(d, wanted, call.Redactor())
	}
	answer, err := lines(d, wanted, max(args.Offset, 1), call)
	if d.unit == "" && args.Pages != "" {
		answer = answer.Note("this format has no fixed pages, so pages was not used; offset counts lines")
	}
	return answer, err
}

// Markdown returns a whole document, with the same lines as read_document gives, masked by the
// redactor. whole is false if a page has no text or could not be read. Errors are refusals.
func (r *Reader) Markdown(ctx context.Context, file ports.File, redactor redact.Redactor) (markdown string, whole bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, documentTime)
	defer cancel()
	d, err := r.open(ctx, file, func(tool string) bool { return tool == "query_data" })
	if err != nil {
		return "", false, err
	}
	defer d.close()
	if d.stopped != nil {
		return "", false, d.stopped
	}
	if err := d.convertPages(span{1, d.count}, documentTime); err != nil {
		return "", false, err
	}
	var out strings.Builder
	whole = true
	for s, err := range d.sections(span{1, d.count}, redactor) {
		if err != nil {
			return "", false, err
		}
		out.WriteString(s.markdown)
		whole = whole && !s.unread
	}
	return out.String(), whole, nil
}

// lines answers with the lines from offset on that fit, and converts no more pages than that takes.
func lines(d *document, wanted span, offset int, call *core.Call) (core.Answer, error) {
	out := core.Lines{Budget: call.Limits.AnswerBytes}
	var shown span
	var unread, number, next int
sections:
	for s, err := range d.sections(wanted, call.Redactor()) {
		if err != nil {
			return core.Answer{}, err
		}
		for line := range strings.Lines(s.markdown) {
			number++
			if number < offset {
				continue
			} else if !out.Add(strings.TrimSuffix(line, "\n")) {
				next = number
				break sections
			}
			if s.unread && shown.last != s.number {
				unread++
			}
			shown = span{cmp.Or(shown.first, s.number), s.number}
		}
	}
	answer := core.Answer{Payload: []core.Block{core.Verbatim(out.Answer().Payload[0].Text)}}
	switch {
	case number == 0:
		return answer.Note("the document has no text"), nil
	case number < offset:
		return answer.Note("this text has only %d lines", number), nil
	case d.unit != "":
		answer = d.withPosition(answer, shown)
	}
	if next != 0 {
		answer = answer.With("next_offset", strconv.Itoa(next))
		if offset > 1 {
			d.readAhead(span{wanted.first, shown.last}, wanted)
		}
	}
	if unread > 0 {
		answer = answer.Note("no text could be read from %d of these pages, as happens with a scan; "+
			"image: true shows pages as pictures", unread)
	}
	return answer, nil
}

const (
	// pictureSide is the most pixels that models take without scaling.
	pictureSide = 1568
	maxPictures = 4
)

// pictures answers with pages as images. A page that holds a secret is left out, since a picture cannot be masked.
func pictures(d *document, wanted span, redactor redact.Redactor) (answer core.Answer, err error) {
	if d.key.kind != filetype.PDF {
		return answer, refusal.New(refusal.InvalidArgument, "only a PDF's pages can be shown as pictures; leave out image")
	}
	shown := span{wanted.first, min(wanted.last, wanted.first+maxPictures-1)}
	for s, err := range d.sections(shown, redactor) {
		if err != nil {
			return answer, err
		}
		if s.masked {
			answer = answer.Note("page %d holds a private key or a token, so it is given only as text; leave out image", s.number)
			continue
		}
		picture, err := d.picture(s.number)
		if err != nil {
			return answer, err
		}
		answer.Payload = append(answer.Payload, core.Block{Image: picture, MediaType: "image/jpeg"})
	}
	if shown.last < wanted.last {
		answer = answer.Note("an answer has at most %d pictures; go on with pages: %s", maxPictures, span{shown.last + 1, wanted.last})
	}
	return d.withPosition(answer, shown), nil
}

func (d *document) withPosition(answer core.Answer, shown span) core.Answer {
	return answer.With("pages", fmt.Sprintf("%s of %d", shown, d.count))
}

// span is a run of pages, slides or cells, from 1.
type span struct{ first, last int }

func (s span) String() string {
	if s.first == s.last {
		return strconv.Itoa(s.first)
	}
	return fmt.Sprintf("%d-%d", s.first, s.last)
}

// parsePages takes 3, 2-5 or 7-, and stops a range at the document's end.
func (d *document) parsePages(written string) (span, error) {
	if written == "" || d.unit == "" {
		return span{1, d.count}, nil
	}
	from, to, isRange := strings.Cut(strings.ReplaceAll(written, " ", ""), "-")
	first, firstErr := strconv.Atoi(from)
	last, lastErr := first, error(nil)
	if isRange {
		last, lastErr = strconv.Atoi(cmp.Or(to, strconv.Itoa(max(d.count, first))))
	}
	switch {
	case firstErr != nil || lastErr != nil || first < 1 || last < first:
		return span{}, refusal.New(refusal.InvalidArgument, "pages is one number from 1, or one range, like 3 or 2-5")
	case first > d.count:
		return span{}, refusal.New(refusal.InvalidArgument,
			"the document ends with %s %d; ask for pages up to that", strings.ToLower(d.unit), d.count)
	}
	return span{first, min(last, d.count)}, nil
}
