package project

import (
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/hostkeep/hostkeep/core/internal/wall"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// Entry is a visible name in a held folder. Its methods fail with refusals.
// Its fields only describe it: changing them does not change what it reaches.
type Entry struct {
	Path Path
	Name string
	Kind ports.Kind

	// path and kind are what the rules have judged.
	kind ports.Kind
	path Path
	in   *heldFolder
	// info is set by a walk that describes its entries.
	info *ports.Info
}

func newEntry(in *heldFolder, path Path, kind ports.Kind) Entry {
	_, name := path.Split()
	return Entry{Path: path, Name: name, Kind: kind, path: path, kind: kind, in: in}
}

// name fails for a path that does not exist, because its held folder may then be any above it.
func (e Entry) name() (string, error) {
	if e.kind == ports.Absent {
		return "", Explain(e.path, fs.ErrNotExist)
	}
	_, name := e.path.Split()
	return name, nil
}

// Info describes the entry as it is now, or as a walk with [Walk.Describe] found it.
func (e Entry) Info() (ports.Info, error) {
	if e.info != nil {
		return *e.info, nil
	}
	if top, able := e.in.Folder.(ports.Describer); able && e.path == Top {
		return top.Describe()
	}
	name, err := e.name()
	if err != nil {
		return ports.Info{}, err
	}
	info, err := e.in.Lookup(name)
	return info, Explain(e.path, err)
}

// Open opens a regular file for reading.
func (e Entry) Open() (ports.File, error) {
	name, err := e.name()
	switch {
	case err != nil:
		return nil, err
	case e.kind == ports.Link:
		return nil, e.in.refuseLink(e.path, e.path)
	case e.kind != ports.RegularFile:
		return nil, Explain(e.path, ports.ErrNotFile)
	}
	file, err := e.in.OpenFile(name)
	if err != nil {
		return nil, Explain(e.path, err)
	}
	switch info := file.Info(); {
	// The name that was judged has become an alias of another file.
	case !hostpath.SameName(info.Name, name):
		err = Explain(e.path, fs.ErrNotExist)
	// A key has taken the place of the presentation that was judged.
	case e.in.hidden.MayBePresentation(string(e.path)) && !wall.IsPresentation(file):
		err = checkVisible(e.in.hidden, e.path, e.kind)
	default:
		err = e.in.checkIdentity(e.path, info.ID)
	}
	if err != nil {
		_ = file.Close() // it was only read
		return nil, err
	}
	return file, nil
}

// ReadLink returns a link's target, in the filesystem's own form. It belongs in no answer.
func (e Entry) ReadLink() ([]byte, error) {
	name, err := e.name()
	if err != nil {
		return nil, err
	}
	target, err := e.in.ReadLink(name)
	return target, Explain(e.path, err)
}

// openFolder holds the folder that an entry names, and keeps the folders above it open with it.
func (e Entry) openFolder() (*heldFolder, error) {
	_, name := e.path.Split()
	folder, err := e.in.OpenFolder(name)
	if err != nil {
		return nil, Explain(e.path, err)
	}
	err = e.in.checkFolder(e.path, folder)
	if !hostpath.SameName(folder.Name(), name) {
		err = Explain(e.path, fs.ErrNotExist)
	}
	if err != nil {
		_ = folder.Close() // nothing was written through it
		return nil, err
	}
	e.in.users.Add(1)
	return &heldFolder{Folder: folder, guard: e.in.guard, above: e.in}, nil
}

// Hold keeps the entry, and the others in its folder, usable after the walk has moved
// on, for another goroutine to read. Call release before the walk's [Place] is closed.
func (e Entry) Hold() (release func()) {
	e.in.users.Add(1)
	return sync.OnceFunc(e.in.release)
}

// heldFolder stays open, and keeps the folders above it open, while anyone uses it.
type heldFolder struct {
	ports.Folder
	guard
	users atomic.Int32
	// above is nil for a folder that belongs to a Place, which closes it.
	above *heldFolder
}

func (h *heldFolder) release() {
	if h.users.Add(-1) == 0 && h.above != nil {
		_ = h.Close() // nothing was written through it
		h.above.release()
	}
}
