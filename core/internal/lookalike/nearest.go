package lookalike

import "strings"

// Nearest picks the candidate that a mistyped name most likely meant, or "".
func Nearest(name string, candidates []string) string {
	return NearestFunc(name, candidates, func(string) bool { return true })
}

// NearestFunc is Nearest among the candidates that admit accepts. Admit may be costly: it is called only for a new best match.
func NearestFunc(name string, candidates []string, admit func(string) bool) string {
	fold := func(s string) []rune { return []rune(strings.ToLower(Fold(s))) }
	wanted := fold(name)
	best, most := "", min(len(wanted)/3, 3)
	for _, candidate := range candidates {
		d := distance(wanted, fold(candidate), most)
		if (d < most || d == most && (best == "" || candidate < best)) && admit(candidate) {
			best, most = candidate, d
		}
	}
	return best
}

// distance counts the insertions, deletions and replacements between a and b. A count over most is not exact.
func distance(a, b []rune, most int) int {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) == 0 || len(b) == 0 || most == 0 || max(len(a)-len(b), len(b)-len(a)) > most {
		return max(len(a), len(b))
	}
	return 1 + min(distance(a[1:], b[1:], most-1), distance(a[1:], b, most-1), distance(a, b[1:], most-1))
}
