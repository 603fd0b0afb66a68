package table

import (
	"bytes"
	"slices"
)

// cell is one value as the file spells it.
type cell struct {
	text []byte
	kind cellKind
}

type cellKind uint8

const (
	absent cellKind = iota
	// typed is text, which may turn out to be a number, a date or a truth value.
	typed
	// numeric is marked as a number by JSON or XLSX, so its decimal mark is a point.
	numeric
	// nested is a JSON object or array.
	nested
)

// row is one record. A scanner reuses its memory, so it is valid only until its visitor returns.
type row struct {
	line  int
	cells []cell
	// afterGap says that an empty row lies above.
	afterGap bool
}

// withCell sets a cell, and adds absent ones before it as needed.
func withCell(cells []cell, at int, c cell) []cell {
	for len(cells) <= at {
		cells = append(cells, cell{})
	}
	cells[at] = c
	return cells
}

// isValue reports whether a cell is a number or a date.
func (c cell) isValue() bool {
	_, isNumber := parseNumber(bytes.TrimSpace(c.text))
	return isNumber || isDate(c.text)
}

func (c cell) isYear() bool {
	year := wholeNumber(c.text)
	return year >= 1900 && year <= 2100
}

// isWord reports whether a cell is text that is neither a value nor a sign of a missing one.
func (c cell) isWord() bool { return wordOf(bytes.TrimSpace(c.text)) != missingWord && !c.isValue() }

func (r row) hasValue() bool { return slices.ContainsFunc(r.cells, cell.isValue) }

// filled counts the cells that are not absent.
func (r row) filled() (n int) {
	for i := range r.cells {
		if r.cells[i].kind != absent {
			n++
		}
	}
	return n
}

// extent is the row's width without the empty cells at its end.
func (r row) extent() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1].kind == absent {
		n--
	}
	return n
}

// hasHoles reports whether an absent cell lies between two filled ones.
func (r row) hasHoles() bool {
	return r.filled() < r.extent()-slices.IndexFunc(r.cells, func(c cell) bool { return c.kind != absent })
}

// first returns the text of the first filled cell.
func (r row) first() []byte {
	for i := range r.cells {
		if r.cells[i].kind != absent {
			return bytes.TrimSpace(r.cells[i].text)
		}
	}
	return nil
}

func (r row) clone() row {
	r.cells = slices.Clone(r.cells)
	for i := range r.cells {
		r.cells[i].text = bytes.Clone(r.cells[i].text)
	}
	return r
}

// excerpt joins the start of a row for a message, and gives the row's line.
func (r row) excerpt() (text []byte, line int) {
	var parts [][]byte
	for _, c := range r.cells {
		if c.kind != absent && len(parts) < 12 {
			parts = append(parts, c.text[:min(len(c.text), 100)])
		}
	}
	return bytes.Join(parts, []byte(", ")), r.line
}
