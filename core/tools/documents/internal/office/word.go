package office

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/zipparts"
	"github.com/hostkeep/hostkeep/core/tools/documents/internal/markdown"
)

// word reads a DOCX as Word shows it with its tracked changes accepted.
type word struct {
	*archive
	// links are those of the part that is being read.
	links     zipparts.Links
	styles    map[string]wordStyle
	numbering numbering
	// labels has the label of each note that the text refers to, by its kind and id.
	labels map[[2]string]string
	counts noteCounts
}

// wordStyle is a style, with all that it inherits.
type wordStyle struct {
	// heading is a level from 1, or 0.
	heading int
	list    string
	depth   int
	look    look
}

func convertWord(a *archive, name string, main *element) markdown.Document {
	parts := a.links(name)
	d := &word{archive: a, links: parts, labels: map[[2]string]string{}, counts: noteCounts{}}
	d.styles = wordStyles(a.part(parts.ByKind["styles"]))
	d.numbering = newNumbering(a.part(parts.ByKind["numbering"]), d.styles)
	var w markdown.Writer
	d.blocks(&w, main.child("body"))
	for _, kind := range []string{"footnote", "endnote", "comment"} {
		d.notes(&w, kind, parts.ByKind[kind+"s"])
	}
	for _, kind := range []string{"header", "footer"} {
		writeMargins(&w, kind, main.all(kind+"Reference"), func(reference *element) string {
			return d.nested(d.blocks, d.enter(parts.ByID[reference.attr("id")].Target))
		})
	}
	return markdown.Document{Sections: []string{w.String()}}
}

func wordStyles(part *element) map[string]wordStyle {
	const mostInheritance = 16
	defined := map[string]*element{}
	for style := range part.all("style") {
		defined[style.attr("styleId")] = style
	}
	styles := map[string]wordStyle{}
	var resolve func(id string, depth int) wordStyle
	resolve = func(id string, depth int) wordStyle {
		style := defined[id]
		if known, found := styles[id]; found || style == nil || depth > mostInheritance {
			return known
		}
		s := resolve(style.value("basedOn"), depth+1).with(style.child("pPr"))
		s.look = s.look.with(style.child("rPr"))
		// A style's id is translated, but its name is not.
		name := strings.ToLower(style.value("name"))
		number, isHeading := strings.CutPrefix(name, "heading ")
		if level, err := strconv.Atoi(number); isHeading && err == nil {
			s.heading = level
		} else if name == "title" {
			s.heading = 1
		}
		styles[id] = s
		return s
	}
	for id := range defined {
		resolve(id, 0)
	}
	return styles
}

// with applies a paragraph's properties to a style.
func (s wordStyle) with(properties *element) wordStyle {
	const bodyText = 10 // the outline level that means "no heading"
	s.heading = (properties.child("outlineLvl").number("val", s.heading-1) + 1) % bodyText
	s.list = cmp.Or(properties.value("numPr", "numId"), s.list)
	s.depth = properties.child("numPr", "ilvl").number("val", s.depth)
	return s
}

// with applies a run's properties.
func (l look) with(properties *element) look {
	for _, property := range properties.children() {
		switch property.tag {
		case "vanish":
			l.hidden = property.isOn()
		case "strike", "dstrike":
			l.struck = property.isOn() || l.struck && property.tag == "dstrike"
		case "vertAlign":
			l.raised = property.attr("val") == "superscript"
		}
	}
	return l
}

// enter returns another part, and makes its links the current ones.
func (d *word) enter(name string) *element {
	d.links = d.archive.links(name)
	return d.part(name)
}

func (d *word) blocks(w *markdown.Writer, container *element) {
	// carried has what joins the next paragraph: a drop capital, or a paragraph whose end was deleted.
	var carried strings.Builder
	for _, e := range container.children() {
		switch e.tag {
		case "p":
			properties := e.child("pPr")
			style := cmp.Or(d.styles[properties.value("pStyle")], builtInStyle(properties.value("pStyle"))).with(properties)
			carried.WriteString(d.inline(e, style.look))
			isDropCap := cmp.Or(properties.child("framePr").attr("dropCap"), "none") != "none"
			if !isRemoved(properties.child("rPr")) && !isDropCap {
				d.paragraph(w, style, joinRuns(carried.String()))
				carried.Reset()
			}
		case "tbl":
			w.Table(d.table(e))
		case "altChunk":
			w.Paragraph("[an embedded file, which is not read]")
		case "oMathPara", "oMath":
			w.Paragraph(formula(e))
		case "del", "moveFrom", "sdtPr":
		default:
			d.blocks(w, e)
		}
	}
	w.Paragraph(carried.String())
}

