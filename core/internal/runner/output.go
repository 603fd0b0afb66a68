package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"github.com/hostkeep/hostkeep/internal/lib/excerpt"
	"github.com/hostkeep/hostkeep/ports"
)

// Output is stored in pieces, each named for its offset. The first and the
// latest few are kept, so that a server that logs for hours can still be followed.
const (
	// OutputCap is the most that is kept of one run's output, in bytes.
	OutputCap    = 1 << 20
	latestPieces = 3
	pieceSize    = OutputCap / (latestPieces + 1)
)

func laterPieces(id string) string { return "jobs/more/" + id }

// pieceKey keeps the first piece out of the run's own group: most runs have no other, and making a group waits for the disk.
func pieceKey(id string, offset int64) string {
	if offset == 0 {
		return "jobs/output/" + id
	}
	return fmt.Sprintf("%s/%016x", laterPieces(id), offset)
}

// outputWriter stores one run's output. A write never fails, since that would
// break the program's pipe and end it halfway.
type outputWriter struct {
	store ports.Store
	id    string
	piece ports.Draft
	size  int64
	// unstored is the latest output since the store failed, and nil until then.
	unstored []byte
}

func (w *outputWriter) Write(p []byte) (int, error) {
	rest := p
	for len(rest) > 0 && w.unstored == nil {
		n, err := w.writePiece(rest)
		rest = rest[n:]
		w.size += int64(n)
		if err != nil {
			w.unstored = []byte{}
		}
	}
	if len(rest) > 0 {
		w.size += int64(len(rest))
		w.unstored = append(w.unstored, rest...)
		w.unstored = w.unstored[max(len(w.unstored)-pieceSize, 0):]
	}
	return len(p), nil
}

// writePiece stores as much of p as belongs in one piece.
func (w *outputWriter) writePiece(p []byte) (n int, err error) {
	used := int(w.size % pieceSize)
	if used == 0 {
		if err := w.closePiece(); err != nil {
			return 0, err
		}
		if stale := w.size - latestPieces*pieceSize; stale > 0 {
			_ = w.store.Delete(pieceKey(w.id, stale)) // A reader may hold it; it goes with the rest.
		}
		if w.piece, err = w.store.Create(pieceKey(w.id, w.size)); err != nil {
			return 0, err
		}
	}
	return w.piece.Write(p[:min(len(p), pieceSize-used)])
}

func (w *outputWriter) closePiece() error {
	piece := w.piece
	if piece == nil {
		return nil
	}
	w.piece = nil
	return piece.Close()
}

// Close tries again to store what could not be: if the program filled the disk with temporary files, they are gone by now.
func (w *outputWriter) Close() error {
	err := w.closePiece()
	if len(w.unstored) > 0 {
		return w.store.Put(pieceKey(w.id, w.size-int64(len(w.unstored))), w.unstored)
	}
	return err
}

// readOutput calls use for each stretch of kept output that lies at or after an offset.
func readOutput(store ports.Store, id string, from int64, use func(offset int64, data []byte) (more bool)) error {
	later, err := store.List(laterPieces(id))
	if err != nil {
		return err
	}
	for _, item := range append([]ports.Item{{Name: "0"}}, later...) {
		start, err := strconv.ParseInt(item.Name, 16, 64)
		if err != nil || start+pieceSize <= from {
			continue
		}
		data, err := store.Get(pieceKey(id, start))
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // The writer may have moved on.
			return err
		}
		if skip := max(from-start, 0); skip < int64(len(data)) && !use(start+skip, data[skip:]) {
			break
		}
	}
	return nil
}

// Excerpt returns the start and the end of a run's output in at most limit bytes, and how many bytes it leaves out.
func (r *Runner) Excerpt(record Record, limit int) (text string, omitted int64, err error) {
	ends, next := excerpt.New(min(limit, OutputCap)), int64(0)
	err = readOutput(r.store, record.ID, 0, func(offset int64, data []byte) bool {
		ends.Skip(offset - next)
		_, _ = ends.Write(data)
		next = offset + int64(len(data))
		return true
	})
	ends.Skip(record.Bytes - next)
	text, omitted = ends.Text()
	return text, omitted, err
}

// page is an unbroken stretch of a run's output.
type page struct {
	text       string
	start, end int64
	// more says that there is output after it.
	more bool
}

// readPage reads at most limit bytes of the first output that is kept at or after an offset.
func (r *Runner) readPage(record Record, offset int64, limit int) (page, error) {
	p := page{start: max(offset, record.Bytes)}
	var data []byte
	err := readOutput(r.store, record.ID, offset, func(at int64, stretch []byte) bool {
		if data == nil {
			p.start = at
		}
		afterGap := at != p.start+int64(len(data))
		if !afterGap {
			data = append(data, stretch...)
		}
		p.more = afterGap || len(data) > limit
		return !p.more
	})
	if len(data) > limit {
		data = excerpt.TrimEnd(data[:limit])
	}
	p.text, p.end = excerpt.AsText(data), p.start+int64(len(data))
	return p, err
}
