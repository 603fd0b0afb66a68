package safegit

import (
	"io"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// maxTextBytes bounds one of the small text files that describe a repository.
const maxTextBytes = 16 << 20

// Folder is a folder that git is given by path, and that Hostkeep reads by handles, following no link.
type Folder struct {
	dirtree.Tree
	machine hostpath.Machine
	// path is absolute and has "/" between its names, as git writes them on every system.
	path string
}

func folderAt(machine hostpath.Machine, path string) Folder {
	return Folder{dirtree.New(machine.Files, path), machine, path}
}

// Path is the absolute path of the folder.
func (f Folder) Path() string { return f.path }

func (f Folder) join(name project.Path) string { return hostpath.Join(f.path, name) }

// resolve returns the folder that a file in f means by pointer, which may be relative and end in a line break.
func (f Folder) resolve(pointer string) Folder {
	return folderAt(f.machine, f.machine.Clean(f.machine.From(f.path, strings.TrimRight(pointer, "\r\n"))))
}

// Has reports whether anything is at that path.
func (f Folder) Has(name project.Path) bool { return f.KindAt(name) != ports.Absent }

// List returns the folder's entries, or none if it cannot be read.
func (f Folder) List() []ports.Entry { return f.machine.List(f.path) }

// ReadText returns a small file's text, which is empty if the file is missing.
func (f Folder) ReadText(name project.Path) (string, error) {
	file, err := f.Open(name)
	if refusal.Is(err, refusal.NotFound) {
		return "", nil
	} else if err != nil {
		return "", unusable("its " + name.String() + " is not a regular file that can be read")
	}
	defer file.Close()
	size := file.Info().Size
	if size > maxTextBytes {
		return "", refusal.New(refusal.TooLarge, "the repository's %s is over %d bytes; ask the owner to look at it", name, maxTextBytes)
	}
	content, err := io.ReadAll(io.NewSectionReader(file, 0, size))
	return strings.TrimPrefix(string(content), "\uFEFF"), err
}
