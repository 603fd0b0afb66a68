// Package archive reads zip, tar, tar.gz and tar.zst files that are not trusted, in bounded memory.
// It reports what each entry claims to be. Whether its name and size are acceptable is for the caller to decide.
//
// Start with archive.go. tar.go and zip.go read one format each, and names.go decodes names that are not UTF-8.
package archive

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"strings"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/internal/lib/ctxio"
	"github.com/hostkeep/hostkeep/ports"
)

// These bound memory. The Linux kernel's source has about 90,000 entries, with 4 MiB of names.
const (
	maxEntries   = 200_000
	maxNameBytes = 32 << 20
)

const formatNames = "zip, tar, tar.gz or tar.zst"

var errTooManyEntries error = refusal.New(refusal.TooLarge,
	"an archive may have %d entries and %d MiB of names at most; use several smaller ones", maxEntries, maxNameBytes>>20)

// Allowance counts what an archive holds against the limits on entries, names and bytes.
type Allowance struct {
	// Limit is what the files may come to.
	Limit int64

	entries, nameBytes int
	bytes              int64
}

// Spend counts one entry. Call it before the entry is read, so that a bomb is refused quickly.
func (a *Allowance) Spend(name string, size int64) error {
	a.entries++
	a.nameBytes += len(name)
	switch {
	case a.entries > maxEntries || a.nameBytes > maxNameBytes:
		return errTooManyEntries
	case size > a.Limit-a.bytes:
		return refusal.New(refusal.TooLarge,
			"the archive's files come to more than %d bytes; take fewer, or ask the owner to raise limits.unpacked_bytes", a.Limit)
	}
	a.bytes += size
	return nil
}

// otherFormats names the formats that are not read, by their first bytes.
var otherFormats = map[string]string{
	"7z\xbc\xaf\x27\x1c": "7z", "Rar!\x1a\x07": "RAR", "\xfd7zXZ\x00": "xz", "BZh": "bzip2", "\x04\x22\x4d\x18": "LZ4", "MSCF": "CAB",
}

// Entry is what an archive claims about one of its members.
type Entry struct {
	// Name is UTF-8 with "/" between its parts, and otherwise unchecked.
	Name string
	Kind ports.Kind
	Size int64
	Mode fs.FileMode
	// Solid says that the entry has to be decompressed to reach the next one.
	Solid bool
	// Open gives a file's bytes, until the next entry is asked for. A file never has more of them than Size.
	Open func() (io.ReadCloser, error)
}

// reader is one pass through an archive.
type reader struct {
	file  *io.SectionReader
	names *NameDecoder
	visit func(Entry) error
	// limit bounds the files of a compressed tar, which are decompressed even if nobody opens them.
	limit int64
}

// Entries yields the entries in their order. Unless the archive is whole, they end with a refusal or the context's error.
// The files of a compressed tar may come to limit bytes.
func Entries(ctx context.Context, file io.ReaderAt, size, limit int64, names *NameDecoder) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		r := reader{file: io.NewSectionReader(ctxio.ReaderAt(ctx, file), 0, size), names: names, limit: limit}
		var listed Allowance
		r.visit = func(entry Entry) error {
			if err := listed.Spend(entry.Name, 0); err != nil {
				return err
			}
			if !yield(entry, nil) {
				return fs.SkipAll
			}
			return ctx.Err()
		}
		if err := r.read(); err != nil && !errors.Is(err, fs.SkipAll) {
			yield(Entry{}, err)
		}
	}
}

// read tells the format from the content, since downloads and attachments often have the wrong name.
func (r reader) read() error {
	if r.file.Size() == 0 {
		return unreadable("the file is empty; if it is still being written, try again later")
	}
	start := make([]byte, min(r.file.Size(), tarBlock))
	if n, err := r.file.ReadAt(start, 0); n < len(start) {
		return damaged(err)
	}
	switch {
	case isTar(start):
		return r.readTar(mustContinue{r.file}, nil)
	case text.IsGzip(start):
		return r.readTarGzip()
	case isZstd(start):
		return r.readTarZstd()
	}
	for magic, format := range otherFormats {
		if bytes.HasPrefix(start, []byte(magic)) {
			return unreadable("the file's format is %s, which is not read; ask for it as "+formatNames, format)
		}
	}
	// A zip is recognised by its end, because one that extracts itself starts with a program.
	return r.readZip(start)
}

func unreadable(format string, args ...any) error {
	return refusal.New(refusal.InvalidArgument, format, args...)
}

// damaged turns an error from a format's library into a refusal.
func damaged(err error) error {
	switch _, refused := errors.AsType[*refusal.Error](err); {
	case err == nil, refused, errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return unreadable("the archive is cut short, or is one part of a split one; " +
			"wait if it is still being written, or ask for a whole copy")
	}
	cause, _, _ := strings.Cut(refusal.From(err).Message, ";")
	return unreadable("the archive is damaged (%s); ask for a new copy", cause)
}

// content is a file in an archive. A failure to read it is a refusal.
type content struct{ io.ReadCloser }

func (c content) Read(into []byte) (int, error) {
	n, err := c.ReadCloser.Read(into)
	if err != io.EOF { //nolint:errorlint // readers return it bare
		err = damaged(err)
	}
	return n, err
}
