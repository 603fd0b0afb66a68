package pdftext

import (
	"cmp"
	"slices"

	"github.com/hostkeep/hostkeep/ports"
)

const (
	// sharedHeight is how much of the smaller of two words must lie beside the other for them to be on one line.
	sharedHeight = 0.4
	// proseBytes is about five words.
	proseBytes = 28
	// maxFields keeps a page of countless fields from taking long.
	maxFields = 1000
)

// wordLine is the words of one line. It is never empty.
type wordLine = []ports.PDFWord

func height(word ports.PDFWord) float32 { return word.Top - word.Bottom }

func onSameLine(a, b ports.PDFWord) bool {
	return min(a.Top, b.Top)-max(a.Bottom, b.Bottom) >= sharedHeight*min(height(a), height(b))
}

// mendLines joins and splits the engine's lines to match what a reader sees.
// The engine ends a line at a superscript, and sometimes runs one on into another row.
func mendLines(drawn []wordLine) (lines []wordLine) {
	var last ports.PDFWord
	for _, words := range drawn {
		for i, word := range words {
			gap := word.Left - last.Right
			follows := i > 0 || gap > -height(word)/2 && gap < height(word)
			if len(lines) == 0 || !follows || !onSameLine(last, word) && !onSameLine(lines[len(lines)-1][0], word) {
				lines = append(lines, make(wordLine, 0, len(words)-i))
			}
			lines[len(lines)-1] = append(lines[len(lines)-1], word)
			last = word
		}
	}
	return lines
}

// sortTableRows leaves prose in the order in which it is drawn, and sorts the lines
// between paragraphs into rows, because tables are drawn in any order.
func sortTableRows(lines []wordLine) (ordered []wordLine) {
	start := 0
	for i := range lines {
		if i > 0 && continuesProse(lines[i-1], lines[i]) || i+1 < len(lines) && continuesProse(lines[i], lines[i+1]) {
			ordered = append(append(ordered, groupIntoRows(lines[start:i])...), lines[i])
			start = i + 1
		}
	}
	return append(ordered, groupIntoRows(lines[start:])...)
}

// continuesProse reports whether a line of prose goes on in the next.
func continuesProse(upper, lower wordLine) bool {
	a, b := upper[0], lower[0]
	indent := max(a.Left-b.Left, b.Left-a.Left)
	if onSameLine(a, b) || b.Top > a.Top || a.Bottom-b.Top > height(a) || indent > 4*height(a) || !isUnbroken(lower) {
		return false
	}
	bytes := 0
	for _, word := range upper {
		bytes += len(word.Text)
	}
	return bytes >= proseBytes && isUnbroken(upper)
}

// isUnbroken reports whether a line has no gap that is wider than the spaces of justified text.
func isUnbroken(words wordLine) bool {
	for i := 1; i < len(words); i++ {
		if words[i].Left-words[i-1].Right > 2*cellGap*height(words[i]) {
			return false
		}
	}
	return true
}

// groupIntoRows joins the lines that lie side by side, from the top down. If hardly any do, it keeps the order of drawing.
func groupIntoRows(lines []wordLine) []wordLine {
	downwards := slices.Clone(lines)
	slices.SortStableFunc(downwards, func(a, b wordLine) int { return cmp.Compare(b[0].Bottom, a[0].Bottom) })
	var rows []wordLine
	for len(downwards) > 0 {
		first := downwards[0][0]
		isInRow := func(word ports.PDFWord) bool {
			return first.Bottom-word.Bottom < sharedHeight*min(height(first), height(word))
		}
		count := 1
		for count < len(downwards) && isInRow(downwards[count][0]) {
			count++
		}
		rows = append(rows, joinRow(downwards[:count]))
		downwards = downwards[count:]
	}
	if len(lines)-len(rows) < 2 {
		return lines
	}
	return rows
}

// joinRow joins lines from left to right. It moves only whole cells, so text that runs from right to left keeps its order.
func joinRow(lines []wordLine) wordLine {
	var cells []wordLine
	for _, words := range lines {
		start := 0
		for i := range words {
			if i+1 == len(words) || areApart(words[i], words[i+1]) {
				cells, start = append(cells, words[start:i+1]), i+1
			}
		}
	}
	slices.SortStableFunc(cells, func(a, b wordLine) int { return cmp.Compare(a[0].Left, b[0].Left) })
	return slices.Concat(cells...)
}

// areApart reports whether two words belong to different cells.
func areApart(a, b ports.PDFWord) bool {
	return max(b.Left-a.Right, a.Left-b.Right) > cellGap*height(b)
}

// placeFields puts what was typed into a form beside its label, or else below the nearest line above it.
func placeFields(lines, filled []wordLine) []wordLine {
	placed := min(len(filled), maxFields)
	for _, words := range filled[:placed] {
		start := words[0]
		middle := (start.Bottom + start.Top) / 2
		beside, above := -1, -1
		for i, other := range lines {
			switch first := other[0]; {
			case first.Bottom <= middle && middle <= first.Top:
				if beside < 0 || first.Left <= start.Left && first.Left > lines[beside][0].Left {
					beside = i
				}
			case first.Bottom > middle && first.Left <= start.Right && (above < 0 || first.Bottom <= lines[above][0].Bottom):
				above = i
			}
		}
		if beside < 0 {
			lines = slices.Insert(lines, above+1, words)
			continue
		}
		before := slices.IndexFunc(lines[beside], func(word ports.PDFWord) bool { return word.Left > start.Left })
		if before < 0 {
			before = len(lines[beside])
		}
		lines[beside] = slices.Concat(lines[beside][:before], words, lines[beside][before:])
	}
	return append(lines, filled[placed:]...)
}
