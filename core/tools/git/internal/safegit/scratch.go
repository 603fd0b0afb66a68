package safegit

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/objects"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// The parts of a scratch folder.
const (
	// standIn takes the place of the repository's common folder. New objects go there.
	standIn project.Path = "git"
	// ScratchWorkTree holds copies of changed files, and the files that git checks out.
	ScratchWorkTree project.Path = "work"
	indexCopy       project.Path = "index"
	// ownerAttributesCopy has the text of the owner's core.attributesFile.
	ownerAttributesCopy project.Path = "attributes"
)

// Scratch is the private folder that git works in during one call. Each of its files is written only once.
type Scratch struct {
	Folder
	made map[project.Path]bool
}

func newScratch(machine hostpath.Machine, storeFolder, group string) (*Scratch, error) {
	store := folderAt(machine, machine.Slashed(storeFolder))
	scratch := &Scratch{folderAt(machine, store.join(project.Path(group))), map[project.Path]bool{}}
	return scratch, store.MakeFolders(project.Path(group).Join(string(ScratchWorkTree)))
}

// writeStandIn makes a git folder that has our configuration and no hooks, and that borrows the repository's objects.
func (r *Repository) writeStandIn() error {
	shallow, err := r.CommonDir.ReadText("shallow")
	if err != nil {
		return err
	}
	for name, content := range map[project.Path]string{
		standIn + "/config":                  r.fileForGit(),
		standIn + "/HEAD":                    "ref: refs/heads/none\n",
		standIn + "/objects/info/alternates": Quote(r.CommonDir.join("objects")) + "\n",
		standIn + "/shallow":                 shallow,
		standIn + "/info/exclude":            r.excludes,
		standIn + "/info/attributes":         r.LocalAttributes,
		ownerAttributesCopy:                  r.OwnerAttributes,
	} {
		if err := r.Scratch.PutText(name, content); err != nil {
			return err
		}
	}
	if r.Reftable {
		err = r.Scratch.MakeFolders(standIn + "/reftable")
	}
	return cmp.Or(err, r.Scratch.MakeFolders(standIn+"/refs"))
}

// CopyIndex copies the owner's index, if there is one, for [Command.WithIndexCopy].
func (r *Repository) CopyIndex() error {
	index, err := r.GitDir.Open("index")
	if refusal.Is(err, refusal.NotFound) {
		return nil
	} else if err != nil {
		return err
	}
	defer index.Close()
	return r.Scratch.Put(indexCopy, 0, io.NewSectionReader(index, 0, index.Info().Size))
}

// PutPack lets later runs of git read the pack's objects.
func (s *Scratch) PutPack(pack *objects.Pack) error {
	name := standIn.Join("objects/pack/" + pack.Name())
	if err := s.create(name+".pack", 0, pack.WriteData); err != nil {
		return err
	}
	return s.create(name+".idx", 0, pack.WriteIndex)
}

// PutText makes no file for a text that is blank.
func (s *Scratch) PutText(path project.Path, text string) error {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	return s.Put(path, 0, strings.NewReader(text))
}

// Put makes a file and the folders above it. Of mode it takes only the owner's right to execute.
func (s *Scratch) Put(path project.Path, mode fs.FileMode, content io.Reader) error {
	return s.create(path, mode, func(file io.Writer) error {
		_, err := io.Copy(file, content)
		return err
	})
}

func (s *Scratch) create(path project.Path, mode fs.FileMode, write func(io.Writer) error) error {
	if s.made[path] {
		return nil
	}
	above, name := path.Split()
	if !s.made[above] {
		if err := s.MakeFolders(above); err != nil {
			return err
		}
	}
	s.made[path], s.made[above] = true, true
	return s.In(above, func(folder ports.Folder) error {
		file, err := folder.CreateFile(name, ports.Permissions{Mode: 0o600 | mode&0o100})
		if err != nil {
			return err
		}
		return errors.Join(write(file), file.Close())
	})
}
