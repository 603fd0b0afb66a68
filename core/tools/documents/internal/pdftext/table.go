package pdftext

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// rowGap is the most space between two rows.
	rowGap = 2.5
	// maxLoneCells is how many lines of one cell each can lie inside a table, as a cell's wrapped text does.
	maxLoneCells = 6
	maxColumns   = 64
)

// tableEnd returns where a table that begins at start would end. That is start itself unless the line has several cells.
func tableEnd(lines []line, start int) (end int) {
	if start == len(lines) || len(lines[start].cells) < 2 {
		return start
	}
	end = start + 1
	for at := end; at < len(lines) && at-end <= maxLoneCells; at++ {
		l, last := lines[at], lines[end-1]
		// A row's next cell may start above the line before, but not above the table.
		if before := lines[at-1]; before.bottom-l.top > rowGap*(before.top-before.bottom) || l.bottom > lines[start].top {
			break
		}
		if len(l.cells) > 1 {
			end = at + 1
		} else if only := l.cells[0]; only.overlaps(last.cells[0]) && only.overlaps(last.cells[1]) {
			break
		}
	}
	return end
}

func (c cell) overlaps(other cell) bool { return c.left < other.right && other.left < c.right }

// tabulate puts each cell in the column below which it lies, so that an empty cell
// keeps its place. It returns nil unless the cells do line up. A line is a row.
func tabulate(lines []line) (rows [][]string) {
	full, widest := 0, 0
	for _, l := range lines {
		widest = max(widest, len(l.cells))
		if len(l.cells) > 1 {
			full++
		}
	}
	if full < 2 {
		return nil
	}
	columns := findColumns(lines)
	// Justified prose has wide gaps too, but in no order.
	if len(columns) < 2 || len(columns) > min(2*widest, maxColumns) {
		return nil
	}
	for _, l := range lines {
		row := make([]string, len(columns))
		for _, c := range l.cells {
			at := max(slices.IndexFunc(columns, c.overlaps), 0)
			row[at] = strings.TrimSpace(row[at] + " " + c.text)
		}
		rows = append(rows, row)
	}
	return joinHeaders(rows)
}

// findColumns returns the left and right edges of the columns.
// It starts with the narrowest cells, so that a cell that spans columns cannot join them.
func findColumns(lines []line) (columns []cell) {
	var cells []cell
	for _, l := range lines {
		cells = append(cells, l.cells...)
	}
	slices.SortStableFunc(cells, func(a, b cell) int { return cmp.Compare(a.right-a.left, b.right-b.left) })
	for _, c := range cells {
		switch at := slices.IndexFunc(columns, c.overlaps); {
		case len(columns) > maxColumns:
			return nil
		case at < 0:
			columns = append(columns, c)
		case !slices.ContainsFunc(columns[at+1:], c.overlaps):
			columns[at].left, columns[at].right = min(columns[at].left, c.left), max(columns[at].right, c.right)
		}
	}
	slices.SortFunc(columns, func(a, b cell) int { return cmp.Compare(a.left, b.left) })
	return columns
}

// joinHeaders merges a column that has only a header with a neighbour that has only values, as happens
// when they are aligned differently. Unless all such columns pair off, nothing is merged.
func joinHeaders(rows [][]string) [][]string {
	var headers, values []int
	for at, header := range rows[0] {
		if header == "" {
			values = append(values, at)
		} else if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[at] != "" }) {
			headers = append(headers, at)
		}
	}
	// A first column often has no header.
	if len(values) > len(headers) && values[0] == 0 {
		values = values[1:]
	}
	if !slices.EqualFunc(headers, values, func(a, b int) bool { return a == b+1 || b == a+1 }) {
		return rows
	}
	for i, at := range slices.Backward(headers) {
		rows[0][values[i]] = rows[0][at]
		for row := range rows {
			rows[row] = slices.Delete(rows[row], at, at+1)
		}
	}
	return rows
}
