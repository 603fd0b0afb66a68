package table

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"github.com/hostkeep/hostkeep/core/refusal"
)

const (
	maxFooterRows = 8
	// rowsPerBrokenRow is how many good rows it takes for one with too many fields to be left out. With fewer, the file is refused.
	rowsPerBrokenRow = 100
)

// grid picks the data out of the rows of a CSV file or a sheet, which may also hold a title, units, totals and a footer.
type grid struct {
	*Table
	header, units row
	firstLine     int
	// width is how many fields a row may fill.
	width int
	// gapped says that there are empty rows within the table, so an empty row is no sign of a footer.
	gapped bool
	// held are rows that may be a footer, unless data follows.
	held []row
	// These are the rows that the remarks mention.
	title, names, unitCells, long, short, repeated, keptTotals, total, footer finding
}

func (t *Table) readGrid(ctx context.Context, scan scanner) error {
	rows, err := sample(scan)
	if err != nil {
		return err
	}
	at := findHeader(rows)
	g := &grid{Table: t, firstLine: rows[at].line, width: maxColumns}
	if rows[at].extent() > maxColumns {
		return errTooWide
	} else if t.separator != 0 {
		g.width = min(len(rows[at].cells), maxColumns)
	}
	for _, r := range rows[:at] {
		g.title.add(r.excerpt())
	}
	if rest := below(rows, at); isData(rows[at], rest) {
		t.Format += ", no header (the columns are column1, column2, …)"
	} else {
		t.Format += fmt.Sprintf(", header in %s %d", t.place, g.firstLine)
		g.header, g.firstLine = row{cells: rows[at].cells[:rows[at].extent()]}, g.firstLine+1
		if len(rest) > 0 {
			g.units = findUnits(rest[0], rest[1:])
			if g.units.cells == nil && mayBeHeader(g.header, rest[0]) {
				g.names.add(rest[0].excerpt())
			}
		}
	}
	if err := scan(g.take); err != nil {
		return err
	}
	return g.end(ctx)
}

// take keeps a row, leaves it out, or holds it back until it is clear whether the table goes on.
func (g *grid) take(r row) error {
	if r.line == g.units.line && !g.repeatsHeader(r) {
		g.unitCells.add(g.units.excerpt())
		for i, c := range g.units.cells[:min(len(g.units.cells), len(r.cells))] {
			if c.kind != absent {
				r.cells[i] = cell{}
			}
		}
	}
	switch {
	case r.line < g.firstLine, r.line == g.units.line && r.extent() == 0:
		return nil
	case g.repeatsHeader(r):
		g.repeated.add(r.excerpt())
		return nil
	case len(g.held) < maxFooterRows && g.mayBeFooter(r):
		g.held = append(g.held, r.clone())
		return nil
	}
	for _, held := range g.held {
		g.keepHeld(held)
	}
	g.held = nil
	g.keep(r)
	return g.memory.check(0)
}

func (g *grid) mayBeFooter(r row) bool {
	isSetOff := r.afterGap || len(g.held) > 0
	return r.isTotal() || g.Rows() > 0 && (r.isFence() || isSetOff && g.isRemark(r))
}

func (g *grid) keepHeld(r row) {
	if r.isTotal() {
		g.keptTotals.add(r.excerpt())
	}
	g.keep(r)
}

func (g *grid) keep(r row) {
	g.gapped = g.gapped || r.afterGap && g.Rows() > 0
	switch {
	case len(r.cells) > g.width && r.extent() > g.width:
		g.long.add(r.excerpt())
		return
	case len(r.cells) < len(g.header.cells) && g.separator != 0:
		g.short.add(r.excerpt())
	}
	r.cells = r.cells[:min(len(r.cells), g.width)]
	g.add(r)
}

