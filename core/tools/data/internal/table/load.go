package table

import (
	"context"
	"math"
	"slices"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

// maxShared is how many different cells a column may have for its repeats to be worth finding.
const maxShared = 1 << 18

// column is what is known of a column so far.
type column struct {
	cells   *packed
	profile *profile
	values  ports.SQLColumn
}

// Describe says what a column holds.
func (t *Table) Describe(ctx context.Context, i int) (Column, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.describe(ctx, i)
}

func (t *Table) describe(ctx context.Context, i int) (Column, error) {
	if err := t.buildProfile(ctx, &t.columns[i]); err != nil {
		return Column{}, err
	}
	own := t.columns[i].profile
	file := numberStyle{place: t.place, separator: t.separator, asked: t.decimal}
	// The other columns are read only if they may settle this one's decimal mark.
	if own.ambiguous().count > 0 && own.provenPoint.count+own.provenComma.count == 0 && t.decimal == 0 {
		points, commas := 0, 0
		for other := range t.columns {
			if err := t.buildProfile(ctx, &t.columns[other]); err != nil {
				return Column{}, err
			}
			if p := t.columns[other].profile; p.other.count == 0 && p.codes.count == 0 {
				points, commas = points+p.provenPoint.count, commas+p.provenComma.count
			}
		}
		file.shown = soleMark(points, commas)
	}
	return own.infer(t.Columns[i], file), nil
}

// buildProfile goes through a column's cells, unless that has been done.
func (t *Table) buildProfile(ctx context.Context, c *column) error {
	if c.profile != nil {
		return nil
	}
	found, lineOf := &profile{}, t.lineFinder()
	err := c.cells.each(ctx, func(row int, seen cell, _ []byte) error {
		found.add(seen, lineOf(row))
		return nil
	})
	if err == nil {
		c.profile = found
	}
	return err
}

// Load returns a column's description and its values. It refuses a column whose numbers can be read in two ways.
func (t *Table) Load(ctx context.Context, i int) (Column, ports.SQLColumn, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	c := &t.columns[i]
	about, err := t.describe(ctx, i)
	if about.ambiguous {
		err = refusal.New(refusal.Ambiguous, "column %s %s", quote(t.Columns[i]), about.Remarks[0])
	} else if err == nil && c.values.Value == nil {
		c.values, err = t.convert(ctx, c.cells, about)
	}
	return about, c.values, err
}

// convert reads equal cells once, and gives them one code. Code 0 is NULL.
func (t *Table) convert(ctx context.Context, cells *packed, about Column) (ports.SQLColumn, error) {
	const longestShared = 256
	if err := t.memory.check(4 * t.Rows()); err != nil {
		return ports.SQLColumn{}, err
	}
	codes, known, all := make([]uint32, t.Rows()), map[string]uint32{}, &values{text: [][]byte{nil}}
	all.add(ports.SQLValue{})
	err := cells.each(ctx, func(row int, seen cell, key []byte) error {
		codes[row] = known[string(key)]
		if codes[row] != 0 {
			return nil
		}
		codes[row] = all.add(about.value(seen))
		switch {
		case codes[row] == maxShared:
			// From here on each cell gets its own value. Room for all is made at once, since growing by steps doubles the garbage.
			rest := t.Rows() - row
			if err := t.memory.check(4*len(codes) + all.bytes() + valueBytes*rest); err != nil {
				return err
			}
			known = nil
			all.types, all.bits = slices.Grow(all.types, rest), slices.Grow(all.bits, rest)
		case known != nil && len(key) <= longestShared:
			known[string(key)] = codes[row]
		}
		return t.memory.check(4*len(codes) + all.bytes())
	})
	if err != nil {
		return ports.SQLColumn{}, err
	}
	t.memory.Add(int64(4*len(codes) + all.bytes()))
	t.release(cells)
	return ports.SQLColumn{Type: about.Type, Codes: codes, Values: len(all.types), Value: all.at}, nil
}

// values holds the different values of a column compactly, by their codes. bits has a value's number or,
// for a text, its chunk (16 bits), its start in that chunk (16 bits) and its length (32 bits).
type values struct {
	types []ports.SQLType
	bits  []uint64
	// text is in chunks, so that it grows without being copied. full counts the bytes of all but the last.
	text [][]byte
	full int
}

const (
	valueBytes = 9
	chunkBytes = 1 << 16
)

func (v *values) bytes() int { return valueBytes*cap(v.bits) + v.full + cap(v.text[len(v.text)-1]) }

//nolint:gosec // The bits are only stored and taken back, and maxMemoryBytes bounds the chunks.
func (v *values) add(value ports.SQLValue) (code uint32) {
	bits := uint64(value.Integer) | math.Float64bits(value.Real)
	if value.Type == ports.SQLText {
		last := len(v.text) - 1
		if len(v.text[last])+len(value.Bytes) >= chunkBytes {
			v.full += cap(v.text[last])
			v.text, last = append(v.text, make([]byte, 0, max(chunkBytes, len(value.Bytes)))), last+1
		}
		bits = uint64(last)<<48 | uint64(len(v.text[last]))<<32 | uint64(len(value.Bytes))
		v.text[last] = append(v.text[last], value.Bytes...)
	}
	v.types, v.bits = append(v.types, value.Type), append(v.bits, bits)
	return uint32(len(v.bits) - 1)
}

//nolint:gosec // As in add.
func (v *values) at(code uint32) ports.SQLValue {
	switch bits := v.bits[code]; v.types[code] {
	case ports.SQLInteger:
		return ports.SQLValue{Type: ports.SQLInteger, Integer: int64(bits)}
	case ports.SQLReal:
		return ports.SQLValue{Type: ports.SQLReal, Real: math.Float64frombits(bits)}
	case ports.SQLText:
		return ports.SQLValue{Type: ports.SQLText, Bytes: v.text[bits>>48][uint16(bits>>32):][:uint32(bits)]}
	}
	return ports.SQLValue{}
}
