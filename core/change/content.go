package change

import (
	"crypto/sha256"
	"encoding/hex"
	"io"

	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/ports"
)

// Content is the bytes of a file that is to be written. Its hash is known beforehand, so that the owner approves those very bytes.
type Content struct {
	Size   int64
	SHA256 string
	// Open may be called several times. A plan reads its files in the order in which they were put.
	Open func() (io.ReadCloser, error)

	inMemory bool
}

// Bytes is content that is already in memory. A plan that holds much of it moves the rest to disk.
func Bytes(data []byte) Content {
	sum := sha256.Sum256(data)
	return Content{Size: int64(len(data)), SHA256: hex.EncodeToString(sum[:]), Open: delta.FromMemory(data), inMemory: true}
}

// Stored is content that lies in a scratch file, which must stay open until the plan is applied.
func Stored(blob ports.Blob) (Content, error) {
	size, err := blob.Size()
	if err != nil {
		return Content{}, err
	}
	content, err := Measure(io.NewSectionReader(blob, 0, size))
	content.Open = delta.FromSection(blob, 0, size)
	return content, err
}

// Measure reads to the end, and returns content whose Open the caller still has to set.
func Measure(r io.Reader) (Content, error) {
	size, sum, err := delta.Measure(r)
	return Content{Size: size, SHA256: sum}, err
}
