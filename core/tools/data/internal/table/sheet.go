package table

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/zipparts"
)

// sheet is one sheet of a workbook, and the state of its latest scan.
type sheet struct {
	book       *workbook
	name, part string
	hidden     bool

	row row
	// size is how many bytes the row has so far.
	lastLine, nextColumn, size int
	// text holds the row's values, other than shared strings.
	text []byte
	// unsaved are formulas without a result, and merged the areas that span rows.
	unsaved, merged finding
}

func (s *sheet) read(file *File, name string) (*Table, error) {
	table := file.newTable("XLSX sheet "+quote(s.name), "row")
	table.Name = name
	err := table.readGrid(s.book.ctx, s.scan)
	if s.unsaved.count > 0 {
		table.remark("NULL stands for %s saved without a result, first in row %d; a spreadsheet program computes them when it saves",
			count(s.unsaved.count, "formula"), s.unsaved.line)
	}
	if s.merged.count > 0 {
		table.remark("cells that are merged across rows (%s, first %s) have their value in the top row only",
			count(s.merged.count, "area"), quote(s.merged.text))
	}
	return table, err
}

func (s *sheet) scan(visit func(row) error) error {
	s.row, s.lastLine, s.unsaved, s.merged = row{}, 0, finding{}, finding{}
	endRow := func() error {
		if len(s.row.cells) == 0 {
			return nil
		}
		s.row.afterGap, s.lastLine = s.row.line > s.lastLine+1, s.row.line
		return cmp.Or(s.book.ctx.Err(), visit(s.row))
	}
	err := s.book.each(s.part, maxSheetBytes, func(d *zipparts.Decoder) (err error) {
		switch string(d.Name) {
		case "row":
			err = endRow()
			s.row = row{line: max(wholeNumber(d.Attributes.Raw("r")), s.row.line+1), cells: s.row.cells[:0]}
			s.text, s.nextColumn, s.size = s.text[:0], 0, 0
		case "c":
			err = s.readCell(d)
		case "mergeCell":
			const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
			from, to, isRange := strings.Cut(d.Attributes.Get("ref"), ":")
			if isRange && strings.TrimLeft(from, letters) != strings.TrimLeft(to, letters) {
				s.merged.add(d.Attributes.Raw("ref"), 0)
			}
		}
		return err
	})
	if err := cmp.Or(s.book.require(s.part), err); err != nil {
		return err
	}
	return endRow()
}

// readCell consumes a cell, and puts it in the column that its reference names, or else in the next one.
func (s *sheet) readCell(d *zipparts.Decoder) error {
	column := 0
	for _, letter := range d.Attributes.Raw("r") {
		if letter-'A' < 26 && column <= maxColumns {
			column = column*26 + int(letter-'A') + 1
		}
	}
	column--
	if column < 0 {
		column = s.nextColumn
	}
	s.nextColumn = column + 1
	kind, style, start := string(d.Attributes.Raw("t")), wholeNumber(d.Attributes.Raw("s")), len(s.text)
	text, hasFormula, err := appendText(s.text, d)
	if err != nil {
		return err
	}
	s.text, text = text, text[start:]
	if len(text) == 0 {
		if hasFormula && kind != "str" {
			s.unsaved.add(nil, s.row.line)
		}
		return nil
	}
	value, err := s.book.cell(bytes.TrimSpace(text), kind, style)
	s.size += max(len(text), len(value.text))
	switch {
	case s.size > maxRowBytes:
		return errLongRow
	case err != nil || value.kind == absent:
		return err
	case column >= maxColumns:
		return errTooWide
	}
	s.row.cells = withCell(s.row.cells, column, value)
	return nil
}

// cell interprets a stored value by its kind: s is a shared string, b a truth value, d a date and n a number.
func (b *workbook) cell(text []byte, kind string, style int) (cell, error) {
	switch kind {
	case "s":
		index := wholeNumber(text)
		if index < 0 || index+1 >= len(b.stringStarts) {
			return cell{}, damaged(errors.New("a cell names a text that is not there"))
		}
		text = bytes.TrimSpace(b.strings[b.stringStarts[index]:b.stringStarts[index+1]])
	case "b":
		text = strconv.AppendBool(nil, isTrue(text))
	case "d":
		text = bytes.Replace(bytes.TrimSuffix(text, []byte("Z")), []byte("T"), []byte(" "), 1)
		text = bytes.TrimSuffix(text, []byte(" 00:00:00"))
	case "", "n":
		style = max(style, 0)
		if style < len(b.formats) {
			return b.formats[style].apply(text, b.from1904), nil
		}
		return cell{text, numeric}, nil
	}
	return typedCell(text), nil
}
