package table

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/hostkeep/hostkeep/internal/lib/lazy"
)

// noSeparator is the separator of a file with one column.
const noSeparator = '\n'

var (
	separatorLine = lazy.Regexp(`^"?(?i:sep)=([\x09\x20-\x7e])"?[\r\n]`)
	quotedField   = lazy.Regexp(`(^|[\t;|,\r\n]) *"(?:[^"]|"")*(?:"|$)`)
	escaped       = lazy.Regexp(`\\(["\\])|"(")`)

	errBackslash = errors.New("a field is whole only if a backslash escapes its quotes")
)

// csvParser splits records. encoding/csv will not do: it has no bound on a record, takes no lone CR as a
// line end and no backslash as an escape, and either refuses a stray quote or lets it swallow the lines after it.
type csvParser struct {
	source    textSource
	separator byte
	backslash bool

	// stops has the bytes that end a field.
	stops [256]bool
	cells []cell
	// These describe the latest record.
	strayQuote, spansRows, wantsBackslash bool
	// oneLine keeps a quoted field from going on in the next line.
	oneLine bool
	// strays have a quote that encloses no field, and joined have quotes around lines that look like rows.
	strays, joined finding
}

func (f *File) readCSV(w *window) (*Table, error) {
	separator, rival := findSeparator(w.rest())
	table, err := f.readDialect(csvParser{source: w.textSource, separator: separator})
	if errors.Is(err, errBackslash) {
		table, err = f.readDialect(csvParser{source: w.textSource, separator: separator, backslash: true})
	}
	if err == nil && rival != 0 {
		table.remark("%q splits the lines just as evenly, and was kept as text; read_file shows which one separates the columns",
			string(rival))
	}
	return table, err
}

// findSeparator picks the mark that, outside quotes, splits the most lines, and most evenly. rival is one that
// does just as well, or 0. Commas and bars lose a tie, because they also occur in numbers, names and lists.
// Between those two, the more frequent one wins.
func findSeparator(start []byte) (best, rival byte) {
	if match := separatorLine().FindSubmatch(start); match != nil {
		return match[1][0], 0
	}
	start = start[:min(len(start), 32<<10)]
	if bytes.IndexByte(start, '"') >= 0 {
		start = quotedField().ReplaceAll(start, []byte("$1"))
	}
	isComment := func(line []byte) bool { return bytes.HasPrefix(line, []byte("# ")) }
	lines := slices.DeleteFunc(bytes.FieldsFunc(start, isLineEnd), isComment)
	best, bestScore := noSeparator, 0
	for _, separator := range []byte("\t;|,") {
		split, commonest, widths := 0, 0, map[int]int{}
		for _, line := range lines {
			if n := bytes.Count(line, []byte{separator}); n > 0 {
				widths[n]++
				split, commonest = split+1, max(commonest, widths[n])
			}
		}
		if score := split + commonest; score > bestScore {
			best, bestScore, rival = separator, score, 0
		} else if score == bestScore && score > 0 {
			rival = separator
		}
	}
	if best == '|' && rival == ',' && bytes.Count(start, []byte{rival}) > bytes.Count(start, []byte{best}) {
		return rival, best
	}
	return best, rival
}

func isLineEnd(r rune) bool { return r == '\r' || r == '\n' }

// readDialect reads the file with one separator and one way of escaping quotes.
func (f *File) readDialect(p csvParser) (*Table, error) {
	rows, err := sample(p.scan)
	if err != nil {
		return nil, err
	}
	table := f.newTable("CSV with ", "line")
	if p.separator != noSeparator && len(rows[findHeader(rows)].cells) == 1 {
		table.remark("some lines hold %q, but no header does, so it was kept as text", string(p.separator))
		p.separator = noSeparator
	}
	names := map[byte]string{',': "commas", ';': "semicolons", '\t': "tabs", noSeparator: "one column"}
	table.Format += cmp.Or(names[p.separator], quote(string(p.separator)))
	table.separator = p.separator
	if p.backslash {
		table.Format += " and quotes escaped by a backslash"
	}
	err = table.readGrid(p.source.ctx, p.scan)
	table.report(p.strays, "in %s a quote does not enclose its field and was kept as text, first %s")
	table.report(p.joined, "quotes join lines that may be rows of their own, starting in %s, first %s")
	return table, err
}

