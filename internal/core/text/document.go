// Package text reads and edits files as people really save them: UTF-8 or
// UTF-16, with any line ends, gzipped or not, in bounded memory.
package text

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/hostkeep/hostkeep/core/refusal"
)

const (
	// SniffBytes is how much of a file's start decides whether it is text.
	SniffBytes = 8 << 10
	// MaxExpandedBytes bounds the text that is taken from one gzipped file.
	MaxExpandedBytes = 2 << 30
)

// Format says how a file's text is encoded.
type Format struct {
	// Encoding is nil for UTF-8, whose bytes are passed on as they are.
	Encoding encoding.Encoding
	// BOM is the length of the byte order mark.
	BOM int
	// Named is set when a mark or the caller named the encoding.
	Named bool
	// newline is a line feed in the encoding.
	newline string
}

// Sniff finds the format from a file's first bytes. A byte order mark
// outranks label, which is a WHATWG label or empty.
func Sniff(start []byte, label string) (Format, error) {
	format := Format{newline: "\n"}
	start = start[:min(len(start), SniffBytes)]
	switch {
	case label != "" && isArchive(start):
		// Reading it as text would show its uncompressed members, hidden ones included.
		return format, refusal.New(refusal.NotText, "the file is an archive, in any encoding; list_archive shows what it holds")
	case bytes.HasPrefix(start, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(start, []byte("\x00\x00\xfe\xff")):
		return format, refusal.New(refusal.NotText, "the file is UTF-32, which is not read; ask the owner to save it as UTF-8")
	case bytes.HasPrefix(start, []byte("\xef\xbb\xbf")):
		label, format.BOM = "utf-8", 3
	case bytes.HasPrefix(start, []byte("\xff\xfe")):
		label, format.BOM = "utf-16le", 2
	case bytes.HasPrefix(start, []byte("\xfe\xff")):
		label, format.BOM = "utf-16be", 2
	case label == "" && bytes.IndexByte(start, 0) >= 0:
		return format, ErrBinary
	case label == "":
		return format, nil
	}
	named, err := htmlindex.Get(label)
	if err != nil || named == encoding.Replacement {
		return format, refusal.New(refusal.InvalidArgument, "encoding is not a known label; try utf-8, utf-16le, windows-1252 or shift_jis")
	}
	format.Named = true
	if named != unicode.UTF8 {
		format.Encoding = named
		format.newline, err = named.NewEncoder().String("\n")
	}
	return format, err
}

func isArchive(start []byte) bool {
	const tarMagicAt = 257
	isTar := bytes.HasPrefix(start[min(tarMagicAt, len(start)):], []byte("ustar")) && bytes.IndexByte(start, 0) >= 0
	return isTar || bytes.HasPrefix(start, []byte("PK\x03\x04"))
}

// ErrBinary is the refusal of a file that does not look like text.
var ErrBinary = refusal.New(refusal.NotText, "the file is binary; file_info describes it. If it is text after all, name its encoding, such as utf-16le or utf-8")

// Document is a file that holds text.
type Document struct {
	Format
	Gzipped bool

	file io.ReaderAt
	size int64
}

// Open looks at the start of a file of size bytes, and refuses one that is not text.
func Open(file io.ReaderAt, size int64, label string) (*Document, error) {
	start, err := readStart(io.NewSectionReader(file, 0, size), size)
	if err != nil {
		return nil, err
	}
	document := &Document{file: file, size: size, Gzipped: IsGzip(start)}
	if document.Gzipped {
		expanded, err := expand(io.NewSectionReader(file, 0, size))
		if err == nil {
			start, err = readStart(expanded, SniffBytes)
		}
		if err != nil {
			return nil, err
		}
	}
	document.Format, err = Sniff(start, label)
	return document, err
}

// IsGzip reports whether a file that starts so is gzipped.
func IsGzip(start []byte) bool { return bytes.HasPrefix(start, []byte("\x1f\x8b\x08")) }

func readStart(r io.Reader, size int64) ([]byte, error) {
	start := make([]byte, min(size, SniffBytes))
	n, err := io.ReadFull(r, start)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return start[:n], err
}

// Unmasked returns the whole text, secrets included, without its byte order
// mark. Bytes that claim to be UTF-8 come as they are, valid or not.
func (d *Document) Unmasked() (io.Reader, error) {
	return d.decode(io.NewSectionReader(d.file, 0, d.size), d.BOM)
}

// decode turns raw bytes into text, past the first skip bytes of what they expand to.
func (d *Document) decode(raw io.Reader, skip int) (r io.Reader, err error) {
	r = raw
	if d.Gzipped {
		if r, err = expand(raw); err != nil {
			return nil, err
		}
	}
	if skip > 0 {
		if _, err := io.ReadFull(r, make([]byte, skip)); err != nil {
			return nil, err
		}
	}
	if d.Encoding != nil {
		r = d.Encoding.NewDecoder().Reader(r)
	}
	return r, nil
}

func expand(raw io.Reader) (io.Reader, error) {
	r, err := gzip.NewReader(raw)
	if err != nil {
		return nil, errDamaged
	}
	return &expansion{r, MaxExpandedBytes}, nil
}

var errDamaged = refusal.New(refusal.NotText, "the gzipped file is damaged or cut short; if it is still being written, try again later")

type expansion struct {
	gzip *gzip.Reader
	room int64
}

func (e *expansion) Read(into []byte) (int, error) {
	n, err := e.gzip.Read(into)
	e.room -= int64(n)
	if e.room < 0 {
		return 0, refusal.New(refusal.TooLarge, "the gzipped file expands to more than %d bytes; only its start can be read", int64(MaxExpandedBytes))
	}
	if err != nil && err != io.EOF { //nolint:errorlint // readers return it bare
		err = errDamaged
	}
	return n, err
}
