package git

import (
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// The parts of a scratch folder.
const (
	// scratchGit stands in for the repository's common folder. New objects go there.
	scratchGit project.Path = "git"
	// scratchWork is a work tree that holds copies of changed files, and scratchIndex is a copy of the index.
	scratchWork  project.Path = "work"
	scratchIndex project.Path = "index"
	// scratchAttributes is a copy of the owner's core.attributesFile.
	scratchAttributes project.Path = "attributes"
)

// scratch is the private folder that git works in during one call.
type scratch struct {
	store dirtree.Tree
	// root is where the store lies, and group the call's own folder in it.
	root  string
	group project.Path
	made  map[project.Path]bool
}

func (s *scratch) path(name project.Path) string {
	return hostpath.Join(s.root, s.group.Join(string(name)))
}

func (s *scratch) makeFolder(name project.Path) (err error) {
	if !s.made[name] {
		err = s.store.MakeFolders(s.group.Join(string(name)))
		s.made[name] = err == nil
	}
	return err
}

// put makes a file, unless it was made before.
func (s *scratch) put(entry project.Path, mode fs.FileMode, content io.Reader) error {
	if s.made[entry] {
		return nil
	}
	s.made[entry] = true
	above, name := entry.Split()
	if err := s.makeFolder(above); err != nil {
		return err
	}
	return s.store.In(s.group.Join(string(above)), func(folder ports.Folder) error {
		file, err := folder.CreateFile(name, ports.Permissions{Mode: 0o600 | mode&0o100})
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	})
}

// putText makes no file for a text that is blank.
func (s *scratch) putText(entry project.Path, text string) error {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return s.put(entry, 0, strings.NewReader(text))
}
