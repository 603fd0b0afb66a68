package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/zipparts"
	"github.com/hostkeep/hostkeep/core/refusal"
)

// No XLSX library is used: they cost more at start-up than all the rest of Hostkeep, and
// unpack large sheets to disk by path. Reading the values needs only a small part of the format.

const (
	maxSheetBytes   = 1 << 30
	maxStringsBytes = 256 << 20
	maxStylesBytes  = 32 << 20
	maxIndexBytes   = 8 << 20
	maxSheets       = 2000
)

var errLongRow = refusal.New(refusal.TooLarge, "a row of the workbook is longer than %d MiB", maxRowBytes>>20)

// workbook is what all sheets of an XLSX file share.
type workbook struct {
	ctx   context.Context
	parts zipparts.Parts
	// strings holds the shared strings end to end, and stringStarts where each begins.
	strings      []byte
	stringStarts []uint32
	formats      []cellFormat
	from1904     bool
}

// readWorkbook reads the main sheet and the wanted ones. Empty sheets are left out.
func (f *File) readWorkbook(ctx context.Context, content io.ReaderAt, size int64, wantSheet func(string) bool) error {
	book := &workbook{ctx: ctx, stringStarts: []uint32{0}}
	sheets, err := book.open(content, size)
	if err != nil {
		return err
	}
	if main := findMain(sheets); main > 0 {
		sheets = slices.Concat(sheets[main:main+1], sheets[:main], sheets[main+1:])
	}
	var others []string
	taken := nameSet{mainName: 1}
	for _, sheet := range sheets {
		name := mainName
		if len(f.Tables) > 0 {
			name = taken.add(sheet.name, "sheet")
			if strings.HasPrefix(strings.ToLower(name), "sqlite_") {
				name = taken.add("_"+name, "") // SQLite keeps such names to itself.
			}
			others = append(others, strconv.Quote(name))
			if !wantSheet(name) {
				f.Unread = append(f.Unread, name)
				continue
			}
		}
		switch table, err := sheet.read(f, name); {
		case errors.Is(err, errEmpty):
			others = others[:max(len(others)-1, 0)]
		case err != nil:
			return err
		default:
			f.Tables = append(f.Tables, table)
		}
	}
	if len(f.Tables) == 0 {
		return errEmpty
	} else if len(others) > 0 {
		f.Tables[0].remark("the other sheets are tables too: %s", strings.Join(others, ", "))
	}
	return nil
}

// findMain picks the sheet that has the main table's name, or else the first that is more than a cover page.
func findMain(sheets []*sheet) int {
	named := slices.IndexFunc(sheets, func(s *sheet) bool { return strings.EqualFold(s.name, mainName) })
	if named >= 0 || len(sheets) < 2 {
		return named
	}
	return slices.IndexFunc(sheets, func(s *sheet) bool {
		rows, err := sample(s.scan)
		if err != nil { // Reading the sheet meets the error again, and reports it.
			return !s.hidden && !errors.Is(err, errEmpty)
		}
		return !s.hidden && len(rows) > 1 && slices.ContainsFunc(rows, func(r row) bool { return r.filled() > 1 || r.hasValue() })
	})
}

// open reads everything but the sheets. It lists those, with the hidden ones last.
func (b *workbook) open(content io.ReaderAt, size int64) (_ []*sheet, err error) {
	b.parts, err = zipparts.Open(content, size, math.MaxInt64)
	if errors.Is(err, zipparts.ErrTooLarge) {
		return nil, refusal.New(refusal.TooLarge, "the zip archive has too many entries for a workbook; list_archive shows what it holds")
	} else if err != nil {
		return nil, damaged(err)
	}
	outer, err := b.links("")
	main := outer.ByKind["officeDocument"]
	if path.Base(main) != "workbook.xml" && path.Dir(main) != "xl" || path.Ext(main) != ".xml" {
		return nil, cmp.Or[error](err, refusal.New(refusal.NotText, "the file is a zip archive but no XLSX workbook; "+
			"list_archive shows what it holds, and an .ods or .xlsb must be saved as .xlsx or CSV"))
	}
	inner, err := b.links(main)
	if err := cmp.Or(err, b.require(main)); err != nil {
		return nil, err
	}
	var shown, hidden []*sheet
	err = b.each(main, maxIndexBytes, func(d *zipparts.Decoder) error {
		link, state := inner.ByID[d.Attributes.Get("id")], d.Attributes.Get("state")
		found := &sheet{book: b, name: d.Attributes.Get("name"), part: link.Target, hidden: state != "" && state != "visible"}
		switch {
		case string(d.Name) == "workbookPr":
			b.from1904 = b.from1904 || isTrue(d.Attributes.Raw("date1904"))
		case string(d.Name) != "sheet" || link.Kind != "worksheet": // A chart has no cells.
		case len(shown)+len(hidden) == maxSheets:
			return refusal.New(refusal.TooLarge,
				"the workbook has more than %d sheets; ask the owner for the one that matters", maxSheets)
		case found.hidden:
			hidden = append(hidden, found)
		default:
			shown = append(shown, found)
		}
		return nil
	})
	return slices.Concat(shown, hidden), cmp.Or(err, b.readFormats(inner.ByKind["styles"]), b.readStrings(inner.ByKind["sharedStrings"]))
}

func isTrue(text []byte) bool { return string(text) == "1" || string(text) == "true" }

func (b *workbook) links(part string) (links zipparts.Links, err error) {
	err = b.decode(zipparts.LinksOf(part), maxIndexBytes, func(d *zipparts.Decoder) error { return links.Read(d, part) })
	return links, err
}

func (b *workbook) readStrings(part string) error {
	return b.each(part, maxStringsBytes, func(d *zipparts.Decoder) (err error) {
		if string(d.Name) == "si" {
			b.strings, _, err = appendText(b.strings, d)
			b.stringStarts = append(b.stringStarts, uint32(len(b.strings))) //nolint:gosec // maxStringsBytes bounds it.
		}
		return err
	})
}

// require refuses a workbook that lacks a part.
func (b *workbook) require(name string) error {
	if b.parts.Find(name) == nil {
		return damaged(fmt.Errorf("%s is missing", quote(name)))
	}
	return nil
}

// each visits the elements of a part, if it is there.
func (b *workbook) each(name string, limit uint64, visit func(*zipparts.Decoder) error) error {
	return b.decode(name, limit, func(d *zipparts.Decoder) (err error) {
		for err == nil && d.NextStart() {
			err = visit(d)
		}
		return err
	})
}

// decode reads a part of up to limit bytes, if it is there.
func (b *workbook) decode(name string, limit uint64, read func(*zipparts.Decoder) error) error {
	part := b.parts.Find(name)
	if part == nil {
		return nil
	}
	if part.UncompressedSize64 > limit {
		return refusal.New(refusal.TooLarge,
			"the workbook's part %s expands to more than %d MiB; ask the owner for the sheet as CSV", quote(name), limit>>20)
	}
	return damaged(zipparts.Decode(b.ctx, part, maxRowBytes, read))
}

// damaged turns an error from the zip file or its XML into a refusal.
func damaged(err error) error {
	switch _, refused := errors.AsType[*refusal.Error](err); {
	case err == nil, refused, errors.Is(err, errEnough), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, zipparts.ErrTooLarge):
		return errLongRow
	}
	return refusal.New(refusal.NotText,
		"the workbook is damaged or still being saved (%s); try again, or ask the owner to save it anew", quote(err.Error()))
}
