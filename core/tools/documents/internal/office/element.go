package office

import (
	"bytes"
	"iter"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/zipparts"
	"github.com/hostkeep/hostkeep/core/tools/documents/internal/markdown"
)

// element is an XML element or, if it has no tag, a piece of text. The methods treat a nil element as an empty one.
type element struct {
	tag, text  string
	attributes zipparts.Attributes
	inside     []*element
}

// isDecoration reports whether a tag is one of the common ones that say nothing about the text.
// They are most of a large document, so they are not kept.
func isDecoration(tag string) bool {
	switch tag {
	case "rFonts", "sz", "szCs", "color", "lang", "spacing", "ind", "jc", "b", "bCs", "i", "iCs", "u", "shd",
		"noProof", "proofErr", "tabs", "tcW", "tcBorders", "tcMar", "vAlign", "cnfStyle",
		"bookmarkStart", "bookmarkEnd", "latentStyles", "spPr", "extLst", "binary-data":
		return true
	}
	return false
}

// parse reads the first element of a part into a tree.
func (a *archive) parse(d *zipparts.Decoder) (*element, error) {
	top := new(element)
	open := []*element{top}
	for a.err == nil {
		switch token, parent := d.Next(), open[len(open)-1]; {
		case d.Depth > maxDepth:
			return nil, zipparts.ErrTooLarge
		case token == zipparts.Done && len(top.inside) > 0:
			return top.inside[0], nil
		case token == zipparts.Done:
			return nil, markdown.ErrDamaged
		case token == zipparts.End:
			open = open[:len(open)-1]
		case token == zipparts.Start && isDecoration(string(d.Name)):
			d.Skip()
		case token == zipparts.Start && a.spend(&a.nodes, 1):
			e := &element{tag: string(d.Name), attributes: bytes.Clone(d.Attributes)}
			parent.inside = append(parent.inside, e)
			open = append(open, e)
		case token == zipparts.Text && parent != top && a.spend(&a.nodes, 1):
			parent.inside = append(parent.inside, &element{text: a.copied(string(d.Text()))})
		}
	}
	return nil, a.err
}

func (e *element) name() string {
	if e == nil {
		return ""
	}
	return e.tag
}

// children returns what is inside. Where the file offers alternatives for older programs, it takes just the first.
func (e *element) children() []*element {
	switch e.name() {
	case "":
		return nil
	case "AlternateContent":
		return e.child("Choice").children()
	}
	return e.inside
}

// child follows tags down, taking the first of each.
func (e *element) child(tags ...string) *element {
	if e == nil || len(tags) == 0 {
		return e
	}
	for _, inner := range e.inside {
		if inner.tag == tags[0] {
			return inner.child(tags[1:]...)
		}
	}
	return nil
}

// all yields the outermost elements with a tag, at any depth.
func (e *element) all(tag string) iter.Seq[*element] {
	return func(yield func(*element) bool) { e.search(tag, yield) }
}

func (e *element) search(tag string, yield func(*element) bool) bool {
	for _, inner := range e.children() {
		if inner.tag == tag && !yield(inner) || inner.tag != tag && !inner.search(tag, yield) {
			return false
		}
	}
	return true
}

// first returns the first element with a tag, at any depth.
func (e *element) first(tag string) *element {
	for found := range e.all(tag) {
		return found
	}
	return nil
}

func (e *element) attr(name string) string {
	if e == nil {
		return ""
	}
	return e.attributes.Get(name)
}

// number returns an attribute as a number, or otherwise if it is none.
func (e *element) number(name string, otherwise int) int {
	if n, err := strconv.ParseInt(e.attr(name), 10, 32); err == nil {
		return int(n)
	}
	return otherwise
}

// value is the val of a child, which is how Office writes most properties.
func (e *element) value(tags ...string) string { return e.child(tags...).attr("val") }

// isOn reads a yes-or-no property, which is on if it is there and does not say otherwise.
func (e *element) isOn() bool {
	value := e.attr("val")
	return e != nil && value != "0" && value != "false" && value != "off"
}

// content is the text directly inside.
func (e *element) content() string {
	return e.join(func(inner *element) string { return inner.text })
}

// join concatenates the results of give for each child.
func (e *element) join(give func(*element) string) string {
	var out strings.Builder
	for _, inner := range e.children() {
		out.WriteString(give(inner))
	}
	return out.String()
}
