package sqlite

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/ncruces/go-sqlite3"
)

// Nothing interrupts a function once it runs, and some of SQLite's take time
// in proportion to the product of their arguments' lengths: days, for values
// that a short statement can build. The everyday ones are replaced here by
// equivalents that stay linear or watch the context, and the others are refused.

const maxTrimSetBytes = 256

func isUnboundedFunction(name string) bool {
	switch strings.ToLower(name) {
	case "decimal_mul", "decimal_pow2", "json_patch", "jsonb_patch":
		return true
	}
	return false
}

func replaceQuadraticFunctions(ctx context.Context, conn *sqlite3.Conn) error {
	define := func(name string, arguments int, function sqlite3.ScalarFunction) error {
		return conn.CreateFunction(name, arguments, sqlite3.DETERMINISTIC|sqlite3.INNOCUOUS,
			func(result sqlite3.Context, values ...sqlite3.Value) {
				if err := ctx.Err(); err != nil {
					result.ResultError(err)
					return
				}
				for _, value := range values {
					if value.Type() == sqlite3.NULL {
						return
					}
				}
				function(result, values...)
			})
	}
	return errors.Join(
		define("like", 2, like(ctx)),
		define("like", 3, like(ctx)),
		define("glob", 2, glob(ctx)),
		define("regexp", 2, regexpWith(ctx, "")),
		define("regexpi", 2, regexpWith(ctx, "(?i)")),
		define("instr", 2, instr),
		define("replace", 3, replace),
		define("trim", 2, trimmer(strings.Trim)),
		define("ltrim", 2, trimmer(strings.TrimLeft)),
		define("rtrim", 2, trimmer(strings.TrimRight)),
		define("unhex", 2, func(result sqlite3.Context, _ ...sqlite3.Value) {
			result.ResultError(errors.New("unhex takes one argument here; remove separators with replace"))
		}),
	)
}

func instr(result sqlite3.Context, values ...sqlite3.Value) {
	if values[0].Type() == sqlite3.BLOB && values[1].Type() == sqlite3.BLOB {
		result.ResultInt(bytes.Index(values[0].RawBlob(), values[1].RawBlob()) + 1)
		return
	}
	text := values[0].Text()
	at := strings.Index(text, values[1].Text())
	if at > 0 {
		at = utf8.RuneCountInString(text[:at])
	}
	result.ResultInt(at + 1)
}

func replace(result sqlite3.Context, values ...sqlite3.Value) {
	text, old, with := values[0].Text(), values[1].Text(), values[2].Text()
	switch {
	case old == "":
		result.ResultText(text)
	case int64(len(text))+int64(strings.Count(text, old))*int64(len(with)-len(old)) > maxValueBytes:
		result.ResultError(sqlite3.TOOBIG)
	default:
		result.ResultText(strings.ReplaceAll(text, old, with))
	}
}

func trimmer(trim func(text, set string) string) sqlite3.ScalarFunction {
	return func(result sqlite3.Context, values ...sqlite3.Value) {
		if set := values[1].Text(); len(set) > maxTrimSetBytes {
			result.ResultError(errors.New("too many characters to trim"))
		} else {
			result.ResultText(trim(values[0].Text(), set))
		}
	}
}
