// Package section reads a file that is held for random access as a stream.
package section

import "io"

// File is what such a file can do.
type File interface {
	io.ReaderAt
	io.Closer
}

// ReadCloser reads the first size bytes of a file. Closing it closes the file.
func ReadCloser(file File, size int64) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, 0, size), file}
}
