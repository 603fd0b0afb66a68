package table

import (
	"strings"

	"github.com/hostkeep/hostkeep/internal/lib/lazy"
	"github.com/hostkeep/hostkeep/ports"
)

var (
	versionName = lazy.Regexp(`((^|\PL)(?i:version)|Version)($|\PL)`)
	withUnit    = lazy.Regexp(`^([A-Z]{3} [-+]?\d[\d.,]*|[-+]?\d[\d.,]* ?[\pL°/]{1,4})$`)
)

// numberStyle is what the whole file and the caller say about the decimal mark.
// place is the table's word for a position.
type numberStyle struct {
	place     string
	separator byte
	// asked and shown are the decimal marks that the caller named and that other columns prove, or 0.
	asked, shown byte
}

// soleMark returns the decimal mark for which there is proof, or 0 if there is proof for both or neither.
func soleMark(points, commas int) byte {
	switch {
	case points > 0 && commas == 0:
		return '.'
	case commas > 0 && points == 0:
		return ','
	}
	return 0
}

// infer decides how a column is read, and remarks on all that a reader might not expect.
func (p *profile) infer(name string, file numberStyle) Column {
	c := Column{Type: ports.SQLText, Example: p.filled.text}
	switch values := p.filled.count - p.missing.count; {
	case values == 0:
	case p.truths == values:
		c.reading, c.Type = asTruth, ports.SQLInteger
		c.remark("has 1 for true and 0 for false")
	case p.numbers.count*2 >= values:
		p.inferNumbers(&c, name, file)
	case p.nested > 0:
		c.remark("holds JSON; ->> and json_each reach into it")
	case p.dates.dates.count > 0:
		p.inferDates(&c, file.place)
	case withUnit().MatchString(p.other.text):
		c.remark("is text, because numbers in it carry units (%s); to compute, take the unit off and CAST", p.other.at(file.place))
	}
	if c.reading != asText && p.missing.count > 0 {
		c.remark("has NULL for %s such as %s", count(p.missing.count, "value"), p.missing.at(file.place))
	}
	if c.reading == asText && p.padded.count > 0 {
		c.remark("has spaces around %s, such as %s; trim() removes them", count(p.padded.count, "value"), p.padded.at(file.place))
	}
	return c
}

// firstCode returns a value that shows that the column's numbers are names, if there is one.
func (p *profile) firstCode(name string) finding {
	switch {
	case p.codes.count > 0:
		return p.codes
	case p.places > 0 && versionName().MatchString(name):
		return p.numbers
	case p.longIntegers.count > 0 && p.fractional:
		return p.longIntegers
	case p.bareExponents.count > 0 && p.other.count > 0:
		return p.bareExponents
	case p.spaced.count > 0 && !p.fractional:
		return p.spaced
	}
	return finding{}
}

func (p *profile) inferNumbers(c *Column, name string, file numberStyle) {
	if code := p.firstCode(name); code.count > 0 {
		c.remark("is text, to keep codes such as %s as typed; it sorts and compares as text", code.at(file.place))
		return
	}
	if p.otherSymbols.count > 0 {
		c.remark("is text, because it mixes %s and %s", p.symbols.at(file.place), p.otherSymbols.at(file.place))
		return
	}
	c.reading, c.Type = asNumber, ports.SQLInteger
	p.chooseDecimalMark(c, file)
	if p.fractional || c.decimal == '.' && p.ambiguousPoint.count > 0 || c.decimal == ',' && p.ambiguousComma.count > 0 {
		c.Type = ports.SQLReal
	}
	if p.symbols.count > 0 {
		c.remark("is read without its %c sign", p.symbol)
	}
	if p.accounting.count > 0 {
		c.remark("reads %s as a negative number", p.accounting.at(file.place))
	}
	if p.lastZero.count > 0 && p.unevenPlaces && p.symbols.count == 0 {
		c.remark("is read as numbers, which drops the last zero of %s; if these are versions, search_text finds them as typed",
			p.lastZero.at(file.place))
	}
	if p.other.count > 0 {
		c.remark("has text among its numbers in %s, first %s; "+
			"text compares above every number and spoils sums, unless you filter by typeof(…) != 'text'",
			count(p.other.count, file.place), p.other.at(file.place))
	}
	name = strings.ToLower(name)
	if !p.notDayNumbers && (strings.Contains(name, "date") || strings.Contains(name, "datum")) {
		c.remark("may hold a spreadsheet's day numbers (%s); date(… + 2415018.5) turns them into dates", p.numbers.at(file.place))
	}
}

// chooseDecimalMark goes by the column's own numbers. If they leave it open, it asks in turn
// the caller, the other columns and the file's separator.
func (p *profile) chooseDecimalMark(c *Column, file numberStyle) {
	mixed := p.provenPoint.count > 0 && p.provenComma.count > 0
	c.decimal = soleMark(p.provenPoint.count, p.provenComma.count)
	if doubt := p.ambiguous(); doubt.count > 0 && c.decimal == 0 {
		// Countries with a decimal comma separate fields by semicolons, and the others by commas.
		usual := file.separator == ',' || file.separator != ';' && p.ambiguousComma.count == 0
		switch {
		case file.asked != 0:
			c.decimal = file.asked
		case !mixed && file.shown != 0:
			c.decimal = file.shown
		case !mixed && usual:
			c.decimal = '.'
		default:
			c.ambiguous = true
			c.remark(`holds %s, and nothing in the file shows whether that mark is decimal or sets off thousands; `+
				`pass decimal: "," or decimal: "."`,
				doubt.at(file.place))
			return
		}
		n, _ := parseNumber([]byte(doubt.text))
		c.remark("reads %s as %v; decimal changes that", doubt.at(file.place), n.real(c.decimal))
	} else if c.decimal == ',' {
		c.remark("has decimal commas")
	} else if c.decimal == '.' && !p.fractional {
		c.remark("reads the commas in %s as marks between thousands", p.provenPoint.at(file.place))
	}
	if mixed {
		c.remark("mixes decimal points and commas (%s, %s)", p.provenPoint.at(file.place), p.provenComma.at(file.place))
	}
}

func (p *profile) inferDates(c *Column, place string) {
	layouts, example := p.dates.layouts, p.dates.dates
	switch {
	case p.dates.other.count > 0:
		c.remark("stays as typed and does not sort by date, because %s is not spelled like %s",
			p.dates.other.at(place), example.at(place))
	case len(layouts) > 1 && strings.HasPrefix(layouts[1], "1"):
		c.remark("stays as typed and does not sort by date, because nothing shows whether day or month comes first in dates such as %s",
			example.at(place))
	default:
		c.reading, c.layout = asDate, layouts[0]
		c.remark("has ISO dates: %s became %s", quote(example.text), asISO(c.layout, []byte(example.text)))
	}
}
