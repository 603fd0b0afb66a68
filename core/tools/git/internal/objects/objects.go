// Package objects names git objects and writes them as a pack, in the format of gitformat-pack(5).
// That takes no run of git, and two files however many objects there are.
package objects

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/refusal"
)

// Format is the hash function by which a repository names its objects.
type Format string

// The formats, as extensions.objectFormat names them.
const (
	SHA1   Format = "sha1"
	SHA256 Format = "sha256"
)

// Kind is an object's type, by its number in a pack.
type Kind uint8

// The kinds that Hostkeep makes.
const (
	Commit Kind = iota + 1
	Tree
	Blob
)

func (k Kind) String() string { return [...]string{Commit: "commit", Tree: "tree", Blob: "blob"}[k] }

// ID is the name that git gives to an object.
func (f Format) ID(kind Kind, content string) string {
	object := f.Hasher(kind, int64(len(content)))
	object.Write([]byte(content))
	return hex.EncodeToString(object.Sum(nil))
}

// Hasher returns a hash whose sum is an object's name, once the content has been written to it.
func (f Format) Hasher(kind Kind, size int64) hash.Hash {
	object := f.newHash()
	fmt.Fprintf(object, "%s %d\x00", kind, size)
	return object
}

func (f Format) newHash() hash.Hash {
	if f == SHA256 {
		return sha256.New()
	}
	return sha1.New()
}

const (
	headerBytes = 12
	// largeOffset marks an offset that the index keeps in a second table.
	largeOffset = 1 << 31
)

// File is a temporary file.
type File interface {
	io.Writer
	io.ReaderAt
}

// Pack collects objects, uncompressed. It is for git to read through its index, and never
// goes into a repository: an object that is added twice is stored twice but counted once.
type Pack struct {
	format  Format
	body    body
	deflate *zlib.Writer
	buffer  []byte
	// entries are by their objects' raw names.
	entries map[string]entry
	// checksum is set by WriteData.
	checksum []byte
}

type entry struct {
	offset int64
	crc    uint32
}

// body is the part of a pack after its header. It counts what is written to it.
type body struct {
	file File
	out  *bufio.Writer
	size int64
	crc  uint32
}

func (b *body) Write(data []byte) (int, error) {
	b.size += int64(len(data))
	b.crc = crc32.Update(b.crc, crc32.IEEETable, data)
	return b.out.Write(data)
}

// NewPack returns a pack that keeps its objects in an empty temporary file.
func NewPack(format Format, file File) *Pack {
	deflate, _ := zlib.NewWriterLevel(nil, zlib.NoCompression) // The level is valid.
	return &Pack{
		format: format, body: body{file: file, out: bufio.NewWriter(file)},
		deflate: deflate, buffer: make([]byte, 32<<10), entries: map[string]entry{},
	}
}

// Add adds an object and returns its name.
func (p *Pack) Add(kind Kind, content io.Reader, size int64) (string, error) {
	offset := headerBytes + p.body.size
	p.body.crc = 0
	// An entry starts with its size, which has the kind put in above its lowest four bits.
	_, headerErr := p.body.Write(binary.AppendUvarint(nil, uint64(size>>4<<7|int64(kind)<<4|size&0xf)))
	object := p.format.Hasher(kind, size)
	p.deflate.Reset(&p.body)
	n, err := io.CopyBuffer(io.MultiWriter(object, p.deflate), content, p.buffer)
	if err = cmp.Or(headerErr, err, p.deflate.Close()); err != nil {
		return "", err
	}
	if n != size {
		return "", refusal.New(refusal.Conflict, "a file was changed while it was being read; try again")
	}
	id := object.Sum(nil)
	p.entries[string(id)] = entry{offset, p.body.crc}
	return hex.EncodeToString(id), nil
}

// Name is for the pack's two files. Packs with the same objects have the same name.
func (p *Pack) Name() string { return "pack-" + p.format.ID(Blob, strings.Join(p.ids(), "")) }

func (p *Pack) ids() []string { return slices.Sorted(maps.Keys(p.entries)) }

// WriteData writes the .pack file.
func (p *Pack) WriteData(w io.Writer) error {
	if err := p.body.out.Flush(); err != nil {
		return err
	}
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(p.entries)))
	content := io.MultiReader(bytes.NewReader(header), io.NewSectionReader(p.body.file, 0, p.body.size))
	sum := p.format.newHash()
	if _, err := io.Copy(io.MultiWriter(w, sum), content); err != nil {
		return err
	}
	p.checksum = sum.Sum(nil)
	_, err := w.Write(p.checksum)
	return err
}

// WriteIndex writes the .idx file, in version 2. It must come after WriteData.
func (p *Pack) WriteIndex(w io.Writer) error {
	ids := p.ids()
	index := []byte("\xfftOc\x00\x00\x00\x02")
	// For each value of a byte, this table counts the names that start with that value or a lower one.
	for first, count := 0, 0; first < 256; first++ {
		for count < len(ids) && int(ids[count][0]) == first {
			count++
		}
		index = binary.BigEndian.AppendUint32(index, uint32(count))
	}
	var crcs, offsets, large []byte
	for _, id := range ids {
		e := p.entries[id]
		offset := uint32(e.offset)
		if e.offset >= largeOffset {
			offset = largeOffset | uint32(len(large)/8)
			large = binary.BigEndian.AppendUint64(large, uint64(e.offset))
		}
		index = append(index, id...)
		crcs = binary.BigEndian.AppendUint32(crcs, e.crc)
		offsets = binary.BigEndian.AppendUint32(offsets, offset)
	}
	index = slices.Concat(index, crcs, offsets, large, p.checksum)
	sum := p.format.newHash()
	sum.Write(index)
	_, err := w.Write(sum.Sum(index))
	return err
}