// end decides on the held rows, and completes the table. It leaves out a total that the rows
// add up to, and the remarks that follow such a total or the table's only gap.
func (g *grid) end(ctx context.Context) error {
	setOff := false
	for _, r := range g.held {
		setOff = setOff || r.afterGap && !g.gapped
		switch {
		case r.isTotal() && g.addsUpTo(ctx, r):
			g.total.add(r.excerpt())
			setOff = true
		case r.isFence(), setOff && g.isRemark(r):
			g.footer.add(r.excerpt())
		default:
			g.keepHeld(r)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	} else if g.long.count*rowsPerBrokenRow > g.Rows() {
		return refusal.New(refusal.InvalidArgument, "the table has %s, but more fields are in %s, first %s; "+
			"a value there probably holds the separator without quotes around it",
			count(g.width, "column"), count(g.long.count, g.place), g.long.at(g.place))
	}
	g.report(g.title, "left out %s above the table, starting with %s")
	g.report(g.names, "kept %s that may hold the real names of the columns, since the header has too few: %s")
	g.report(g.unitCells, "left out of %s what seem to be the units of the values below: %s")
	g.report(g.long, "left out %s with more fields than the header, first %s")
	g.report(g.short, "%s had fewer fields than the header and got NULL for the rest, first %s")
	g.report(g.repeated, "left out %s repeating the header, first %s")
	g.report(g.keptTotals, "kept %s that may be totals of other rows and would then count twice, first %s")
	g.report(g.total, "left out %s with the total of the rows above: %s")
	g.report(g.footer, "left out %s below the table, starting with %s")
	names := make([]string, len(g.header.cells))
	for i, c := range g.header.cells {
		names[i] = string(c.text)
	}
	return g.finish(names)
}

// addsUpTo reports whether a number in a row is, but for rounding, the sum of its column, with either decimal mark.
func (g *grid) addsUpTo(ctx context.Context, total row) bool {
	for i, c := range total.cells[:min(len(total.cells), len(g.cells))] {
		stated, ok := parseNumber(bytes.TrimSpace(c.text))
		if !ok {
			continue
		}
		g.seal(&g.cells[i])
		var byPoint, byComma float64
		err := g.cells[i].each(ctx, func(_ int, c cell, _ []byte) error {
			if n, ok := parseNumber(bytes.TrimSpace(c.text)); ok {
				byPoint, byComma = byPoint+n.real('.'), byComma+n.real(',')
			}
			return nil
		})
		if err == nil && (math.Abs(byPoint/stated.real('.')-1) < 1e-3 || math.Abs(byComma/stated.real(',')-1) < 1e-3) {
			return true
		}
	}
	return false
}

func (g *grid) repeatsHeader(r row) bool {
	if len(r.cells) < len(g.header.cells) {
		return false
	}
	for i, name := range g.header.cells {
		// Files that were joined end to end each bring their byte order mark.
		if !bytes.Equal(bytes.TrimPrefix(r.cells[i].text, []byte("\ufeff")), name.text) {
			return false
		}
	}
	return g.header.filled() > 1
}

// isRemark reports whether a row of a wider table is a text in its first cell and nothing else.
func (g *grid) isRemark(r row) bool {
	return len(g.header.cells) > 1 && r.extent() == 1 && !r.hasValue()
}

// isFence reports whether a row ends a Markdown code block, as in a table that was copied from a chat.
func (r row) isFence() bool { return string(r.cells[0].text) == "```" && r.extent() == 1 }

// isTotal reports whether a row is a word for "total" and otherwise only numbers.
func (r row) isTotal() bool {
	var lower [16]byte
	switch string(bytes.TrimRight(fold(lower[:], r.first()), ": ")) {
	case "total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "gesamtsumme", "gesamtergebnis",
		"totaal", "totale", "totalt", "suma", "razem", "Итого", "合計", "合计", "总计", "합계":
		values := 0
		for _, c := range r.cells {
			if c.isValue() {
				values++
			}
		}
		return values > 0 && values == r.filled()-1
	}
	return false
}
