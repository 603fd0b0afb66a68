package text

import (
	"fmt"
	"strings"
)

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
