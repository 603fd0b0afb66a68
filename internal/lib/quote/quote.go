// Package quote makes a name safe to show in an answer or on a terminal.
package quote

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Name returns a name as it is, or quoted if it could forge or garble a line of text.
func Name(name string) string {
	if strings.HasPrefix(name, `"`) || strings.ContainsFunc(name, misleads) {
		return strconv.Quote(name)
	}
	return name
}

func misleads(r rune) bool {
	return r < ' ' || r > '~' && (r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp))
}
