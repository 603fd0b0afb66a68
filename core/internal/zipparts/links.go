package zipparts

import (
	"path"
	"strings"
)

// maxLinks bounds the memory that one part's links take. Each hyperlink in a document is one.
const maxLinks = 750_000

// Links are a part's relationships: the parts and the outside addresses that it refers to.
type Links struct {
	ByID map[string]Link
	// ByKind has the last target of each kind, for the kinds of which a part has just one.
	ByKind map[string]string
}

// Link is one relationship.
type Link struct {
	// Kind is the last word of its type, such as "styles".
	Kind string
	// Target is a part's name, or an address outside the file.
	Target string
}

// LinksOf names the part that holds another's links. The links of the file as a whole are those of "".
func LinksOf(part string) string {
	folder, name := path.Split(part)
	return folder + "_rels/" + name + ".rels"
}

// Read takes in the links of a part, from the one that [LinksOf] names.
func (l *Links) Read(d *Decoder, part string) error {
	l.ByID, l.ByKind = map[string]Link{}, map[string]string{}
	d.NextStart() // the list itself
	for d.NextStart() {
		link := Link{path.Base(d.Attributes.Get("Type")), d.Attributes.Get("Target")}
		if d.Attributes.Get("TargetMode") != "External" {
			if !path.IsAbs(link.Target) {
				link.Target = path.Join(path.Dir(part), link.Target)
			}
			link.Target = strings.TrimPrefix(link.Target, "/")
		}
		l.ByID[d.Attributes.Get("Id")], l.ByKind[link.Kind] = link, link.Target
		if len(l.ByID)+len(l.ByKind) > maxLinks {
			return ErrTooLarge
		}
	}
	return nil
}
