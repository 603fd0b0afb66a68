package system

import (
	"errors"

	"golang.org/x/sys/windows"

	"github.com/hostkeep/hostkeep/adapters/ntfs"
	"github.com/hostkeep/hostkeep/core/project"
)

// Syntax is how this system names files.
const Syntax = project.Windows

// Privilege says in what way this process has more rights than an ordinary user, or returns "".
func Privilege() string {
	if windows.GetCurrentProcessToken().IsElevated() {
		return "elevated (as administrator)"
	}
	return ""
}

// WriteDenied reports whether a folder's access list keeps this user from adding files to it.
func WriteDenied(folder string) bool {
	name, err := windows.UTF16PtrFromString(folder)
	if err != nil {
		return false
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	const openFolder = windows.FILE_FLAG_BACKUP_SEMANTICS
	handle, err := windows.CreateFile(name, windows.FILE_WRITE_DATA, shareAll, nil, windows.OPEN_EXISTING, openFolder, 0)
	if err == nil {
		_ = windows.CloseHandle(handle) // nothing was written through it
	}
	return errors.Is(err, windows.ERROR_ACCESS_DENIED)
}

// FolderWarning says what the owner should know about where a project lies.
func FolderWarning(root string) string {
	// A folder can exist and still not be opened safely, as when it is behind a mount point.
	folder, err := ntfs.New().OpenRoot(root)
	if err != nil {
		return "its folder cannot be held, so it is unavailable: " + err.Error()
	}
	_ = folder.Close() // nothing was written through it
	weakness, err := ntfs.Weakness(root)
	if err != nil {
		return "containment may be weaker here: " + err.Error()
	}
	if weakness != "" {
		return "containment is weaker here: " + weakness
	}
	return ""
}

// ForeignVolume names a filesystem that is not local NTFS, if path lies on one.
func ForeignVolume(path string) string {
	if weakness, err := ntfs.Weakness(path); err == nil && weakness != "" {
		return "a volume that is not local NTFS"
	}
	return ""
}
