//go:build windows

package ntfs

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hostkeep/hostkeep/ports"
)

const (
	// Share modes bind only a handle that may read, write, traverse or delete.
	// One that may only read attributes would pin nothing.
	pinAccess = windows.FILE_TRAVERSE
	shareAll  = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE

	volumeNameDOS  = 0
	volumeNameNone = 4

	// nameSurrogate is the bit of a reparse tag that marks a link to another name.
	nameSurrogate = 0x20000000
)

var errUnlocated = errors.New("its real location is unknown")

// request says how to open a name. The zero value opens what exists, for its attributes only.
type request struct {
	access uint32
	// pinned keeps others from renaming or deleting the entry. Writing stays
	// shared, because a rename into a folder opens that folder for writing.
	pinned  bool
	options uint32
	// throughDriver lets a filter driver supply a placeholder's content. A link is still not followed.
	throughDriver bool

	create     bool
	attributes uint32
	security   *windows.SECURITY_DESCRIPTOR
}

// openAt opens one name in parent, or parent itself again if name is empty.
func openAt(parent windows.Handle, name string, r request) (windows.Handle, error) {
	wide, err := syscall.UTF16FromString(name)
	if err != nil {
		return 0, ports.ErrBadName
	}
	size := uint16(2 * (len(wide) - 1))
	object := windows.OBJECT_ATTRIBUTES{
		RootDirectory:      parent,
		ObjectName:         &windows.NTUnicodeString{Length: size, MaximumLength: size, Buffer: &wide[0]},
		Attributes:         windows.OBJ_CASE_INSENSITIVE,
		SecurityDescriptor: r.security,
	}
	object.Length = uint32(unsafe.Sizeof(object))
	if parent != 0 {
		object.Attributes |= windows.OBJ_DONT_REPARSE
	}
	if parent != 0 && !r.throughDriver {
		r.options |= windows.FILE_OPEN_REPARSE_POINT
	}
	share, disposition := uint32(shareAll), uint32(windows.FILE_OPEN)
	if r.pinned {
		share &^= windows.FILE_SHARE_DELETE
	}
	if r.create {
		disposition = windows.FILE_CREATE
	}
	var handle windows.Handle
	err = windows.NtCreateFile(&handle, r.access|windows.FILE_READ_ATTRIBUTES|windows.SYNCHRONIZE, &object,
		new(windows.IO_STATUS_BLOCK), nil, cmp.Or(r.attributes, windows.FILE_ATTRIBUTE_NORMAL), share, disposition,
		r.options|windows.FILE_SYNCHRONOUS_IO_NONALERT, 0, 0)
	return handle, translate(err)
}

// entry is an open handle and what Windows said about it when it was opened.
type entry struct {
	handle windows.Handle
	// location is the path within the volume, in long names, with no "\" at its end.
	location   string
	attributes uint32
	info       ports.Info
}

func describe(handle windows.Handle) (entry, error) {
	var raw windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &raw); err != nil {
		return entry{}, translate(err)
	}
	var tagged taggedAttributes
	if raw.FileAttributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0 {
		if err := getInformation(handle, windows.FileAttributeTagInfo, &tagged); err != nil {
			return entry{}, translate(err)
		}
	}
	// ReFS, and so a Dev Drive, needs all 128 bits. FAT and some shares offer only the 64.
	var long struct{ volume, low, high uint64 }
	if getInformation(handle, windows.FileIdInfo, &long) != nil || long.high == 0 {
		long.low, long.high = uint64(raw.FileIndexHigh)<<32|uint64(raw.FileIndexLow), 0
	}
	location, err := locate(handle)
	if err != nil {
		return entry{}, fmt.Errorf("%w: %w", errUnlocated, translate(err))
	}
	info := ports.Info{
		Name:      location[strings.LastIndexByte(location, '\\')+1:],
		Kind:      kindOf(raw.FileAttributes, tagged.tag),
		Size:      int64(raw.FileSizeHigh)<<32 | int64(raw.FileSizeLow),
		Modified:  time.Unix(0, raw.LastWriteTime.Nanoseconds()),
		Mode:      0o666,
		HardLinks: uint64(raw.NumberOfLinks),
		ID:        ports.ID{Volume: uint64(raw.VolumeSerialNumber), Index: indexOf(long.low, long.high)},
		Offline:   raw.FileAttributes&offlineAttributes != 0,
	}
	if info.Kind == ports.Directory {
		info.Mode = 0o777
	} else if raw.FileAttributes&windows.FILE_ATTRIBUTE_READONLY != 0 {
		info.Mode = 0o444
	}
	return entry{handle: handle, location: location, attributes: raw.FileAttributes, info: info}, nil
}

