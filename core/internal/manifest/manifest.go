// Package manifest lists a project's visible entries at one moment: their
// paths, with enough of their metadata to tell later which have changed.
package manifest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io/fs"
	"iter"
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/ports"
)

// Manifest has files, folders and links in the order of a walk.
type Manifest []Entry

// Entry is a path with its stamp. Its Kind is [ports.Absent] where nothing is.
type Entry struct {
	Path project.Path
	Stamp
}

// Stamp is equal at two moments only if nothing has been done to an entry in between.
// A folder has no size or times, since those follow its entries. Times are in nanoseconds.
// Its fields are stored as they stand here.
type Stamp struct {
	Size, Modified, Touched int64
	Index                   uint64
	Mode                    fs.FileMode
	Kind                    ports.Kind
	// Unlisted marks a folder that could not be entered, so that nothing is known of what it holds.
	Unlisted bool
}

// StampOf takes the stamp from what a folder reports.
func StampOf(info ports.Info) Stamp {
	s := Stamp{Index: info.ID.Index, Mode: info.Mode, Kind: info.Kind}
	if info.Kind == ports.Directory || info.Kind == ports.Absent {
		return s
	}
	s.Size, s.Modified = info.Size, info.Modified.UnixNano()
	if !info.Touched.IsZero() {
		s.Touched = info.Touched.UnixNano()
	}
	return s
}

// Add appends what a walk visits. It leaves out pipes, sockets and devices.
func (m *Manifest) Add(path project.Path, info ports.Info) {
	if info.Kind != ports.Special && info.Kind != ports.Absent {
		*m = append(*m, Entry{path, StampOf(info)})
	}
}

// MarkUnlisted notes that the walk cannot enter a folder, which must be the entry that was added last.
func (m Manifest) MarkUnlisted(folder project.Path) {
	if last := len(m) - 1; last >= 0 && m[last].Path == folder {
		m[last].Unlisted = true
	}
}

// compare sorts a folder as if its path ended in "/", as a walk does.
func compare(a, b Entry) int {
	shared := min(len(a.Path), len(b.Path))
	return cmp.Or(cmp.Compare(a.Path[:shared], b.Path[:shared]), cmp.Compare(a.byteAt(shared), b.byteAt(shared)), len(a.Path)-len(b.Path))
}

// byteAt reads past the path's end as "/" for a folder, and as 0 for all else.
func (e Entry) byteAt(i int) byte {
	switch {
	case i < len(e.Path):
		return e.Path[i]
	case e.Kind == ports.Directory:
		return '/'
	}
	return 0
}

// Find returns the entry at a path.
func (m Manifest) Find(path project.Path) Entry {
	for _, kind := range [...]ports.Kind{ports.RegularFile, ports.Directory} {
		if at, found := slices.BinarySearchFunc(m, Entry{path, Stamp{Kind: kind}}, compare); found {
			return m[at]
		}
	}
	return Entry{Path: path}
}

// Pairs yields the indexes of each entry in two manifests, with -1 for the one that lacks it.
// A file that became a folder, or the reverse, is two entries.
func Pairs(before, after Manifest) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for b, a := 0, 0; b < len(before) || a < len(after); {
			order := -1
			if b == len(before) {
				order = 1
			} else if a < len(after) {
				order = compare(before[b], after[a])
			}
			inBefore, inAfter := -1, -1
			if order <= 0 {
				inBefore, b = b, b+1
			}
			if order >= 0 {
				inAfter, a = a, a+1
			}
			if !yield(inBefore, inAfter) {
				return
			}
		}
	}
}

// Changed yields each entry that differs between two manifests: the later version, or the earlier if it is gone.
func Changed(before, after Manifest) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for b, a := range Pairs(before, after) {
			switch {
			case a < 0 && !yield(before[b]):
				return
			case a >= 0 && (b < 0 || before[b].Stamp != after[a].Stamp) && !yield(after[a]):
				return
			}
		}
	}
}

// After this header each entry is its path, a NUL and its stamp. One more NUL ends them.
const header = "hostkeep manifest 2\x00"

// usualEntryBytes is about what an entry takes when it is stored.
const usualEntryBytes = 80

// Encode returns the manifest as it is stored.
func (m Manifest) Encode() []byte {
	encoded := append(make([]byte, 0, len(m)*usualEntryBytes), header...)
	for i := range m {
		encoded = append(append(encoded, m[i].Path...), 0)
		encoded, _ = binary.Append(encoded, binary.LittleEndian, &m[i].Stamp) // its fields have fixed sizes
	}
	return append(encoded, 0)
}

// Decode reverses Encode, and returns what follows the manifest too.
func Decode(encoded []byte) (m Manifest, rest []byte, err error) {
	rest, known := bytes.CutPrefix(encoded, []byte(header))
	m = make(Manifest, 0, len(rest)/usualEntryBytes)
	for known {
		var path []byte
		if path, rest, known = bytes.Cut(rest, []byte{0}); known && len(path) == 0 {
			return m, rest, nil
		}
		m = append(m, Entry{Path: project.Path(path)})
		length, err := binary.Decode(rest, binary.LittleEndian, &m[len(m)-1].Stamp)
		if err != nil {
			break
		}
		rest = rest[length:]
	}
	return nil, nil, errors.New("not a manifest that this Hostkeep reads")
}
