package text

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/hostkeep/hostkeep/core/redact"
)

const (
	chunkBytes = 64 << 10
	// secretBytes is more than any key or token is long.
	secretBytes = 256 << 10
)

// Page is some lines of a document.
type Page struct {
	// Text is valid UTF-8.
	Text string
	// Next is the offset of the line after the page, or 0 at the end.
	Next int
	// LineCut says that the page is only a part of one long line, which goes on at Rest.
	LineCut bool
	Rest    Range
	// Garbled says that bytes which are not UTF-8 were replaced.
	Garbled bool
	// SHA256 is the hash of the file's bytes, if the page is all of it.
	SHA256 string
}

// Range chooses a page.
type Range struct {
	// Offset is a line from 1, or counts back from the end if it is negative.
	Offset int
	// Column is a byte of that line, from 1. Zero is its start too.
	Column int
	// Limit is the most lines, or 0 for any number.
	Limit int
	// Numbered puts each line's number and a tab before it.
	Numbered bool
}

// Page is [Document.Read] for whole lines without numbers.
func (d *Document) Page(ctx context.Context, redactor redact.Redactor, offset, limit, budget int) (Page, error) {
	return d.Read(ctx, redactor, Range{Offset: offset, Limit: limit}, budget)
}

// Read returns at most budget bytes, masked.
func (d *Document) Read(ctx context.Context, redactor redact.Redactor, want Range, budget int) (Page, error) {
	start, skipLines := int64(0), want.Offset-1
	if want.Offset < 0 {
		var err error
		if start, skipLines, want.Offset, err = d.findTail(ctx, -want.Offset, want.Numbered); err != nil {
			return Page{}, err
		}
		if err := d.lookBehind(&redactor, start); err != nil {
			return Page{}, err
		}
	}
	var raw io.Reader = io.NewSectionReader(d.file, start, d.size-start)
	hash, fromStart := sha256.New(), start == 0 && skipLines == 0 && want.Column <= 1
	if fromStart {
		raw = io.TeeReader(raw, hash)
	}
	bom := d.BOM
	if start > 0 {
		bom = 0
	}
	r, err := d.decode(raw, bom)
	if err == nil && skipLines > 0 {
		r, _, err = skip(ctx, r, skipLines, &redactor)
	}
	p := &pager{in: r, redactor: redactor, Range: want, number: skipLines + 1, budget: budget}
	if err == nil {
		err = p.enterLine(ctx)
	}
	if err != nil {
		return Page{}, err
	}
	page, lines, more, err := p.take(ctx, d.size-start)
	if more {
		page.Next = want.Offset + lines
		if want.Offset < 0 {
			page.Next = min(page.Next, 0)
		}
	} else if fromStart && !page.LineCut {
		page.SHA256 = hex.EncodeToString(hash.Sum(nil))
	}
	return page, err
}

// lookBehind feeds the redactor the text before start, so that it knows whether start lies inside a private key.
func (d *Document) lookBehind(redactor *redact.Redactor, start int64) error {
	// The short look is doubled for UTF-16. The long one is needed only if the short one may end inside a key.
	for _, length := range []int64{2 * redact.Lookahead, secretBytes} {
		from := max(start-length, 0)
		before := make([]byte, start-from)
		_, err := io.ReadFull(io.NewSectionReader(d.file, from, start-from), before)
		if err == nil && d.Encoding != nil {
			before, err = d.Encoding.NewDecoder().Bytes(before)
		}
		if err != nil || !redact.MayEndInKey(before) {
			return err
		}
		redactor.Skip(before)
	}
	return nil
}

// endOfLines returns the length of the first count lines.
func endOfLines(s string, count int) int {
	end := 0
	for ; count > 0; count-- {
		next := strings.IndexByte(s[end:], '\n')
		if next < 0 {
			return len(s)
		}
		end += next + 1
	}
	return end
}

// skip passes over up to count lines, and says how many there were.
func skip(ctx context.Context, r io.Reader, count int, redactor *redact.Redactor) (rest *bufio.Reader, passed int, err error) {
	rest = bufio.NewReaderSize(r, chunkBytes)
	for open := false; passed < count; {
		chunk, err := rest.Peek(chunkBytes)
		if len(chunk) == 0 && errors.Is(err, io.EOF) {
			if open {
				passed++
			}
			break
		} else if err != nil && !errors.Is(err, io.EOF) {
			return nil, 0, err
		}
		if err := ctx.Err(); err != nil {
			return nil, 0, err
		}
		lines := bytes.Count(chunk, []byte{'\n'})
		if lines >= count-passed {
			lines = count - passed
			chunk = chunk[:endOfLines(string(chunk), lines)]
		} else if lines > 0 {
			chunk = chunk[:bytes.LastIndexByte(chunk, '\n')+1]
		}
		redactor.Skip(chunk)
		passed, open = passed+lines, chunk[len(chunk)-1] != '\n'
		_, _ = rest.Discard(len(chunk)) // it was just peeked
	}
	return rest, passed, nil
}

// findTail finds where the last count lines begin: as a byte position, or, where the text must be read from its
// start (gzip, line numbers), as a number of lines to skip. Offset is -count, or nearer zero if there are fewer lines.
func (d *Document) findTail(ctx context.Context, count int, numbered bool) (start int64, skipLines, offset int, err error) {
	if !d.Gzipped && !numbered {
		start, found, err := d.scanBack(ctx, count)
		return start, 0, -found, err
	}
	r, err := d.Unmasked()
	if err != nil {
		return 0, 0, 0, err
	}
	_, total, err := skip(ctx, r, math.MaxInt, new(redact.Off()))
	return 0, max(total-count, 0), -min(total, count), err
}

// scanBack reads from the end, so that a log's tail costs the same at any size.
func (d *Document) scanBack(ctx context.Context, count int) (start int64, found int, err error) {
	newline := []byte(d.newline)
	unit := int64(len(newline))
	buffer := make([]byte, min(d.size, chunkBytes))
	// The last character ends the last line, whether or not it is a newline.
	for end := d.size/unit*unit - unit; end > 0; {
		from := max(end-chunkBytes, 0)
		chunk := buffer[:end-from]
		if _, err := d.file.ReadAt(chunk, from); err != nil {
			return 0, 0, err
		}
		for at := bytes.LastIndex(chunk, newline); at >= 0; at = bytes.LastIndex(chunk[:at+len(newline)-1], newline) {
			if int64(at)%unit != 0 {
				continue
			}
			found++
			if found == count {
				return from + int64(at) + unit, found, nil
			}
		}
		if err := ctx.Err(); err != nil {
			return 0, 0, err
		}
		end = from
	}
	return 0, found + 1, nil
}
