package zipparts

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/orisano/gosax"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hostkeep/hostkeep/internal/lib/ctxio"
)

// Decoder reads the XML of one part, a bounded token at a time. encoding/xml takes ten times as long.
// Names lose their prefixes, which suits both dialects of Office's XML. It keeps its first error for [Decode].
type Decoder struct {
	// Depth is how many elements are open.
	Depth int
	// Name and Attributes belong to the latest Start. They are valid until the next token.
	Name       []byte
	Attributes Attributes
	// Strict makes an error of a broken attribute, which otherwise counts as missing, and of characters that XML forbids.
	Strict bool

	event    gosax.Event
	tokens   *gosax.Reader
	content  io.LimitedReader
	maxToken int64
	err      error
}

var errMalformed = errors.New("the XML is malformed")

// Token says what [Decoder.Next] has reached.
type Token uint8

// The tokens. An empty element gives a Start and an End.
const (
	// Done follows the last token, or an error.
	Done Token = iota
	Start
	End
	Text
)

// Decode hands a part's XML to read. A tag or a text of more than about maxToken bytes is [ErrTooLarge].
func Decode(ctx context.Context, part *zip.File, maxToken int64, read func(*Decoder) error) error {
	content, err := part.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	d := &Decoder{maxToken: maxToken}
	// The formats allow only UTF-8, and UTF-16 with a byte order mark.
	d.content.R = ctxio.Reader(ctx, transform.NewReader(content, unicode.BOMOverride(transform.Nop)))
	d.tokens = gosax.NewReaderSize(&d.content, 16<<10)
	d.tokens.EmitSelfClosingTag = true
	err = read(d)
	return cmp.Or(d.err, err)
}

// Next moves on to the next token. It passes over comments and declarations.
func (d *Decoder) Next() Token {
	for d.err == nil {
		d.content.N = d.maxToken
		d.event, d.err = d.tokens.Event()
		switch kind := d.event.Type(); {
		case d.content.N == 0:
			d.err = ErrTooLarge
		case kind == gosax.EventStart:
			d.Depth++
			d.Name, d.Attributes = gosax.Name(d.event.Bytes)
			d.Name = withoutPrefix(d.Name)
			if d.Strict && (len(d.Name) == 0 || !d.Attributes.areValid()) {
				d.err = errMalformed
			}
			return Start
		case kind == gosax.EventEnd && d.Depth > 0:
			d.Depth--
			return End
		case kind == gosax.EventText, kind == gosax.EventCData:
			return Text
		case kind == gosax.EventEOF && d.Depth == 0:
			return Done
		case kind == gosax.EventEOF, kind == gosax.EventEnd:
			d.err = io.ErrUnexpectedEOF
		}
	}
	return Done
}

// Skip consumes the rest of the element that has just started.
func (d *Decoder) Skip() {
	for depth := d.Depth; d.Depth >= depth; {
		if d.Next() == Done {
			return
		}
	}
}

// NextStart moves on to the start of the next element, and reports whether there is one.
func (d *Decoder) NextStart() bool {
	for {
		if token := d.Next(); token == Start || token == Done {
			return token == Start
		}
	}
}

func withoutPrefix(name []byte) []byte { return name[bytes.IndexByte(name, ':')+1:] }

// Text unescapes the latest Text, in place. Call it once for each.
func (d *Decoder) Text() (text []byte) {
	if d.event.Type() == gosax.EventCData {
		text = bytes.TrimSuffix(bytes.TrimPrefix(d.event.Bytes, []byte("<![CDATA[")), []byte("]]>"))
	} else {
		text, d.err = gosax.Unescape(d.event.Bytes)
	}
	if d.Strict && !isXMLText(text) {
		d.err = errMalformed
	}
	return text
}

// isXMLText reports whether text is UTF-8 without the control characters that XML forbids.
func isXMLText(text []byte) bool {
	return utf8.Valid(text) && !slices.ContainsFunc(text, func(b byte) bool { return b < ' ' && b != '\t' && b != '\n' && b != '\r' })
}

// Attributes are those of one element, as its tag spells them.
type Attributes []byte

// areValid reports whether each attribute has a value in quotes, and nothing that XML forbids.
func (a Attributes) areValid() bool {
	for rest := bytes.TrimSpace(a); len(rest) > 0; {
		var found gosax.Attribute
		if found, rest, _ = gosax.NextAttribute(rest); len(found.Value) < len(`""`) {
			return false
		}
	}
	plain, err := gosax.Unescape(bytes.Clone(a))
	return err == nil && isXMLText(plain)
}

// Raw returns an attribute's value, still escaped, or nil.
// It prefers an attribute with a prefix, since a slide has both an id and an r:id.
func (a Attributes) Raw(name string) (value []byte) {
	mayHavePrefix := bytes.IndexByte(a, ':') >= 0
	for rest := []byte(a); len(rest) > 0; {
		var found gosax.Attribute
		found, rest, _ = gosax.NextAttribute(rest) // A broken attribute ends the list.
		if len(found.Value) > 1 && string(withoutPrefix(found.Key)) == name {
			value = found.Value[1 : len(found.Value)-1]
			if len(found.Key) > len(name) || !mayHavePrefix {
				break
			}
		}
	}
	return value
}

// Get returns an attribute's value. One that is missing or broken is empty.
func (a Attributes) Get(name string) string {
	value, _ := gosax.Unescape(bytes.Clone(a.Raw(name)))
	return string(value)
}
