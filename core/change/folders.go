package change

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// heldFolders bounds the folders that stay open beside those on the way to the one in use.
const heldFolders = 48

// folders reaches paths below a root by held handles, and applies no rules: it
// is given only paths that a [Plan] has checked. Steps share the handles, so a
// folder is opened and synced once, and a rollback finds it even if it was renamed meanwhile.
type folders struct {
	files ports.FileSystem
	root  string
	held  map[project.Path]ports.Folder
	// changed says which of them go to the batch when they are let go.
	changed map[project.Path]bool
	batch   ports.Batch
}

func newFolders(files ports.FileSystem, root string) *folders {
	f := &folders{files: files, root: root, held: map[project.Path]ports.Folder{}, changed: map[project.Path]bool{}, batch: &singleSyncs{}}
	if batcher, able := files.(ports.Batcher); able {
		f.batch = batcher.NewBatch()
	}
	return f
}

// at holds a folder, and lets go of none.
func (f *folders) at(path project.Path) (ports.Folder, error) {
	if folder := f.held[path]; folder != nil {
		return folder, nil
	}
	if path == project.Top {
		root, err := f.files.OpenRoot(f.root)
		if err != nil {
			return nil, project.Explain(path, err)
		}
		f.held[path] = root
		return root, nil
	}
	above, name := path.Split()
	parent, err := f.at(above)
	if err != nil {
		return nil, err
	}
	folder, err := parent.OpenFolder(name)
	if err != nil {
		return nil, project.Explain(path, err)
	}
	if !hostpath.SameName(folder.Name(), name) {
		return nil, errors.Join(movedOn(path), folder.Close())
	}
	f.held[path] = folder
	return folder, nil
}

// around holds the folder that path lies in. Earlier handles may be closed by it.
func (f *folders) around(path project.Path) (folder ports.Folder, name string, err error) {
	above, name := path.Split()
	if f.held[above] == nil && len(f.held) > heldFolders {
		f.release(func(held project.Path) bool { return !above.Within(held) })
	}
	folder, err = f.at(above)
	return folder, name, err
}

// change is around for a folder that the caller is about to change.
func (f *folders) change(path project.Path) (folder ports.Folder, name string, err error) {
	folder, name, err = f.around(path)
	if err == nil {
		above, _ := path.Split()
		f.changed[above] = true
	}
	return folder, name, err
}

// release lets go of the chosen folders, those inside others first.
func (f *folders) release(chosen func(project.Path) bool) {
	paths := slices.DeleteFunc(slices.Collect(maps.Keys(f.held)), func(path project.Path) bool { return !chosen(path) })
	slices.Sort(paths)
	for _, path := range slices.Backward(paths) {
		if f.changed[path] {
			f.batch.Add(f.held[path])
		} else {
			_ = f.held[path].Close() // nothing was written through it
		}
		delete(f.held, path)
		delete(f.changed, path)
	}
}

// leave lets go of a folder that is about to be renamed or removed, which Windows refuses while it is held.
func (f *folders) leave(folder project.Path) {
	if f.held[folder] != nil {
		f.release(func(path project.Path) bool { return path.Within(folder) })
	}
}

// sync makes all changes so far durable, and lets go of every folder.
func (f *folders) sync() error {
	f.leave(project.Top)
	return f.batch.Sync()
}

// lookup describes what is at a path. If the way there is gone, that is nothing.
func (f *folders) lookup(path project.Path) (ports.Info, error) {
	folder, name, err := f.around(path)
	if isStale(err) && f.held[project.Top] != nil {
		return ports.Info{}, nil
	} else if err != nil {
		return ports.Info{}, err
	}
	info, err := folder.Lookup(name)
	if errors.Is(err, fs.ErrNotExist) {
		return ports.Info{}, nil
	}
	return info, project.Explain(path, err)
}

// expect checks that a path still holds the entry that was planned with.
func (f *folders) expect(path project.Path, want *state) error {
	info, err := f.lookup(path)
	if err == nil && !want.describes(info) {
		return movedOn(path)
	}
	return err
}

// rename moves an entry to a path below target's root, which may be this one.
func (f *folders) rename(from project.Path, target *folders, to project.Path, replace bool) error {
	f.leave(from)
	source, name, err := f.change(from)
	if err != nil {
		return err
	}
	above, newName := to.Split()
	destination, err := target.at(above)
	if err != nil {
		return err
	}
	target.changed[above] = true
	return source.Rename(name, destination, newName, replace)
}

func (f *folders) remove(path project.Path) error {
	delete(f.changed, path)
	f.leave(path)
	folder, name, err := f.change(path)
	if err != nil {
		return err
	}
	return project.Explain(path, folder.Remove(name))
}

func (f *folders) setMode(path project.Path, mode fs.FileMode) error {
	folder, err := f.enter(path)
	if setter, able := folder.(ports.ModeSetter); able {
		f.changed[path] = true
		err = project.Explain(path, setter.SetMode(mode))
	}
	return err
}

// removeAll removes what the change itself made at a path, if anything is there.
func (f *folders) removeAll(path project.Path) error {
	info, err := f.lookup(path)
	if err != nil || info.Kind == ports.Absent {
		return err
	}
	if info.Kind == ports.Directory {
		entries, err := f.list(path)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if err := f.removeAll(path.Join(entry.Name)); err != nil {
				return err
			}
		}
	}
	return f.remove(path)
}

// enter is at, within the bound on held folders.
func (f *folders) enter(path project.Path) (ports.Folder, error) {
	folder, _, err := f.around(path.Join("."))
	return folder, err
}

func (f *folders) list(path project.Path) ([]ports.Entry, error) {
	folder, err := f.enter(path)
	if err != nil {
		return nil, err
	}
	entries, err := folder.List()
	return entries, project.Explain(path, err)
}

func (f *folders) openFile(path project.Path) (ports.File, error) {
	folder, name, err := f.around(path)
	if err != nil {
		return nil, err
	}
	file, err := folder.OpenFile(name)
	return file, project.Explain(path, err)
}

// opener reads a file that must be the one described, from before its first byte is read until after its last.
func (f *folders) opener(path project.Path, want *state) opener {
	return func() (io.ReadCloser, error) {
		file, err := f.openFile(path)
		if err != nil {
			return nil, err
		}
		if !want.describes(file.Info()) {
			return nil, errors.Join(movedOn(path), file.Close())
		}
		return readCloser{io.NewSectionReader(file, 0, want.Size), func() error {
			return errors.Join(file.Close(), f.expect(path, want))
		}}, nil
	}
}

type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }

// singleSyncs is the batch of a filesystem that has none. It overlaps the syncs
// of some files, since a filesystem serves those with one write to its own journal.
type singleSyncs struct {
	held []ports.Syncer
	err  error
}

func (s *singleSyncs) Add(entry ports.Syncer) {
	const overlapping = 32
	s.held = append(s.held, entry)
	if _, isFolder := entry.(ports.Folder); isFolder || len(s.held) == overlapping {
		s.err = s.Sync()
	}
}

func (s *singleSyncs) Sync() error {
	var syncs errgroup.Group
	for _, entry := range s.held {
		syncs.Go(entry.Sync)
	}
	err := errors.Join(s.err, syncs.Wait())
	for _, entry := range s.held {
		err = errors.Join(err, entry.Close())
	}
	s.held, s.err = nil, nil
	return err
}
