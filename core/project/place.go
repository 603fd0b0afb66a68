package project

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

	"github.com/hostkeep/hostkeep/core/internal/dirlist"
	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/core/internal/wall"
	"github.com/hostkeep/hostkeep/ports"
)

// Place is a visible path whose folders, from the top down, are held open until Close.
// Its fields only describe it: changing them does not change what it reaches.
type Place struct {
	// Path is spelt with the names that the folders really list.
	Path Path
	// Info describes what is there. Its Kind is [ports.Absent] if nothing is.
	Info ports.Info

	guard
	// path and kind are what the rules have judged.
	path Path
	kind ports.Kind
	// chain is the held folders, and reached the path of the last: the deepest one above path that exists.
	chain   []ports.Folder
	reached Path
}

// guard is the rules that a place and its entries are held to.
type guard struct {
	hidden *wall.Wall
	// project is nil for a place from [LocateIn].
	project *Project
}

// Locate walks to a visible path, which need not exist, one held folder at a time and
// through no link. The rules are asked before the walk, so that a refusal says nothing
// about what exists, and again on each real name, so that no alias gets past them.
func (p *Project) Locate(path Path) (*Place, error) {
	top, err := p.machine.Files.OpenRoot(p.Root())
	if err != nil {
		return nil, p.explainMissing(err)
	}
	hidden := p.layout.Load().Hidden(top)
	refused := hidden.Fault
	// Some patterns hold only for folders. Those must wait until the kind is known.
	if hidden.Holds(string(path), ports.Directory) {
		refused = checkVisible(hidden, path, ports.RegularFile)
	}
	if refused != nil && !hidden.MayBePresentation(string(path)) {
		_ = top.Close() // nothing was written through it
		return nil, refused
	}
	place, err := guard{hidden, p}.locate(top, path, p.spellings)
	if err != nil {
		return nil, cmp.Or(refused, err)
	}
	return place, nil
}

// LocateIn is [Project.Locate] with nothing hidden, for a caller that has opened
// a folder itself. The place closes that folder, and so does a failure.
func LocateIn(top ports.Folder, path Path) (*Place, error) {
	return guard{hidden: new(wall.Wall)}.locate(top, path, nil)
}

// Find is Locate for something that must exist.
func (p *Project) Find(path Path) (*Place, error) {
	place, err := p.Locate(path)
	if err == nil && place.kind == ports.Absent {
		defer place.Close()
		return nil, place.notFound()
	}
	return place, err
}

func (g guard) locate(top ports.Folder, path Path, spellings *statcache.Cache) (*Place, error) {
	pl := &Place{guard: g, chain: []ports.Folder{top}}
	if err := pl.descend(path, spellings); err != nil {
		pl.Close()
		return nil, err
	}
	pl.Path, pl.kind = pl.path, pl.Info.Kind
	return pl, nil
}

// descend holds each folder on the way to path, as far as they exist, and judges what it finds.
func (pl *Place) descend(path Path, spellings *statcache.Cache) error {
	if path == Top {
		pl.Info.Kind = ports.Directory
		return nil
	}
	above, name := path.Split()
	for asked := range above.Descent() {
		parent, folderName := asked.Split()
		folder, err := pl.holder().OpenFolder(dirlist.Spelling(spellings, pl.holder(), folderName))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			pl.path = pl.reached.Join(string(path.Below(parent)))
			return checkVisible(pl.hidden, pl.path, ports.Absent)
		case errors.Is(err, ports.ErrLink):
			return pl.refuseLink(asked, path)
		case err != nil:
			return Explain(asked, err)
		}
		pl.reached = pl.reached.Join(folder.Name())
		pl.chain = append(pl.chain, folder)
		if pl.reached != asked && pl.hidden.Holds(string(pl.reached), ports.Directory) {
			return checkVisible(pl.hidden, pl.reached, ports.Directory)
		}
		if err := pl.checkFolder(pl.reached, folder); err != nil {
			return err
		}
	}
	info, err := pl.holder().Lookup(dirlist.Spelling(spellings, pl.holder(), name))
	if err == nil {
		pl.Info, name = info, info.Name
	} else if !errors.Is(err, fs.ErrNotExist) {
		return Explain(path, err)
	}
	pl.path = pl.reached.Join(name)
	err = checkVisible(pl.hidden, pl.path, pl.Info.Kind)
	if err != nil && !pl.hidden.ShowsPresentation(pl.holder(), string(pl.path), pl.Info.Kind) {
		return err
	}
	return pl.checkIdentity(pl.path, pl.Info.ID)
}

func (g guard) checkFolder(path Path, folder ports.Folder) error {
	id, err := folder.ID()
	return cmp.Or(Explain(path, err), g.checkIdentity(path, id))
}

// holder is the deepest held folder.
func (pl *Place) holder() ports.Folder { return pl.chain[len(pl.chain)-1] }

// Close lets go of the folders.
func (pl *Place) Close() {
	for _, folder := range slices.Backward(pl.chain) {
		_ = folder.Close() // nothing was written through it
	}
	pl.chain = nil
}

// Entry returns what is at the place, as a walk would have found it. It is valid until Close.
func (pl *Place) Entry() Entry {
	return newEntry(&heldFolder{Folder: pl.holder(), guard: pl.guard}, pl.path, pl.kind)
}

// Sibling looks at another name in the same held folder, under the same rules.
func (pl *Place) Sibling(name string) (Entry, error) {
	path := pl.reached.Join(name)
	if err := checkVisible(pl.hidden, path, ports.RegularFile); err != nil {
		return Entry{}, err
	}
	info, err := pl.holder().Lookup(name)
	if err != nil {
		return Entry{}, Explain(path, err)
	}
	path = pl.reached.Join(info.Name)
	if err := cmp.Or(checkVisible(pl.hidden, path, info.Kind), pl.checkIdentity(path, info.ID)); err != nil {
		return Entry{}, err
	}
	return newEntry(pl.Entry().in, path, info.Kind), nil
}

// File is a visible regular file, held for reading together with the folders above it.
type File struct {
	ports.File
	Place *Place
}

// Open opens a visible regular file for reading.
func (p *Project) Open(path Path) (*File, error) {
	place, err := p.Find(path)
	if err != nil {
		return nil, err
	}
	file, err := place.Entry().Open()
	if err != nil {
		place.Close()
		return nil, err
	}
	return &File{file, place}, nil
}

// Close lets go of the file and its folders.
func (f *File) Close() error {
	defer f.Place.Close()
	return f.File.Close()
}
