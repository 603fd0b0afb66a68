package table

import (
	"bytes"
	"errors"
	"slices"

	"github.com/hostkeep/hostkeep/internal/lib/lazy"
)

const (
	// preambleRows is how far down a header is looked for.
	preambleRows = 200
	// evidenceRows is how many rows below a possible header are compared with it.
	evidenceRows = 10
	sampleBytes  = 1 << 20
)

var (
	// metadataStart is how a comment, a hint to Excel or a code fence starts.
	metadataStart = lazy.Regexp("^(#[ #]|#TYPE |(?i:sep)=|```)")
	unit          = lazy.Regexp(`^(\D|[ms^][23]){1,24}$`)
	plainWord     = lazy.Regexp(`^[\pL ]{4,}$`)
)

// errEnough ends a scan early.
var errEnough = errors.New("the sample is complete")

// scanner visits the rows of a CSV file or a sheet that are not empty.
type scanner func(visit func(row) error) error

// sample copies the first rows. It fails with errEmpty if there are none.
func sample(scan scanner) (rows []row, err error) {
	size := 0
	err = scan(func(r row) error {
		rows = append(rows, r.clone())
		for _, c := range r.cells {
			size += len(c.text)
		}
		if len(rows) > preambleRows+evidenceRows || size > sampleBytes {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return rows, nil
	} else if err == nil && len(rows) == 0 {
		return nil, errEmpty
	}
	return rows, err
}

// below returns the rows that the one at an index is compared with.
func below(rows []row, at int) []row {
	return rows[min(at+1, len(rows)):min(at+1+evidenceRows, len(rows))]
}

// findHeader returns the index of the table's first row: 0, unless there is evidence that a later row starts the table.
func findHeader(rows []row) (header int) {
	for i := 1; i < min(len(rows)-1, preambleRows); i++ {
		if startsTable(rows[:i], rows[i], below(rows, i)) {
			header = i
		}
	}
	return header
}

// startsTable reports whether the rows above look like no table, and something sets the first row off from them.
func startsTable(above []row, first row, rest []row) bool {
	const maxWideRows = 3
	widest := slices.MaxFunc(rest, func(a, b row) int { return len(a.cells) - len(b.cells) })
	width := min(first.extent(), len(widest.cells))
	// remarks says that each row above is a single cell, and values that a wider one has a number or a date.
	remarks, values, wide := true, false, 0
	for _, r := range above {
		if r.isMetadata() {
			continue
		} else if r.filled() > 2 {
			wide++
		}
		// A header may lack its first names, as pandas writes it, but it runs on to the table's edge.
		isFull := r.extent() >= width && (!r.hasHoles() || r.filled() >= first.filled())
		isHeader := isFull && (r.filled() > 1 || !first.afterGap || width == 1)
		if isHeader || wide > maxWideRows {
			return false
		}
		remarks = remarks && r.filled() == 1
		values = values || r.filled() > 1 && r.hasValue()
	}
	last := above[len(above)-1]
	// A header such as "# of items" starts as a comment does.
	if last.filled() == width && width > 1 && last.first()[0] == '#' && !first.afterGap && !labelsValues(first, rest) {
		return false
	}
	setOff := remarks && (first.afterGap || last.isMetadata() || width > 2)
	if isData(first, rest) {
		return setOff && len(last.cells) < max(width, 2)
	}
	return setOff || first.afterGap || !values && labelsValues(first, rest)
}

// countKinds counts the numbers and dates in a column of rows, and the other texts.
func countKinds(rows []row, column int) (values, words int) {
	for _, r := range rows {
		if column < len(r.cells) && r.cells[column].isValue() {
			values++
		} else if column < len(r.cells) && r.cells[column].isWord() {
			words++
		}
	}
	return values, words
}

// labelsValues reports whether a row has a word where the rows below have numbers or dates.
func labelsValues(first row, rest []row) bool {
	for i, c := range first.cells {
		if values, words := countKinds(rest, i); c.isWord() && values >= max(words, 1) {
			return true
		}
	}
	return false
}

// isData reports whether a table's first row has values like those below, and so is no header.
// Years and dates can head columns of other values.
func isData(first row, rest []row) bool {
	found := false
	for i, c := range first.cells {
		if !c.isValue() {
			continue
		}
		if len(rest) > 0 && i < len(rest[0].cells) && rest[0].cells[i].kind != absent && isDate(c.text) != isDate(rest[0].cells[i].text) {
			return false
		}
		aboveYears := len(rest) > 0 && !slices.ContainsFunc(rest, func(r row) bool { return i >= len(r.cells) || !r.cells[i].isYear() })
		found = found || !c.isYear() || aboveYears
	}
	return found && !labelsValues(first, rest)
}

// mayBeHeader reports whether the row below a header is all words, and has one where the header has none.
// The first column is not counted, since it often has no name.
func mayBeHeader(header, next row) bool {
	names := row{cells: header.cells[1:]}
	return names.filled() < next.extent()-1 && next.filled() == next.extent() && !next.hasValue()
}

// findUnits returns the cells of a row of units, such as "kg": short words above numbers or dates, in a row without values.
func findUnits(r row, rest []row) (units row) {
	for i, c := range r.cells {
		if values, words := countKinds(rest, i); values > max(4*words, 1) && unit().Match(c.text) {
			units = row{line: r.line, cells: withCell(units.cells, i, c)}
		}
	}
	// Among other cells, a word such as "pending" is more likely data.
	inDoubt := units.filled() < r.filled() && slices.ContainsFunc(units.cells, func(c cell) bool { return plainWord().Match(c.text) })
	if inDoubt || len(r.cells) < 2 || r.hasValue() || !slices.ContainsFunc(units.cells, cell.isWord) {
		return row{}
	}
	return units
}

// isMetadata reports whether a row is a comment or a hint for a program, or reads like "Account:", "1234".
func (r row) isMetadata() bool {
	colon := []byte(":")
	isDetail := r.filled() == 2 && bytes.HasSuffix(r.first(), colon) && !bytes.HasSuffix(r.cells[r.extent()-1].text, colon)
	return isDetail || metadataStart().Match(r.first())
}
