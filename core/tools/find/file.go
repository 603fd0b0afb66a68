package find

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/hostkeep/hostkeep/core/internal/filetype"
	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/find/internal/prefilter"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/ports"
)

// Documents lets search_text look into PDFs and the like. The Reader of package documents is one.
type Documents interface {
	// Markdown is a document's text, masked by the redactor. Whole is false if
	// some page gave none. It is called from several goroutines.
	Markdown(ctx context.Context, file ports.File, redactor redact.Redactor) (markdown string, whole bool, err error)
}

var (
	errPassedOver  = refusal.New(refusal.NotText, "the file is a document; search_text looks into it with documents: true")
	errNoDocuments = refusal.New(refusal.NotText, "the file is a document, and documents are not read here")
)

// scan adds a file's matches to found. What it added before an error stays there.
func (s *scanner) scan(ctx context.Context, entry project.Entry, found *findings) error {
	kind := filetype.Named(entry.Name)
	if kind == filetype.Other || kind == filetype.Notebook && s.query.documents == nil {
		return s.scanText(ctx, entry, found)
	}
	file, err := s.open(entry)
	if err != nil {
		return err
	}
	defer file.Close()
	switch kind = filetype.Of(entry.Name, file); {
	case kind == filetype.Other, kind == filetype.Picture, kind == filetype.OtherPicture:
		return s.read(ctx, entry.Path, file, found)
	case s.query.documents != nil:
		return s.scanDocument(ctx, entry.Path, file, found)
	case kind == filetype.Workbook:
		return text.ErrBinary
	}
	return errPassedOver
}

// open refuses a file that is not downloaded, unless the client named it.
func (s *scanner) open(entry project.Entry) (ports.File, error) {
	file, err := entry.Open()
	if err == nil && !s.named && file.Info().Offline {
		_ = file.Close() // nothing was read
		return nil, project.Explain(entry.Path, ports.ErrOffline)
	}
	return file, err
}

func (s *scanner) scanDocument(ctx context.Context, path project.Path, file ports.File, found *findings) error {
	markdown, whole, err := s.query.documents.Markdown(ctx, file, s.query.redactor)
	if ctx.Err() != nil {
		return nil // the report says that the time ran out
	} else if err != nil {
		return err
	}
	if !whole {
		found.report.scans.add(path)
	}
	s.begin(path, found)
	return s.end(ctx, s.stream(ctx, 0, strings.NewReader(markdown)))
}

// maxSignedBytes leaves out files, such as logs, that hold nearly every trigram and seldom stay as they are.
const maxSignedBytes = 32 << 20

var spareSigners = sync.Pool{New: func() any { return new(prefilter.Signer) }}

// scanText is scan for a file that is not named as a document.
//
// A file that has not changed since an earlier search is remembered by its signature, or as nil if it is
// binary. That only ever spares reading a file that has no match: every line of an answer is read afresh.
func (s *scanner) scanText(ctx context.Context, entry project.Entry, found *findings) error {
	if s.cacheIsWarm && s.query.prefilter.UsesSignatures() {
		info, _ := entry.Info() // if this fails, opening the file reports why
		switch signature, state := statcache.Get[*prefilter.Signature](s.cache, &info); {
		case state != statcache.Found:
		case signature == nil:
			return text.ErrBinary
		case !s.query.prefilter.MayMatch(signature):
			return nil
		}
	}
	file, err := s.open(entry)
	if err != nil {
		return err
	}
	defer file.Close()
	info := file.Info()
	if _, state := statcache.Get[*prefilter.Signature](s.cache, &info); state != statcache.Wanted || info.Size > maxSignedBytes {
		return s.read(ctx, entry.Path, file, found)
	}

	s.signer, _ = spareSigners.Get().(*prefilter.Signer)
	err = s.read(ctx, entry.Path, file, found)
	signature := s.signer.Finish()
	spareSigners.Put(s.signer)
	s.signer = nil
	if s.cacheable && errors.Is(err, text.ErrBinary) {
		s.cache.Put(&info, (*prefilter.Signature)(nil), 0)
	} else if s.cacheable && err == nil {
		s.cache.Put(&info, signature, signature.Bytes())
	}
	return err
}

var errStrayNUL = refusal.New(refusal.NotText,
	"the file may match, but counts as binary for its NUL bytes; read_file and edit_file take it with an encoding, such as utf-8 or utf-16le")

// binary says why a file with this start is not searched. Source code with a NUL in it, and UTF-16
// with no BOM, must not be passed over in silence, so such a file is reported by name if it may match.
func (s *scanner) binary(ctx context.Context, start []byte, size int64) error {
	s.cacheable = len(start) == 0 || slices.ContainsFunc(start[:min(len(start), text.SniffBytes)], isOddControl)
	if s.cacheable {
		return text.ErrBinary
	}
	if int64(len(start)) < size {
		return errStrayNUL
	}
	redactor := s.query.redactor
	for line := range bytes.Lines(redactor.Bytes(bytes.ReplaceAll(start, []byte{0}, nil))) {
		if s.query.match(ctx, bytes.TrimRight(line, "\r\n")) >= 0 {
			return errStrayNUL
		}
	}
	return text.ErrBinary
}

// isOddControl is true of the control characters, other than NUL, that text does not have.
func isOddControl(b byte) bool { return 0 < b && b < '\t' || '\r' < b && b < ' ' && b != '\x1b' }
