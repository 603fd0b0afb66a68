package delta

import (
	"bytes"
	"errors"
	"io"
	"io/fs"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/ports"
)

// State is a file, folder or link at one moment.
type State struct {
	Kind ports.Kind `json:"kind"`
	Size int64      `json:"size,omitempty"`
	// SHA256 is empty for a file that has not had to be read.
	SHA256      string            `json:"sha256,omitempty"`
	Permissions ports.Permissions `json:"permissions,omitzero"`
	LinkTarget  []byte            `json:"link_target,omitempty"`
	Stamp
	// At is the offset of the file's bytes in the stored change, or 0 if they are not in it.
	At int64 `json:"at,omitempty"`

	// Open gives a file's bytes. It is nil if they are not available.
	Open Opener `json:"-"`
	// Order rises with each file that a plan puts. Files are read in this order.
	Order int32 `json:"-"`
	// Complete says that enough is known to make the entry again.
	Complete bool `json:"-"`
	// KeepsTime says that an entry made from this state gets its modification time.
	KeepsTime bool `json:"-"`
	// Linked is set for a file with other hard links, through which its bytes can change.
	Linked bool `json:"-"`
	// Offline is set for a file that reading would download.
	Offline bool `json:"-"`
	// InMemory says that Open holds the bytes in memory, so that a [Spool] counts them.
	InMemory bool `json:"-"`
}

// Stamp tells an entry from any other, and from itself once it has been written. The
// device's number is left out, since it can differ after a restart. Times are in nanoseconds.
type Stamp struct {
	Index    uint64 `json:"index,omitempty"`
	Modified int64  `json:"modified,omitempty"`
	Touched  int64  `json:"touched,omitempty"`
}

// StampOf takes the stamp from what a folder reports.
func StampOf(info ports.Info) Stamp {
	s := Stamp{Index: info.ID.Index, Modified: info.Modified.UnixNano()}
	if !info.Touched.IsZero() {
		s.Touched = info.Touched.UnixNano()
	}
	return s
}

// StateOf is as much of a state as a folder reports.
func StateOf(info ports.Info) *State {
	s := &State{Kind: info.Kind, Permissions: ports.Permissions{Mode: info.Mode}, Stamp: StampOf(info)}
	if info.Kind == ports.RegularFile {
		s.Size, s.Linked, s.Offline = info.Size, info.HardLinks > 1, info.Offline
	}
	return s
}

// OwnerRights stay on every folder that a change makes, or it could be neither filled nor rolled back.
const OwnerRights = 0o700

// NewFolder is the state of a folder that is still to be made.
func NewFolder(mode fs.FileMode) *State {
	return &State{Kind: ports.Directory, Permissions: ports.Permissions{Mode: mode.Perm() | OwnerRights}}
}

// Resembles reports whether an entry has this kind and, if it is a file, this size and time.
func (s *State) Resembles(info ports.Info) bool {
	return info.Kind == s.Kind && (s.Kind != ports.RegularFile || info.Size == s.Size && info.Modified.UnixNano() == s.Modified)
}

// Describes reports whether an entry is this very one and, if it is a file, has not been written since.
func (s *State) Describes(info ports.Info) bool { return s.Resembles(info) && info.ID.Index == s.Index }

// IsUntouched is [State.Describes] for an entry whose name, mode and attributes must be unchanged too.
// A folder's times say nothing about that, since they change with its entries.
func (s *State) IsUntouched(info ports.Info) bool {
	return s.Describes(info) && (s.Kind == ports.Directory || StampOf(info).Touched == s.Touched)
}

// Restored returns the state for an entry that is to be made again as this one was.
func (s *State) Restored() *State {
	again := *s
	again.At, again.KeepsTime = 0, s.Stamp != Stamp{}
	return &again
}

// WithMode returns a copy with another mode, or the state itself if it has that mode.
func (s *State) WithMode(mode fs.FileMode) *State {
	if s.Permissions.Mode == mode {
		return s
	}
	changed := *s
	changed.Permissions.Mode = mode
	return &changed
}

// WithOpener returns a copy whose bytes come from elsewhere.
func (s *State) WithOpener(open Opener) *State {
	moved := *s
	moved.Open = open
	return &moved
}

// CopyTo writes a file's bytes and notes their hash. It is a conflict at path if they are not the ones that the state describes.
func (s *State) CopyTo(to io.Writer, path project.Path) error {
	source, err := s.Open()
	if err != nil {
		return err
	}
	size, sum, err := Measure(io.TeeReader(io.LimitReader(source, s.Size+1), to))
	if err := errors.Join(err, source.Close()); err != nil {
		return err
	}
	if size != s.Size || s.SHA256 != "" && sum != s.SHA256 {
		return Conflict(path)
	}
	s.SHA256 = sum
	return nil
}

// Hash returns a file's SHA-256, and reads the file if that is not known yet.
func (s *State) Hash(path project.Path) (_ string, err error) {
	if s.SHA256 == "" {
		err = s.CopyTo(io.Discard, path)
	}
	return s.SHA256, err
}

// Read returns all of a file's bytes.
func (s *State) Read(path project.Path) ([]byte, error) {
	content := bytes.NewBuffer(make([]byte, 0, s.Size))
	err := s.CopyTo(content, path)
	return content.Bytes(), err
}

// sameTime is also true if either time is unknown, as in format 1.
func (s *State) sameTime(other *State) bool {
	return s.Modified == other.Modified || s.Stamp == Stamp{} || other.Stamp == Stamp{}
}

// SameContent reports whether two states have the same kind and content.
// It goes by a file's time only if one side was never read and no longer can be.
func SameContent(a, b *State, path project.Path) (bool, error) {
	if a.Kind != b.Kind || a.Size != b.Size || !bytes.Equal(a.LinkTarget, b.LinkTarget) {
		return false, nil
	}
	if a.Kind != ports.RegularFile {
		return true, nil
	}
	if a.SHA256 == "" && a.Open == nil || b.SHA256 == "" && b.Open == nil {
		return a.sameTime(b), nil
	}
	first, err := a.Hash(path)
	if err != nil {
		return false, err
	}
	second, err := b.Hash(path)
	return err == nil && first == second, err
}
