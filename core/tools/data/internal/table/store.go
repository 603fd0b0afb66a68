package table

import (
	"bytes"
	"context"
	"encoding/binary"
	"sync/atomic"

	"github.com/klauspost/compress/s2"

	"github.com/hostkeep/hostkeep/core/refusal"
)

const (
	maxMemoryBytes = 1 << 30
	// blockBytes stays below the size from which the allocator rounds up to whole pages.
	blockBytes = 30 << 10
	// rowBytes is what a row costs besides its cells: its step, and an entry in each of the two lists that a sort needs.
	rowBytes = 9
)

// memory counts the bytes that the tables of one file hold.
type memory struct{ atomic.Int64 }

func (m *memory) check(more int) error {
	if m.Load()+int64(more) > maxMemoryBytes {
		return refusal.New(refusal.TooLarge,
			"the table needs more than %d GiB of memory; name fewer columns, or ask the owner for it as a SQLite database",
			maxMemoryBytes>>30)
	}
	return nil
}

// store holds a table's cells by column, which compresses well and lets a statement pass over the others.
type store struct {
	memory *memory
	cells  []packed
	rows   int
	// steps has a varint for each row: how many lines it lies below the one before.
	steps    []byte
	lastLine int
	// compressed is a buffer for seal.
	compressed []byte
}

// packed is a column's cells in compressed blocks. Each cell is a varint of its
// length and kind, and then its text. A run of absent cells is one varint, whose length is their number.
type packed struct {
	blocks [][]byte
	open   []byte
	rows   int
}

func (s *store) widen(columns int) {
	for len(s.cells) < columns {
		s.cells = append(s.cells, packed{})
	}
}

//nolint:gosec // Lengths and steps are never negative.
func (s *store) add(r row) {
	s.widen(len(r.cells))
	at := s.rows
	s.steps = binary.AppendUvarint(s.steps, uint64(r.line-s.lastLine))
	s.rows, s.lastLine = at+1, r.line
	for i, c := range r.cells {
		if c.kind == absent {
			continue
		}
		p := &s.cells[i]
		if p.rows < at {
			p.open = binary.AppendUvarint(p.open, uint64(at-p.rows)<<2)
		}
		p.open = binary.AppendUvarint(p.open, uint64(len(c.text))<<2|uint64(c.kind))
		p.open = append(p.open, c.text...)
		p.rows = at + 1
		if len(p.open) >= blockBytes {
			s.seal(p)
		}
	}
	const rowsAtOnce = 256
	if at%rowsAtOnce == 0 {
		s.memory.Add(rowBytes * rowsAtOnce)
	}
}

// lineFinder returns a function that gives a row's line in the file. It must be asked in the rows' order.
func (s *store) lineFinder() func(row int) int {
	steps, passed, line := s.steps, 0, 0
	return func(row int) int {
		for ; passed <= row; passed++ {
			step, size := binary.Uvarint(steps)
			steps, line = steps[size:], line+int(step) //nolint:gosec // It was an int.
		}
		return line
	}
}

// seal compresses a column's open cells into a block.
func (s *store) seal(p *packed) {
	s.compressed = s2.Encode(s.compressed[:cap(s.compressed)], p.open)
	block := bytes.Clone(s.compressed)
	p.blocks, p.open = append(p.blocks, block), p.open[:0]
	if cap(p.open) > 4*blockBytes { // One long cell made it grow.
		p.open = nil
	}
	s.memory.Add(int64(cap(block)))
}

// release frees cells that will not be visited again.
func (s *store) release(p *packed) {
	for _, block := range p.blocks {
		s.memory.Add(-int64(cap(block)))
	}
	p.blocks = nil
}

// each visits the sealed cells that are not absent. key is the same for equal cells only.
//
//nolint:gosec // The blocks are this process's own.
func (p *packed) each(ctx context.Context, visit func(row int, c cell, key []byte) error) (err error) {
	var block []byte
	at := 0
	for _, compressed := range p.blocks {
		if err := ctx.Err(); err != nil {
			return err
		}
		if block, err = s2.Decode(block[:cap(block)], compressed); err != nil {
			return err
		}
		for rest := block; len(rest) > 0; {
			head, start := binary.Uvarint(rest)
			kind, length := cellKind(head&3), int(head>>2)
			if kind == absent {
				at, rest = at+length, rest[start:]
				continue
			}
			if err := visit(at, cell{rest[start : start+length], kind}, rest[:start+length]); err != nil {
				return err
			}
			at, rest = at+1, rest[start+length:]
		}
	}
	return nil
}
