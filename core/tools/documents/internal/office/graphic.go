package office

import (
	"cmp"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/zipparts"
	"github.com/hostkeep/hostkeep/core/tools/documents/internal/markdown"
)

// graphic writes the chart or the SmartArt diagram that an element refers to. Word and PowerPoint share these.
func (a *archive) graphic(w *markdown.Writer, reference *element, from zipparts.Links) {
	if reference.tag == "relIds" {
		for point := range a.part(from.ByID[reference.attr("dm")].Target).all("pt") {
			w.Item(0, bullet, plainText(point.child("t")))
		}
		return
	}
	chart := a.part(from.ByID[reference.attr("id")].Target).child("chart")
	w.Paragraph(strings.TrimSuffix("[chart: "+plainText(chart.child("title")), ": ") + "]")
	rows := [][]string{{""}}
	for series := range chart.all("ser") {
		column := len(rows[0])
		rows[0] = append(rows[0], series.child("tx").first("v").content())
		rows = a.plot(rows, 0, cmp.Or(series.child("cat"), series.child("xVal")))
		rows = a.plot(rows, column, cmp.Or(series.child("val"), series.child("yVal")))
	}
	w.Table(rows)
}

// plot puts a chart's stored values into a column, each in the row that its index names.
func (a *archive) plot(rows [][]string, column int, values *element) [][]string {
	for point := range cmp.Or(values.first("lvl"), values).all("pt") {
		row := max(point.number("idx", 0), 0) + 1
		if !a.spend(&a.nodes, max(row-len(rows), 0)+column) {
			break
		}
		rows = append(rows, make([][]string, max(row+1-len(rows), 0))...)
		rows[row] = append(rows[row], make([]string, max(column+1-len(rows[row]), 0))...)
		rows[row][column] = point.child("v").content()
	}
	return rows
}

// plainText is the paragraphs of a drawing's text, on one line.
func plainText(body *element) string {
	var out strings.Builder
	for paragraph := range body.all("p") {
		for run := range paragraph.all("t") {
			out.WriteString(run.content())
		}
		out.WriteByte(' ')
	}
	return markdown.OneLine(out.String())
}
