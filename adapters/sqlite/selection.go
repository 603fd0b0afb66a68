package sqlite

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/hostkeep/hostkeep/ports"
)

// selection is the rows that may pass some filters, in some order. It compares
// each value of a column once, however many rows have it.
type selection struct {
	total   int
	filters []filter
	keys    []sortKey
	rows    []int32
}

// filter compares a column with a constant.
type filter struct {
	column   ports.SQLColumn
	constant ports.SQLValue
	// below and above say on which side of the constant a value may lie. An equal one always passes, since numbers are rounded here.
	below, above bool
}

type sortKey struct {
	column     ports.SQLColumn
	descending bool
}

// mayPass reports whether a value can meet the comparison. It says yes wherever SQLite might first convert the value.
func (f filter) mayPass(value ports.SQLValue) bool {
	order := 0
	switch {
	case value.Type == ports.SQLNull:
		return false
	case value.Type == ports.SQLText && f.constant.Type == ports.SQLText && f.column.Type == ports.SQLText:
		order = bytes.Compare(value.Bytes, f.constant.Bytes)
	case value.Type <= ports.SQLReal && f.constant.Type == ports.SQLReal:
		order = cmp.Compare(value.Real+float64(value.Integer), f.constant.Real)
	}
	return order == 0 || order < 0 && f.below || order > 0 && f.above
}

// list returns the rows, and works them out the first time.
//
//nolint:gosec // Rows and codes are counted in 32 bits.
func (s *selection) list() []int32 {
	if s.rows != nil {
		return s.rows
	}
	s.rows = make([]int32, s.total)
	for i := range s.rows {
		s.rows[i] = int32(i)
	}
	for _, f := range s.filters {
		passes := make([]bool, f.column.Values)
		for code := range passes {
			passes[code] = f.mayPass(f.column.Value(uint32(code)))
		}
		s.rows = slices.DeleteFunc(s.rows, func(row int32) bool { return !passes[f.column.Codes[row]] })
	}
	for _, key := range slices.Backward(s.keys) {
		s.rows = key.sort(s.rows)
	}
	return s.rows
}

// sort is a counting sort, which keeps rows with equal values in their order.
func (k sortKey) sort(rows []int32) []int32 {
	ranks := k.ranks()
	starts := make([]int32, len(ranks)+1)
	for _, row := range rows {
		starts[ranks[k.column.Codes[row]]+1]++
	}
	for rank := range len(ranks) {
		starts[rank+1] += starts[rank]
	}
	sorted := make([]int32, len(rows))
	for _, row := range rows {
		rank := ranks[k.column.Codes[row]]
		sorted[starts[rank]] = row
		starts[rank]++
	}
	return sorted
}

// ranks gives each code its value's place. Equal values share one.
//
//nolint:gosec // Codes are counted in 32 bits.
func (k sortKey) ranks() []int {
	values, codes := make([]ports.SQLValue, k.column.Values), make([]int, k.column.Values)
	for code := range codes {
		values[code], codes[code] = k.column.Value(uint32(code)), code
	}
	// The types are numbered in SQLite's order, and a column has only one type of number.
	compare := func(first, second int) int {
		a, b := &values[first], &values[second]
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Integer, b.Integer),
			cmp.Compare(a.Real, b.Real), bytes.Compare(a.Bytes, b.Bytes))
	}
	slices.SortFunc(codes, compare)
	if k.descending {
		slices.Reverse(codes)
	}
	ranks := make([]int, len(codes))
	for i, code := range codes {
		ranks[code] = i
		if i > 0 && compare(codes[i-1], code) == 0 {
			ranks[code] = ranks[codes[i-1]]
		}
	}
	return ranks
}
