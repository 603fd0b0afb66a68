package hostpath

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Fold gives one spelling to all names that some filesystem takes for the same:
// any letter case, any Unicode form, and with the invisible characters that
// HFS+ passes over.
func Fold(name string) string {
	upper := false
	for i := range len(name) {
		if b := name[i]; b-'A' <= 'Z'-'A' {
			upper = true
		} else if b >= utf8.RuneSelf {
			return norm.NFC.String(strings.Map(foldRune, cases.Fold().String(norm.NFD.String(name))))
		}
	}
	if upper {
		return strings.ToLower(name)
	}
	return name
}

func foldRune(r rune) rune {
	if unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
		return -1
	}
	// NTFS compares upper case, which joins letters that case folding keeps apart.
	return unicode.ToLower(unicode.ToUpper(r))
}

// SameName reports whether two names or paths fold alike, so that the rules do not tell them apart.
func SameName(a, b string) bool { return a == b || Fold(a) == Fold(b) }
