package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/lazy"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	tarBlock = 512
	// maxZstdWindow is what the zstd program reads unasked, and covers its levels 1 to 22 and --long.
	maxZstdWindow = 128 << 20
	// maxTarOverhead bounds all that a compressed tar holds besides its files: headers and padding.
	maxTarOverhead = maxEntries * 4 * tarBlock
	bufferBytes    = 64 << 10
)

// isTar goes by the first header's checksum, since the oldest format has no magic. A tar with no entries is all zeros.
func isTar(start []byte) bool {
	if len(start) < tarBlock {
		return false
	}
	_, err := tar.NewReader(bytes.NewReader(start[:tarBlock])).Next()
	return !errors.Is(err, tar.ErrHeader)
}

// isZstd also recognises the skippable frame with which pzstd starts.
func isZstd(start []byte) bool {
	return bytes.HasPrefix(start, []byte("\x28\xb5\x2f\xfd")) || bytes.HasPrefix(start, []byte("\x50\x2a\x4d\x18"))
}

// mustContinue makes the end of the file an error. A whole tar marks its own end,
// so this keeps one that was cut between two entries from passing for whole.
type mustContinue struct{ *io.SectionReader }

func (m mustContinue) Read(into []byte) (int, error) {
	n, err := m.SectionReader.Read(into)
	if errors.Is(err, io.EOF) && n < len(into) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (r reader) readTarGzip() error {
	stream, err := gzip.NewReader(bufio.NewReaderSize(r.file, bufferBytes))
	if err != nil {
		return damaged(err)
	}
	return r.readCompressedTar(stream, "the file is gzipped but holds no tar; a gzipped text can be read and searched as it is")
}

func (r reader) readTarZstd() error {
	compressed := bufio.NewReaderSize(r.file, bufferBytes)
	stream, err := zstd.NewReader(compressed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxZstdWindow))
	if err != nil {
		return damaged(err)
	}
	defer stream.Close()
	return r.readCompressedTar(stream, "the file is compressed with zstd but holds no tar; ask for it as "+formatNames)
}

func (r reader) readCompressedTar(decompressor io.Reader, notTar string) error {
	stream := &expansion{from: decompressor, room: maxTarOverhead, files: Allowance{Limit: r.limit}}
	start, err := io.ReadAll(io.LimitReader(stream, tarBlock))
	if err != nil {
		return damaged(err)
	}
	if !isTar(start) {
		return unreadable("%s", notTar)
	}
	if err := r.readTar(io.MultiReader(bytes.NewReader(start), stream), stream); err != nil {
		return err
	}
	// Reading on checks the compression's checksum. What follows that is padding, which bsdtar adds in a pipe.
	_, err = io.Copy(io.Discard, stream)
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, zstd.ErrMagicMismatch) {
		return nil
	}
	return damaged(err)
}

// readTar visits a tar's entries. solid is nil unless the tar is compressed.
func (r reader) readTar(from io.Reader, solid *expansion) error {
	entries := tar.NewReader(from)
	for {
		header, err := nextHeader(entries)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return damaged(err)
		}
		entry := r.tarEntry(header)
		// A file that is past the limit is still visited, so that a list names it. It cannot be opened or passed over.
		var tooLarge error
		if solid != nil {
			entry.Solid, tooLarge = true, solid.allow(entry.Size)
		}
		entry.Open = func() (io.ReadCloser, error) { return content{io.NopCloser(entries)}, tooLarge }
		if err := cmp.Or(r.visit(entry), tooLarge); err != nil {
			return err
		}
	}
}

func (r reader) tarEntry(header *tar.Header) Entry {
	// The name may be a slice of a megabyte of extended header.
	entry := Entry{Name: strings.Clone(header.Name), Kind: ports.Special, Mode: fs.FileMode(header.Mode & 0o777)}
	if header.PAXRecords["path"] == "" || !utf8.ValidString(entry.Name) {
		entry.Name = r.names.decode(entry.Name, "windows-1252")
	}
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
		entry.Kind, entry.Size = ports.RegularFile, header.Size
	case tar.TypeDir, 'D': // GNU tar's incremental dumps give folders a type of their own
		entry.Kind = ports.Directory
	case tar.TypeSymlink, tar.TypeLink:
		entry.Kind = ports.Link
	}
	return entry
}

// nextHeader passes over the entries that only describe the archive or another entry.
func nextHeader(entries *tar.Reader) (*tar.Header, error) {
	longName := ""
	for {
		header, err := entries.Next()
		if header == nil {
			return nil, err
		}
		switch header.Typeflag {
		case tar.TypeXGlobalHeader, 'V': // git archive's commit id, and GNU tar's label
		case 'A', 'E', 'I', 'N': // Solaris's access lists and attributes, star's inodes, and old GNU tar's name lists
		case 'X': // Solaris's extended header, which archive/tar does not apply
			records, err := io.ReadAll(io.LimitReader(entries, bufferBytes))
			if err != nil {
				return nil, err
			}
			if match := pathRecord().FindSubmatch(records); match != nil {
				longName = string(match[1])
			}
		default:
			header.Name = cmp.Or(longName, header.Name)
			return header, err
		}
	}
}

var pathRecord = lazy.Regexp(`(?m)^\d+ path=(.*)$`)

// expansion bounds what comes out of a decompressor.
type expansion struct {
	from io.Reader
	// room is how much may still be read. Each file adds its size, as far as files allows.
	room  int64
	files Allowance
}

// allow makes room for one more file.
func (e *expansion) allow(size int64) error {
	err := e.files.Spend("", size)
	if err == nil {
		e.room += size
	}
	return err
}

func (e *expansion) Read(into []byte) (int, error) {
	n, err := e.from.Read(into)
	e.room -= int64(n)
	if e.room < 0 {
		return 0, refusal.New(refusal.TooLarge,
			"the archive has more than %d MiB of headers and padding; ask for a new copy", maxTarOverhead>>20)
	}
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = refusal.New(refusal.TooLarge,
			"the archive's zstd window is over %d MiB; ask for one made without --long", maxZstdWindow>>20)
	}
	return n, err
}
