// Package lookalike finds and tells apart spellings that look the same: composed
// and decomposed letters, kinds of space, quote and dash, and invisible
// characters. It serves hints alone. Nothing is ever matched by it.
package lookalike

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Fold gives one spelling to texts that look the same.
func Fold(s string) string {
	if IsASCII(s) {
		return s
	}
	return strings.Map(foldRune, norm.NFKD.String(s))
}

func foldRune(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return r
	case unicode.In(r, unicode.Cf, unicode.Variation_Selector):
		return -1
	case unicode.Is(unicode.Pd, r), r == '−':
		return '-'
	case strings.ContainsRune("‘’ʼ′", r):
		return '\''
	case strings.ContainsRune("“”„", r):
		return '"'
	}
	return r
}

// IsASCII reports whether s has only ASCII characters, and so no other spelling.
func IsASCII(s string) bool {
	var all byte
	for i := range len(s) {
		all |= s[i]
	}
	return all < utf8.RuneSelf
}

// Find returns the first part of text that looks like wanted, and where it starts. The part is empty if there is none.
func Find(text, wanted string) (part string, start int) {
	wanted = Fold(wanted)
	at := strings.Index(Fold(text), wanted)
	if at < 0 {
		return "", 0
	}
	start = unfolded(text, at)
	part = text[start : start+unfolded(text[start:], len(wanted))]
	if Fold(part) != wanted {
		return "", 0 // it ends inside a letter, as "cafe" does in "café"
	}
	return part, start
}

// unfolded says how much of s it takes to give so many bytes of Fold(s).
func unfolded(s string, folded int) int {
	for i, r := range s {
		switch {
		case folded <= 0:
			return i
		case r < utf8.RuneSelf:
			folded--
		default:
			folded -= len(Fold(string(r)))
		}
	}
	return len(s)
}

// Contrast spells out by code points where two texts differ, as in
// `"9.52\u202fAM" where you wrote "9.52 AM"`. It is empty if ASCII shows the difference.
func Contrast(found, written string) string {
	a, b := []rune(found), []rune(written)
	head, tail := 0, 0
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for head+tail < min(len(a), len(b)) && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	if IsASCII(string(a[head:len(a)-tail])) && IsASCII(string(b[head:len(b)-tail])) {
		return ""
	}
	return excerpt(a, head) + " where you wrote " + excerpt(b, head)
}

// excerpt quotes the text around a place with JSON's escapes, which a client can send back.
func excerpt(text []rune, at int) string {
	const around = 40
	from, to := max(at-around, 0), min(at+around, len(text))
	var out strings.Builder
	if from > 0 {
		out.WriteString("…")
	}
	out.WriteByte('"')
	for _, unit := range utf16.Encode(text[from:to]) {
		if unit < utf8.RuneSelf {
			quoted := fmt.Sprintf("%q", string(rune(unit)))
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	out.WriteByte('"')
	if to < len(text) {
		out.WriteString("…")
	}
	return out.String()
}
