package table

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core/internal/zipparts"
)

// cellFormat is what a workbook's number format says about the meaning of a number.
type cellFormat struct {
	date, clock, elapsed bool
	// width is how many digits a code is padded to with zeros.
	width int
}

// readFormats lists the number format of each of the workbook's cell styles.
func (b *workbook) readFormats(part string) error {
	custom, section := map[int]cellFormat{}, ""
	return b.each(part, maxStylesBytes, func(d *zipparts.Decoder) error {
		switch name, id := string(d.Name), wholeNumber(d.Attributes.Raw("numFmtId")); {
		case d.Depth == 2:
			section = name
		case section == "numFmts" && name == "numFmt":
			custom[id] = parseFormat(d.Attributes.Get("formatCode"))
		case section == "cellXfs" && name == "xf":
			format, ok := custom[id]
			if !ok {
				format = builtInFormat(id)
			}
			b.formats = append(b.formats, format)
		}
		return nil
	})
}

// builtInFormat follows ECMA-376 part 1, 18.8.30, with its East Asian and Thai ranges.
func builtInFormat(id int) cellFormat {
	within := func(first, last int) bool { return id >= first && id <= last }
	switch {
	case id == 46, id == 79:
		return cellFormat{elapsed: true}
	case id == 22, id == 77:
		return cellFormat{date: true, clock: true}
	case within(18, 21), within(32, 33), within(45, 47), within(75, 80):
		return cellFormat{clock: true}
	case within(14, 17), within(27, 36), within(50, 58), within(71, 81):
		return cellFormat{date: true}
	}
	return cellFormat{}
}

// parseFormat reads the first section of a custom format, such as [$-407]dd.mm.yyyy.
func parseFormat(code string) (format cellFormat) {
	if len(code) > 1 && len(code) <= maxIntegerDigits && strings.Trim(code, "0") == "" {
		return cellFormat{width: len(code)}
	}
	months := false
	for code = strings.ReplaceAll(strings.ToLower(code), "general", ""); code != "" && code[0] != ';'; {
		symbol := code[0]
		code = code[1:]
		switch symbol {
		case '"':
			_, code, _ = strings.Cut(code, `"`)
		case '[':
			var inside string
			inside, code, _ = strings.Cut(code, "]")
			format.elapsed = format.elapsed || inside != "" && strings.Trim(inside, "hms") == ""
		case '\\', '_', '*':
			code = code[min(len(code), 1):]
		case 'y', 'd':
			format.date = true
		case 'h', 's':
			format.clock = true
		case 'm': // or minutes, if the format has a clock
			months = true
		}
	}
	format.date = format.date || months && !format.clock
	return format
}

// apply returns a stored number as the sheet shows it, if that is a date, a time or a code with leading zeros.
func (f cellFormat) apply(text []byte, from1904 bool) cell {
	const lastDay, msPerDay = 2958466, 24 * 60 * 60 * 1000
	if f == (cellFormat{}) {
		return cell{text, numeric}
	}
	if f.width > len(text) && isDigits(text) {
		return cell{append(bytes.Repeat([]byte("0"), f.width-len(text)), text...), typed}
	}
	days, err := strconv.ParseFloat(string(text), 64)
	if f.width > 0 || err != nil || !(days >= 0 && days < lastDay) {
		return cell{text, numeric}
	}
	ms := int64(math.Round(days * msPerDay))
	if f.elapsed || !f.date && days < 1 {
		seconds := (ms + 500) / 1000
		return cell{fmt.Appendf(nil, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60), typed}
	}
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if from1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if days < 60 { // Excel counts a 29 February 1900.
		epoch = epoch.AddDate(0, 0, 1)
	}
	return cell{formatISO(time.UnixMilli(epoch.UnixMilli()+ms).UTC(), f.clock || ms%msPerDay != 0), typed}
}
