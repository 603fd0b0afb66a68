// Package tree walks and removes folders in which other programs have worked.
package tree

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path"
)

// An Entry is something that [Walk] found.
type Entry struct {
	fs.FileInfo
	// in is the folder that holds it, and Folders are the names that lead there.
	in      *os.Root
	Folders []string
}

// Walk visits what lies below top, and enters the folders for which visit returns true.
// It passes over what it cannot read, and holds two descriptors for each level.
func Walk(top *os.Root, visit func(Entry) (enter bool)) { walk(top, nil, visit) }

func walk(folder *os.Root, names []string, visit func(Entry) bool) {
	listing, err := folder.Open(".")
	if err != nil {
		return
	}
	defer listing.Close()
	for err == nil {
		var infos []fs.FileInfo
		infos, err = listing.Readdir(1024)
		for _, info := range infos {
			if !visit(Entry{info, folder, names}) || !info.IsDir() {
				continue
			}
			if below, err := folder.OpenRoot(info.Name()); err == nil {
				walk(below, append(names, info.Name()), visit)
				_ = below.Close()
			}
		}
	}
}

// Remove is [os.Root.RemoveAll], which also takes folders that a program made read-only
// or closed, or nested more deeply than there are descriptors.
func Remove(parent *os.Root, name string) error {
	if parent.Remove(name) == nil {
		return nil
	}
	if info, err := parent.Lstat(name); err == nil && info.IsDir() {
		_ = parent.Chmod(name, 0o700) // What cannot be opened up makes the removal fail, with the reason.
		if top, err := parent.OpenRoot(name); err == nil {
			flatten(top)
			_ = top.Close()
		}
	}
	return parent.RemoveAll(name)
}

// flatten gives the owner full access to every folder below top, and moves those that lie deep into top itself.
func flatten(top *os.Root) {
	const deepest = 64
	for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
		start, err := top.OpenRoot(queue[0])
		if err != nil {
			continue
		}
		Walk(start, func(entry Entry) bool {
			if !entry.IsDir() {
				return false
			}
			if entry.Mode()&0o700 != 0o700 {
				_ = entry.in.Chmod(entry.Name(), entry.Mode()|0o700) // If this fails, so does the removal, with the reason.
			}
			if len(entry.Folders) < deepest {
				return true
			}
			moved := rand.Text()
			if top.Rename(path.Join(queue[0], path.Join(entry.Folders...), entry.Name()), moved) == nil {
				queue = append(queue, moved)
			}
			return false
		})
		_ = start.Close()
	}
}
