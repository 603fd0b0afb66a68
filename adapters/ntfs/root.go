//go:build windows

package ntfs

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"

	"github.com/hostkeep/hostkeep/adapters/internal/knownpaths"
	"github.com/hostkeep/hostkeep/ports"
)

// New returns the machine's filesystem.
func New() ports.FileSystem { return fileSystem{} }

type fileSystem struct{ knownpaths.Paths }

var _ ports.KnownPaths = fileSystem{}

func (fileSystem) OpenRoot(path string) (ports.Folder, error) {
	if !filepath.IsAbs(path) {
		return nil, failed("open", "root", ports.ErrBadName)
	}
	path = filepath.Clean(path)
	held, err := pinChain(path)
	if errors.Is(err, fs.ErrPermission) {
		held, err = pinAlone(path)
	}
	if err != nil {
		return nil, failed("open", "root", err)
	}
	return held, nil
}

// pinChain pins each folder from the drive down.
func pinChain(path string) (*folder, error) {
	volume := filepath.VolumeName(path)
	held, err := pinByPath(volume + `\`)
	if err != nil {
		return nil, err
	}
	for name := range strings.FieldsFuncSeq(path[len(volume):], func(r rune) bool { return r == '\\' }) {
		next, err := held.pin(name)
		if err != nil {
			return nil, errors.Join(err, held.Close())
		}
		next.above, held = held, next
	}
	return held, nil
}

// pinAlone is for a folder whose parents are closed to this user, as is usual on a share.
// Where it really lies shows that no link was on the way, and Windows moves no folder that holds an open one.
func pinAlone(path string) (*folder, error) {
	held, err := pinByPath(path)
	if err != nil {
		return nil, err
	}
	final, err := finalPath(held.handle, volumeNameDOS)
	if err == nil && !strings.EqualFold(plainForm(final), plainForm(path)) {
		err = errElsewhere
	}
	if err != nil {
		return nil, errors.Join(err, held.Close())
	}
	return held, nil
}

// pinByPath alone lets a name be reparsed: a drive letter is itself a link.
func pinByPath(name string) (*folder, error) {
	if strings.HasPrefix(name, `\\?\`) || strings.HasPrefix(name, `\\.\`) || strings.HasPrefix(name, `\??\`) {
		name = name[len(`\\?\`):]
	} else if share, ok := strings.CutPrefix(name, `\\`); ok {
		name = `UNC\` + share
	}
	handle, err := openAt(0, `\??\`+name, request{access: pinAccess, pinned: true, options: windows.FILE_DIRECTORY_FILE})
	if err != nil {
		return nil, err
	}
	top, err := describe(handle)
	if err != nil {
		return nil, errors.Join(err, windows.CloseHandle(handle))
	}
	return &folder{entry: top}, nil
}

// Resolve returns where an existing path really leads, in the form that OpenRoot
// needs. Unlike [filepath.EvalSymlinks] it also sees through junctions and
// substituted drives.
func Resolve(path string) (string, error) {
	handle, err := openPath(path)
	if err != nil {
		return "", err
	}
	final, err := finalPath(handle, volumeNameDOS)
	if err := errors.Join(err, windows.CloseHandle(handle)); err != nil {
		// A drive that the mount manager does not know, such as some RAM disks, has no final DOS path.
		return filepath.EvalSymlinks(path)
	}
	return plainForm(final), nil
}

// plainForm drops the prefix that Windows gives a final path.
func plainForm(path string) string {
	if share, ok := strings.CutPrefix(path, `\\?\UNC\`); ok {
		return `\\` + share
	}
	return strings.TrimPrefix(path, `\\?\`)
}

// Weakness says why containment promises less on the volume under a path that [Resolve] returned. It is empty for local NTFS.
func Weakness(path string) (string, error) {
	top, err := windows.UTF16PtrFromString(filepath.VolumeName(path) + `\`)
	if err != nil {
		return "", err
	}
	var format [windows.MAX_PATH + 1]uint16
	if err := windows.GetVolumeInformation(top, nil, 0, nil, nil, nil, &format[0], uint32(len(format))); err != nil {
		return "", &fs.PathError{Op: "describe the volume of", Path: path, Err: err}
	}
	return weaknessOf(windows.UTF16ToString(format[:]), windows.GetDriveType(top)), nil
}

// weaknessOf takes a filesystem's name, such as NTFS, ReFS or exFAT, and the type of its drive.
func weaknessOf(format string, drive uint32) string {
	switch {
	case drive == windows.DRIVE_REMOTE:
		return "it is on a network drive, whose server may follow links and ignore pins unseen"
	case format != "NTFS":
		return fmt.Sprintf("it is on %s, not NTFS, where file identities, access lists and atomic replacement may not hold", format)
	}
	return ""
}

func openPath(path string) (windows.Handle, error) {
	wide, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, &fs.PathError{Op: "resolve", Path: path, Err: err}
	}
	handle, err := windows.CreateFile(wide, 0, shareAll, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return 0, &fs.PathError{Op: "resolve", Path: path, Err: err}
	}
	return handle, nil
}
