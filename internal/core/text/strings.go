package text

import (
	"fmt"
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

// Join is [strings.Join] for any kind of string.
func Join[S ~string](items []S, separator string) string {
	plain := make([]string, len(items))
	for i, item := range items {
		plain[i] = string(item)
	}
	return strings.Join(plain, separator)
}

// FirstFew names up to most items and counts the rest, like "a, b and 3 more".
func FirstFew[T any](items []T, most int) string {
	names := make([]string, min(len(items), most))
	for i := range names {
		names[i] = fmt.Sprint(items[i])
	}
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(items)-most)
	}
	return strings.Join(names, ", ")
}
