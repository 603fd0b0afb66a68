package sqlite

import (
	"io"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

// storage holds the bytes of one of SQLite's files.
type storage interface {
	io.ReaderAt
	Size() int64
}

// fileSystem is all that one instance of SQLite can reach.
type fileSystem struct {
	main    storage
	scratch *scratch
	// failure is the first error of a storage, which SQLite would reduce to a code.
	failure error
}

func (f *fileSystem) Open(name string, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	switch {
	case flags&vfs.OPEN_MAIN_DB != 0 && name == "main":
		return &file{storage: f.main, owner: f}, flags, nil
	case flags&vfs.OPEN_DELETEONCLOSE != 0:
		return &file{storage: f.scratch.newFile(), owner: f}, flags, nil
	}
	return nil, flags, sqlite3.CANTOPEN
}

func (*fileSystem) Delete(string, bool) error                   { return sqlite3.IOERR_DELETE_NOENT }
func (*fileSystem) Access(string, vfs.AccessFlag) (bool, error) { return false, nil }
func (*fileSystem) FullPathname(name string) (string, error)    { return name, nil }

func (f *fileSystem) remember(err error) error {
	if err != nil && err != io.EOF && f.failure == nil { //nolint:errorlint // ReaderAt returns io.EOF bare.
		f.failure = err
	}
	return err
}

// file has a single user, so it needs no locks. It does not outlive the statement, so it needs no syncs.
type file struct {
	storage storage
	owner   *fileSystem
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.storage.ReadAt(p, offset)
	return n, f.owner.remember(err)
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	temporary, ok := f.storage.(*scratchFile)
	if !ok {
		return 0, sqlite3.READONLY
	}
	n, err := temporary.WriteAt(p, offset)
	return n, f.owner.remember(err)
}

func (f *file) Close() error {
	if temporary, ok := f.storage.(*scratchFile); ok {
		return temporary.Close()
	}
	return nil
}

func (f *file) Size() (int64, error)                          { return f.storage.Size(), nil }
func (*file) Truncate(int64) error                            { return nil }
func (*file) Sync(vfs.SyncFlag) error                         { return nil }
func (*file) Lock(vfs.LockLevel) error                        { return nil }
func (*file) Unlock(vfs.LockLevel) error                      { return nil }
func (*file) CheckReservedLock() (bool, error)                { return false, nil }
func (*file) SectorSize() int                                 { return 0 }
func (*file) DeviceCharacteristics() vfs.DeviceCharacteristic { return 0 }