// builtInStyle is for a heading whose style the file does not define.
func builtInStyle(id string) wordStyle {
	if level, found := strings.CutPrefix(id, "Heading"); found && len(level) == 1 {
		heading, _ := strconv.Atoi(level)
		return wordStyle{heading: heading}
	}
	return wordStyle{}
}

// isRemoved reports whether a tracked change deletes a paragraph's end or a row, or moves it away.
func isRemoved(properties *element) bool {
	return properties.child("del") != nil || properties.child("moveFrom") != nil
}

func (d *word) paragraph(w *markdown.Writer, style wordStyle, text string) {
	marker := d.copied(d.numbering.next(style.list, style.depth))
	switch {
	case style.heading > 0 && strings.TrimSpace(text) != "":
		w.Heading(style.heading, strings.TrimPrefix(marker, bullet)+" "+text)
	case marker != "" && marker != bullet && strings.TrimSpace(text) == "":
		w.Paragraph(marker) // An empty paragraph often numbers a table's row.
	case marker != "":
		w.Item(style.depth, marker, text)
	default:
		w.Paragraph(text)
	}
}

func (d *word) table(table *element) (rows [][]string) {
	for tr := range table.all("tr") {
		if isRemoved(tr.child("trPr")) {
			continue
		}
		row := d.blanks(tr.child("trPr", "gridBefore").number("val", 0))
		for tc := range tr.all("tc") {
			if tc.child("tcPr", "cellDel") == nil {
				row = append(row, d.nested(d.blocks, tc))
				row = append(row, d.blanks(tc.child("tcPr", "gridSpan").number("val", 1)-1)...)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (d *word) inline(parent *element, inherited look) string {
	return parent.join(func(e *element) string {
		switch e.tag {
		case "r":
			own := cmp.Or(d.styles[e.value("rPr", "rStyle")].look, inherited).with(e.child("rPr"))
			return own.apply(d.inline(e, look{}))
		case "t":
			return e.content()
		case "tab", "ptab":
			return "\t"
		case "br", "cr":
			return "\n"
		case "noBreakHyphen":
			return "-"
		case "sym":
			return symbol(e.attr("font"), e.attr("char"))
		case "checkBox":
			return checkBox(cmp.Or(e.child("checked"), e.child("default")).isOn())
		case "hyperlink":
			return d.linked(d.inline(e, inherited), d.links.ByID[e.attr("id")].Target)
		case "footnoteReference", "endnoteReference", "commentReference":
			return d.label(strings.TrimSuffix(e.tag, "Reference"), e.attr("id"))
		case "oMath":
			return formula(e)
		case "txbxContent":
			return "\n" + d.nested(d.blocks, e) + "\n"
		case "inline", "anchor":
			if e.child("graphic", "graphicData", "pic") != nil {
				return picture(e.child("docPr").attr("descr"))
			}
		case "imagedata":
			return picture(e.attr("title"))
		case "chart", "relIds":
			var w markdown.Writer
			d.graphic(&w, e, d.links)
			return "\n" + w.String()
		case "del", "moveFrom", "pPr", "rPr", "sdtPr", "rt":
			return ""
		}
		return d.inline(e, inherited)
	})
}

// label numbers the notes of a kind in the order of their first mention.
func (d *word) label(kind, id string) string {
	key := [2]string{kind, id}
	if d.labels[key] == "" {
		d.labels[key] = d.counts.next(kind)
	}
	return d.labels[key]
}

// notes writes the notes of one kind that the text refers to.
func (d *word) notes(w *markdown.Writer, kind, part string) {
	if d.counts[kind] == 0 {
		return
	}
	for note := range d.enter(part).all(kind) {
		if label := d.labels[[2]string{kind, note.attr("id")}]; label != "" {
			w.Paragraph(noteText(label, note.attr("author"), d.nested(d.blocks, note)))
		}
	}
}
