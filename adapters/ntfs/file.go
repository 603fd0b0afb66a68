//go:build windows

package ntfs

import (
	"errors"
	"os"
	"sync"

	"golang.org/x/sys/windows"

	"github.com/hostkeep/hostkeep/ports"
)

// file is a regular file held for reading.
type file struct {
	entry
	held *os.File

	// content is held, or for a placeholder a second handle, which is opened by the first read.
	opening sync.Once
	content *os.File
	err     error
}

func (f *file) Info() ports.Info { return f.info }

func (f *file) Close() (err error) {
	f.opening.Do(func() { f.err = os.ErrClosed })
	if f.content != nil && f.content != f.held {
		err = f.content.Close()
	}
	return errors.Join(err, f.held.Close())
}

func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	f.opening.Do(f.openForReading)
	if f.err != nil {
		return 0, f.err
	}
	err = whileBusy(func() error {
		n, err = f.content.ReadAt(p, offset)
		return translate(err)
	})
	return n, err
}

func (f *file) openForReading() {
	if !f.isPlaceholder() {
		f.content = f.held
		return
	}
	var handle windows.Handle
	handle, f.err = f.openContent(windows.FILE_READ_DATA)
	if f.err == nil {
		f.content = os.NewFile(uintptr(handle), f.info.Name)
	}
}

// A sync program such as OneDrive keeps placeholders, whose content a driver supplies. Windows shows
// their reparse points to some programs and not to others, so their attributes count as well.

const (
	// cloudTag is the first of sixteen tags, which differ in the bits of cloudVariants.
	cloudTag, cloudVariants = 0x9000001A, 0xF000
	deduplicatedTag         = 0x80000013

	// RECALL_ON_OPEN is not among these: outside a listing its bit means that a file has extended attributes.
	offlineAttributes = windows.FILE_ATTRIBUTE_OFFLINE | windows.FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS
)

// isTransparent reports whether an entry with this reparse tag is a plain file or folder to an ordinary open.
func isTransparent(tag uint32) bool { return tag&^cloudVariants == cloudTag || tag == deduplicatedTag }

// isPlaceholder reports whether a handle that was opened past the driver may read as zeros, or list too little.
func (e entry) isPlaceholder() bool {
	return e.attributes&(offlineAttributes|windows.FILE_ATTRIBUTE_REPARSE_POINT) != 0
}

// openContent opens the same entry again, a placeholder through its driver, which may download it.
func (e entry) openContent(access uint32) (windows.Handle, error) {
	handle, err := openAt(e.handle, "", request{access: access, throughDriver: e.isPlaceholder()})
	if err != nil || !e.isPlaceholder() {
		return handle, err
	}
	again, err := describe(handle)
	if err == nil && again.info.ID != e.info.ID {
		err = errElsewhere
	}
	if err != nil {
		return 0, errors.Join(err, windows.CloseHandle(handle))
	}
	return handle, nil
}
