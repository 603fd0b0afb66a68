// Package contenthash identifies a file by its content (hashed.go), and caches what was parsed from it (cache.go).
// Sizes and times can miss a change, and hashing takes a small part of the time that parsing does.
package contenthash

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"io"
	"sync"

	"github.com/hostkeep/hostkeep/core/refusal"
)

const blockBytes = 128 << 10

var (
	// seed never leaves the process, so no file can be made to pass for another.
	seed       = maphash.MakeSeed()
	errChanged = refusal.New(refusal.Busy, "another program changed the file while it was being read; try again")
)

// File is a file's content as it was when it was hashed. Each block is checked when
// it is read again, so what is parsed is what was hashed. It is safe for concurrent use.
type File struct {
	// Sum is the same for equal contents, within one process.
	Sum  uint64
	Size int64

	file io.ReaderAt
	sums []uint64

	mu sync.Mutex
	// block is the one that was loaded last, and number its place in the file.
	block  []byte
	number int64
	err    error
}

// Read hashes the first size bytes of a file.
func Read(ctx context.Context, file io.ReaderAt, size int64) (*File, error) {
	f := &File{file: file, Size: size, block: make([]byte, min(size, blockBytes))}
	for number := int64(0); number*blockBytes < size; number++ {
		sum, err := f.load(number)
		if err != nil || ctx.Err() != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
		f.sums = append(f.sums, sum)
		f.Sum = maphash.Comparable(seed, [2]uint64{f.Sum, sum})
	}
	return f, nil
}

func (f *File) load(number int64) (sum uint64, err error) {
	f.block, f.number = f.block[:min(blockBytes, f.Size-number*blockBytes)], number
	switch n, err := f.file.ReadAt(f.block, number*blockBytes); {
	case n == len(f.block):
		return maphash.Bytes(seed, f.block), nil
	case errors.Is(err, io.EOF):
		return 0, errChanged
	default:
		return 0, err
	}
}

// ReadAt fails for good once it meets a block that has changed.
func (f *File) ReadAt(into []byte, offset int64) (n int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for n < len(into) && f.err == nil {
		at := offset + int64(n)
		if at < 0 || at >= f.Size {
			return n, io.EOF
		}
		if at/blockBytes == f.number {
			n += copy(into[n:], f.block[at%blockBytes:])
		} else if sum, err := f.load(at / blockBytes); err != nil || sum != f.sums[f.number] {
			f.err = cmp.Or[error](err, errChanged)
		}
	}
	return n, f.err
}

// Err is the first failure of a read. Check it before a parser's error, which may have called it damage.
func (f *File) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}
