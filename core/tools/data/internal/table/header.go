package table

import (
	"bytes"
	"errors"
	"slices"

	"github.com/hostkeep/hostkeep/internal/lib/lazy"
)

const (
	preambleRows = 200
	// evidenceRows is how many of the rows below one say what its columns hold.
	evidenceRows = 10
	sampleBytes  = 1 << 20
)

var (
	// asideStart is how a comment, a hint to Excel or a code fence starts.
	asideStart = lazy.Regexp("^(#[ #]|#TYPE |(?i:sep)=|```)")
	unit       = lazy.Regexp(`^(\D|[ms^][23]){1,24}$`)
	plainWord  = lazy.Regexp(`^[\pL ]{4,}$`)
)

// errEnough ends a scan early.
var errEnough = errors.New("the sample is complete")

// scanner visits the rows of a CSV file or a sheet that are not empty.
type scanner func(visit func(row) error) error

// sample copies the first rows, of which there must be one.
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

func below(rows []row, at int) []row {
	return rows[min(at+1, len(rows)):min(at+1+evidenceRows, len(rows))]
}

// findHeader returns the table's first row. That is the file's, unless a later one is shown to be.
func findHeader(rows []row) (header int) {
	for i := 1; i < min(len(rows)-1, preambleRows); i++ {
		if startsTable(rows[:i], rows[i], below(rows, i)) {
			header = i
		}
	}
	return header
}

// startsTable asks two things: the rows above look like no table, and something sets the first row off from them.
func startsTable(above []row, first row, rest []row) bool {
	const maxWideRows = 3
	widest := slices.MaxFunc(rest, func(a, b row) int { return len(a.cells) - len(b.cells) })
	width := min(first.extent(), len(widest.cells))
	remarks, values, wide := true, false, 0
	for _, r := range above {
		if r.isAside() {
			continue
		} else if r.filled() > 2 {
			wide++
		}
		// A header may lack its first names, as pandas writes it, but it runs on to the table's edge.
		isHeader := r.extent() >= width && (!r.hasHoles() || r.filled() >= first.filled()) && (r.filled() > 1 || !first.afterGap || width == 1)
		if isHeader || wide > maxWideRows {
			return false
		}
		remarks, values = remarks && r.filled() == 1, values || r.filled() > 1 && r.hasValue()
	}
	last := above[len(above)-1]
	// A header can start as a comment does.
	if last.filled() == width && width > 1 && last.first()[0] == '#' && !first.afterGap && !namesValues(first, rest) {
		return false
	}
	setOff := remarks && (first.afterGap || last.isAside() || width > 2)
	if isData(first, rest) {
		return setOff && len(last.cells) < max(width, 2)
	}
	return setOff || first.afterGap || !values && namesValues(first, rest)
}

// tally counts the numbers and dates in a column of rows, and the other texts.
func tally(rows []row, column int) (values, words int) {
	for _, r := range rows {
		if column < len(r.cells) && r.cells[column].isValue() {
			values++
		} else if column < len(r.cells) && r.cells[column].isWord() {
			words++
		}
	}
	return values, words
}

// namesValues reports whether a row has a word where the rows below have numbers or dates.
func namesValues(first row, rest []row) bool {
	for i, c := range first.cells {
		if values, words := tally(rest, i); c.isWord() && values >= max(words, 1) {
			return true
		}
	}
	return false
}

// isData reports whether a table's first row has values like those below, and so is no header. Years and dates can head columns of other values.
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
	return found && !namesValues(first, rest)
}

// mayBeHeader reports whether the row below a header is all words, and has one where the header has none. The first column often has no name.
func mayBeHeader(header, next row) bool {
	names := row{cells: header.cells[1:]}
	return names.filled() < next.extent()-1 && next.filled() == next.extent() && !next.hasValue()
}

// findUnits returns the cells that are words above numbers or dates, in a row that has no value itself.
func findUnits(r row, rest []row) (units row) {
	for i, c := range r.cells {
		if values, words := tally(rest, i); values > max(4*words, 1) && unit().Match(c.text) {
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

// isAside reports whether a row is addressed to a program, or reads like "Account:", "1234".
func (r row) isAside() bool {
	colon := []byte(":")
	isDetail := r.filled() == 2 && bytes.HasSuffix(r.first(), colon) && !bytes.HasSuffix(r.cells[r.extent()-1].text, colon)
	return isDetail || asideStart().Match(r.first())
}
