package table

import (
	"bytes"
	"net/netip"
	"strconv"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/hostkeep/hostkeep/internal/lib/lazy"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	maxNumberBytes = 64
	// maxIntegerDigits always fit an INTEGER, and maxRealDigits a REAL.
	maxIntegerDigits = 18
	maxRealDigits    = 15
	minPhoneDigits   = 8
)

// number is a number as people write it, taken apart.
type number struct {
	// digits still holds the decimal mark and the marks between thousands.
	digits, exponent []byte
	// symbol is a currency or percent sign.
	symbol   rune
	negative bool
	// point and comma say which decimal marks make sense of digits.
	point, comma bool
	// whole is set when digits holds nothing else.
	whole bool
	// code is set when the spelling matters more than the value, as in 007 or a phone number.
	code bool
}

// grouped is a whole number with one kind of mark between its thousands. India groups by two before the last three.
var grouped = lazy.Regexp(`^[1-9]\d{0,2}((\.\d{3})+|(,\d\d)*(,\d{3})+|(['’]\d{3})+|([ \x{a0}\x{2009}\x{202f}]\d{3})+)$`)

func isLetter(b byte) bool      { return b|0x20-'a' < 26 }
func isDigit(b byte) bool       { return b-'0' < 10 }
func isDigits(text []byte) bool { return len(text) > 0 && leadingDigits(text) == len(text) }

func leadingDigits(text []byte) int {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

// wholeNumber reads up to nine digits. It is -1 for any other text.
func wholeNumber(text []byte) int {
	if len(text) > 9 || !isDigits(text) {
		return -1
	}
	n, _ := strconv.Atoi(string(text))
	return n
}

// parseNumber takes apart a trimmed text, if it is a number with either decimal mark.
func parseNumber(text []byte) (n number, ok bool) {
	if len(text) == 0 || len(text) > maxNumberBytes || isLetter(text[0]) {
		return n, false
	}
	if text[0] == 0xef { // the first byte of a full-width digit
		text = norm.NFKC.Bytes(text)
	}
	plus := text[0] == '+'
	if !isDigit(text[0]) || !isDigit(text[len(text)-1]) {
		text = n.unwrap(text)
	}
	n.digits = text
	n.whole = isDigits(text)
	if n.whole {
		n.point, n.comma = true, true
		n.code = len(text) > 1 && text[0] == '0' || len(text) > maxIntegerDigits || plus && len(text) >= minPhoneDigits
		return n, true
	}
	if at := max(bytes.IndexByte(text, 'e'), bytes.IndexByte(text, 'E')); at >= 0 {
		n.digits, n.exponent = text[:at], text[at+1:]
		power, err := strconv.ParseInt(string(n.exponent[:min(len(n.exponent), 5)]), 10, 16)
		if err != nil || power > 300 || power < -330 || len(n.exponent) > 4 {
			return n, false
		}
	}
	n.point, n.comma = fits(n.digits, '.'), fits(n.digits, ',')
	if !n.point && !n.comma {
		return n, false
	}
	if bytes.Count(text, []byte(".")) == 3 { // 192.168.100.200 is an address.
		if _, err := netip.ParseAddr(string(text)); err == nil {
			return n, false
		}
	}
	// A short commit hash can read 1234e56, which is not how an exponent is written.
	hash := len(n.exponent) > 0 && isDigit(n.exponent[0]) && len(n.digits) > 3 && isDigits(n.digits)
	n.code = hash || len(text) > 1 && text[0] == '0' && isDigit(text[1]) || plus && bytes.IndexByte(text, ' ') >= 0
	return n, true
}

// unwrap takes off one sign and one currency or percent symbol, in any order. Accountants write a minus as (5) or 5-.
func (n *number) unwrap(text []byte) []byte {
	for signed := false; len(text) > 0; text = bytes.TrimSpace(text) {
		first, firstSize := utf8.DecodeRune(text)
		last, lastSize := utf8.DecodeLastRune(text)
		switch {
		case !signed && first == '(' && last == ')':
			text, signed, n.negative = text[1:len(text)-1], true, true
		case !signed && (first == '-' || first == '−' || first == '–' || first == '+'):
			text, signed, n.negative = text[firstSize:], true, first != '+'
		case !signed && last == '-':
			text, signed, n.negative = text[:len(text)-1], true, true
		case n.symbol == 0 && unicode.Is(unicode.Sc, first):
			text, n.symbol = text[firstSize:], first
		case n.symbol == 0 && (last == '%' || unicode.Is(unicode.Sc, last)):
			text, n.symbol = text[:len(text)-lastSize], last
		default:
			return text
		}
	}
	return text
}

// fits reports whether digits are a number with that decimal mark.
func fits(digits []byte, decimal byte) bool {
	whole, fraction, hasMark := bytes.Cut(digits, []byte{decimal})
	mayBeGrouped := len(whole) > 4 && !isDigit(whole[len(whole)-4])
	return (!hasMark || isDigits(fraction)) && (isDigits(whole) || hasMark && len(whole) == 0 || mayBeGrouped && grouped().Match(whole))
}

// ambiguous reports whether the number has a different value with each decimal mark, as 1,234 has.
func (n *number) ambiguous() bool {
	return n.point && n.comma && !n.whole && bytes.ContainsAny(n.digits, ".,")
}

// value reads the number, with the given decimal mark if both make sense.
func (n *number) value(decimal byte) ports.SQLValue {
	if n.point != n.comma {
		decimal = ','
		if n.point {
			decimal = '.'
		}
	}
	var room [2 * maxNumberBytes]byte
	plain, isInteger := room[:0], n.exponent == nil
	if n.negative {
		plain = append(plain, '-')
	}
	for _, b := range n.digits {
		if isDigit(b) {
			plain = append(plain, b)
		} else if b == decimal {
			plain, isInteger = append(plain, '.'), false
		}
	}
	if isInteger {
		if integer, err := strconv.ParseInt(string(plain), 10, 64); err == nil {
			return ports.SQLValue{Type: ports.SQLInteger, Integer: integer}
		}
	}
	if n.exponent != nil {
		plain = append(append(plain, 'e'), n.exponent...)
	}
	value, _ := strconv.ParseFloat(string(plain), 64) // Out of range is infinity.
	return ports.SQLValue{Type: ports.SQLReal, Real: value}
}

func (n *number) real(decimal byte) float64 {
	value := n.value(decimal)
	return value.Real + float64(value.Integer)
}
