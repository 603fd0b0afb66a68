package delta

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"sync"

	"github.com/hostkeep/hostkeep/ports"
)

// Opener gives a file's bytes, as often as it is called.
type Opener = func() (io.ReadCloser, error)

// FromMemory opens data.
func FromMemory(data []byte) Opener {
	return func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
}

// FromSection opens a part of a file that stays open.
func FromSection(file io.ReaderAt, offset, size int64) Opener {
	return func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(file, offset, size)), nil }
}

// copyBuffers saves a fresh buffer for each of a change's many small files.
var copyBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// Measure reads to the end, and returns the length and SHA-256 of what it read.
func Measure(r io.Reader) (size int64, sum string, err error) {
	buffer, _ := copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buffer)
	hash := sha256.New()
	// The struct hides any WriteTo method, which would bypass the buffer.
	size, err = io.CopyBuffer(hash, struct{ io.Reader }{r}, buffer[:])
	return size, hex.EncodeToString(hash.Sum(nil)), err
}

// memoryBytes is how much content a [Spool] leaves in memory.
const memoryBytes = 32 << 20

// Spool bounds the memory that the new content of one change takes, by moving the excess to a temporary file.
type Spool struct {
	// Create makes that file, which closing removes.
	Create func() (ports.Draft, error)

	file             ports.Draft
	inMemory, onDisk int64
}

// Add counts a file's content in place of that of former, which may be nil.
func (s *Spool) Add(file, former *State) error {
	if former != nil && former.InMemory {
		s.inMemory -= former.Size
	}
	if !file.InMemory {
		return nil
	}
	if s.inMemory+file.Size <= memoryBytes {
		s.inMemory += file.Size
		return nil
	}
	if s.file == nil {
		created, err := s.Create()
		if err != nil {
			return err
		}
		s.file = created
	}
	source, err := file.Open()
	if err != nil {
		return err
	}
	defer source.Close()
	written, err := io.Copy(s.file, source)
	file.Open, file.InMemory = FromSection(s.file, s.onDisk, file.Size), false
	s.onDisk += written
	return err
}

// Close removes the temporary file.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close() // what cannot be removed now goes when the process ends
	}
	s.file = nil
}
