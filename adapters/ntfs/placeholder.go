//go:build windows

package ntfs

import (
	"errors"

	"golang.org/x/sys/windows"
)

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
