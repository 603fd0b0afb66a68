package office

import (
	"cmp"
	"strconv"
	"strings"
)

const (
	bullet = "-"
	// levels is how deep lists go.
	levels           = 10
	maxTemplateBytes = 100
)

// level says how one depth of a list is numbered.
type level struct {
	// format is one of Word's names, such as lowerRoman.
	format string
	// template has %1 for the first depth's number, and so on.
	template string
	start    int
	// legal writes all the numbers in the template as digits.
	legal bool
}

// counter has the current number at each depth of a list.
type counter struct {
	numbers [levels]int
	begun   [levels]bool
}

// next counts an item, and returns its marker. People cite clauses by their markers, so these must match what Word shows.
func (c *counter) next(list *[levels]level, depth int) string {
	depth = min(max(depth, 0), levels-1)
	if c.begun[depth] {
		c.numbers[depth]++
	}
	for i := range depth + 1 {
		if !c.begun[i] {
			c.numbers[i], c.begun[i] = list[i].start, true
		}
	}
	clear(c.begun[depth+1:])
	own := list[depth]
	if own.format == "" || own.format == "bullet" || len(own.template) > maxTemplateBytes {
		return bullet
	}
	marker := own.template
	for i := depth; i >= 0; i-- {
		format := list[i].format
		if own.legal {
			format = "decimal"
		}
		marker = strings.ReplaceAll(marker, placeholder(i), spell(c.numbers[i], format))
	}
	return strings.TrimSpace(marker)
}

// placeholder is how a template refers to the number at a depth.
func placeholder(depth int) string { return "%" + strconv.Itoa(depth+1) }

func (c *counter) restart(depth int) { clear(c.begun[min(max(depth, 0), levels-1):]) }

// spell writes a number in one of Word's formats.
func spell(number int, format string) string {
	const largestSpelt = 3999
	switch {
	case format == "none":
		return ""
	case number < 1 || number > largestSpelt:
	case format == "lowerLetter":
		return strings.Repeat(string(rune('a'+(number-1)%26)), min((number-1)/26+1, 5))
	case format == "lowerRoman":
		var out string
		values := []int{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1}
		for i, letters := range strings.Fields("m cm d cd c xc l xl x ix v iv i") {
			out += strings.Repeat(letters, number/values[i])
			number %= values[i]
		}
		return out
	case format == "upperLetter", format == "upperRoman":
		return strings.ToUpper(spell(number, strings.Replace(format, "upper", "lower", 1)))
	case format == "decimalZero" && number < 10:
		return "0" + strconv.Itoa(number)
	}
	return strconv.Itoa(number)
}

// numbering has a Word document's lists, by their ids.
type numbering map[string]*wordList

type wordList struct {
	levels [levels]level
	// counter is shared by the lists that have one definition.
	*counter
	// restarts has the depths at which the list's first item starts the count again.
	restarts [levels]bool
}

func newNumbering(part *element, styles map[string]wordStyle) numbering {
	const mostLists = 50_000
	definitions, definitionOf := map[string]*wordList{}, map[string]string{}
	for list := range part.all("num") {
		definitionOf[list.attr("numId")] = list.value("abstractNumId")
	}
	// borrowed maps a definition that only names a list style to the definition of that style.
	borrowed := map[string]string{}
	for definition := range part.all("abstractNum") {
		id, list := definition.attr("abstractNumId"), &wordList{counter: new(counter)}
		list.define(definition)
		if style := definition.value("numStyleLink"); style != "" {
			borrowed[id] = definitionOf[styles[style].list]
		}
		if len(definitions) < mostLists {
			definitions[id] = list
		}
	}
	lists := numbering{}
	for given := range part.all("num") {
		id := given.value("abstractNumId")
		definition := definitions[cmp.Or(borrowed[id], id)]
		if definition == nil || len(lists) == mostLists {
			continue
		}
		list := *definition
		list.define(given)
		for override := range given.all("lvlOverride") {
			depth, start := override.number("ilvl", 0), override.child("startOverride")
			if start != nil && depth >= 0 && depth < levels {
				list.levels[depth].start, list.restarts[depth] = start.number("val", 1), true
			}
		}
		lists[given.attr("numId")] = &list
	}
	return lists
}

// define takes the levels that an element describes.
func (l *wordList) define(from *element) {
	for e := range from.all("lvl") {
		if depth := e.number("ilvl", 0); depth >= 0 && depth < levels {
			format := cmp.Or(e.first("numFmt").attr("val"), "decimal")
			template := e.value("lvlText")
			if e.child("lvlText") == nil {
				template = placeholder(depth) + "."
			}
			l.levels[depth] = level{format, template, e.child("start").number("val", 1), e.child("isLgl").isOn()}
		}
	}
}

// next is the marker of a paragraph, or "" if it is in no list.
func (n numbering) next(id string, depth int) string {
	list := n[id]
	switch {
	case id == "" || id == "0":
		return ""
	case list == nil || depth < 0 || depth >= levels:
		return bullet
	case list.restarts[depth]:
		list.restarts[depth] = false
		list.restart(depth)
	}
	return list.next(&list.levels, depth)
}
