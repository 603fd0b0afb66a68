package text

import (
	"strings"
	"unicode/utf8"
)

// Cut returns the whole lines of s that fit in limit bytes, or, if not even
// the first does, the whole characters of it that fit.
func Cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	limit = max(limit, 0)
	if end := strings.LastIndexByte(s[:limit], '\n'); end >= 0 {
		return s[:end+1]
	}
	for back := 0; back < utf8.UTFMax-1 && limit > 0 && !utf8.RuneStart(s[limit]); back++ {
		limit--
	}
	return s[:limit]
}

// Valid replaces each run of bytes that are not UTF-8 with U+FFFD.
func Valid(s string) string {
	// This check is many times quicker than ToValidUTF8's own.
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}
