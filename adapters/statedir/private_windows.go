package statedir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

func makePrivate(folder string) error {
	token, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	user := token.User.Sid
	// This list ignores the parent folder's, and all that is inside inherits it.
	private, err := windows.SecurityDescriptorFromString(fmt.Sprintf("O:%[1]sD:P(A;OICI;FA;;;%[1]s)(A;OICI;FA;;;SY)", user))
	if err != nil {
		return err
	}
	if err := makeFolder(folder, private); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	found, err := windows.GetNamedSecurityInfo(folder, windows.SE_FILE_OBJECT,
		windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return fmt.Errorf("read the access list of %s: %w; set HOSTKEEP_STATE_DIR to a folder on NTFS", folder, err)
	}
	// An owner can always change the list back.
	if owner, _, err := found.Owner(); err != nil || !trusted(owner, user) {
		return fmt.Errorf("%s belongs to another user; run Hostkeep as that user, "+
			"or set HOSTKEEP_STATE_DIR to a folder of your own on NTFS", folder)
	}
	if admitsOnly(found, user) {
		return nil
	}
	if err := checkOurs(folder); err != nil {
		return err
	}
	list, _, err := private.DACL()
	if err != nil {
		return err
	}
	return windows.SetNamedSecurityInfo(folder, windows.SE_FILE_OBJECT,
		windows.DACL_SECURITY_INFORMATION|windows.PROTECTED_DACL_SECURITY_INFORMATION, nil, nil, list, nil)
}

// makeFolder gives the folder its list at creation, so that nobody gets a handle first.
func makeFolder(folder string, security *windows.SECURITY_DESCRIPTOR) error {
	if err := os.MkdirAll(filepath.Dir(folder), 0o700); err != nil {
		return err
	}
	name, err := windows.UTF16PtrFromString(folder)
	if err == nil {
		attributes := windows.SecurityAttributes{SecurityDescriptor: security}
		attributes.Length = uint32(unsafe.Sizeof(attributes))
		err = windows.CreateDirectory(name, &attributes)
	}
	if err != nil {
		return &fs.PathError{Op: "mkdir", Path: folder, Err: err}
	}
	return nil
}

// trusted is true for the user, and for the system and administrators, who can take any file anyway.
func trusted(sid, user *windows.SID) bool {
	return sid != nil && (sid.Equals(user) ||
		sid.IsWellKnown(windows.WinLocalSystemSid) || sid.IsWellKnown(windows.WinBuiltinAdministratorsSid))
}

func admitsOnly(security *windows.SECURITY_DESCRIPTOR, user *windows.SID) bool {
	list, _, err := security.DACL()
	if err != nil || list == nil {
		return false // Having no list admits everyone.
	}
	for i := range uint32(list.AceCount) {
		var ace *windows.ACCESS_ALLOWED_ACE
		if windows.GetAce(list, i, &ace) != nil {
			return false
		}
		if ace.Header.AceType != windows.ACCESS_DENIED_ACE_TYPE &&
			(ace.Header.AceType != windows.ACCESS_ALLOWED_ACE_TYPE || !trusted((*windows.SID)(unsafe.Pointer(&ace.SidStart)), user)) {
			return false
		}
	}
	return true
}
