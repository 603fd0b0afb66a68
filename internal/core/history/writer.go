package history

import (
	"bufio"
	"encoding/json"
	"io"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/ports"
)

// Writer writes a stored change. Its first error ends all writing, and is returned by Flush.
type Writer struct {
	out    *bufio.Writer
	lines  *json.Encoder
	length int64
	err    error
}

// NewWriter begins a stored change with its record and any operations.
func NewWriter(to io.Writer, record Record, operations ...delta.Operation) *Writer {
	w := &Writer{out: bufio.NewWriterSize(to, 32<<10)}
	w.lines = json.NewEncoder(w)
	record.Version = formatVersion
	w.err = w.lines.Encode(record)
	for i := range operations {
		w.add(line{Operation: &operations[i]})
	}
	return w
}

func (w *Writer) add(l line) {
	if w.err == nil {
		w.err = w.lines.Encode(l)
	}
}

// BeginCopy announces a file's bytes, which the caller then writes, and notes their offset in its state.
func (w *Writer) BeginCopy(file *delta.State) {
	if file.Size > 0 {
		w.add(line{Bytes: file.Size})
	}
	file.At = w.length
}

func (w *Writer) Write(data []byte) (int, error) {
	w.length += int64(len(data))
	return w.out.Write(data)
}

// copyOf stores the bytes of a file that can be opened, and returns the entry's state as this change has it.
func (w *Writer) copyOf(original *delta.State, path project.Path) (*delta.State, error) {
	if original == nil {
		return nil, nil
	}
	kept := *original
	kept.At = 0
	if kept.Kind != ports.RegularFile || kept.Open == nil {
		return &kept, nil
	}
	w.BeginCopy(&kept)
	return &kept, kept.CopyTo(w, path)
}

// AddState stores one entry with its bytes, and returns the offset for [Reader.StateAt].
func (w *Writer) AddState(entry *delta.State, path project.Path) (offset int64, err error) {
	if entry, err = w.copyOf(entry, path); err != nil {
		return 0, err
	}
	offset = w.length
	w.add(line{Step: &delta.Step{Before: entry}})
	return offset, nil
}

// AddSteps stores the steps, after all their copies, and marks the change as ready to run.
func (w *Writer) AddSteps(steps []delta.Step) {
	for _, s := range steps {
		if s.After == s.Before {
			s.After = nil
		}
		w.add(line{Step: &s})
	}
	w.add(line{Ready: true})
}

// AddIdentity stores what the filesystem says of the entry that a step has made or renamed, and updates the step.
func (w *Writer) AddIdentity(steps []delta.Step, step int32, info ports.Info) {
	made := &identity{Step: step, Mode: info.Mode, Stamp: delta.StampOf(info)}
	made.update(steps[step].After)
	w.add(line{Made: made})
}

// AddDone stores how many operations have run.
func (w *Writer) AddDone(count int) { w.add(line{Done: count}) }

// Len is how many bytes have been written.
func (w *Writer) Len() int64 { return w.length }

// Flush hands all that was written to the store. It does not sync.
func (w *Writer) Flush() error {
	if w.err == nil {
		w.err = w.out.Flush()
	}
	return w.err
}