// taggedAttributes is FILE_ATTRIBUTE_TAG_INFO.
type taggedAttributes struct{ attributes, tag uint32 }

// indexOf folds a 128-bit identity, whose halves are both small counters, so that two do not meet in practice.
func indexOf(low, high uint64) uint64 { return low ^ high*0x9E3779B97F4A7C15 }

func kindOf(attributes, tag uint32) ports.Kind {
	reparse := attributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0
	switch {
	case reparse && (tag&nameSurrogate != 0 || tag == 0):
		return ports.Link
	case reparse && !isTransparent(tag):
		// Nothing is known of the driver that supplies its content.
		return ports.Special
	case attributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0:
		return ports.Directory
	}
	return ports.RegularFile
}

func (e entry) isFolder() bool { return e.attributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0 }

func (e entry) close() error { return windows.CloseHandle(e.handle) }

// reopened runs use with a second handle to the same entry, for rights that the first lacks.
func (e entry) reopened(access uint32, use func(windows.Handle) error) error {
	handle, err := e.openContent(access)
	if err != nil {
		return err
	}
	return errors.Join(translate(use(handle)), windows.CloseHandle(handle))
}

func locate(handle windows.Handle) (string, error) {
	location, err := finalPath(handle, volumeNameNone)
	if errors.Is(err, windows.ERROR_MORE_DATA) {
		// Only Wine answers so, for a long path. There this call gives long names as well.
		buffer := make([]byte, 4+2*windows.MAX_LONG_PATH)
		err = windows.GetFileInformationByHandleEx(handle, windows.FileNameInfo, &buffer[0], uint32(len(buffer)))
		location = decodeName(buffer[4:], binary.LittleEndian.Uint32(buffer))
	}
	return strings.TrimSuffix(location, `\`), err
}

// finalPath asks for the normalised path: long names, in their stored case.
func finalPath(handle windows.Handle, volumeForm uint32) (string, error) {
	for size := uint32(512); ; {
		buffer := make([]uint16, size)
		needed, err := windows.GetFinalPathNameByHandle(handle, &buffer[0], size, volumeForm)
		if err != nil || needed < size {
			return syscall.UTF16ToString(buffer), err
		}
		size = needed + 1
	}
}

func decodeName(data []byte, size uint32) string {
	wide := make([]uint16, size/2)
	for i := range wide {
		wide[i] = binary.LittleEndian.Uint16(data[2*i:])
	}
	return syscall.UTF16ToString(wide)
}

// setInformation passes one fixed-size record to NtSetInformationFile.
func setInformation[T any](handle windows.Handle, class uint32, record *T) error {
	return windows.NtSetInformationFile(handle, new(windows.IO_STATUS_BLOCK), (*byte)(unsafe.Pointer(record)), uint32(unsafe.Sizeof(*record)), class)
}

// getInformation reads one fixed-size record about a handle.
func getInformation[T any](handle windows.Handle, class uint32, record *T) error {
	return windows.GetFileInformationByHandleEx(handle, class, (*byte)(unsafe.Pointer(record)), uint32(unsafe.Sizeof(*record)))
}
