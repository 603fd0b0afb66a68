package hostpath

import (
	"iter"
	"path"
	"strings"
)

// Slashed writes a path with "/".
func (m Machine) Slashed(name string) string {
	if m.Windows {
		return strings.ReplaceAll(name, `\`, "/")
	}
	return name
}

// cutVolume divides a path into its volume, which ends in "/", and the rest as it is written.
func (m Machine) cutVolume(name string) (volume, rest string) {
	name = m.Slashed(name)
	switch {
	case m.Windows && strings.HasPrefix(name, "//") && strings.Count(name, "/") >= 3:
		volume = strings.Join(strings.SplitN(name, "/", 5)[:4], "/") + "/"
	case m.Windows && strings.HasPrefix(name[min(len(name), 1):], ":/"):
		volume = name[:len("C:/")]
	case !m.Windows && strings.HasPrefix(name, "/"):
		volume = "/"
	}
	return volume, name[min(len(volume), len(name)):]
}

// Split divides a path into its volume, which ends in "/", and the tidied rest. A relative path has no volume.
func (m Machine) Split(name string) (volume, rest string) {
	volume, rest = m.cutVolume(name)
	return volume, path.Clean("/" + rest)[1:]
}

// From returns name as it is if it is absolute, and otherwise from folder on. It tidies nothing.
func (m Machine) From(folder, name string) string {
	if volume, _ := m.cutVolume(name); volume != "" {
		return m.Slashed(name)
	}
	return Join(m.Slashed(folder), m.Slashed(name))
}

// Clean tidies an absolute path, without regard for links.
func (m Machine) Clean(name string) string {
	volume, rest := m.Split(name)
	return volume + rest
}

// Join puts a relative path after a folder.
func Join[P ~string](folder string, below P) string {
	if below == "" {
		return folder
	}
	return strings.TrimSuffix(folder, "/") + "/" + string(below)
}

// Parent returns the folder that holds a path, and the path's last name. A volume is its own parent, with no name.
func (m Machine) Parent(name string) (folder, last string) {
	volume, rest := m.Split(name)
	above, last := path.Split(rest)
	return volume + strings.TrimSuffix(above, "/"), last
}

// Ancestry yields a path and then every folder above it.
func (m Machine) Ancestry(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := m.Clean(name); yield(at); {
			above, last := m.Parent(at)
			if last == "" {
				return
			}
			at = above
		}
	}
}

// Base returns the last name in a path, whichever system's separators it has.
func Base(name string) string { return name[strings.LastIndexAny(name, `/\`)+1:] }
