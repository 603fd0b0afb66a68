// Package zipparts reads the zipped XML in which office documents and workbooks are stored, within limits.
// zipparts.go finds the parts, xml.go reads one, and links.go follows the references between them.
package zipparts

import (
	"archive/zip"
	"errors"
	"io"
	"net/url"
	"path"
	"strings"

	"github.com/klauspost/compress/flate"
)

// maxDirectoryBytes bounds the list of parts, which archive/zip holds in memory.
const maxDirectoryBytes = 8 << 20

// ErrTooLarge means that a file has too many parts or links, or too long a token, or that too much of it has been read.
var ErrTooLarge = errors.New("the zip archive holds too much")

// Parts are a file's parts. None expands to more than the size that it states.
type Parts map[string]*zip.File

// Open lists the parts. Reading them fails once it has taken readBytes from the file.
func Open(file io.ReaderAt, size, readBytes int64) (Parts, error) {
	metered := &meteredFile{file, maxDirectoryBytes}
	archive, err := zip.NewReader(metered, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, err
	}
	metered.left = readBytes
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	parts := Parts{}
	for _, part := range archive.File {
		parts[key(part.Name)] = part
	}
	return parts, nil
}

// Find returns the part that a name spells, or nil.
func (p Parts) Find(name string) *zip.File { return p[key(name)] }

// key evens out the spellings of a name: writers differ in letter case, slashes and percent signs.
func key(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		name = plain
	}
	return strings.ToLower(path.Join("/", strings.ReplaceAll(name, `\`, "/")))
}

// meteredFile fails once too much has been read from it.
type meteredFile struct {
	file io.ReaderAt
	left int64
}

func (m *meteredFile) ReadAt(into []byte, offset int64) (int, error) {
	m.left -= int64(len(into))
	if m.left < 0 {
		return 0, ErrTooLarge
	}
	return m.file.ReadAt(into, offset)
}
