package office

import (
	"cmp"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/filetype"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/documents/internal/markdown"
)

// openDocument reads an ODT or ODP. These keep deleted text in an element
// of its own, so passing over that element accepts the tracked changes.
type openDocument struct {
	*archive
	looks map[string]look
	// titles are the paragraph styles that are the title's, or based on it.
	titles map[string]bool
	lists  map[string]*[levels]level
	// counters has the latest list of each style, and each list that has an id.
	counters map[string]*counter
	outline  counter
	notes    []string
	counts   noteCounts
}

// outlineStyle is the key of the list style that numbers headings. No style has that name.
const outlineStyle = " outline"

func convertOpenDocument(a *archive) markdown.Document {
	if a.part("META-INF/manifest.xml").first("encryption-data") != nil {
		a.fail(filetype.ErrPassword)
	}
	d := &openDocument{
		archive: a, looks: map[string]look{}, titles: map[string]bool{"Title": true},
		lists: map[string]*[levels]level{}, counters: map[string]*counter{}, counts: noteCounts{},
	}
	styles, content := a.part("styles.xml"), a.part("content.xml")
	d.readStyles(styles.child("styles"))
	d.readStyles(content.child("automatic-styles"))
	if deck := content.child("body", "presentation"); deck != nil {
		return d.slides(deck)
	} else if content.child("body", "text") == nil {
		a.fail(refusal.New(refusal.NotText, "the file is a spreadsheet or drawing in the OpenDocument format, which is not read; "+
			"ask the owner to save it as .xlsx or PDF"))
	}
	var w markdown.Writer
	d.blocks(&w, content.child("body", "text"))
	d.writeNotes(&w)
	for _, kind := range []string{"header", "footer"} {
		writeMargins(&w, kind, styles.child("master-styles").all(kind), func(margin *element) string {
			return d.nested(d.blocks, margin)
		})
	}
	return markdown.Document{Sections: []string{w.String()}}
}

func (d *openDocument) slides(deck *element) markdown.Document {
	converted := markdown.Document{Unit: "Slide"}
	for page := range deck.all("page") {
		var w markdown.Writer
		d.blocks(&w, page)
		d.writeNotes(&w)
		converted.Sections = append(converted.Sections, w.String())
	}
	return converted
}

func (d *openDocument) writeNotes(w *markdown.Writer) {
	for _, note := range d.notes {
		w.Paragraph(note)
	}
	d.notes = nil
}

func (d *openDocument) readStyles(styles *element) {
	for _, style := range styles.children() {
		switch name := style.attr("name"); style.tag {
		case "style":
			properties, parent := style.child("text-properties"), style.attr("parent-style-name")
			position := cmp.Or(properties.attr("text-position"), "0")
			d.titles[name] = d.titles[name] || parent == "Title" && style.attr("display-name") == "" && name != "Subtitle"
			d.looks[name] = look{
				hidden: properties.attr("display") == "none",
				struck: cmp.Or(properties.attr("text-line-through-style"), "none") != "none",
				raised: strings.HasPrefix(position, "super") || position[0] > '0' && position[0] <= '9',
			}
		case "list-style":
			d.lists[name] = d.listLevels(style)
		case "outline-style":
			d.lists[outlineStyle] = d.listLevels(style)
		}
	}
}

