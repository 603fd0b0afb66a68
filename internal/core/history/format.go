package history

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/ports"
)

// A change is stored as one value that only grows, so that one sync keeps it.
// The first line is its Record, and each of the others a [line], in the order of that type's fields.
const formatVersion = 2

var errIncomplete = errors.New("the stored change is incomplete")

// line has one of its fields set.
type line struct {
	// Operation comes first, so that recovery knows every staging name before it is used.
	Operation *delta.Operation `json:"operation,omitempty"`
	// Bytes is the length of a file's content, which follows the line.
	Bytes int64       `json:"bytes,omitempty"`
	Step  *delta.Step `json:"step,omitempty"`
	// Ready says that all above is complete. No operation runs before it is on disk.
	Ready bool `json:"ready,omitempty"`
	// Made identifies an entry that the change wrote or renamed.
	Made *identity `json:"made,omitempty"`
	// Done counts the operations that have run.
	Done int `json:"done,omitempty"`
}

// identity is what the filesystem says of a step's After.
type identity struct {
	Step int32 `json:"step"`
	// Mode is the one that was asked for, less the umask.
	Mode fs.FileMode `json:"mode"`
	delta.Stamp
}

func (m *identity) update(after *delta.State) { after.Permissions.Mode, after.Stamp = m.Mode, m.Stamp }

// Change is a stored change, as far as it has been written.
type Change struct {
	Record
	// Key is its key in the store, and Length its size there.
	Key        string
	Length     int64
	Operations []delta.Operation
	Steps      []delta.Step
	// Ready says that the steps and their copies are complete, and Done counts the operations that are known to have run.
	Ready bool
	Done  int
}

// StepOf returns the step of the entry that an operation works on.
func (c *Change) StepOf(o delta.Operation) delta.Step { return c.Steps[o.Steps[0]] }

// Overwritten returns the file that an operation's rename replaces, or nil.
func (c *Change) Overwritten(o delta.Operation) *delta.State {
	if o.Replaces == nil {
		return nil
	}
	return c.Steps[*o.Replaces].Before
}

// With yields the operations that have a verb, with their indexes.
func (c *Change) With(verb delta.Verb) iter.Seq2[int, delta.Operation] {
	return func(yield func(int, delta.Operation) bool) {
		for i, o := range c.Operations {
			if o.Verb == verb && !yield(i, o) {
				return
			}
		}
	}
}

// Has reports whether any operation has a verb.
func (c *Change) Has(verb delta.Verb) bool {
	return slices.ContainsFunc(c.Operations, func(o delta.Operation) bool { return o.Verb == verb })
}

// lineReader reads the lines of a stored change, and skips its copies.
type lineReader struct {
	blob         ports.Blob
	in           *bufio.Reader
	offset, size int64
}

// The buffer sizes for reading one line, and a whole change.
const (
	lineBuffer   = 1 << 10
	changeBuffer = 32 << 10
)

func newLineReader(blob ports.Blob, buffer int64) (*lineReader, error) {
	size, err := blob.Size()
	in := bufio.NewReaderSize(io.NewSectionReader(blob, 0, size), int(min(size, buffer)))
	return &lineReader{blob: blob, in: in, size: size}, err
}

// next returns errIncomplete at the end, and where a crash has cut or garbled the value.
func (r *lineReader) next(into any) error {
	text, err := r.in.ReadBytes('\n')
	r.offset += int64(len(text))
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if err != nil || json.Unmarshal(text, into) != nil {
		return errIncomplete
	}
	return nil
}

func (r *lineReader) skip(length int64) {
	length = min(length, r.size-r.offset)
	r.offset += length
	if length <= int64(r.in.Buffered()) {
		_, _ = r.in.Discard(int(length)) // it is in the buffer
		return
	}
	r.in.Reset(io.NewSectionReader(r.blob, r.offset, r.size-r.offset))
}

func (r *lineReader) record() (Record, error) {
	var head struct {
		Record
		// Undid is format 1's Undoes.
		Undid string `json:"undoes"`
	}
	if err := r.next(&head); err != nil {
		return Record{}, err
	}
	if head.Version != 1 && head.Version != formatVersion {
		const tooNew = "change %s has format %d, and this Hostkeep reads up to format %d; upgrade it"
		return Record{}, fmt.Errorf(tooNew, head.ID, head.Version, formatVersion)
	}
	if head.Undid != "" {
		head.Undoes = []string{head.Undid}
	}
	return head.Record, nil
}

// readChange reads as much of a change as was written. None of its states can be opened yet.
func readChange(blob ports.Blob) (*Change, error) {
	in, err := newLineReader(blob, changeBuffer)
	if err != nil {
		return nil, err
	}
	change := &Change{Length: in.size}
	if change.Record, err = in.record(); err != nil {
		return nil, err
	}
	if change.Version == 1 {
		err = change.readFormat1(in)
	} else {
		err = change.readLines(in)
	}
	if err != nil && !errors.Is(err, errIncomplete) {
		return nil, err
	}
	return change, nil
}

func (c *Change) readLines(in *lineReader) error {
	for {
		var l line
		if err := in.next(&l); err != nil {
			return err
		}
		if l.Step != nil && l.Step.To != project.Top && l.Step.After == nil {
			l.Step.After = l.Step.Before // an entry that was only moved is stored once
		}
		switch {
		case l.Operation != nil:
			c.Operations = append(c.Operations, *l.Operation)
		case l.Bytes > 0:
			in.skip(l.Bytes)
		case l.Step != nil && isSound(*l.Step):
			c.Steps = append(c.Steps, *l.Step)
		case l.Ready && !slices.ContainsFunc(c.Operations, c.lacksStates):
			c.Ready = true
		case l.Made != nil && c.step(l.Made.Step).After != nil:
			l.Made.update(c.Steps[l.Made.Step].After)
		case l.Done > 0 && l.Done <= len(c.Operations):
			c.Done = l.Done
		default:
			return errIncomplete
		}
	}
}

// isSound reports whether a stored step has a path, and a state for each of its paths.
func isSound(s delta.Step) bool {
	return s.Path() != project.Top && (s.Before == nil) == (s.From == project.Top) && (s.After == nil) == (s.To == project.Top)
}

// step returns the zero step for an index that is out of range.
func (c *Change) step(i int32) delta.Step {
	if i < 0 || int(i) >= len(c.Steps) {
		return delta.Step{}
	}
	return c.Steps[i]
}

// lacksStates reports whether a stored operation names a step that does not have what it works on.
func (c *Change) lacksStates(o delta.Operation) bool {
	if len(o.Steps) == 0 || o.Replaces != nil && c.step(*o.Replaces).Before == nil {
		return true
	}
	return slices.ContainsFunc(o.Steps, func(i int32) bool {
		if o.Verb == delta.Place {
			return c.step(i).After == nil
		}
		return c.step(i).Before == nil
	})
}

// replay adds the change to a tree, leaving out scratch folders.
func (c *Change) replay(tree *delta.Tree) error {
	if c.Version != 1 {
		return tree.Replay(delta.WithoutScratch(c.Steps))
	}
	// In format 1 each step follows on the one before, and may use a path that it has changed.
	for one := range slices.Chunk(c.Steps, 1) {
		if err := tree.Replay(one); err != nil {
			return err
		}
	}
	return nil
}
