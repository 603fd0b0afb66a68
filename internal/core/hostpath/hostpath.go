// Package hostpath works with absolute paths on the machine through a
// [ports.FileSystem], so that the core can ask where a path leads, and whether
// one folder holds another. The paths that it returns have "/" between their
// names on every system. It serves the walls, never a client's access to a file.
//
// syntax.go works on the spelling of paths, and fold.go says which names count as the
// same. hostpath.go looks at what is there, and follow.go goes along links.
package hostpath

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/ports"
)

// Machine is a filesystem and its way of writing paths.
type Machine struct {
	Files   ports.FileSystem
	Windows bool
	// Failed, when set, is called for each failure that leaves it unknown whether something is at a path.
	Failed func(name string, err error)

	// cache is nil unless the machine comes from [Machine.Cached].
	cache map[string]cachedEntry
}

// cachedEntry is what was at a path, and a link's target.
type cachedEntry struct {
	ports.Info
	target string
}

// Cached returns a machine that looks at each path once. It is for one goroutine, and for a short while.
func (m Machine) Cached() Machine {
	m.cache = map[string]cachedEntry{}
	return m
}

// Report hands err to Failed, unless it is nil or only means that nothing is there.
func (m Machine) Report(name string, err error) {
	if err != nil && m.Failed != nil && !IsAbsence(err) {
		m.Failed(name, err)
	}
}

// IsAbsence reports whether an error shows that no such file or folder is there.
func IsAbsence(err error) bool {
	absences := []error{fs.ErrNotExist, ports.ErrNotFolder, ports.ErrNotFile, ports.ErrLink, ports.ErrBadName}
	return slices.ContainsFunc(absences, func(absence error) bool { return errors.Is(err, absence) })
}

// In calls use with the folder at a relative path below root. It goes there name by name, and so through no link.
func In(files ports.FileSystem, root, below string, use func(ports.Folder) error) error {
	folder, err := files.OpenRoot(root)
	if err != nil {
		return err
	}
	defer folder.Close()
	for name := range strings.FieldsFuncSeq(below, func(r rune) bool { return r == '/' }) {
		if folder, err = folder.OpenFolder(name); err != nil {
			return err
		}
		defer folder.Close()
	}
	return use(folder)
}

// Lookup describes what is at a path, a link as a link. Its Kind is [ports.Absent] if that cannot be told.
func (m Machine) Lookup(name string) ports.Info { return m.look(m.Parent(name)).Info }

// Identify tells which folder a path means now.
func (m Machine) Identify(name string) (ports.ID, error) {
	folder, err := m.Files.OpenRoot(name)
	if err != nil {
		return ports.ID{}, err
	}
	defer folder.Close()
	return folder.ID()
}

// List returns a folder's entries, or none.
func (m Machine) List(name string) (entries []ports.Entry) {
	folder, err := m.Files.OpenRoot(name)
	if err == nil {
		defer folder.Close()
		entries, err = folder.List()
	}
	m.Report(name, err)
	return entries
}

// Read returns the start of a regular file, or nothing.
func (m Machine) Read(name string, limit int64) string {
	var content []byte
	above, last := m.Parent(name)
	err := In(m.Files, above, "", func(folder ports.Folder) error {
		file, err := folder.OpenFile(last)
		if err != nil {
			return err
		}
		defer file.Close()
		content, err = io.ReadAll(io.NewSectionReader(file, 0, min(limit, file.Info().Size)))
		return err
	})
	m.Report(name, err)
	return string(content)
}

// Inside returns name relative to folder, if it lies there or is that folder.
// Every folder above name is compared by identity, since a folder can have
// several names: by letter case, a bind mount, or a firmlink on macOS.
func (m Machine) Inside(folder, name string) (below string, inside bool) {
	if name == "" {
		return "", false // the end of a [Route] that leads to another share
	}
	folder, name = m.Clean(folder), m.Clean(name)
	if name == folder {
		return "", true
	}
	if below, inside = strings.CutPrefix(name, strings.TrimSuffix(folder, "/")+"/"); inside {
		return below, true
	}
	wanted := m.folderID(folder)
	if !Usable(wanted) {
		return "", false
	}
	for above := range m.Ancestry(name) {
		if m.folderID(above) == wanted {
			return strings.TrimPrefix(name[len(above):], "/"), true
		}
	}
	return "", false
}

// folderID is zero for what is no folder.
func (m Machine) folderID(name string) ports.ID {
	if seen, known := m.cache[name]; known && seen.Kind != ports.Directory {
		return ports.ID{}
	} else if known {
		return seen.ID
	}
	id, err := m.Identify(name)
	m.Report(name, err)
	if err == nil && m.cache != nil {
		_, last := m.Parent(name)
		m.cache[name] = cachedEntry{Info: ports.Info{Name: last, Kind: ports.Directory, ID: id}}
	}
	return id
}

// Overlap reports whether one of two paths is, or lies in, the other.
func (m Machine) Overlap(a, b string) bool {
	_, holds := m.Inside(a, b)
	_, held := m.Inside(b, a)
	return holds || held
}

// Usable reports whether an ID tells entries apart. Some network drives give every entry the index 0.
func Usable(id ports.ID) bool { return id.Index != 0 }
