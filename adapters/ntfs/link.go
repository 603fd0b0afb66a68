//go:build windows

package ntfs

import (
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf16"

	"golang.org/x/sys/windows"

	"github.com/hostkeep/hostkeep/ports"
)

// A saved link is one of these bytes and then its reparse data, which starts with the tag.
const (
	savedFileLink   = 'f'
	savedFolderLink = 'd'
)

var errNotLink = errors.New("not a link")

func (f *folder) ReadLink(name string) ([]byte, error) {
	child, err := f.open(name, request{})
	if err != nil {
		return nil, failed("read link", name, err)
	}
	saved, err := child.saveLink()
	return saved, failed("read link", name, errors.Join(err, child.close()))
}

func (e entry) saveLink() ([]byte, error) {
	if e.info.Kind != ports.Link {
		return nil, errNotLink
	}
	saved := make([]byte, 1+windows.MAXIMUM_REPARSE_DATA_BUFFER_SIZE)
	saved[0] = savedFileLink
	if e.isFolder() {
		saved[0] = savedFolderLink
	}
	var size uint32
	err := windows.DeviceIoControl(e.handle, windows.FSCTL_GET_REPARSE_POINT, nil, 0, &saved[1], uint32(len(saved)-1), &size, nil)
	if err != nil {
		return nil, translate(err)
	}
	return saved[:1+size], nil
}

func (f *folder) CreateLink(name string, saved []byte) error {
	return failed("create link", name, f.createLink(name, saved))
}

func (f *folder) createLink(name string, saved []byte) error {
	if err := checkName(name); err != nil {
		return err
	}
	if len(saved) < 5 || saved[0] != savedFileLink && saved[0] != savedFolderLink {
		return errNotLink
	}
	data := saved[1:]
	tag := binary.LittleEndian.Uint32(data)
	if tag&nameSurrogate == 0 {
		return errNotLink
	}
	if tag == windows.IO_REPARSE_TAG_SYMLINK {
		enableSymbolicLinks()
	}
	r := request{access: windows.FILE_WRITE_DATA | windows.FILE_WRITE_ATTRIBUTES, options: windows.FILE_NON_DIRECTORY_FILE}
	if saved[0] == savedFolderLink {
		r.options = windows.FILE_DIRECTORY_FILE
	}
	child, err := f.create(name, r, ports.Permissions{Mode: 0o666})
	if err != nil {
		return err
	}
	err = windows.DeviceIoControl(child.handle, windows.FSCTL_SET_REPARSE_POINT, &data[0], uint32(len(data)), nil, 0, new(uint32), nil)
	if err != nil {
		err = errors.Join(translate(err), child.delete())
	}
	return errors.Join(err, child.close())
}

// enableSymbolicLinks switches on a privilege that is held but off by default.
// Failure is no error yet: Developer Mode needs no privilege.
func enableSymbolicLinks() {
	var token windows.Token
	if windows.OpenProcessToken(windows.CurrentProcess(), windows.TOKEN_ADJUST_PRIVILEGES, &token) != nil {
		return
	}
	privileges := windows.Tokenprivileges{PrivilegeCount: 1}
	privileges.Privileges[0].Attributes = windows.SE_PRIVILEGE_ENABLED
	if windows.LookupPrivilegeValue(nil, windows.StringToUTF16Ptr("SeCreateSymbolicLinkPrivilege"), &privileges.Privileges[0].Luid) == nil {
		_ = windows.AdjustTokenPrivileges(token, false, &privileges, 0, nil, nil)
	}
	_ = token.Close()
}

// LinkTarget implements [ports.LinkTargeter].
func (f *folder) LinkTarget(name string) (string, error) {
	saved, err := f.ReadLink(name)
	if err != nil {
		return "", err
	}
	return substituteName(saved[1:])
}

// substituteName reads the path in the REPARSE_DATA_BUFFER of a junction or a symbolic link.
func substituteName(data []byte) (string, error) {
	const offsetAt, lengthAt, junctionNamesAt, linkNamesAt = 8, 10, 16, 20
	if len(data) < linkNamesAt {
		return "", errNotLink
	}
	start := int(binary.LittleEndian.Uint16(data[offsetAt:]))
	switch binary.LittleEndian.Uint32(data) {
	case windows.IO_REPARSE_TAG_MOUNT_POINT:
		start += junctionNamesAt
	case windows.IO_REPARSE_TAG_SYMLINK:
		start += linkNamesAt
	default:
		return "", errNotLink
	}
	units := make([]uint16, binary.LittleEndian.Uint16(data[lengthAt:])/2)
	if _, err := binary.Decode(data[min(start, len(data)):], binary.LittleEndian, units); err != nil {
		return "", errNotLink
	}
	target := string(utf16.Decode(units))
	if share, found := strings.CutPrefix(target, `\??\UNC\`); found {
		return `\\` + share, nil
	}
	return strings.TrimPrefix(target, `\??\`), nil
}
