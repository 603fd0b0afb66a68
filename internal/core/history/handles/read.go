package handles

import (
	"errors"
	"io"
	"io/fs"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// Lookup describes what is at a path. If that or a folder on the way is gone, its kind is [ports.Absent].
func (f *Folders) Lookup(path project.Path) (ports.Info, error) {
	folder, name, err := f.parent(path)
	if delta.IsStale(err) && f.held[project.Top] != nil {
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

// Expect checks that a path still holds the entry that a state describes.
func (f *Folders) Expect(path project.Path, want *delta.State) error {
	info, err := f.Lookup(path)
	if err == nil && !want.Describes(info) {
		return delta.Conflict(path)
	}
	return err
}

// List returns all of a folder's entries, hidden ones included.
func (f *Folders) List(path project.Path) ([]ports.Entry, error) {
	folder, err := f.Folder(path)
	if err != nil {
		return nil, err
	}
	entries, err := folder.List()
	return entries, project.Explain(path, err)
}

// OpenFile opens a regular file.
func (f *Folders) OpenFile(path project.Path) (ports.File, error) {
	folder, name, err := f.parent(path)
	if err != nil {
		return nil, err
	}
	file, err := folder.OpenFile(name)
	return file, project.Explain(path, err)
}

// Opener reads a file that must be the one described, both when it is opened and when it is closed.
func (f *Folders) Opener(path project.Path, want *delta.State) delta.Opener {
	return func() (io.ReadCloser, error) {
		file, err := f.OpenFile(path)
		if err != nil {
			return nil, err
		}
		if !want.Describes(file.Info()) {
			return nil, errors.Join(delta.Conflict(path), file.Close())
		}
		return readCloser{io.NewSectionReader(file, 0, want.Size), func() error {
			return errors.Join(file.Close(), f.Expect(path, want))
		}}, nil
	}
}

type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }

// Learn sets the earlier state of a tree's original entry from what its folder reports.
func (f *Folders) Learn(n *delta.Node, info ports.Info) {
	n.Before = delta.StateOf(info)
	n.After = n.Before
	if n.Kind == ports.RegularFile {
		n.Before.Open = f.Opener(n.From, n.Before)
	}
}

// Stat learns an entry's size, mode and stamp, unless they are known.
func (f *Folders) Stat(n *delta.Node) error {
	if n.After != nil {
		return nil
	}
	info, err := f.Lookup(n.From)
	if err != nil {
		return err
	}
	return f.confirm(n, info)
}

// confirm checks that what the disk has now is the entry that the tree knows.
func (f *Folders) confirm(n *delta.Node, info ports.Info) error {
	if info.Kind != n.Kind || !hostpath.SameName(info.Name, n.FormerName()) || n.Before != nil && !n.Before.Describes(info) {
		return delta.Conflict(n.From)
	}
	if n.Before == nil {
		f.Learn(n, info)
	}
	return nil
}

// Describe learns all that it takes to make an original entry again, except a file's bytes.
func (f *Folders) Describe(n *delta.Node) error {
	if n.IsNew() || n.Before != nil && n.Before.Complete {
		return nil
	}
	describe := f.describeOther
	if n.Kind == ports.RegularFile {
		describe = f.describeFile
	}
	if err := describe(n); err != nil {
		return project.Explain(n.From, err)
	}
	n.Before.Complete = true
	return nil
}

func (f *Folders) describeFile(n *delta.Node) error {
	file, err := f.OpenFile(n.From)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := f.confirm(n, file.Info()); err != nil {
		return err
	}
	n.Before.Permissions, err = file.Permissions()
	return err
}

func (f *Folders) describeOther(n *delta.Node) error {
	if err := f.Stat(n); err != nil {
		return err
	}
	switch n.Kind {
	case ports.Directory:
		folder, err := f.Folder(n.From)
		if err == nil {
			n.Before.Permissions, err = folder.Permissions()
		}
		return err
	case ports.Link:
		folder, name, err := f.parent(n.From)
		if err == nil {
			n.Before.LinkTarget, err = folder.ReadLink(name)
		}
		return err
	}
	return nil
}
