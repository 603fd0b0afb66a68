package find

import (
	"context"
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/find/internal/prefilter"
	"github.com/hostkeep/hostkeep/internal/lib/ctxio"
)

const (
	maxPatternBytes = 8 << 10
	// maxSteps bounds a pattern once its counted repeats are spelt out.
	maxSteps = 20_000
	// maxUnwatchedWork is the most steps times bytes for which a line is matched without checking for cancellation.
	maxUnwatchedWork = 1 << 25
)

// patternArgs are a pattern as the client wrote it.
type patternArgs struct {
	text                string
	literal, ignoreCase bool
}

// matcher is a compiled pattern. It is safe for concurrent use.
type matcher struct {
	written   patternArgs
	prefilter *prefilter.Prefilter
	engine    *regexp.Regexp
	steps     int
	redactor  redact.Redactor
}

func newMatcher(written patternArgs, redactor redact.Redactor) (*matcher, error) {
	switch {
	case written.text == "":
		return nil, refusal.New(refusal.InvalidArgument, "pattern is empty; to see every line, use ^")
	case len(written.text) > maxPatternBytes:
		return nil, refusal.New(refusal.InvalidArgument, "pattern is longer than %d bytes; search for a part of it", maxPatternBytes)
	}
	m := &matcher{written: written, redactor: redactor}
	return m, m.compile(letterForms)
}

// withAnySpace returns a matcher in which each space stands for any kind of space.
func (m *matcher) withAnySpace() *matcher {
	loose := *m
	if loose.compile(spaceForms) != nil {
		return m
	}
	return &loose
}

func (m *matcher) compile(forms func(letter string) []string) error {
	source := m.written.text
	if m.written.literal {
		source = regexp.QuoteMeta(source)
	}
	if m.written.ignoreCase {
		source = "(?i)" + source
	}
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return badPattern(err)
	}
	if widen(parsed, forms) {
		source = parsed.String()
		if parsed, err = syntax.Parse(source, syntax.Perl); err != nil {
			return badPattern(err)
		}
	}
	m.steps = stepsOf(parsed)
	if m.steps > maxSteps {
		return refusal.New(refusal.InvalidArgument, "pattern repeats too much; use smaller counts in {}, or + and *")
	}
	if m.engine, err = regexp.Compile(source); err != nil {
		return badPattern(err)
	}
	m.prefilter = prefilter.New(parsed, redact.Mask)
	return nil
}

func badPattern(err error) error {
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return refusal.New(refusal.InvalidArgument, "pattern is not RE2 syntax, which has no look-around or back-references: %s in %.80q; "+
			"fix it, or set literal to search for the text as it is",
			fault.Code, strings.TrimPrefix(fault.Expr, "(?i)"))
	}
	return err
}

// stepsOf is about the size of the compiled pattern, found without compiling it.
func stepsOf(re *syntax.Regexp) int {
	steps := 0
	for _, sub := range re.Sub {
		steps += stepsOf(sub)
	}
	if re.Op == syntax.OpLiteral {
		return len(re.Rune)
	}
	return 1 + steps*max(re.Min, re.Max, 1)
}

// match returns where in the line the first match starts, or -1. In a line that is shown whole, any match counts as 0.
func (m *matcher) match(ctx context.Context, line []byte) int {
	var span []int
	switch {
	case len(line) <= shownLineBytes:
		if m.engine.Match(line) {
			return 0
		}
	case len(line) <= maxUnwatchedWork/m.steps:
		span = m.engine.FindIndex(line)
	default:
		span = m.engine.FindReaderIndex(ctxio.Runes(ctx, line))
		if ctx.Err() != nil {
			return -1 // $ may have matched where the reader was cut off
		}
	}
	if span == nil {
		return -1
	}
	return span[0]
}
