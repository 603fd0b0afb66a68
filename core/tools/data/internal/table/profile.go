package table

import (
	"bytes"
	"cmp"
)

// profile is the evidence that a column's cells give about its type.
type profile struct {
	// filled are all cells, missing those such as n/a, and other those that are neither that nor a number.
	filled, missing, padded, other finding
	truths, nested                 int
	dates                          dateProfile

	numbers finding
	// These look like numbers but may be identifiers: 007, 9007199254740993, 12E3 and 555 123 456.
	codes, longIntegers, bareExponents, spaced finding
	// accounting are the negative numbers that are written without a leading minus.
	accounting finding
	// The proven numbers make sense with one decimal mark only. The ambiguous ones, such as 1.234 and 1,234, do with both.
	provenPoint, provenComma, ambiguousPoint, ambiguousComma finding
	// symbol is the first currency or percent sign met. symbols are the cells with it, otherSymbols those with another.
	symbols, otherSymbols     finding
	symbol                    rune
	fractional, notDayNumbers bool
	// lastZero are numbers like 3.10, and unevenPlaces says that others have more or fewer decimal places.
	lastZero     finding
	places       int
	unevenPlaces bool
}

func (p *profile) add(c cell, line int) {
	p.filled.add(c.text, line)
	text := bytes.TrimSpace(c.text)
	if c.kind == nested {
		p.nested++
		p.other.add(text, line)
		p.dates.other.add(text, line)
		return
	}
	if n, ok := parseNumber(text); ok {
		p.addNumber(&n, c.kind, text, line)
		p.dates.other.add(text, line)
		return
	}
	if len(text) < len(c.text) {
		p.padded.add(c.text, line)
	}
	switch wordOf(text) {
	case missingWord:
		p.missing.add(text, line)
		return
	case trueWord, falseWord:
		p.truths++
	}
	p.other.add(text, line)
	p.dates.add(text, line)
}

func (p *profile) addNumber(n *number, kind cellKind, text []byte, line int) {
	p.numbers.add(text, line)
	// Days from 1982 to 2064, as spreadsheets count them.
	p.notDayNumbers = p.notDayNumbers || leadingDigits(text) != 5 || text[0] < '3' || text[0] > '5'
	if n.symbol != 0 && p.symbols.count > 0 && n.symbol != p.symbol {
		p.otherSymbols.add(text, line)
	} else if n.symbol != 0 {
		p.symbol = n.symbol
		p.symbols.add(text, line)
	}
	if n.negative && (text[len(text)-1] == ')' || text[len(text)-1] == '-') {
		p.accounting.add(text, line)
	}
	// With this many digits, even allowing for marks between them, it may not fit an INTEGER.
	p.fractional = p.fractional || len(n.digits) > maxIntegerDigits*4/3
	hasPoint := !n.whole && bytes.IndexByte(n.digits, '.') >= 0
	if hasPoint && !n.comma && n.exponent == nil {
		p.addPlaces(n.digits, line)
	}
	switch {
	case n.code:
		p.codes.add(text, line)
	case n.whole:
		if len(n.digits) > maxRealDigits {
			p.longIntegers.add(text, line)
		}
	case kind == numeric:
		p.fractional = true
	case n.ambiguous() && hasPoint:
		p.ambiguousPoint.add(text, line)
	case n.ambiguous():
		p.ambiguousComma.add(text, line)
	case n.point && !n.comma:
		p.provenPoint.add(text, line)
		p.fractional = p.fractional || hasPoint
	case n.comma && !n.point:
		p.provenComma.add(text, line)
		p.fractional = p.fractional || bytes.IndexByte(n.digits, ',') >= 0
	case n.exponent != nil:
		p.fractional = true
		if isDigit(n.exponent[0]) {
			p.bareExponents.add(text, line)
		}
	case bytes.IndexByte(n.digits, ' ') >= 0:
		p.spaced.add(text, line)
	}
}

// addPlaces looks for signs that the numbers are versions, among which 3.10 is not 3.1.
func (p *profile) addPlaces(digits []byte, line int) {
	places := len(digits) - 1 - bytes.IndexByte(digits, '.')
	p.unevenPlaces = p.unevenPlaces || p.places != 0 && p.places != places
	p.places = places
	if places > 1 && digits[len(digits)-1] == '0' {
		p.lastZero.add(digits, line)
	}
}

// ambiguous finds the numbers that have one value with a decimal point and another with a decimal comma.
func (p *profile) ambiguous() finding { return cmp.Or(p.ambiguousComma, p.ambiguousPoint) }
