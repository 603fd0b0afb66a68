package pdfium

import (
	"math"
	"unicode"
	"unicode/utf16"

	faults "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/hostkeep/hostkeep/ports"
)

// isBreak reports whether c is what the engine gives for a hyphen that breaks a word. No line end follows it.
func isBreak(c rune) bool { return c == 2 || c == 0xfffe }

// page is a loaded page and its characters. It keeps the first error, after which it reads as empty.
type page struct {
	*reader
	page       requests.Page
	characters references.FPDF_TEXTPAGE
	count      int
	// joined says that the page has been added to the form.
	joined bool
	err    error
}

func (r *reader) text(index int) (text ports.PDFText, err error) {
	loaded, err := r.engine.FPDF_LoadPage(&requests.FPDF_LoadPage{Document: r.document, Index: index})
	if err != nil {
		return text, err
	}
	//nolint:errcheck // A broken instance fails the next call too.
	defer r.engine.FPDF_ClosePage(&requests.FPDF_ClosePage{Page: loaded.Page})
	p := &page{reader: r, page: requests.Page{ByReference: &loaded.Page}}
	characters, err := r.engine.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: p.page})
	if err != nil {
		return text, err
	}
	defer r.engine.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: characters.TextPage}) //nolint:errcheck // As above.
	count, err := r.engine.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: characters.TextPage})
	if err != nil {
		return text, err
	} else if count.Count < 0 {
		return text, faults.ErrPage
	}
	p.characters, p.count = characters.TextPage, count.Count
	text.Lines = p.lines()
	p.addAnnotations(&text)
	return text, p.err
}

// ok notes an error, and reports whether there has been none.
func (p *page) ok(err error) bool {
	if p.err == nil {
		p.err = err
	}
	return p.err == nil
}

// lines gathers the characters into words and lines. A word
// that a hyphen breaks is made whole, and stays on the line where it starts.
func (p *page) lines() (lines [][]ports.PDFWord) {
	var line []ports.PDFWord
	var word []uint16
	var first, last, turns int
	broken := false
	all := append(p.all(), '\n')
	for i, c := range all {
		switch {
		case isBreak(c):
			broken = len(word) > 0
		case unicode.IsSpace(c):
			if len(word) > 0 {
				if len(line) == 0 {
					turns = p.quarterTurns(first)
				}
				line = append(line, ports.PDFWord{Text: string(utf16.Decode(word)), PDFBox: p.box(first, last, turns)})
			}
			if len(line) > 0 && (broken || c == '\n') {
				lines, line = append(lines, line), nil
			}
			word, broken = word[:0], false
		case !unicode.IsControl(c):
			if len(word) == 0 {
				first = i
			}
			if !broken {
				last = i
			} else if isBreak(all[i-1]) && !unicode.IsLower(c) {
				word = append(word, '-') // as in a name or a reference number
			}
			if utf16.IsSurrogate(c) {
				word = append(word, uint16(c))
			} else {
				word = utf16.AppendRune(word, c)
			}
		}
	}
	return lines
}

// all returns the page's characters by their indexes.
func (p *page) all() []rune {
	got, err := p.engine.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: p.characters, Count: p.count})
	if !p.ok(err) {
		return nil
	}
	all := []rune(got.Text)
	if len(all) == p.count {
		return all
	}
	// The whole text leaves some characters out, and then only the slow way keeps the indexes.
	all = all[:0]
	for i := range p.count {
		one, err := p.engine.FPDFText_GetUnicode(&requests.FPDFText_GetUnicode{TextPage: p.characters, Index: i})
		if !p.ok(err) {
			return nil
		}
		all = append(all, rune(one.Unicode))
	}
	return all
}

// quarterTurns is how often the page must be turned clockwise for a character to be upright.
func (p *page) quarterTurns(index int) int {
	got, err := p.engine.FPDFText_GetCharAngle(&requests.FPDFText_GetCharAngle{TextPage: p.characters, Index: index})
	if !p.ok(err) {
		return 0
	}
	return (4 - int(math.Round(float64(got.CharAngle)/(math.Pi/2)))) % 4
}

// box returns the box around two characters, after that many quarter turns of the page.
func (p *page) box(first, last, turns int) ports.PDFBox {
	a, b := p.characterBox(first), p.characterBox(last)
	box := ports.PDFBox{Left: min(a.Left, b.Left), Right: max(a.Right, b.Right), Bottom: min(a.Bottom, b.Bottom), Top: max(a.Top, b.Top)}
	return turned(box, turns)
}

func turned(box ports.PDFBox, turns int) ports.PDFBox {
	for range turns {
		box = ports.PDFBox{Left: box.Bottom, Right: box.Top, Bottom: -box.Right, Top: -box.Left}
	}
	return box
}

func (p *page) characterBox(index int) ports.PDFBox {
	got, err := p.engine.FPDFText_GetLooseCharBox(&requests.FPDFText_GetLooseCharBox{TextPage: p.characters, Index: index})
	if !p.ok(err) {
		return ports.PDFBox{}
	}
	return ports.PDFBox{Left: got.Rect.Left, Right: got.Rect.Right, Bottom: got.Rect.Bottom, Top: got.Rect.Top}
}
