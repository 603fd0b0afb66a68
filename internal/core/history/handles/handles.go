// Package handles reaches paths below a root folder through handles that it keeps open. It applies
// no rules, so it is given only paths that a plan has checked. The steps of a change share the
// handles: a folder is opened and synced once, and a rollback finds it even if it was renamed meanwhile.
//
// handles.go opens and closes folders, read.go looks at entries, and write.go changes them.
package handles

import (
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// heldFolders bounds the folders that stay open beside those on the way to the one in use.
const heldFolders = 48

// Folders holds folders below one root. It is for one goroutine.
type Folders struct {
	files ports.FileSystem
	root  string
	held  map[project.Path]ports.Folder
	// changed has the held folders that must be synced. They go to the batch when they are released.
	changed map[project.Path]bool
	batch   ports.Batch
}

// New opens nothing yet.
func New(files ports.FileSystem, root string) *Folders {
	f := &Folders{files: files, root: root, held: map[project.Path]ports.Folder{}, changed: map[project.Path]bool{}, batch: &singleSyncs{}}
	if batcher, able := files.(ports.Batcher); able {
		f.batch = batcher.NewBatch()
	}
	return f
}

// Root holds the root folder.
func (f *Folders) Root() (ports.Folder, error) { return f.hold(project.Top) }

// hold opens a folder and those above it, and releases none.
func (f *Folders) hold(path project.Path) (ports.Folder, error) {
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
	parent, err := f.hold(above)
	if err != nil {
		return nil, err
	}
	folder, err := parent.OpenFolder(name)
	if err != nil {
		return nil, project.Explain(path, err)
	}
	if !hostpath.SameName(folder.Name(), name) {
		return nil, errors.Join(delta.Conflict(path), folder.Close())
	}
	f.held[path] = folder
	return folder, nil
}

// Folder holds a folder. Handles that earlier calls returned may be closed by it.
func (f *Folders) Folder(path project.Path) (ports.Folder, error) {
	f.makeRoomFor(path)
	return f.hold(path)
}

func (f *Folders) makeRoomFor(path project.Path) {
	if f.held[path] == nil && len(f.held) > heldFolders {
		f.releaseIf(func(held project.Path) bool { return !path.Within(held) })
	}
}

// parent holds the folder that path lies in.
func (f *Folders) parent(path project.Path) (folder ports.Folder, name string, err error) {
	above, name := path.Split()
	folder, err = f.Folder(above)
	return folder, name, err
}

// releaseIf releases the chosen folders, those inside others first.
func (f *Folders) releaseIf(chosen func(project.Path) bool) {
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(f.held))) {
		if !chosen(path) {
			continue
		}
		if f.changed[path] {
			f.batch.Add(f.held[path])
		} else {
			_ = f.held[path].Close() // nothing was written through it
		}
		delete(f.held, path)
		delete(f.changed, path)
	}
}

// Release lets go of a folder and those inside it. Windows refuses to rename or remove one that is held.
func (f *Folders) Release(folder project.Path) {
	if f.held[folder] != nil {
		f.releaseIf(func(path project.Path) bool { return path.Within(folder) })
	}
}

// Sync makes the files that were created durable, and the changes to the folders that were released.
func (f *Folders) Sync() error { return f.batch.Sync() }

// Close releases every folder and makes all changes durable. The Folders can be used again afterwards.
func (f *Folders) Close() error {
	f.Release(project.Top)
	return f.Sync()
}

// singleSyncs is the batch for a filesystem that offers none. It syncs several files
// at once, since a filesystem serves those with one write to its own journal.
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
