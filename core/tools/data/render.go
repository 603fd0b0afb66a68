package data

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/ports"
)

// render writes a result as CSV, with as many whole rows as fit.
func render(result ports.SQLResult, redactor redact.Redactor, budget int) core.Answer {
	fields := make([]string, len(result.Columns))
	for i, name := range result.Columns {
		fields[i] = textField(name)
	}
	lines := core.Lines{Budget: budget}
	lines.Add(strings.Join(fields, ","))
	for shown, row := range result.Rows {
		for i, value := range row {
			fields[i] = field(value)
		}
		// The length is judged before masking, which could make a value that the engine has cut look whole.
		unmasked := strings.Join(fields, ",")
		line := redactor.String(unmasked)
		switch {
		case len(unmasked) <= budget && lines.Add(line):
		case shown == 0:
			header := lines.Answer().Payload[0].Text
			return core.Text(header + text.Cut(line, budget-len(header))).
				Note("the first row alone is longer than limits.answer_bytes and was cut; " +
					"select fewer columns, or parts of them with substr")
		default:
			return lines.Answer().Note("only the first %d rows fit in limits.answer_bytes; "+
				"aggregate, select fewer columns, or go on with LIMIT and OFFSET", shown)
		}
	}
	if result.More {
		return lines.Answer().
			Note("there are more rows than these %d; aggregate, raise limit, or go on with LIMIT and OFFSET", len(result.Rows))
	}
	return lines.Answer()
}

func field(value ports.SQLValue) string {
	switch value.Type {
	case ports.SQLInteger:
		return strconv.FormatInt(value.Integer, 10)
	case ports.SQLReal:
		if size := math.Abs(value.Real); size != 0 && (size < 1e-6 || size >= 1e16) {
			return strconv.FormatFloat(value.Real, 'e', -1, 64)
		}
		return strconv.FormatFloat(value.Real, 'f', -1, 64)
	case ports.SQLText:
		return textField(string(value.Bytes))
	case ports.SQLBlob:
		return fmt.Sprintf("x'%x'", value.Bytes)
	default:
		return ""
	}
}

// textField quotes an empty text too, which encoding/csv would not tell from NULL.
func textField(value string) string {
	if !utf8.ValidString(value) {
		value = string([]rune(value)) // Unlike text.Valid it never shortens, so a value that was cut still looks too long.
	}
	if value == "" || strings.ContainsAny(value, ",\"\r\n") || strings.TrimSpace(value) != value {
		return `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
	}
	return value
}