func (p *csvParser) scan(visit func(row) error) error {
	w := p.source.window()
	p.stops = [256]bool{'\r': true, '\n': true}
	p.stops[p.separator] = true
	p.strays, p.joined = finding{}, finding{}
	for width, gap := 0, false; w.more(); {
		line := w.line()
		record := w.take(p.record)
		if w.err != nil || p.wantsBackslash {
			return cmp.Or(w.err, errBackslash)
		}
		// Programs that separate by tabs seldom quote. So there, quoted lines that look like
		// rows are read again as rows, unless an earlier record has shown that this file quotes.
		switch tabs, rows := p.separator == '\t', p.spansRows && p.isRows(record, width); {
		case rows && tabs && p.joined.count == 0:
			p.oneLine = true
			w.start -= len(record) - p.record(record, true)
			p.oneLine = false
		case rows, p.spansRows && tabs:
			p.joined.add(bytes.TrimSpace(record), line)
		}
		if p.strayQuote {
			p.strays.add(bytes.TrimSpace(record[:lineLength(record, true)]), line)
		}
		r := row{line, p.cells, gap}
		gap = r.extent() == 0
		if !gap {
			width = len(r.cells)
			w.err = visit(r)
		}
	}
	return w.err
}

// isRows reports whether each line of a record would by itself be a row of that width.
func (p *csvParser) isRows(record []byte, width int) bool {
	for line := range bytes.FieldsFuncSeq(record, isLineEnd) {
		if bytes.Count(line, []byte{p.separator})+1 != width {
			return false
		}
	}
	return true
}

// record splits the record at the start of text into cells. It returns its length, which is negative if more text is needed.
func (p *csvParser) record(text []byte, ended bool) int {
	p.cells, p.strayQuote, p.spansRows, p.wantsBackslash = p.cells[:0], false, false, false
	for at := 0; ; at++ {
		start := p.skipSpaces(text, at)
		value, quoted := []byte(nil), false
		if start < len(text) && text[start] == '"' {
			value, at, quoted = p.quoted(text, start, p.backslash)
			if at == len(text) && !ended {
				return -1
			}
			if !quoted && !p.backslash {
				other, _, whole := p.quoted(text, start, true)
				p.wantsBackslash = p.wantsBackslash || whole && !hasLineEnd(other)
			}
			p.strayQuote = p.strayQuote || !quoted
			p.spansRows = p.spansRows || quoted && hasLineEnd(value) && bytes.IndexByte(value, p.separator) >= 0
		}
		if !quoted {
			for at = start; at < len(text) && !p.stops[text[at]]; {
				at++
			}
			value = bytes.TrimSpace(text[start:at])
			// Exports write ="007" to keep Excel from taking a code for a number.
			if n := len(value); n >= 3 && value[0] == '=' && value[1] == '"' && value[n-1] == '"' {
				value = value[2 : n-1]
			}
		}
		// Past the limit, just enough cells are kept to show that the row is too wide.
		if len(p.cells) <= maxColumns || len(value) > 0 && len(p.cells) == maxColumns+1 {
			p.cells = append(p.cells, typedCell(value))
		}
		if at == len(text) || text[at] == '\r' || text[at] == '\n' {
			return pastLineEnd(text, at, ended)
		}
	}
}

// quoted reads a field that opens with a quote, and says whether one closes it too.
func (p *csvParser) quoted(text []byte, start int, backslash bool) (value []byte, end int, closed bool) {
	plain := true
	for at := start + 1; at < len(text); at++ {
		switch {
		case text[at] == '\\' && backslash, text[at] == '"' && at+1 < len(text) && text[at+1] == '"':
			at, plain = at+1, false
		case text[at] == '"':
			value, end = text[start+1:at], p.skipSpaces(text, at+1)
			if !plain && backslash {
				value = escaped().ReplaceAll(value, []byte("$1$2"))
			} else if !plain {
				value = bytes.ReplaceAll(value, []byte(`""`), []byte(`"`))
			}
			return value, end, (end == len(text) || p.stops[text[end]]) && (!p.oneLine || !hasLineEnd(value))
		}
	}
	return nil, len(text), false
}

func hasLineEnd(text []byte) bool {
	return max(bytes.IndexByte(text, '\n'), bytes.IndexByte(text, '\r')) >= 0
}

func (p *csvParser) skipSpaces(text []byte, at int) int {
	for at < len(text) && text[at] == ' ' && p.separator != ' ' {
		at++
	}
	return at
}

func typedCell(value []byte) cell {
	if len(bytes.TrimSpace(value)) == 0 {
		return cell{}
	}
	return cell{value, typed}
}
