package table

import (
	"bytes"
	"io"
	"strconv"

	"github.com/hostkeep/hostkeep/core/internal/zipparts"
	"github.com/hostkeep/hostkeep/internal/lib/lazy"
)

// escapedRune is how a workbook spells a character that XML cannot hold.
var escapedRune = lazy.Regexp(`_x[[:xdigit:]]{4}_`)

// appendText consumes a workbook's cell or shared string. It appends the runs of
// text (t) without their phonetic hints (rPh) or, if there are none, the value (v).
func appendText(to []byte, d *zipparts.Decoder) (text []byte, hasFormula bool, err error) {
	start, wanted, hasRuns := len(to), false, false
	for depth := d.Depth; d.Depth >= depth; {
		switch token := d.Next(); {
		case token == zipparts.Done:
			return nil, false, io.ErrUnexpectedEOF
		case len(to)-start > maxRowBytes:
			return nil, false, errLongRow
		case token == zipparts.Start && string(d.Name) == "rPh":
			d.Skip()
		case token == zipparts.Start:
			hasFormula = hasFormula || string(d.Name) == "f"
			isRun := string(d.Name) == "t"
			if isRun && !hasRuns {
				to, hasRuns = to[:start], true
			}
			wanted = isRun || string(d.Name) == "v" && !hasRuns
		case token == zipparts.End:
			wanted = false
		case wanted:
			to = append(to, d.Text()...)
		}
	}
	if bytes.Contains(to[start:], []byte("_x")) {
		to = append(to[:start], escapedRune().ReplaceAllFunc(to[start:], unescapeRune)...)
	}
	return to, hasFormula, nil
}

func unescapeRune(spelled []byte) []byte {
	code, _ := strconv.ParseUint(string(spelled[2:6]), 16, 16)
	return []byte(string(rune(code)))
}
