package git

import (
	"io"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// machine reaches the folders outside a project that git needs. Its paths are
// absolute and have "/" between their names, as git writes them on every system.
type machine struct {
	hostpath.Machine
	syntax project.Syntax
}

func newMachine(files ports.FileSystem, syntax project.Syntax) machine {
	return machine{hostpath.Machine{Files: files, Windows: syntax == project.Windows}, syntax}
}

// follow returns the path that a file in folder means by pointer.
func (m machine) follow(folder, pointer string) string {
	return m.Clean(m.From(folder, strings.TrimRight(pointer, "\r\n")))
}

func (m machine) tree(folder string) dirtree.Tree { return dirtree.New(m.Files, folder) }

// spelling returns the path of a folder by its real names, if no link lies on the way.
func (m machine) spelling(folder string) (string, bool) {
	volume, rest := m.Split(folder)
	place, err := m.tree(volume).Find(project.Path(rest))
	if err != nil {
		return "", false
	}
	defer place.Close()
	return volume + string(place.Path), place.Info.Kind == ports.Directory
}

// maxSettingsBytes bounds one of the small text files that describe a repository.
const maxSettingsBytes = 16 << 20

// readSmall returns a file's text, which is empty if the file is missing.
func readSmall(tree dirtree.Tree, name project.Path) (string, error) {
	place, err := tree.Locate(name)
	if err != nil {
		return "", unusable("its " + name.String() + " cannot be reached")
	}
	defer place.Close()
	if place.Info.Kind == ports.Absent {
		return "", nil
	}
	file, err := place.Entry().Open()
	if err != nil {
		return "", unusable("its " + name.String() + " is not a regular file that can be read")
	}
	defer file.Close()
	if file.Info().Size > maxSettingsBytes {
		return "", refusal.New(refusal.TooLarge, "the repository's %s is over %d bytes; ask the owner to look at it", name, maxSettingsBytes)
	}
	content, err := io.ReadAll(whole(file))
	return strings.TrimPrefix(string(content), "\uFEFF"), err
}

func whole(file ports.File) io.Reader { return io.NewSectionReader(file, 0, file.Info().Size) }
