package statedir

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/adapters/internal/durable"
	"github.com/hostkeep/hostkeep/internal/lib/realpath"
	"github.com/hostkeep/hostkeep/ports"
)

var _ ports.FolderStore = (*Store)(nil)

// Folder implements [ports.FolderStore].
func (s *Store) Folder(group string) (string, error) {
	_, err := s.root.Stat(group)
	if errors.Is(err, fs.ErrNotExist) {
		err = s.makeGroup(group)
	}
	if err != nil {
		return "", err
	}
	return realpath.Of(filepath.Join(s.root.Name(), group))
}

// Names implements [ports.FolderStore].
func (s *Store) Names(group string) ([]string, error) {
	names, err := readGroup(s.root, group, (*os.File).Readdirnames)
	return slices.DeleteFunc(names, isStaged), err
}

// List implements [ports.Store].
func (s *Store) List(group string) (items []ports.Item, _ error) {
	infos, err := readGroup(s.root, group, (*os.File).Readdir)
	for _, info := range infos {
		if !isStaged(info.Name()) {
			items = append(items, ports.Item{Name: info.Name(), Size: info.Size(), Modified: info.ModTime()})
		}
	}
	slices.SortFunc(items, func(a, b ports.Item) int { return strings.Compare(a.Name, b.Name) })
	return items, err
}

// readGroup reads all of a group's entries. A group that does not exist is empty.
func readGroup[T any](root *os.Root, group string, read func(*os.File, int) ([]T, error)) ([]T, error) {
	folder, err := root.Open(group)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer folder.Close()
	return read(folder, -1)
}

// isStaged recognises the temporary name of a value that is being put.
func isStaged(name string) bool { return strings.HasPrefix(name, ".") }

// Sync implements [ports.Store].
func (s *Store) Sync(group string) error { return durable.SyncFolder(s.root, group) }

// inGroupOf calls use, and again after making the key's group if that was missing. It nearly always exists.
func (s *Store) inGroupOf(key string, use func() error) error {
	if err := use(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := s.makeGroup(path.Dir(key)); err != nil {
		return err
	}
	return use()
}

// makeGroup makes a group's folder, and those above it, durably.
func (s *Store) makeGroup(group string) error {
	if err := s.root.MkdirAll(group, 0o700); err != nil {
		return err
	}
	for ; group != "."; group = path.Dir(group) {
		if err := s.Sync(path.Dir(group)); err != nil {
			return err
		}
	}
	return nil
}
