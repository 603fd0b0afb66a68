package sqlite

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/hostkeep/hostkeep/internal/lib/ctxio"
	"github.com/hostkeep/hostkeep/ports"
)

// A database in use is read without SQLite's locks, so that its program is
// never held up and nothing is created beside it. A reading is therefore an
// attempt: it counts only if it is shown afterwards that every page belonged to
// one commit. https://sqlite.org/fileformat2.html describes the files.

// errChanged ends an attempt during which a writer changed the database.
var errChanged = errors.New("the database changed while it was read")

const (
	headerBytes = 100
	// bytesBetweenChecks bounds the work that is spent on a lost attempt.
	bytesBetweenChecks = 2 << 20
	// lockByte starts a page that holds no data and that Windows will not read while it is locked.
	lockByte  = 1 << 30
	copyChunk = 1 << 18
)

// snapshot is a database as of its newest commit.
type snapshot interface {
	// ReadAt reads within one page.
	storage
	// load opens the files and finds the commit.
	load() error
	// check is errChanged if what was read so far is already known to be out of date.
	check() error
	// confirm is errChanged unless all that was read belongs to the one commit.
	confirm() error
	// copyTo writes a confirmed state of the whole database, this one or a newer one.
	copyTo(target io.WriterAt) (size int64, err error)
	close()
}

// source opens a database's files. They can be opened and read until the context ends.
type source struct {
	ctx      context.Context
	database ports.Database
}

func (s source) open(suffix string) (ports.File, error) {
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	file, err := s.database(suffix)
	if errors.Is(err, ports.ErrBusy) { // On Windows, a journal that is being deleted.
		return nil, errChanged
	} else if err != nil {
		return nil, err
	}
	return cancellableFile{file, ctxio.ReaderAt(s.ctx, file)}, nil
}

// cancellableFile stops every loop that reads it when the context ends.
type cancellableFile struct {
	ports.File
	reader io.ReaderAt
}

func (f cancellableFile) ReadAt(p []byte, offset int64) (int, error) {
	return f.reader.ReadAt(p, offset)
}

// openSibling returns a log or journal and fills header from its start. A file
// that is missing, or too short to hold anything, is nil.
func (s source) openSibling(suffix string, header []byte) (ports.File, error) {
	file, err := s.open(suffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if n, err := file.ReadAt(header, 0); n < len(header) {
		clear(header)
		_ = file.Close()
		return nil, ignoreEOF(err)
	}
	return file, nil
}

// logHeader reads the header of the write-ahead log as it is now. It is zero if there is no log.
func (s source) logHeader() (header logHeader, err error) {
	log, err := s.openSibling("-wal", header[:])
	closeFile(&log)
	return header, err
}

// snapshot returns the kind of snapshot that suits the database's files. It is not loaded yet.
func (s source) snapshot() (snapshot, error) {
	var header logHeader
	log, err := s.openSibling("-wal", header[:])
	if header.valid() {
		return &walSnapshot{from: s, log: log, header: header}, nil
	}
	closeFile(&log)
	return &journalSnapshot{from: s}, err
}

// queryLive alternates between two kinds of attempt. Reading in place costs
// nothing up front, but a writer can spoil it for as long as the statement runs.
// Reading a copy can be spoiled only while the copy is made.
func (j job) queryLive(database ports.Database) (ports.SQLResult, error) {
	began := time.Now()
	for attempt := 0; ; attempt++ {
		attemptBegan := time.Now()
		result, err := j.attempt(source{j.ctx, database}, attempt%2 == 1)
		switch {
		case err != nil && j.ctx.Err() != nil && attemptBegan.Sub(began) > time.Since(attemptBegan):
			// Most of the time went on lost attempts, so the statement is not to blame.
			return ports.SQLResult{}, ports.ErrUnsettled
		case !errors.Is(err, errChanged):
			return result, err
		}
		time.Sleep(time.Duration(min(attempt/4, 20)) * time.Millisecond)
	}
}

// attempt runs the query on one snapshot, and fails with errChanged unless that is confirmed.
func (j job) attempt(from source, preferCopy bool) (ports.SQLResult, error) {
	state, err := from.snapshot()
	if err != nil {
		return ports.SQLResult{}, err
	}
	defer state.close()
	if err := state.load(); err != nil {
		return ports.SQLResult{}, err
	}
	const readOnly = "mode=ro&immutable=1"
	// Half of the allowance stays free for the statement's sorts.
	if preferCopy && state.Size() <= j.scratch.left/2 {
		copied := j.scratch.newFile()
		defer copied.Close()
		size, err := state.copyTo(copied)
		if err != nil {
			return ports.SQLResult{}, err
		}
		state.close()
		return j.run(withoutLog{io.NewSectionReader(copied, 0, size)}, readOnly, nil)
	}
	result, err := j.run(withoutLog{&checked{snapshot: state}}, readOnly, nil)
	if errors.Is(err, errChanged) || from.ctx.Err() != nil {
		return result, err
	}
	// A failure needs confirming too: pages of two commits look like damage.
	if doubt := state.confirm(); doubt != nil {
		return ports.SQLResult{}, doubt
	}
	return result, err
}

// checked is a snapshot that checks itself now and then as it is read, so that a lost attempt ends early.
type checked struct {
	snapshot
	unchecked int
}

func (c *checked) ReadAt(p []byte, offset int64) (int, error) {
	c.unchecked += len(p)
	if c.unchecked > bytesBetweenChecks {
		c.unchecked = 0
		if err := c.check(); err != nil {
			return 0, err
		}
	}
	return c.snapshot.ReadAt(p, offset)
}

// withoutLog marks a database as having no write-ahead log, since a snapshot already includes it.
type withoutLog struct{ storage }

func (w withoutLog) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.storage.ReadAt(p, offset)
	const writeVersion, readVersion, usesLog = 18, 19, 2
	if offset == 0 && n > readVersion && p[readVersion] == usesLog {
		p[writeVersion], p[readVersion] = 1, 1
	}
	return n, err
}

// copyPages copies a database file from its start to size, or to its end if that comes first.
func copyPages(target io.WriterAt, file io.ReaderAt, size, pageSize int64) error {
	buffer := make([]byte, min(copyChunk, size))
	for start := int64(0); start < size; start += copyChunk {
		offset, end := start, min(start+copyChunk, size)
		if offset == lockByte {
			offset = min(offset+pageSize, end)
		}
		n, err := file.ReadAt(buffer[:end-offset], offset)
		if ignoreEOF(err) != nil {
			return err
		}
		if _, err := target.WriteAt(buffer[:n], offset); err != nil {
			return err
		}
	}
	return nil
}

func isPageSize(size int64) bool { return size >= 512 && size <= 1<<16 && size&(size-1) == 0 }

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}

func closeFile(file *ports.File) {
	if *file != nil {
		_ = (*file).Close() // It was only read.
		*file = nil
	}
}
