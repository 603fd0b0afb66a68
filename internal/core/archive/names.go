package archive

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/hostkeep/hostkeep/core/refusal"
)

// NameDecoder reads names that are not UTF-8. No archive says what they are:
// Explorer writes them in the OEM code page of the machine that it runs on.
// The zero value assumes the usual encoding of each format.
type NameDecoder struct {
	named encoding.Encoding
	// assumed is the label that was fallen back on, if any name needed one.
	assumed string
}

// NewNameDecoder returns a decoder for the encoding with that label, which may be empty.
func NewNameDecoder(label string) (*NameDecoder, error) {
	named := encodingOf(label)
	if named == nil && label != "" {
		return nil, refusal.New(refusal.InvalidArgument, "encoding is not a known label; try %s", commonLabels)
	}
	return &NameDecoder{named: named}, nil
}

const commonLabels = "cp850, cp852, cp866, windows-1252, shift_jis, gbk, big5 or euc-kr"

// encodingOf looks up a WHATWG label, or an OEM code page that is not among those.
func encodingOf(label string) encoding.Encoding {
	switch strings.ToLower(label) {
	case "cp437":
		return charmap.CodePage437
	case "cp850":
		return charmap.CodePage850
	case "cp852":
		return charmap.CodePage852
	case "cp862":
		return charmap.CodePage862
	}
	if named, err := htmlindex.Get(label); err == nil && named != encoding.Replacement {
		return named
	}
	return nil
}

// decode reads a name whose encoding the archive does not state. Unix and macOS tools write UTF-8 without saying so.
func (d *NameDecoder) decode(raw, usual string) string {
	if d.named == nil && utf8.ValidString(raw) {
		return raw
	}
	from := d.named
	if from == nil {
		from, d.assumed = encodingOf(usual), usual
	}
	name, _ := from.NewDecoder().String(raw) // a decoder replaces what it cannot read
	return cmp.Or(name, raw)
}

// Note tells the client which encoding was assumed. It is empty if no name needed one.
func (d *NameDecoder) Note() string {
	if d.assumed == "" {
		return ""
	}
	return "some names are not UTF-8 and were read as " + d.assumed + "; if they look wrong, pass encoding: " + commonLabels
}
