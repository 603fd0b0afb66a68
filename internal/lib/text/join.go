package text

import "strings"

// Join is [strings.Join] for any kind of string.
func Join[S ~string](items []S, separator string) string {
	plain := make([]string, len(items))
	for i, item := range items {
		plain[i] = string(item)
	}
	return strings.Join(plain, separator)
}
