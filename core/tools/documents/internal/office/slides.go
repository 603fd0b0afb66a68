package office

import (
	"cmp"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/zipparts"
	"github.com/hostkeep/hostkeep/core/tools/documents/internal/markdown"
)

// slide reads one part of a PPTX.
type slide struct {
	*archive
	links zipparts.Links
	// bulleted says that a body's paragraphs have bullets unless they say otherwise, as in the usual layouts.
	bulleted bool
}

// convertSlides follows the deck's list of slides. The names of the parts tell only the order in which slides were made.
func convertSlides(a *archive, name string, main *element) markdown.Document {
	converted, parts := markdown.Document{Unit: "Slide"}, a.links(name)
	for listed := range main.child("sldIdLst").all("sldId") {
		name := parts.ByID[listed.attr("id")].Target
		s, content := slide{a, a.links(name), true}, a.part(name)
		var w markdown.Writer
		if content == nil {
			w.Paragraph("[missing]")
		} else if show := content.attr("show"); show == "0" || show == "false" {
			w.Paragraph("[hidden slide]")
		}
		for shape := range content.all("sp") {
			if isTitle(shape) {
				w.Heading(3, plainText(shape.child("txBody")))
			}
		}
		s.shapes(&w, content.child("cSld", "spTree"))

		var notes markdown.Writer
		name = s.links.ByKind["notesSlide"]
		notesPage := slide{a, a.links(name), false}
		for shape := range a.part(name).all("sp") {
			if role(shape) == "body" || role(shape) == "" {
				notesPage.shape(&notes, shape)
			}
		}
		writeSpeakerNotes(&w, notes.String())
		for comment := range a.part(s.links.ByKind["comments"]).all("cm") {
			w.Paragraph("[comment: " + cmp.Or(markdown.OneLine(comment.child("text").content()), plainText(comment)) + "]")
		}
		converted.Sections = append(converted.Sections, w.String())
	}
	return converted
}

// role is the kind of placeholder that a shape fills, or "".
func role(shape *element) string {
	if holder := shape.child("nvSpPr", "nvPr", "ph"); holder != nil {
		return cmp.Or(holder.attr("type"), "body")
	}
	return ""
}

func isTitle(shape *element) bool { return role(shape) == "title" || role(shape) == "ctrTitle" }

func (s slide) shapes(w *markdown.Writer, group *element) {
	for _, e := range group.children() {
		switch e.tag {
		case "sp":
			if !isTitle(e) && role(e) != "sldNum" {
				s.shape(w, e)
			}
		case "pic":
			w.Paragraph(picture(e.child("nvPicPr", "cNvPr").attr("descr")))
		case "tbl":
			w.Table(s.table(e))
		case "chart", "relIds":
			s.graphic(w, e, s.links)
		default:
			s.shapes(w, e)
		}
	}
}

func (s slide) shape(w *markdown.Writer, shape *element) {
	s.paragraphs(w, shape.child("txBody"), s.bulleted && role(shape) == "body")
}

func (s slide) paragraphs(w *markdown.Writer, body *element, bulleted bool) {
	var list [levels]level
	var count counter
	for paragraph := range body.all("p") {
		properties, text := paragraph.child("pPr"), joinRuns(s.inline(paragraph))
		depth := min(max(properties.number("lvl", 0), 0), levels-1)
		switch numbered := properties.child("buAutoNum"); {
		case strings.TrimSpace(text) == "":
			continue
		case numbered != nil:
			list[depth] = autoNumber(numbered, depth)
			w.Item(depth, count.next(&list, depth), text)
			continue
		case properties.child("buNone") == nil && (bulleted || properties.child("buChar") != nil):
			w.Item(depth, bullet, text)
		default:
			w.Paragraph(text)
		}
		count.restart(depth)
	}
}

// autoNumber reads a scheme such as alphaLcParenR.
func autoNumber(e *element, depth int) level {
	scheme := e.attr("type")
	l := level{format: "decimal", template: placeholder(depth) + ".", start: e.number("startAt", 1)}
	formats := map[string]string{"alphaLc": "lowerLetter", "alphaUc": "upperLetter", "romanLc": "lowerRoman", "romanUc": "upperRoman"}
	for prefix, format := range formats {
		if strings.HasPrefix(scheme, prefix) {
			l.format = format
		}
	}
	if strings.Contains(scheme, "Paren") {
		l.template = placeholder(depth) + ")"
	}
	return l
}

func (s slide) inline(parent *element) string {
	return parent.join(func(e *element) string {
		switch e.tag {
		case "r", "fld":
			properties := e.child("rPr")
			strike := cmp.Or(properties.attr("strike"), "noStrike")
			own := look{struck: strike != "noStrike", raised: properties.number("baseline", 0) > 0}
			return s.linked(own.apply(e.child("t").content()), s.links.ByID[properties.child("hlinkClick").attr("id")].Target)
		case "br":
			return "\n"
		case "oMath":
			return formula(e)
		}
		return s.inline(e)
	})
}

func (s slide) table(table *element) (rows [][]string) {
	for tr := range table.all("tr") {
		var row []string
		for tc := range tr.all("tc") {
			var w markdown.Writer
			s.paragraphs(&w, tc.child("txBody"), false)
			row = append(row, w.String())
		}
		rows = append(rows, row)
	}
	return rows
}
