//go:build windows

package ntfs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/ports"
)

// folder is a pinned directory.
type folder struct {
	entry
	// above is the pinned chain from a root up to its drive. Below the root, the caller holds the chain.
	above  *folder
	closed atomic.Bool
}

// errElsewhere means that what was opened does not lie where it was asked for, as happens through a link.
var errElsewhere = fmt.Errorf("%w, or was moved while it was being opened", ports.ErrLink)

func (f *folder) Name() string { return f.info.Name }

func (f *folder) ID() (ports.ID, error) { return f.info.ID, nil }

// Describe implements [ports.Describer].
func (f *folder) Describe() (ports.Info, error) {
	now, err := describe(f.handle)
	return now.info, err
}

func (f *folder) Close() error {
	// Windows reuses handle values, so a second close could end another pin.
	if f.closed.Swap(true) {
		return fs.ErrClosed
	}
	err := f.close()
	if f.above != nil {
		err = errors.Join(err, f.above.Close())
	}
	return err
}

// intact notices a folder that has become a junction: no pin prevents that while it is empty.
func (f *folder) intact() error {
	var now taggedAttributes
	if err := getInformation(f.handle, windows.FileAttributeTagInfo, &now); err != nil {
		// FAT and some shares have no reparse points, and refuse the question.
		if unsupported(err) {
			return nil
		}
		return translate(err)
	}
	if now.attributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0 && !isTransparent(now.tag) {
		return ports.ErrLink
	}
	return nil
}

// holds describes a handle that must lie directly in the folder.
func (f *folder) holds(handle windows.Handle) (entry, error) {
	if err := f.intact(); err != nil {
		return entry{}, err
	}
	child, err := describe(handle)
	if err != nil {
		return entry{}, err
	}
	if child.info.ID.Volume != f.info.ID.Volume || child.location != f.location+`\`+child.info.Name {
		return entry{}, errElsewhere
	}
	return child, nil
}

// openOnce is the only way to a handle on a child.
func (f *folder) openOnce(name string, r request) (entry, error) {
	if err := checkName(name); err != nil {
		return entry{}, err
	}
	if f.closed.Load() {
		return entry{}, fs.ErrClosed
	}
	handle, err := openAt(f.handle, name, r)
	if err != nil {
		// Even "not found" must not be an answer about some other folder.
		if changed := f.intact(); changed != nil {
			err = changed
		}
		return entry{}, err
	}
	child, err := f.holds(handle)
	if err != nil {
		if r.create {
			err = errors.Join(err, entry{handle: handle, attributes: r.attributes}.delete())
		}
		return entry{}, errors.Join(err, windows.CloseHandle(handle))
	}
	return child, nil
}

func (f *folder) open(name string, r request) (child entry, err error) {
	moves := 0
	err = whileBusy(func() error {
		child, err = f.openOnce(name, r)
		// An editor that saves by renaming moves the old file away under a reader.
		if (errors.Is(err, errElsewhere) || errors.Is(err, errUnlocated)) && !r.pinned && moves < 3 {
			moves++
			return ports.ErrBusy
		}
		return err
	})
	return child, err
}

func (f *folder) pin(name string) (*folder, error) {
	child, err := f.open(name, request{access: pinAccess, pinned: true})
	if errors.Is(err, fs.ErrPermission) {
		// On a file, the right to traverse is the right to execute, which it may well lack.
		if found, lookErr := f.look(name); lookErr == nil && found.info.Kind != ports.Directory {
			err = wrongKind(found.info.Kind, ports.ErrNotFolder)
		}
	}
	if err != nil {
		return nil, err
	}
	if child.info.Kind != ports.Directory {
		return nil, errors.Join(wrongKind(child.info.Kind, ports.ErrNotFolder), child.close())
	}
	return &folder{entry: child}, nil
}

// look describes a child and lets go of it.
func (f *folder) look(name string) (entry, error) {
	child, err := f.open(name, request{})
	if err != nil {
		return entry{}, err
	}
	err = child.close()
	child.handle = windows.InvalidHandle
	return child, err
}

func (f *folder) Lookup(name string) (ports.Info, error) {
	child, err := f.look(name)
	return child.info, failed("look up", name, err)
}

func (f *folder) OpenFolder(name string) (ports.Folder, error) {
	child, err := f.pin(name)
	if err != nil {
		return nil, failed("open", name, err)
	}
	return child, nil
}

// OpenFile shares everything, so that a program can go on writing and rotating its log.
func (f *folder) OpenFile(name string) (ports.File, error) {
	child, err := f.open(name, request{access: windows.FILE_READ_DATA | windows.READ_CONTROL})
	if err == nil && child.info.Kind != ports.RegularFile {
		err = errors.Join(wrongKind(child.info.Kind, ports.ErrNotFile), child.close())
	}
	if err != nil {
		return nil, failed("open", name, err)
	}
	return &file{entry: child, held: os.NewFile(uintptr(child.handle), name)}, nil
}

// List uses a handle of its own, because the position in a listing belongs to the handle.
func (f *folder) List() ([]ports.Entry, error) {
	var entries []ports.Entry
	err := f.reopened(windows.FILE_LIST_DIRECTORY, func(handle windows.Handle) error {
		buffer := make([]byte, 16<<10)
		for {
			err := windows.GetFileInformationByHandleEx(handle, windows.FileFullDirectoryInfo, &buffer[0], uint32(len(buffer)))
			// The second is how the top of an empty volume ends.
			if errors.Is(err, windows.ERROR_NO_MORE_FILES) || errors.Is(err, windows.ERROR_FILE_NOT_FOUND) {
				return f.intact()
			}
			if err != nil {
				return err
			}
			entries = appendListed(entries, buffer)
		}
	})
	if err != nil {
		return nil, failed("list", ".", err)
	}
	return entries, nil
}

// appendListed reads a chain of FILE_FULL_DIR_INFO records.
func appendListed(entries []ports.Entry, records []byte) []ports.Entry {
	// A reparse point has its tag where another entry has the size of its extended attributes.
	const attributesAt, nameSizeAt, tagAt, nameAt = 56, 60, 64, 68
	number := binary.LittleEndian.Uint32
	for {
		if name := decodeName(records[nameAt:], number(records[nameSizeAt:])); name != "." && name != ".." {
			entries = append(entries, ports.Entry{Name: name, Kind: kindOf(number(records[attributesAt:]), number(records[tagAt:]))})
		}
		next := number(records)
		if next == 0 {
			return entries
		}
		records = records[next:]
	}
}

func (f *folder) Sync() error {
	err := whileBusy(func() error { return f.reopened(windows.FILE_WRITE_DATA, windows.FlushFileBuffers) })
	// Some network drives cannot flush a folder, nor can a user who may only delete in it.
	if unsupported(err) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return failed("sync", ".", err)
}

const maxNameLength = 255

// checkName refuses what is not one ordinary entry. A relative open would
// gladly create "NUL" or "name.", which other programs then take for a device
// or for another file.
func checkName(name string) error {
	parsed, err := project.Windows.Parse(name)
	if err != nil || name == "" || string(parsed) != name || strings.Contains(name, "/") {
		return ports.ErrBadName
	}
	if wide, err := syscall.UTF16FromString(name); err != nil || len(wide) > maxNameLength+1 {
		return ports.ErrBadName
	}
	return nil
}
