package find

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/hostkeep/hostkeep/core/internal/lookalike"
)

// Text that looks the same can be spelt in several ways, and a client cannot see which way a file has.

// letterForms returns a letter as it was written, composed and decomposed.
func letterForms(letter string) []string {
	forms := []string{letter, norm.NFC.String(letter), norm.NFD.String(letter)}
	slices.Sort(forms)
	return slices.Compact(forms)
}

// spaceForms is letterForms, but for a space it returns the kinds that text from documents and the web has.
func spaceForms(letter string) []string {
	if plainSpelling(letter) == " " {
		return []string{" ", "\u00a0", "\u202f", "\u2009", "\u2007", "\u2002", "\u2003", "\u3000"}
	}
	return letterForms(letter)
}

// widen makes each letter of the pattern's literal text match all its forms, and reports whether any has several.
func widen(re *syntax.Regexp, forms func(letter string) []string) (changed bool) {
	for _, sub := range re.Sub {
		changed = widen(sub, forms) || changed
	}
	if re.Op == syntax.OpCharClass {
		return widenClass(re, forms)
	}
	if re.Op != syntax.OpLiteral {
		return changed
	}
	var letters []*syntax.Regexp
	for rest := string(re.Rune); rest != ""; {
		length := norm.NFC.NextBoundaryInString(rest, true)
		letter := &syntax.Regexp{Op: syntax.OpAlternate}
		for _, form := range forms(rest[:length]) {
			letter.Sub = append(letter.Sub, &syntax.Regexp{Op: syntax.OpLiteral, Flags: re.Flags, Rune: []rune(form)})
		}
		letters, rest = append(letters, letter), rest[length:]
		changed = changed || len(letter.Sub) > 1
	}
	if changed {
		*re = syntax.Regexp{Op: syntax.OpConcat, Sub: letters}
	}
	return changed
}

// widenClass does so for a class that spells its few letters out, as [éè] or é|è does.
func widenClass(re *syntax.Regexp, forms func(letter string) []string) (changed bool) {
	const maxMembers = 128
	either, members := &syntax.Regexp{Op: syntax.OpAlternate}, 0
	for pair := range slices.Chunk(re.Rune, 2) {
		members += int(pair[1]-pair[0]) + 1
		if members > maxMembers {
			return false
		}
		for r := max(pair[0], utf8.RuneSelf); r <= pair[1]; r++ {
			for _, form := range forms(string(r)) {
				if utf8.RuneCountInString(form) > 1 {
					either.Sub = append(either.Sub, &syntax.Regexp{Op: syntax.OpLiteral, Rune: []rune(form)})
				}
			}
		}
	}
	if either.Sub == nil {
		return false
	}
	either.Sub = append(either.Sub, &syntax.Regexp{Op: syntax.OpCharClass, Rune: slices.Clone(re.Rune)})
	*re = *either
	return true
}

// plainSpelling composes letters and makes every space the usual one.
func plainSpelling(s string) string {
	if lookalike.IsASCII(s) {
		return s
	}
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Zs, r) {
			return ' '
		}
		return r
	}, norm.NFC.String(s))
}

// cutsAccent reports whether a place in a line lies between a letter and the accent that composes with it.
func cutsAccent(line string, at int) bool {
	if at == 0 || at == len(line) || line[at] < utf8.RuneSelf {
		return false
	}
	_, before := utf8.DecodeLastRuneInString(line[:at])
	_, after := utf8.DecodeRuneInString(line[at:])
	return utf8.RuneCountInString(norm.NFC.String(line[at-before:at+after])) == 1
}

// mayCutLetter reports whether a place could lie inside a letter of Shift JIS, GBK or Big5, whose second byte can be ASCII.
func mayCutLetter(line string, at int) bool {
	return at > 0 && at < len(line) && line[at-1] >= utf8.RuneSelf && line[at] >= '@'
}
