package sqlite

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"unicode/utf8"

	"github.com/ncruces/go-sqlite3"

	"github.com/hostkeep/hostkeep/internal/lib/ctxio"
)

// Any matcher can take time in proportion to the text's length times the
// pattern's. Unlike SQLite's, these matchers stop when their context ends.

const (
	maxPatternBytes = 1000
	// shortTextBytes is how much text even the costliest expression gets through in a moment.
	shortTextBytes = 512
	// stepsBetweenChecks is well under a millisecond of comparing.
	stepsBetweenChecks = 1 << 12
	keptExpressions    = 16
)

var errLongPattern = fmt.Errorf("the pattern is longer than %d bytes", maxPatternBytes)

// wildcards is the syntax of LIKE or of GLOB. A zero means that the syntax has no such wildcard.
type wildcards struct {
	many, one, set, escape rune
	ignoresCase            bool
}

func like(ctx context.Context) sqlite3.ScalarFunction {
	return func(result sqlite3.Context, values ...sqlite3.Value) {
		syntax := wildcards{many: '%', one: '_', ignoresCase: true}
		if len(values) == 3 {
			escape := values[2].RawText()
			if utf8.RuneCount(escape) != 1 {
				result.ResultError(errors.New("ESCAPE expression must be a single character"))
				return
			}
			syntax.escape, _ = utf8.DecodeRune(escape)
		}
		syntax.answer(ctx, result, values[0], values[1])
	}
}

func glob(ctx context.Context) sqlite3.ScalarFunction {
	return func(result sqlite3.Context, values ...sqlite3.Value) {
		wildcards{many: '*', one: '?', set: '['}.answer(ctx, result, values[0], values[1])
	}
}

func (w wildcards) answer(ctx context.Context, result sqlite3.Context, pattern, text sqlite3.Value) {
	if pattern.Type() == sqlite3.BLOB || text.Type() == sqlite3.BLOB {
		result.ResultBool(false)
		return
	}
	signs := untilNUL(pattern)
	if len(signs) > maxPatternBytes {
		result.ResultError(errLongPattern)
		return
	}
	result.ResultBool(w.match(ctx, string(signs), untilNUL(text)))
	result.ResultError(ctx.Err())
}

func untilNUL(value sqlite3.Value) []byte {
	text, _, _ := bytes.Cut(value.RawText(), []byte{0})
	return text
}

// match reports whether a pattern matches the whole text. After a mismatch it goes back only
// to the latest % or *, because that can absorb whatever an earlier one could.
func (w wildcards) match(ctx context.Context, pattern string, text []byte) bool {
	var retryPattern string
	var retryText []byte
	for steps := 1; steps%stepsBetweenChecks != 0 || ctx.Err() == nil; steps++ {
		if pattern != "" && rune(pattern[0]) == w.many && w.many != w.escape {
			pattern = pattern[1:]
			if pattern == "" {
				return true
			}
			text = w.skipTo(pattern, text)
			retryPattern, retryText = pattern, text
			continue
		}
		if len(text) == 0 {
			return pattern == ""
		}
		letter, size := utf8.DecodeRune(text)
		if rest, fits := w.take(pattern, letter); fits {
			pattern, text = rest, text[size:]
			continue
		}
		if len(retryText) == 0 {
			return false
		}
		_, size = utf8.DecodeRune(retryText)
		retryText = w.skipTo(retryPattern, retryText[size:])
		pattern, text = retryPattern, retryText
	}
	return false
}

// skipTo passes quickly over the text at which a pattern that starts with a plain ASCII letter or sign cannot start.
func (w wildcards) skipTo(pattern string, text []byte) []byte {
	first := rune(pattern[0])
	if first >= utf8.RuneSelf || first == w.many || first == w.one || first == w.set || first == w.escape {
		return text
	}
	for i, b := range text {
		if rune(b)|0x20 == first|0x20 {
			return text[i:]
		}
	}
	return nil
}

// take matches one letter with the start of a pattern.
func (w wildcards) take(pattern string, letter rune) (rest string, fits bool) {
	sign, rest := cutRune(pattern)
	switch sign {
	case 0:
		return "", false
	case w.escape:
		sign, rest = cutRune(rest)
	case w.one:
		return rest, true
	case w.set:
		return takeSet(rest, letter)
	}
	return rest, sign == letter || w.ignoresCase && sign|0x20 == letter|0x20 && sign|0x20 >= 'a' && sign|0x20 <= 'z'
}

// takeSet matches a letter with the set that follows a "[".
// A "]" that comes first is a member, and so is a "-" that joins no two others.
func takeSet(pattern string, letter rune) (rest string, fits bool) {
	sign, rest := cutRune(pattern)
	inverted := sign == '^'
	if inverted {
		sign, rest = cutRune(rest)
	}
	if sign == ']' {
		fits = letter == sign
		sign, rest = cutRune(rest)
	}
	for from := rune(0); sign != 0 && sign != ']'; sign, rest = cutRune(rest) {
		if sign == '-' && from != 0 && rest != "" && rest[0] != ']' {
			sign, rest = cutRune(rest)
			fits, from = fits || from <= letter && letter <= sign, 0
		} else {
			fits, from = fits || letter == sign, sign
		}
	}
	return rest, sign == ']' && fits != inverted
}

// cutRune splits off the first character, which is zero if there is none.
func cutRune(text string) (first rune, rest string) {
	if text == "" {
		return 0, ""
	}
	first, size := utf8.DecodeRuneInString(text)
	return first, text[size:]
}

// regexpWith returns the function behind REGEXP. It keeps only a few compiled expressions,
// since each can take megabytes that SQLite's memory limit does not count.
func regexpWith(ctx context.Context, flags string) sqlite3.ScalarFunction {
	compiled := map[string]*regexp.Regexp{}
	return func(result sqlite3.Context, values ...sqlite3.Value) {
		pattern := values[0].RawText()
		if len(pattern) > maxPatternBytes {
			result.ResultError(errLongPattern)
			return
		}
		expression := compiled[string(pattern)]
		if expression == nil {
			var err error
			if expression, err = regexp.Compile(flags + string(pattern)); err != nil {
				result.ResultError(err)
				return
			}
			if len(compiled) == keptExpressions {
				clear(compiled)
			}
			compiled[string(pattern)] = expression
		}
		if subject := values[1].RawText(); len(subject) <= shortTextBytes {
			result.ResultBool(expression.Match(subject))
		} else {
			result.ResultBool(expression.MatchReader(ctxio.Runes(ctx, subject)))
		}
		result.ResultError(ctx.Err())
	}
}
