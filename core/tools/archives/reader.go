package archives

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/ctxio"
	"github.com/hostkeep/hostkeep/internal/lib/text"
	"github.com/hostkeep/hostkeep/ports"
)

// entry is what an archive claims about one of its members.
type entry struct {
	// name is UTF-8 with "/" between its parts, and otherwise unchecked.
	name string
	kind ports.Kind
	size int64
	mode fs.FileMode
}

// reader goes through an archive once, from front to back. Its errors are refusals.
type reader interface {
	// next returns [io.EOF] only at the end of an archive that is whole.
	next() (entry, error)
	// open gives the bytes of the file that next returned last.
	open() (io.ReadCloser, error)
	// skips reports whether next passes over a file without reading it.
	skips() bool
	close()
}

// archive is a file to be read as an archive.
type archive struct {
	file  io.ReaderAt
	size  int64
	names *nameDecoder
	// limit bounds what is expanded.
	limit int64
}

// read tells the format from the content, since downloads and attachments often have the wrong name.
func (a archive) read(ctx context.Context) (reader, error) {
	a.file = ctxio.ReaderAt(ctx, a.file)
	start := make([]byte, min(a.size, tarBlock))
	if _, err := io.ReadFull(a.whole(), start); err != nil {
		return nil, damaged(err)
	}
	switch {
	case a.size == 0:
		return nil, unreadable("the file is empty; if it is still being written, try again later")
	case isTar(start):
		return a.readPlainTar(), nil
	case text.IsGzip(start):
		return a.readTarGzip()
	case isZstd(start):
		return a.readTarZstd()
	}
	for magic, format := range map[string]string{"7z\xbc\xaf\x27\x1c": "7z", "Rar!\x1a\x07": "RAR", "\xfd7zXZ\x00": "xz", "BZh": "bzip2", "\x04\x22\x4d\x18": "LZ4", "MSCF": "CAB"} {
		if bytes.HasPrefix(start, []byte(magic)) {
			return nil, unreadable("the file's format is %s, which is not read; ask for it as "+formatNames, format)
		}
	}
	// A zip is known by its end: one that extracts itself starts with a program.
	return a.readZip(start)
}

const formatNames = "zip, tar, tar.gz or tar.zst"

func (a archive) whole() *io.SectionReader { return io.NewSectionReader(a.file, 0, a.size) }

func unreadable(format string, args ...any) error {
	return refusal.New(refusal.InvalidArgument, format, args...)
}

// damaged words what a format's library reported.
func damaged(err error) error {
	if _, worded := errors.AsType[*refusal.Error](err); worded || err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return unreadable("the archive is cut short, or is one part of a split one; wait if it is still being written, or ask for a whole copy")
	}
	cause, _, _ := strings.Cut(refusal.From(err).Message, ";")
	return unreadable("the archive is damaged (%s); ask for a new copy", cause)
}

// worded passes a member's bytes on, and words any failure to read them.
type worded struct{ io.ReadCloser }

func (w worded) Read(into []byte) (int, error) {
	n, err := w.ReadCloser.Read(into)
	if err != io.EOF { //nolint:errorlint // readers return it bare
		err = damaged(err)
	}
	return n, err
}
