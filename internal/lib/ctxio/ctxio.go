// Package ctxio has readers that fail once their context is done, so that work on input of any size ends with its call.
package ctxio

import (
	"bytes"
	"context"
	"io"
)

// Reader wraps a stream.
func Reader(ctx context.Context, r io.Reader) io.Reader { return reader{ctx.Err, r} }

type reader struct {
	ended func() error
	from  io.Reader
}

func (r reader) Read(into []byte) (int, error) {
	if err := r.ended(); err != nil {
		return 0, err
	}
	return r.from.Read(into)
}

// ReaderAt wraps a file. Put it below a decompressor, which can read much and yield nothing.
func ReaderAt(ctx context.Context, r io.ReaderAt) io.ReaderAt { return readerAt{ctx.Err, r} }

type readerAt struct {
	ended func() error
	from  io.ReaderAt
}

func (r readerAt) ReadAt(into []byte, offset int64) (int, error) {
	if err := r.ended(); err != nil {
		return 0, err
	}
	return r.from.ReadAt(into, offset)
}

// Runes wraps a text for a regular expression. An expression takes any error for the
// end of the text, so the caller must check ctx before it trusts the result.
func Runes(ctx context.Context, text []byte) io.RuneReader {
	return runeReader{ctx.Err, bytes.NewReader(text)}
}

type runeReader struct {
	ended func() error
	from  *bytes.Reader
}

func (r runeReader) ReadRune() (letter rune, size int, err error) {
	if err := r.ended(); err != nil {
		return 0, 0, err
	}
	return r.from.ReadRune()
}
