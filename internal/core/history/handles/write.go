package handles

import (
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/ports"
)

// parentToChange is parent for a folder that the caller is about to change.
func (f *Folders) parentToChange(path project.Path) (folder ports.Folder, name string, err error) {
	folder, name, err = f.parent(path)
	if err == nil {
		above, _ := path.Split()
		f.changed[above] = true
	}
	return folder, name, err
}

// Create makes an entry, which is durable after [Folders.Close]. A file's bytes come from fill.
func (f *Folders) Create(path project.Path, entry *delta.State, fill func(io.Writer) error) error {
	folder, name, err := f.parentToChange(path)
	if err != nil {
		return err
	}
	switch entry.Kind {
	case ports.Directory:
		return folder.CreateFolder(name, entry.Permissions)
	case ports.Link:
		return folder.CreateLink(name, entry.LinkTarget)
	}
	file, err := folder.CreateFile(name, entry.Permissions)
	if err != nil {
		return err
	}
	if err := fill(file); err != nil {
		return errors.Join(err, file.Close())
	}
	f.batch.Add(file)
	return nil
}

// Rename moves an entry to a path below the root of target, which may be f.
func (f *Folders) Rename(from project.Path, target *Folders, to project.Path, replace bool) error {
	above, newName := to.Split()
	target.makeRoomFor(above)
	f.Release(from)
	source, name, err := f.parentToChange(from)
	if err != nil {
		return err
	}
	destination, err := target.hold(above)
	if err != nil {
		return err
	}
	target.changed[above] = true
	return source.Rename(name, destination, newName, replace)
}

// Remove deletes a file, link or empty folder.
func (f *Folders) Remove(path project.Path) error {
	delete(f.changed, path)
	f.Release(path)
	folder, name, err := f.parentToChange(path)
	if err != nil {
		return err
	}
	return project.Explain(path, folder.Remove(name))
}

// RemoveAll deletes whatever is at a path. It is only for what a change has staged itself.
func (f *Folders) RemoveAll(path project.Path) error {
	info, err := f.Lookup(path)
	if err != nil || info.Kind == ports.Absent {
		return err
	}
	if info.Kind == ports.Directory {
		entries, err := f.List(path)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if err := f.RemoveAll(path.Join(entry.Name)); err != nil {
				return err
			}
		}
	}
	return f.Remove(path)
}

// SetMode changes a folder's mode, where the filesystem has modes.
func (f *Folders) SetMode(path project.Path, mode fs.FileMode) error {
	folder, err := f.Folder(path)
	if setter, able := folder.(ports.ModeSetter); able {
		f.changed[path] = true
		err = project.Explain(path, setter.SetMode(mode))
	}
	return err
}

// SetTime gives an entry a state's modification time. Some network drives refuse that, which is no reason to fail.
func (f *Folders) SetTime(path project.Path, entry *delta.State) {
	folder, name, err := f.parent(path)
	if setter, able := folder.(ports.TimeSetter); able && err == nil {
		_ = setter.SetModified(name, time.Unix(0, entry.Modified))
	}
}
