package sqlite

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hostkeep/hostkeep/internal/lib/disk"
	"github.com/hostkeep/hostkeep/ports"
)

// scratch is one statement's allowance of temporary storage.
type scratch struct {
	folder string
	left   int64
}

func (s *scratch) newFile() *scratchFile { return &scratchFile{space: s} }

// scratchFile is created on disk by its first write, and disappears when it is closed. Closing it twice is harmless.
type scratchFile struct {
	space *scratch
	file  *os.File
	size  int64
}

func (f *scratchFile) Size() int64 { return f.size }

func (f *scratchFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.file == nil {
		return 0, io.EOF
	}
	n, err := f.file.ReadAt(p, offset)
	return n, withoutPath(err)
}

func (f *scratchFile) WriteAt(p []byte, offset int64) (int, error) {
	if growth := offset + int64(len(p)) - f.size; growth > 0 {
		if growth > f.space.left {
			return 0, ports.ErrSQLScratch
		}
		f.space.left -= growth
		f.size += growth
	}
	if f.file == nil {
		err := os.MkdirAll(f.space.folder, 0o700)
		if err == nil {
			f.file, err = createNameless(filepath.Join(f.space.folder, rand.Text()))
		}
		if err != nil {
			return 0, withoutPath(err)
		}
	}
	n, err := f.file.WriteAt(p, offset)
	return n, withoutPath(err)
}

func (f *scratchFile) Close() error {
	f.space.left += f.size
	file := f.file
	f.file, f.size = nil, 0
	if file == nil {
		return nil
	}
	return withoutPath(file.Close())
}

// withoutPath keeps the state folder's path out of answers.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("temporary storage: %s", disk.State.Explain(failure.Err).Error())
	}
	return err
}
