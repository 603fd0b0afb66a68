package sqlite

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"math"

	"github.com/hostkeep/hostkeep/ports"
)

const (
	logHeaderBytes   = 32
	frameHeaderBytes = 24
	logMagic         = 0x377f0682 // Its lowest bit is set when checksums are big-endian.
)

type logHeader [logHeaderBytes]byte

func (h *logHeader) pageSize() int64 { return int64(binary.BigEndian.Uint32(h[8:])) }
func (h *logHeader) salts() []byte   { return h[16:24] }

func (h *logHeader) valid() bool {
	return binary.BigEndian.Uint32(h[:])&^1 == logMagic && isPageSize(h.pageSize()) &&
		h.extend(0, h[:24]) == binary.BigEndian.Uint64(h[24:])
}

// extend continues the log's running checksum over data.
func (h *logHeader) extend(sum uint64, data []byte) uint64 {
	first, second, bigEndian := uint32(sum>>32), uint32(sum), h[3]&1 == 1
	for ; len(data) >= 8; data = data[8:] {
		a, b := binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint32(data[4:])
		if bigEndian {
			a, b = binary.BigEndian.Uint32(data), binary.BigEndian.Uint32(data[4:])
		}
		first += a + second
		second += b + first
	}
	return uint64(first)<<32 | uint64(second)
}

// walSnapshot is a database with a write-ahead log.
//
// While the log's header stays the same, its committed frames never change,
// and the main file changes only by receiving pages from them. So a page of
// the main file is as it was at the snapshot unless a later frame holds it.
type walSnapshot struct {
	from      source
	main, log ports.File
	header    logHeader

	// end, sum and committedSize describe the last commit that was scanned.
	end           int64
	sum           uint64
	committedSize int64

	size int64
	// pages and later say where the log holds each page, by its number from 0,
	// up to the snapshot and after it.
	pages, later map[int64]int64
	// unchecked lists the pages taken from the main file since the last check.
	unchecked []int64
	// fellShort says that a read went past the end of the main file.
	fellShort bool
}

func (w *walSnapshot) load() (err error) {
	w.pages, w.later = map[int64]int64{}, map[int64]int64{}
	w.end, w.sum = logHeaderBytes, binary.BigEndian.Uint64(w.header[24:])
	// The size is taken between header and scan: if the scan finds no commit, no checkpoint has changed it.
	if w.main, err = w.from.open(""); err != nil {
		return err
	}
	w.committedSize = w.main.Info().Size
	err = w.scan(w.pages)
	w.size = w.committedSize
	return err
}

// scan adds the pages of the commits that the log has gained.
func (w *walSnapshot) scan(into map[int64]int64) error {
	pageSize := w.header.pageSize()
	frames := bufio.NewReaderSize(io.NewSectionReader(w.log, w.end, math.MaxInt64-w.end), 1<<16)
	frame, pending := make([]byte, frameHeaderBytes+pageSize), map[int64]int64{}
	for offset, sum := w.end, w.sum; ; {
		if _, err := io.ReadFull(frames, frame); err != nil {
			return ignoreEOF(err)
		}
		page, pageCount := int64(binary.BigEndian.Uint32(frame)), int64(binary.BigEndian.Uint32(frame[4:]))
		sum = w.header.extend(w.header.extend(sum, frame[:8]), frame[frameHeaderBytes:])
		if page == 0 || !bytes.Equal(frame[8:16], w.header.salts()) || sum != binary.BigEndian.Uint64(frame[16:]) {
			return nil
		}
		pending[page-1] = offset + frameHeaderBytes
		offset += int64(len(frame))
		if pageCount != 0 {
			maps.Copy(into, pending)
			pending = map[int64]int64{}
			w.end, w.sum, w.committedSize = offset, sum, pageCount*pageSize
		}
	}
}

func (w *walSnapshot) Size() int64 { return w.size }

func (w *walSnapshot) ReadAt(p []byte, offset int64) (int, error) {
	page, within := offset/w.header.pageSize(), offset%w.header.pageSize()
	if at, ok := w.pages[page]; ok {
		return w.log.ReadAt(p, at+within)
	}
	w.unchecked = append(w.unchecked, page)
	n, err := w.main.ReadAt(p, offset)
	w.fellShort = w.fellShort || n < len(p)
	return n, err
}

func (w *walSnapshot) check() error {
	if err := errors.Join(w.scan(w.later), w.sameLog()); err != nil {
		return err
	}
	for _, page := range w.unchecked {
		if _, ok := w.later[page]; ok {
			return errChanged
		}
	}
	w.unchecked = w.unchecked[:0]
	if w.fellShort && len(w.later) > 0 { // A later commit may have shortened the file.
		return errChanged
	}
	return nil
}

func (w *walSnapshot) confirm() error { return w.check() }

// sameLog opens the log anew, since the one that is held may have been deleted and replaced.
func (w *walSnapshot) sameLog() error {
	header, err := w.from.logHeader()
	if err == nil && header != w.header {
		return errChanged
	}
	return err
}

// copyTo copies the main file as it comes, then lays the whole log over it,
// which covers every page that a checkpoint wrote meanwhile.
func (w *walSnapshot) copyTo(target io.WriterAt) (int64, error) {
	pageSize := w.header.pageSize()
	err := copyPages(target, w.main, w.size, pageSize)
	if err == nil {
		err = w.scan(w.pages)
	}
	if err != nil {
		return 0, err
	}
	content := make([]byte, pageSize)
	for page, at := range w.pages {
		if page*pageSize >= w.committedSize {
			continue
		}
		if _, err := w.log.ReadAt(content, at); ignoreEOF(err) != nil {
			return 0, err
		}
		if _, err := target.WriteAt(content, page*pageSize); err != nil {
			return 0, err
		}
	}
	return w.committedSize, w.sameLog()
}

func (w *walSnapshot) close() {
	closeFile(&w.main)
	closeFile(&w.log)
}
