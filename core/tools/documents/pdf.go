package documents

import (
	"context"
	"errors"

	"github.com/hostkeep/hostkeep/core/internal/filetype"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/documents/internal/markdown"
	"github.com/hostkeep/hostkeep/ports"
)

func (d *document) picture(number int) ([]byte, error) {
	if err := d.openPDF(); err != nil {
		return nil, err
	}
	picture, err := d.pdf.Picture(number, pictureSide)
	if err != nil {
		return nil, d.pageFailed(number, err)
	}
	return picture, nil
}

// openPDF opens the file in the engine, unless it is open. A call that the cache can answer never does.
func (d *document) openPDF() (err error) {
	if d.pdf != nil {
		return nil
	} else if d.reader.pdf == nil {
		return refusal.New(refusal.Unavailable, "PDFs are not read here; ask the owner for a copy as DOCX or text")
	}
	d.pdf, err = d.reader.pdf.Open(d.ctx, d.file, d.file.Size)
	switch {
	case errors.Is(err, ports.ErrPDFPassword):
		return filetype.ErrPassword
	case errors.Is(err, ports.ErrPDFDamaged):
		return markdown.ErrDamaged
	case errors.Is(err, ports.ErrPDFLimit):
		return refusal.New(refusal.Failed, "the PDF is damaged, or takes too much time or memory to open; ask the owner to save it again")
	case err != nil:
		return tooSlow(err)
	}
	d.count = d.pdf.Pages()
	return nil
}

func (d *document) closePDF() {
	if d.pdf != nil {
		_ = d.pdf.Close() // nothing was written
		d.pdf = nil
	}
}

// pageFailed closes the PDF, and turns the failure into a refusal.
// A page whose text stops the engine is remembered, so that no search waits for it again.
func (d *document) pageFailed(number int, err error) error {
	d.closePDF()
	if !errors.Is(err, ports.ErrPDFLimit) && !errors.Is(err, ports.ErrPDFDamaged) {
		return tooSlow(err)
	}
	err = refusal.New(refusal.Failed, "page %d is damaged, or takes too much time or memory; leave it out with pages", number)
	if _, hasText := d.bodies[number]; !hasText {
		d.stopped, d.grown = err, true
	}
	return err
}

func tooSlow(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return refusal.New(refusal.Timeout,
			"the PDF was not read in time; the work so far is kept, so call again, or ask for fewer pages")
	}
	return err
}
