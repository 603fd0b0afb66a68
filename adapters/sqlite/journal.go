package sqlite

import (
	"encoding/binary"
	"hash/maphash"
	"io"
	"slices"

	"github.com/hostkeep/hostkeep/ports"
)

const (
	journalHeaderBytes = 28
	journalMagic       = 0xd9d505f920a163d7
)

// stamp is what a commit changes in a database that has no write-ahead log.
type stamp struct {
	id             ports.ID
	size, modified int64
	header         [headerBytes]byte
	journal        [journalHeaderBytes]byte
	log            logHeader
}

// journalSnapshot is a database with no write-ahead log. A transaction that is under way,
// or that a crash cut short, has saved the committed pages in a journal.
//
// A commit can slip past the stamp (times are coarse, and not every mode counts
// commits in the header), so confirm also reads everything a second time. What
// is the same both times was so in between, when the journal was looked at.
type journalSnapshot struct {
	from          source
	main, journal ports.File
	stamp         stamp

	size, pageSize int64
	// saved says where the journal holds each page, by its number from 0.
	saved map[int64]int64

	// seen has the hash of all that was read, and torn says that a second reading differed.
	seed maphash.Seed
	seen map[span]uint64
	torn bool
}

type span struct {
	offset int64
	length int
}

func (j *journalSnapshot) load() error {
	j.saved, j.seen, j.seed = map[int64]int64{}, map[span]uint64{}, maphash.MakeSeed()
	if err := j.open(); err != nil {
		return err
	}
	return j.indexJournal()
}

// open takes the handles and the stamp.
func (j *journalSnapshot) open() (err error) {
	if j.stamp.log, err = j.from.logHeader(); err != nil {
		return err
	} else if j.stamp.log.valid() {
		return errChanged
	}
	if j.journal, err = j.from.openSibling("-journal", j.stamp.journal[:]); err != nil {
		return err
	}
	// A writer sets the magic number before it first touches the main file.
	if binary.BigEndian.Uint64(j.stamp.journal[:]) != journalMagic {
		closeFile(&j.journal)
		clear(j.stamp.journal[:])
	}
	if j.main, err = j.from.open(""); err != nil {
		return err
	}
	info := j.main.Info()
	j.stamp.id, j.stamp.size, j.stamp.modified = info.ID, info.Size, info.Modified.UnixNano()
	_, err = j.main.ReadAt(j.stamp.header[:], 0)
	j.size, j.pageSize = info.Size, int64(binary.BigEndian.Uint16(j.stamp.header[16:]))
	if !isPageSize(j.pageSize) { // 1 means the largest; anything else is for SQLite to refuse.
		j.pageSize = 1 << 16
	}
	return ignoreEOF(err)
}

// indexJournal finds the pages that SQLite would put back. A journal is a run
// of segments, each a header padded to a sector and then its records.
func (j *journalSnapshot) indexJournal() error {
	header := j.stamp.journal
	field := func(at int) int64 { return int64(binary.BigEndian.Uint32(header[at:])) }
	sector, pageSize := field(20), field(24)
	if j.journal == nil || !isPageSize(pageSize) || sector < 32 || sector > 1<<16 {
		return nil
	}
	j.size, j.pageSize = field(16)*pageSize, pageSize
	record := make([]byte, 4+pageSize+4)
	for offset := int64(0); binary.BigEndian.Uint64(header[:]) == journalMagic; {
		offset += sector
		for range field(8) { // All ones, for "up to the end", needs no case of its own.
			if _, err := j.journal.ReadAt(record, offset); err != nil {
				return ignoreEOF(err)
			}
			page, sum := int64(binary.BigEndian.Uint32(record)), uint32(field(12))
			for i := pageSize - 200; i > 0; i -= 200 {
				sum += uint32(record[4+i])
			}
			if page == 0 || sum != binary.BigEndian.Uint32(record[4+pageSize:]) {
				return nil
			}
			if _, ok := j.saved[page-1]; !ok {
				j.saved[page-1] = offset + 4
			}
			offset += int64(len(record))
		}
		offset = (offset + sector - 1) / sector * sector
		if _, err := j.journal.ReadAt(header[:], offset); err != nil {
			return ignoreEOF(err)
		}
	}
	return nil
}

func (j *journalSnapshot) Size() int64 { return j.size }

// ReadAt takes a page from the journal if it was saved there. Unlike a walSnapshot's, it may span pages.
func (j *journalSnapshot) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := j.main.ReadAt(buffer, offset)
	if ignoreEOF(err) != nil {
		return n, err
	}
	clear(buffer[n:])
	for rest, at := buffer, offset; len(rest) > 0 && len(j.saved) > 0; {
		part := rest[:min(int64(len(rest)), j.pageSize-at%j.pageSize)]
		if saved, ok := j.saved[at/j.pageSize]; ok {
			if _, err := j.journal.ReadAt(part, saved+at%j.pageSize); ignoreEOF(err) != nil {
				return 0, err
			}
		}
		rest, at = rest[len(part):], at+int64(len(part))
	}
	key, hash := span{offset, len(buffer)}, maphash.Bytes(j.seed, buffer)
	if before, ok := j.seen[key]; ok && before != hash {
		j.torn = true
	}
	j.seen[key] = hash
	return len(buffer), nil
}

func (j *journalSnapshot) check() error {
	now := journalSnapshot{from: j.from}
	defer now.close()
	if err := now.open(); err != nil {
		return err
	}
	if j.torn || now.stamp != j.stamp {
		return errChanged
	}
	return nil
}

func (j *journalSnapshot) confirm() error {
	if err := j.indexJournal(); err != nil { // It may have grown.
		return err
	}
	if err := j.check(); err != nil {
		return err
	}
	var buffer []byte
	for read := range j.seen {
		buffer = slices.Grow(buffer, read.length)
		if _, err := j.ReadAt(buffer[:read.length], read.offset); err != nil {
			return err
		}
		if j.torn {
			return errChanged
		}
	}
	return nil
}

func (j *journalSnapshot) copyTo(target io.WriterAt) (int64, error) {
	if err := copyPages(target, &checked{snapshot: j}, j.size, j.pageSize); err != nil {
		return 0, err
	}
	return j.size, j.confirm()
}

func (j *journalSnapshot) close() {
	closeFile(&j.main)
	closeFile(&j.journal)
}
