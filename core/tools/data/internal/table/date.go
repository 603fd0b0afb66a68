package table

import (
	"bytes"
	"slices"
	"strings"
	"time"
)

// dateLayouts are the spellings that are rewritten as ISO 8601, the only one that SQLite sorts and computes with.
var dateLayouts = []string{
	"2/1/2006", "1/2/2006", "2/1/06", "1/2/06", "2-1-2006", "1-2-2006", "2.1.2006", "02.01.06", "2006/1/2",
	"2 Jan 2006", "2-Jan-2006", "2-Jan-06", "2 January 2006", "Jan 2, 2006", "January 2, 2006",
}

func isISODate(text []byte) bool {
	return len(text) >= 10 && text[4] == '-' && text[7] == '-' && leadingDigits(text) == 4 && isDigit(text[9])
}

func isDate(text []byte) bool {
	return isISODate(bytes.TrimSpace(text)) || len(fittingLayouts(dateLayouts, bytes.TrimSpace(text))) > 0
}

// fittingLayouts returns those of the layouts in which text is a date.
func fittingLayouts(layouts []string, text []byte) []string {
	if len(text) < 6 || len(text) > 40 || !bytes.ContainsAny(text, "0123456789") {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(layouts), func(layout string) bool { return asISO(layout, text) == nil })
}

// asISO rewrites a date, and a time of day after it if there is one. It is nil if the layout does not fit.
func asISO(layout string, text []byte) []byte {
	spelled := string(text)
	if colon := strings.IndexByte(spelled, ':'); colon >= 0 {
		if space := strings.LastIndexByte(spelled[:colon], ' '); space > 0 && spelled[space-1] == ',' {
			layout += ","
		}
		clock, half := " 15:04", ""
		spelled = strings.ToUpper(spelled)
		if strings.HasSuffix(spelled, "M") {
			clock, half = " 3:04", " PM"
		}
		if strings.Count(spelled, ":") > 1 {
			clock += ":05"
		}
		layout += clock + half
	}
	moment, err := time.Parse(layout, spelled)
	if err != nil {
		return nil
	}
	return formatISO(moment, strings.Contains(layout, ":"))
}

func formatISO(moment time.Time, hasClock bool) []byte {
	if hasClock {
		return moment.AppendFormat(nil, time.DateTime+".999999999")
	}
	return moment.AppendFormat(nil, time.DateOnly)
}

// dateProfile narrows down the layouts to those that fit all of a column's dates.
type dateProfile struct {
	layouts      []string
	dates, other finding
	// misses counts the texts in other that were tried as dates.
	misses int
}

func (d *dateProfile) add(text []byte, line int) {
	const maxMisses = 20 // Trying every layout is slow, and by now the column is plainly text.
	if d.dates.count == 0 {
		d.layouts = dateLayouts
	}
	if isISODate(text) || d.misses > maxMisses {
		return
	}
	if fit := fittingLayouts(d.layouts, text); len(fit) > 0 {
		d.layouts = fit
		d.dates.add(text, line)
	} else {
		d.misses++
		d.other.add(text, line)
	}
}
