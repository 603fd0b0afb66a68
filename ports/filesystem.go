package ports

import (
	"errors"
	"io"
	"io/fs"
	"time"
)

// Errors that a [Folder] reports, beside [fs.ErrNotExist], [fs.ErrExist] and
// [fs.ErrPermission]. Match them with [errors.Is].
var (
	// ErrLink means that the name is a symbolic link, junction or mount point,
	// or that what was opened turned out to lie somewhere else.
	ErrLink = errors.New("is a link")
	// ErrNotFolder means that a folder was asked for and something else found.
	ErrNotFolder = errors.New("not a folder")
	// ErrNotFile means that a regular file was asked for and something else found.
	ErrNotFile = errors.New("not a regular file")
	// ErrNotEmpty means that a folder to remove still has entries.
	ErrNotEmpty = errors.New("folder not empty")
	// ErrBadName means that the name is not one ordinary entry on this system.
	ErrBadName = errors.New("not a usable name")
	// ErrBusy means that another program kept the entry in use.
	ErrBusy = errors.New("in use by another program")
	// ErrOffline means that a sync program holds the content elsewhere, and did not fetch it.
	ErrOffline = errors.New("not downloaded")
	// ErrPrivacy means that the system's privacy controls refuse access, whatever the permissions are.
	ErrPrivacy = errors.New("refused by the system's privacy controls")
	// ErrTooManyOpen means that the process may hold no more files and folders until it closes some.
	ErrTooManyOpen = errors.New("too many files are open")
	// ErrOtherVolume means that a rename would cross filesystems.
	ErrOtherVolume = errors.New("on another volume")
)

// FileSystem opens the folders that the owner named.
type FileSystem interface {
	// OpenRoot opens the folder at an absolute path whose links the caller has
	// already resolved. No method of a [Folder] takes a path.
	// A root is held for one operation, because on Windows it is pinned.
	OpenRoot(path string) (Folder, error)
}

// Folder is a held directory. Every method acts on one name directly inside it
// and follows no link; a name that is empty, "." or "..", or that holds a
// separator, is [ErrBadName]. Methods may be called from several goroutines.
//
// A caller keeps a folder open for as long as anything opened from it is in use,
// and closes a folder or file before it renames, replaces or removes it.
// Errors never hold the folder's own path.
type Folder interface {
	// Name is the name under which the parent lists this folder, whichever
	// alias opened it. It may differ from that in letter case and Unicode form.
	Name() string
	// ID tells whether two handles are the same folder.
	ID() (ID, error)
	// Permissions reports who may use the folder.
	Permissions() (Permissions, error)

	// List returns the entries in no particular order.
	List() ([]Entry, error)
	// Lookup describes one entry, a link as a link.
	Lookup(name string) (Info, error)
	// OpenFolder holds a sub-folder.
	OpenFolder(name string) (Folder, error)
	// OpenFile opens a regular file for reading. It never blocks on a pipe or device.
	OpenFile(name string) (File, error)
	// ReadLink returns a link's target in a form that only CreateLink understands.
	ReadLink(name string) ([]byte, error)

	// CreateFile makes a file that must not exist yet.
	CreateFile(name string, permissions Permissions) (NewFile, error)
	// CreateFolder makes a folder that must not exist yet.
	CreateFolder(name string, permissions Permissions) error
	// CreateLink puts back a link that ReadLink described.
	CreateLink(name string, target []byte) error
	// Rename moves an entry into a folder of the same FileSystem, atomically.
	// An existing toName is [fs.ErrExist] unless replace is set.
	Rename(name string, to Folder, toName string, replace bool) error
	// Remove deletes a file, a link itself, or an empty folder.
	Remove(name string) error
	// Sync makes the folder's entries survive a power cut.
	Sync() error

	io.Closer
}

// File is a regular file held for reading.
type File interface {
	io.ReaderAt
	io.Closer
	// Info describes the file as it was when it was opened.
	Info() Info
	// Permissions reports who may use the file.
	Permissions() (Permissions, error)
}

// NewFile is a file that was just created.
type NewFile interface {
	io.WriteCloser
	// Sync makes what was written survive a power cut.
	Sync() error
}

// Kind says what an entry is.
type Kind uint8

// The kinds of entry. Stored data uses these numbers.
const (
	Absent Kind = iota
	RegularFile
	Directory
	Link
	// Special is a pipe, socket or device.
	Special
)

// Entry is one line of a folder's listing.
type Entry struct {
	Name string
	Kind Kind
}

// Info describes an entry.
type Info struct {
	// Name is the name under which the folder lists the entry, never a short
	// (8.3) alias. It may differ from that in letter case and Unicode form.
	Name     string
	Kind     Kind
	Size     int64
	Modified time.Time
	// Touched is when anything about the entry last changed. Unlike Modified,
	// no program can set it. It is zero where the system keeps no such time.
	Touched time.Time
	// Mode holds permission bits only. On Windows it is 0o444 for a read-only
	// file, 0o666 for another file, and 0o777 for a folder.
	Mode fs.FileMode
	// Offline marks a file whose content a sync program holds elsewhere. Reading it downloads it.
	Offline bool
	// HardLinks counts a regular file's names.
	HardLinks uint64
	ID        ID
	// Foreign is set if the entry's owner or group is not Hostkeep's own user or primary group. Windows never sets it.
	Foreign bool
}

// ID identifies a file or folder on this machine for as long as it exists.
type ID struct{ Volume, Index uint64 }

// Permissions says who may use a file or folder, and holds what else its replacement is to keep.
type Permissions struct {
	// Mode is as in [Info].
	Mode fs.FileMode `json:"mode"`
	// Exact is the adapter's own encoding of an existing entry (its owner and
	// access list). When it is set, a new entry gets exactly these permissions.
	// When it is empty, Mode is narrowed by the umask and the rest is inherited.
	Exact []byte `json:"exact,omitempty"`
	// Attributes are an existing entry's extended attributes, or on Windows its
	// named streams. A new entry gets those that the system lets Hostkeep set.
	Attributes []Attribute `json:"attributes,omitempty"`
}

// Attribute is an extended attribute. Its name need not be UTF-8.
type Attribute struct {
	Name  []byte `json:"name"`
	Value []byte `json:"value"`
}
