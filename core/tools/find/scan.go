package find

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/find/internal/prefilter"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// chunkBytes stays in the processor's cache between the read and the search.
	chunkBytes = 64 << 10
	// maxLineBytes is how much of one line is searched, and so bounds a scanner's memory.
	maxLineBytes = 16 << 20
)

var errLongLine = refusal.New(refusal.TooLarge, "only the first %d bytes of a line are searched, and the file has a longer one", maxLineBytes)

// scanner searches one file after another, a chunk of whole lines at a time.
type scanner struct {
	query  query
	cursor *prefilter.Cursor
	buffer []byte
	// chunkRedactor masks all that is read, if the query needs that. Otherwise the printer masks the few lines that matter.
	chunkRedactor redact.Redactor
	printer

	// named says that the client named the file, which may then be downloaded.
	named bool

	cache       *statcache.Cache
	cacheIsWarm bool
	// signer, when set, is given all the text.
	signer *prefilter.Signer
	// cacheable says that the last file can be remembered: the signer got all of
	// it, or it is plainly binary, and no answer would have a note about it.
	cacheable bool
}

func (s *search) newScanner() *scanner {
	buffer := make([]byte, chunkBytes+chunkBytes/8)
	return &scanner{query: s.query, cursor: s.query.prefilter.Cursor(), buffer: buffer, cache: s.scope.cache, cacheIsWarm: s.scope.cacheIsWarm}
}

// read searches the text of a file.
func (s *scanner) read(ctx context.Context, path project.Path, file ports.File, found *findings) error {
	s.cacheable = false
	filled, rest, err := s.start(file)
	if errors.Is(err, text.ErrBinary) {
		return s.binary(ctx, s.buffer[:filled], file.Info().Size)
	} else if err != nil {
		return err
	}
	s.begin(path, found)
	if rest != nil {
		return s.end(ctx, s.stream(ctx, filled, rest))
	}
	s.lines(ctx, s.buffer[:filled], true)
	return s.end(ctx, nil)
}

// begin and end enclose the lines of one file.
func (s *scanner) begin(path project.Path, found *findings) {
	s.printer = printer{found: found, path: path, output: s.query.output, context: s.query.context, line: 1, redactor: s.query.redactor}
	s.chunkRedactor = redact.Off()
	if s.query.prefilter.NeedsMasks {
		s.chunkRedactor, s.redactor = s.redactor, s.chunkRedactor
	}
}

func (s *scanner) end(ctx context.Context, failure error) error {
	// A count that was cut short would be wrong.
	if s.output == eachFile || ctx.Err() == nil {
		s.summarize()
	}
	return failure
}

// isDone reports whether the rest of the file need not be read.
func (s *scanner) isDone(ctx context.Context) bool {
	return ctx.Err() != nil || s.found.enough(&s.query) || s.output == eachFile && s.matches > 0
}

// start fills the buffer's beginning with text, and returns the rest, or nil if that was all.
// Most files are plain and small, and take this one read.
func (s *scanner) start(file ports.File) (filled int, rest io.Reader, err error) {
	size := file.Info().Size
	filled, err = file.ReadAt(s.buffer[:min(size, chunkBytes)], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, nil, err
	}
	if !text.IsGzip(s.buffer[:filled]) {
		switch format, err := text.Sniff(s.buffer[:filled], ""); {
		case err != nil:
			return filled, nil, err
		case format.BOM > 0:
		case int64(filled) == size:
			return filled, nil, nil
		default:
			return filled, io.NewSectionReader(file, int64(filled), size-int64(filled)), nil
		}
	}
	document, err := text.Open(file, size, "")
	if err == nil {
		rest, err = document.Unmasked()
	}
	return 0, rest, err
}

// stream searches the first filled bytes of the buffer and then the rest, and returns why it could not search all.
func (s *scanner) stream(ctx context.Context, filled int, rest io.Reader) (failure error) {
	// The buffer's first checked bytes hold no newline. A line that was too long is dropped up to its end.
	checked, dropping := 0, false
	for ended := false; !s.isDone(ctx); {
		if dropping {
			_, after, done := bytes.Cut(s.buffer[:filled], newline())
			filled, dropping = copy(s.buffer, after), !done
		}
		if ended {
			s.lines(ctx, s.buffer[:filled], true)
			break
		}
		if fresh := s.buffer[checked:filled]; bytes.IndexByte(fresh, '\n') >= 0 {
			end := checked + bytes.LastIndexByte(fresh, '\n') + 1
			s.lines(ctx, s.buffer[:end], false)
			filled = copy(s.buffer, s.buffer[end:filled])
		} else if filled > maxLineBytes {
			s.lines(ctx, append(s.buffer[:maxLineBytes], '\n'), false)
			filled, dropping, failure = 0, true, errLongLine
		}
		checked = filled
		if len(s.buffer)-filled < chunkBytes {
			larger := make([]byte, min(2*len(s.buffer), maxLineBytes+2*chunkBytes))
			copy(larger, s.buffer[:filled])
			s.buffer = larger
		}
		n, err := rest.Read(s.buffer[filled : filled+chunkBytes])
		filled, ended = filled+n, err != nil
		if ended && !errors.Is(err, io.EOF) {
			failure = err
		}
	}
	return failure
}

// lines searches whole lines. Only in a file's last chunk may the last lack its newline.
func (s *scanner) lines(ctx context.Context, chunk []byte, last bool) {
	crOnly := last && s.line == 1 && !bytes.Contains(chunk, newline()) && bytes.IndexByte(withoutReturn(chunk), '\r') >= 0
	if crOnly {
		s.found.report.crOnly++
	}
	if s.signer != nil {
		s.signer.Add(chunk)
		s.cacheable = last && !crOnly
	}
	chunk = s.chunkRedactor.Bytes(chunk)
	s.cursor.Start(chunk)
	// chunk[:from] has been passed to the printer.
	from := 0
	for from < len(chunk) {
		at := s.cursor.Next(from)
		if at == len(chunk) {
			break
		}
		start := from + bytes.LastIndexByte(chunk[from:at], '\n') + 1
		s.pass(chunk[from:start])
		var line []byte
		line, from = s.nextLine(chunk, start)
		// The pattern meets only masked text, so it cannot probe a secret.
		if where := s.query.match(ctx, line); where >= 0 {
			s.match(line, where)
		} else {
			s.miss(line)
		}
		if s.isDone(ctx) {
			return
		}
	}
	if last {
		s.trail(chunk[from:])
	} else {
		s.pass(chunk[from:])
	}
}

func newline() []byte { return []byte{'\n'} }

func withoutReturn(line []byte) []byte { return bytes.TrimSuffix(line, []byte{'\r'}) }
