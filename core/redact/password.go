package redact

import (
	"slices"
	"strings"
)

var (
	// authority is what may stand between a URL's scheme and its path.
	authority = alphanumericAnd("-._~%!$&*+;=:@^")
	// userInfo also has the punctuation that a password may hold, but that usually ends a URL after its host.
	userInfo = alphanumericAnd("-._~%!$&*+;=:@^(),#")
)

// appendPasswords finds the passwords in URLs.
func appendPasswords(spans []Span, text string) []Span {
	// The search is for @, since text has far fewer of those than colons or slashes.
	for at := 0; ; {
		i := strings.IndexByte(text[at:], '@')
		if i < 0 {
			return spans
		}
		start := at + i
		for start > at && userInfo[text[start-1]] {
			start--
		}
		at += i + authority.leading(text[at+i:])
		if !strings.HasSuffix(text[:start], "://") {
			continue
		}
		end := start + strings.LastIndexByte(text[start:at], '@')
		if _, password, _ := strings.Cut(text[start:end], ":"); !isPlaceholder(password) && !isPort(password) {
			spans = append(spans, Span{end - len(password), end})
		}
	}
}

// isPort reports whether the supposed password is a port and then other text, as in the row "http://host:80,name@host".
func isPort(password string) bool {
	rest := strings.TrimLeft(password, "0123456789")
	return rest != password && strings.IndexAny(rest, "),#") == 0
}

// isPlaceholder recognises what templates, format strings and manuals have in a password's place.
func isPlaceholder(password string) bool {
	name, hasDollar := strings.CutPrefix(password, "$")
	variable := hasDollar && countChars(name).digits == 0 && urlSafe.leading(name) == len(name)
	return variable || strings.Trim(password, "*xX.") == "" ||
		slices.Contains([]string{"%s", "%v", "pass", "password", "passwd", "pwd"}, strings.ToLower(password))
}
