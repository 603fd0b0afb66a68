// Package dirtree reaches a folder as a project is reached, by held handles and through
// no link, but hides nothing. It is for Hostkeep's own work, such as in a git folder.
package dirtree

import (
	"errors"
	"io/fs"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// Tree is a folder on the machine, and all that lies in it.
type Tree struct {
	files ports.FileSystem
	root  string
}

// New opens nothing. Root is absolute, with its links resolved.
func New(files ports.FileSystem, root string) Tree { return Tree{files, root} }

// Locate walks to a path, which need not exist.
func (t Tree) Locate(path project.Path) (*project.Place, error) {
	top, err := t.files.OpenRoot(t.root)
	if errors.Is(err, ports.ErrTooManyOpen) {
		return nil, err
	} else if err != nil {
		return nil, refusal.New(refusal.Unavailable, "a folder that Hostkeep needs is missing or cannot be opened; tell the owner")
	}
	return project.LocateIn(top, path)
}

// Open opens a regular file for reading.
func (t Tree) Open(path project.Path) (*project.File, error) {
	place, err := t.Locate(path)
	if err != nil {
		return nil, err
	}
	file, err := place.Entry().Open()
	if err != nil {
		place.Close()
		return nil, err
	}
	return &project.File{File: file, Place: place}, nil
}

// KindAt says what is at a path. What cannot be reached is [ports.Absent].
func (t Tree) KindAt(path project.Path) ports.Kind {
	place, err := t.Locate(path)
	if err != nil {
		return ports.Absent
	}
	defer place.Close()
	return place.Info.Kind
}

// In calls use with a held folder. Its errors are the filesystem's own, not refusals.
func (t Tree) In(folder project.Path, use func(ports.Folder) error) error {
	return hostpath.In(t.files, t.root, string(folder), use)
}

// MakeFolders makes a folder, and those above it, unless something is there already.
func (t Tree) MakeFolders(path project.Path) error {
	for step := range path.Descent() {
		above, name := step.Split()
		err := t.In(above, func(folder ports.Folder) error { return folder.CreateFolder(name, ports.Permissions{Mode: 0o777}) })
		if err != nil && !errors.Is(err, fs.ErrExist) && t.KindAt(step) == ports.Absent {
			return project.Explain(step, err)
		}
	}
	return nil
}
