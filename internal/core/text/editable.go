package text

import (
	"bytes"
	"unicode/utf8"

	"github.com/hostkeep/hostkeep/core/refusal"
)

// Editable is a whole file's text that can be written back with no other byte changed.
type Editable struct {
	// Text has the secrets, so a client edits through package textedit. It lacks the byte order mark.
	// In a file of unknown encoding it holds the bytes as they are.
	Text string

	format Format
	bom    []byte
}

// Decode refuses a file that would not come back byte for byte.
func Decode(raw []byte, label string) (*Editable, error) {
	if IsGzip(raw) {
		return nil, refusal.New(refusal.NotText, "the file is gzipped, so it can be read but not edited")
	}
	format, err := Sniff(raw, label)
	if err != nil {
		return nil, err
	}
	file := &Editable{Text: string(raw[format.BOM:]), format: format, bom: raw[:format.BOM]}
	if format.Encoding == nil {
		return file, nil
	}
	file.Text, err = format.Encoding.NewDecoder().String(file.Text)
	if again, againErr := file.Encode(file.Text); err != nil || againErr != nil || !bytes.Equal(again, raw) {
		return nil, refusal.New(refusal.NotText, "the file has bytes that are not valid in its encoding, and an edit would damage them; check the encoding argument")
	}
	return file, nil
}

// Foreign reports whether the file is not UTF-8 and nobody has said what it is.
func (e *Editable) Foreign() bool { return !e.format.Named && !utf8.ValidString(e.Text) }

// EncodingName names the encoding for a person, as far as a byte order mark tells it.
func (e *Editable) EncodingName() string {
	name := map[string]string{"\xef\xbb\xbf": "UTF-8", "\xff\xfe": "UTF-16LE", "\xfe\xff": "UTF-16BE"}[string(e.bom)]
	if name == "" {
		return "text with no byte order mark"
	}
	return name + " with a byte order mark"
}

// Encode converts text to the file's encoding, with its byte order mark.
func (e *Editable) Encode(text string) ([]byte, error) {
	if e.format.Encoding != nil {
		var err error
		if text, err = e.format.Encoding.NewEncoder().String(text); err != nil {
			return nil, refusal.New(refusal.InvalidArgument, "the new text has a character that the file's encoding lacks; leave it out")
		}
	}
	return append(bytes.Clone(e.bom), text...), nil
}