func (d *openDocument) listLevels(style *element) *[levels]level {
	if !d.spend(&d.nodes, levels) {
		return nil
	}
	formats := map[string]string{"": "none", "a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
	var list [levels]level
	for _, e := range style.children() {
		depth := e.number("level", 0) - 1
		if depth < 0 || depth >= levels || e.tag != "list-level-style-number" && e.tag != "outline-level-style" {
			continue
		}
		var numbers []string
		for above := max(depth+1-e.number("display-levels", 1), 0); above <= depth; above++ {
			numbers = append(numbers, placeholder(above))
		}
		list[depth] = level{format: cmp.Or(formats[e.attr("num-format")], "decimal"), start: e.number("start-value", 1)}
		if list[depth].format != "none" {
			list[depth].template = e.attr("num-prefix") + strings.Join(numbers, ".") + e.attr("num-suffix")
		}
	}
	return &list
}

func (d *openDocument) blocks(w *markdown.Writer, container *element) {
	for _, e := range container.children() {
		d.block(w, e)
	}
}

func (d *openDocument) block(w *markdown.Writer, e *element) {
	switch {
	case e.tag == "h":
		level, marker := e.number("outline-level", 1), ""
		if e.attr("is-list-header") != "true" {
			marker = d.copied(d.outline.next(d.style(outlineStyle), level-1))
		}
		w.Heading(level, strings.TrimPrefix(marker, bullet)+" "+d.paragraph(e))
	case e.tag == "p" && d.titles[e.attr("style-name")]:
		w.Heading(1, d.paragraph(e))
	case e.tag == "p":
		w.Paragraph(d.paragraph(e))
	case e.tag == "list":
		d.list(w, e, d.style(e.attr("style-name")), d.counterOf(e), 0)
	case e.tag == "table":
		w.Table(d.table(e))
	case e.tag == "frame" && e.attr("class") == "title":
		w.Heading(3, d.nested(d.blocks, e))
	case e.tag == "frame" && len(e.inside) > 0 && e.child("text-box") == nil && e.child("table") == nil:
		w.Paragraph(d.embedded(e))
	case e.tag == "notes":
		writeSpeakerNotes(w, d.nested(d.blocks, e))
	case e.tag == "tracked-changes", e.tag == "image", e.tag == "section" && e.attr("display") == "none":
	default:
		d.blocks(w, e)
	}
}

// embedded describes a frame that holds no text: a formula, another object or a picture.
func (d *openDocument) embedded(frame *element) string {
	if object := frame.child("object"); object != nil {
		// A formula keeps the text that it was typed as.
		typed := d.part(object.attr("href")+"/content.xml").child("semantics", "annotation").content()
		return cmp.Or(markdown.OneLine(typed), "[an embedded chart or file, which is not read]")
	}
	return picture(cmp.Or(frame.child("desc").content(), frame.child("title").content()))
}

func (d *openDocument) style(name string) *[levels]level {
	if list := d.lists[name]; list != nil {
		return list
	}
	return new([levels]level)
}

// counterOf returns the counter of the list that this one continues, or a new one.
func (d *openDocument) counterOf(list *element) *counter {
	style := "style " + list.attr("style-name")
	count := new(counter)
	if id := list.attr("continue-list"); id != "" {
		count = cmp.Or(d.counters[id], count)
	} else if list.attr("continue-numbering") == "true" {
		count = cmp.Or(d.counters[style], count)
	}
	d.counters[style], d.counters[list.attr("id")] = count, count
	return count
}

func (d *openDocument) list(w *markdown.Writer, list *element, style *[levels]level, count *counter, depth int) {
	depth = min(depth, levels-1)
	for _, item := range list.children() {
		// Only an item's first paragraph has its marker.
		marked := item.tag != "list-item"
		for _, e := range item.children() {
			switch {
			case e.tag == "list":
				d.list(w, e, cmp.Or(d.lists[e.attr("style-name")], style), count, depth+1)
			case marked || e.tag != "p" && e.tag != "h":
				d.block(w, e)
			default:
				if item.attr("start-value") != "" {
					count.numbers[depth], count.begun[depth] = item.number("start-value", 1)-1, true
				}
				marked = true
				if marker := d.copied(count.next(style, depth)); e.tag == "h" {
					w.Heading(e.number("outline-level", 1), strings.TrimPrefix(marker, bullet)+" "+d.paragraph(e))
				} else {
					w.Item(depth, cmp.Or(marker, bullet), d.paragraph(e))
				}
			}
		}
	}
}

func (d *openDocument) table(table *element) (rows [][]string) {
	for tr := range table.all("table-row") {
		var row []string
		for _, tc := range tr.children() {
			if tc.tag != "table-cell" && tc.tag != "covered-table-cell" {
				continue
			}
			text := d.nested(d.blocks, tc)
			row = append(row, text)
			for range d.blanks(tc.number("number-columns-repeated", 1) - 1) {
				row = append(row, d.copied(text))
			}
		}
		rows = append(rows, row)
		for range d.blanks(tr.number("number-rows-repeated", 1) - 1) {
			d.copied(strings.Join(row, " | "))
			if d.err != nil {
				return nil
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func (d *openDocument) paragraph(e *element) string {
	return joinRuns(d.looks[e.attr("style-name")].apply(strings.TrimLeft(d.inline(e), " ")))
}

func (d *openDocument) inline(parent *element) string {
	return parent.join(func(e *element) string {
		switch e.tag {
		case "":
			return collapse(e.text)
		case "s":
			// No-break spaces survive trimming. The Markdown writer then turns them into ordinary ones.
			return strings.Repeat("\u00a0", len(d.blanks(e.number("c", 1))))
		case "tab":
			return "\t"
		case "line-break":
			return "\n"
		case "span":
			return d.looks[e.attr("style-name")].apply(d.inline(e))
		case "a":
			return d.linked(d.inline(e), e.attr("href"))
		case "note":
			return d.note(cmp.Or(e.attr("note-class"), "footnote"), "", e.child("note-body"))
		case "annotation":
			return d.note("comment", e.child("creator").content(), e)
		case "frame", "custom-shape", "g":
			return " " + d.nested(d.block, e) + " "
		case "ruby-text", "script", "number":
			return ""
		}
		return d.inline(e)
	})
}

// collapse makes each run of white space one space, as the format says. To the format, a wide or no-break space is text.
func collapse(text string) string {
	isSpace := func(r rune) bool { return r == ' ' || r == '\t' || r == '\r' || r == '\n' }
	// The dots keep a space at either end.
	guarded := strings.Join(strings.FieldsFunc("."+text+".", isSpace), " ")
	return guarded[1 : len(guarded)-1]
}

// note returns the label for a note, and keeps its text for the end of the document or slide.
func (d *openDocument) note(kind, author string, body *element) string {
	label := d.counts.next(kind)
	text := d.nested(d.blocks, body)
	d.notes = append(d.notes, noteText(label, author, text))
	return label
}
