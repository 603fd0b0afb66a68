package history

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/core/history/handles"
	"github.com/hostkeep/hostkeep/internal/lib/section"
	"github.com/hostkeep/hostkeep/ports"
)

// Reader reads stored changes and the files that they keep. It holds only the latest
// change open, so it can read any number of them, but only one file at a time.
type Reader struct {
	history *History
	key     string
	blob    ports.Blob
	trash   *handles.Folders
}

// NewReader returns a reader for one goroutine, which the caller closes.
func (h *History) NewReader() *Reader { return &Reader{history: h} }

// Net returns the difference between the files before and after a run of changes in one folder, oldest first.
// Its states can be opened until the reader is closed.
func (r *Reader) Net(ctx context.Context, run []Listed, times delta.Times) ([]delta.Step, error) {
	tree := delta.NewTree()
	for _, listed := range run {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		change, err := r.Load(listed.key)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil, listed.CopiesGone()
		case err != nil:
			return nil, err
		case !change.Ready:
			return nil, fmt.Errorf("change %s: %w", listed.ID, errIncomplete)
		}
		if err := change.replay(tree); err != nil {
			return nil, err
		}
	}
	return tree.Net(times)
}

// Load reads one change. Its states can be opened until the reader is closed.
func (r *Reader) Load(key string) (*Change, error) {
	blob, err := r.hold(key)
	if err != nil {
		return nil, err
	}
	change, err := readChange(blob)
	if err != nil {
		return nil, err
	}
	change.Key = key
	if !change.Ready {
		return change, nil
	}
	for _, s := range change.Steps {
		for _, file := range []*delta.State{s.Before, s.After} {
			if file != nil {
				file.Open = r.Copy(key, file)
			}
		}
	}
	for _, o := range change.With(delta.Trash) {
		for file := range o.Entries(change.Steps, o.To) {
			if file.Kind == ports.RegularFile && file.Open == nil {
				r.FindInTrash(file)
			}
		}
	}
	return change, nil
}

// StateAt returns what [Writer.AddState] stored at an offset, or nil if that cannot be read.
func (r *Reader) StateAt(key string, offset int64) *delta.State {
	blob, err := r.hold(key)
	if err != nil {
		return nil
	}
	in, err := newLineReader(blob, lineBuffer)
	if err != nil {
		return nil
	}
	in.skip(offset)
	var l line
	if in.next(&l) != nil || l.Step == nil || l.Step.Before == nil {
		return nil
	}
	found := l.Step.Before
	found.Open, found.Complete = r.Copy(key, found), true
	return found
}

func (r *Reader) hold(key string) (ports.Blob, error) {
	if r.blob != nil && r.key == key {
		return r.blob, nil
	}
	r.release()
	blob, err := r.history.Store.Open(key)
	if err != nil {
		return nil, err
	}
	r.key, r.blob = key, blob
	return blob, nil
}

var errCopyGone = refusal.New(refusal.NotFound,
	"a copy that was kept for undo is gone from the state folder, so nothing was done; ask the owner to restore the file from a backup")

// Copy opens the copy that a stored change has of a file. It returns nil if the change has none.
func (r *Reader) Copy(key string, file *delta.State) delta.Opener {
	offset, size := file.At, file.Size
	if offset <= 0 {
		return nil
	}
	return func() (io.ReadCloser, error) {
		blob, err := r.hold(key)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, errCopyGone
		} else if err != nil {
			return nil, err
		}
		return delta.FromSection(blob, offset, size)()
	}
}

// FindInTrash updates a trashed file's state to the file as it is now, and makes it readable. A program
// that had the file open may have gone on writing, and a part of that would be neither version.
func (r *Reader) FindInTrash(file delta.Located) {
	file.Open = func() (io.ReadCloser, error) { return nil, errCopyGone }
	trash, err := r.Trash()
	if err != nil {
		return
	}
	info, err := trash.Lookup(file.Path)
	if err != nil || info.Kind != ports.RegularFile {
		return
	}
	file.Size, file.Stamp = info.Size, delta.StampOf(info)
	path, size := file.Path, file.Size
	file.Open = func() (io.ReadCloser, error) {
		opened, err := trash.OpenFile(path)
		if err != nil {
			return nil, errCopyGone
		}
		return section.ReadCloser(opened, size), nil
	}
}

// Trash reaches the store's folder that deleted entries are renamed into.
func (r *Reader) Trash() (*handles.Folders, error) {
	if r.trash != nil {
		return r.trash, nil
	}
	store, able := r.history.Store.(ports.FolderStore)
	if !able {
		return nil, errors.ErrUnsupported
	}
	path, err := store.Folder(trashGroup)
	if err != nil {
		return nil, err
	}
	r.trash = handles.New(r.history.Files, path)
	return r.trash, nil
}

func (r *Reader) release() {
	if r.blob != nil {
		_ = r.blob.Close() // it was only read
	}
	r.blob = nil
}

// Close syncs what was renamed into or out of the trash, and releases every handle. The reader can be used again afterwards.
func (r *Reader) Close() error {
	r.release()
	if r.trash == nil {
		return nil
	}
	return r.trash.Close()
}
