package archive

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hostkeep/hostkeep/ports"
)

// Numbers from PKWARE's APPNOTE.
const (
	zipEncrypted   = 1 << 0
	zipUTF8        = 1 << 11
	zipUnicodePath = 0x7075

	zipDirectoryMagic = "PK\x01\x02"
	zipEndMagic       = "PK\x05\x06"
	zipLocatorMagic   = "PK\x06\x07"
	zipSplitMagic     = "PK\x07\x08"

	zipEndBytes     = 22
	zipLocatorBytes = 20
	zipTailBytes    = zipLocatorBytes + zipEndBytes + math.MaxUint16
)

// maxZipDirectory leaves each entry room for its fixed fields and the usual extra ones.
const maxZipDirectory = maxNameBytes + maxEntries*100

var errSplitZip = unreadable("the file is one part of a split zip, which is not read; ask for the archive as one file")

func (r reader) readZip(start []byte) error {
	if err := r.checkZipEnd(start); err != nil {
		return damaged(err)
	}
	meter := &directoryMeter{file: r.file}
	opened, err := zip.NewReader(meter, r.file.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return damaged(err)
	}
	meter.off = true
	if len(opened.File) > maxEntries {
		return errTooManyEntries
	}
	// Entries that share their bytes would have one small file read any number of times.
	room := uint64(r.file.Size())
	for _, file := range opened.File {
		if file.CompressedSize64 > room {
			return unreadable("the zip's entries claim more bytes than the file has: " +
				"it is one part of a split zip, or damaged; ask for a whole copy")
		}
		room -= file.CompressedSize64
	}
	for _, file := range opened.File {
		if err := r.visit(r.zipEntry(file)); err != nil {
			return err
		}
	}
	return nil
}

// checkZipEnd looks at two fields that package zip does not check: which part of a split
// zip this is, and the number of entries, for which it sets memory aside.
func (r reader) checkZipEnd(start []byte) error {
	tail := make([]byte, min(r.file.Size(), zipTailBytes))
	if _, err := r.file.ReadAt(tail, r.file.Size()-int64(len(tail))); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	at := bytes.LastIndex(tail[:max(len(tail)-zipEndBytes+len(zipEndMagic), 0)], []byte(zipEndMagic))
	switch {
	case at < 0 && bytes.HasPrefix(start, []byte(zipSplitMagic)):
		return errSplitZip
	case at < 0 && bytes.HasPrefix(start, []byte("PK\x03\x04")):
		return io.ErrUnexpectedEOF
	case at < 0:
		return unreadable("the file is not a " + formatNames + " archive; " +
			"see whether it is text, such as a page that came in place of a download")
	}
	split := binary.LittleEndian.Uint16(tail[at+4:]) != 0
	locator := tail[max(at-zipLocatorBytes, 0):at]
	if len(locator) == zipLocatorBytes && bytes.HasPrefix(locator, []byte(zipLocatorMagic)) {
		split = binary.LittleEndian.Uint32(locator[16:]) > 1
		var end64 [40]byte
		offset := int64(binary.LittleEndian.Uint64(locator[8:]) & math.MaxInt64)
		n, _ := r.file.ReadAt(end64[:], offset)
		if !split && n == len(end64) && binary.LittleEndian.Uint64(end64[32:]) > maxEntries {
			return errTooManyEntries
		}
	}
	if split {
		return errSplitZip
	}
	return nil
}

// directoryMeter stops package zip from loading a huge central directory, which it
// would do whatever count the zip claims. Its own count need only be roughly right.
type directoryMeter struct {
	file           io.ReaderAt
	bytes, entries int
	off            bool
}

func (m *directoryMeter) ReadAt(into []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, errSplitZip
	}
	n, err := m.file.ReadAt(into, offset)
	if m.off {
		return n, err
	}
	m.bytes += n
	m.entries += bytes.Count(into[:n], []byte(zipDirectoryMagic))
	// The tail is read twice, in the search for the end record.
	if m.bytes > maxZipDirectory || m.entries > maxEntries+zipTailBytes/len(zipDirectoryMagic) {
		return 0, errTooManyEntries
	}
	return n, err
}

func (r reader) zipEntry(file *zip.File) Entry {
	mode := file.Mode()
	// Backslashes are replaced after decoding, because in Shift JIS the same byte ends many letters.
	entry := Entry{Name: strings.ReplaceAll(r.zipName(file), `\`, "/"), Mode: mode.Perm()}
	entry.Open = func() (io.ReadCloser, error) { return openZipped(file) }
	switch {
	case mode&fs.ModeSymlink != 0:
		entry.Kind = ports.Link
	case (mode.IsDir() || strings.HasSuffix(entry.Name, "/")) && file.UncompressedSize64 == 0:
		entry.Kind = ports.Directory
	default:
		// Also what claims to be a pipe: that is how zip stores what it read from one.
		entry.Kind, entry.Size = ports.RegularFile, int64(min(file.UncompressedSize64, math.MaxInt64))
	}
	return entry
}

func (r reader) zipName(file *zip.File) string {
	if file.Flags&zipUTF8 != 0 && utf8.ValidString(file.Name) {
		return file.Name
	}
	if name := unicodePath(file.Extra, file.Name); name != "" {
		return name
	}
	return r.names.decode(file.Name, "cp437")
}

// unicodePath finds the UTF-8 name that WinZip, WinRAR and 7-Zip put beside an OEM one.
// Its checksum tells whether the entry was renamed since.
func unicodePath(extra []byte, raw string) string {
	for len(extra) >= 4 {
		tag, size := binary.LittleEndian.Uint16(extra), int(binary.LittleEndian.Uint16(extra[2:]))
		if size > len(extra)-4 {
			break
		}
		field := extra[4 : 4+size]
		if tag == zipUnicodePath && size > 5 && field[0] == 1 &&
			binary.LittleEndian.Uint32(field[1:]) == crc32.ChecksumIEEE([]byte(raw)) && utf8.Valid(field[5:]) {
			return string(field[5:])
		}
		extra = extra[4+size:]
	}
	return ""
}

func openZipped(file *zip.File) (io.ReadCloser, error) {
	switch method := file.Method; {
	case file.Flags&zipEncrypted != 0:
		return nil, unreadable("it is encrypted, and Hostkeep takes no passwords; ask the owner to unpack it, or for a zip without one")
	case method == 9:
		return nil, unreadable("it is compressed with Deflate64, which Windows Explorer picks for large files and which is not read; " +
			"ask for a zip made with 7-Zip or Compress-Archive, or for a tar.gz")
	case method != zip.Store && method != zip.Deflate:
		known := map[uint16]string{12: "bzip2", 14: "LZMA", 93: "zstd", 95: "xz", 98: "PPMd"}
		name := cmp.Or(known[method], "method "+strconv.Itoa(int(method)))
		return nil, unreadable("it is compressed with %s, which is not read in a zip; ask for one made with Deflate", name)
	}
	opened, err := file.Open()
	if err != nil {
		return nil, damaged(err)
	}
	return content{opened}, nil
}
