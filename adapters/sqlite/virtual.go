package sqlite

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/hostkeep/hostkeep/ports"
)

const (
	// maxSelections bounds the lists of rows for one table, which SQLite's memory limit does not count.
	maxSelections = 8
	maxSortKeys   = 4
	// maxSortedValues is where SQLite's sorter becomes the faster one.
	maxSortedValues = 1 << 18
)

// virtualTable shows a caller's table to SQLite, without copying it.
type virtualTable struct {
	ports.SQLTable
	// columns are zero unless they are loaded.
	columns []ports.SQLColumn
	// onLookup is called if the statement looks rows up by a value that it computes, as a join does.
	onLookup   func()
	selections []*selection
}

func newVirtualTable(table ports.SQLTable, onLookup func()) *virtualTable {
	return &virtualTable{SQLTable: table, columns: make([]ports.SQLColumn, len(table.Columns)), onLookup: onLookup}
}

// register replaces the virtual table of that name, if there is one. A real table of that name comes first.
func (t *virtualTable) register(conn *sqlite3.Conn, name string) error {
	//nolint:staticcheck // The method that replaces it needs Go 1.27.
	return sqlite3.CreateModule(conn, name, nil, func(conn *sqlite3.Conn, _, _, _ string, _ ...string) (*virtualTable, error) {
		return t, conn.DeclareVTab(t.definition())
	})
}

func (t *virtualTable) definition() string {
	affinities := [...]string{ports.SQLInteger: "INTEGER", ports.SQLReal: "REAL", ports.SQLText: "TEXT", ports.SQLBlob: "BLOB"}
	columns := make([]string, len(t.Columns))
	for i, name := range t.Columns {
		columns[i] = sqlite3.QuoteIdentifier(name) + " " + affinities[t.columns[i].Type]
	}
	return fmt.Sprintf("CREATE TABLE %s(%s)", sqlite3.QuoteIdentifier(t.Name), strings.Join(columns, ","))
}

// BestIndex offers to sort the rows, and to filter them by comparisons with constants.
// SQLite still checks those comparisons for each row that it gets.
func (t *virtualTable) BestIndex(index *sqlite3.IndexInfo) error {
	index.EstimatedCost, index.EstimatedRows = float64(t.Rows+1), int64(t.Rows+1)
	chosen := &selection{total: t.Rows}
	for i, constraint := range index.Constraint {
		constant, err := index.RHSValue(i)
		switch op := constraint.Op; {
		case err != nil && (op == sqlite3.INDEX_CONSTRAINT_EQ || op == sqlite3.INDEX_CONSTRAINT_IS) && !index.In(i, -1):
			t.onLookup()
		case err == nil && constraint.Usable && t.isLoaded(constraint.Column) && strings.EqualFold(index.Collation(i), "BINARY"):
			below := op == sqlite3.INDEX_CONSTRAINT_LT || op == sqlite3.INDEX_CONSTRAINT_LE
			above := op == sqlite3.INDEX_CONSTRAINT_GT || op == sqlite3.INDEX_CONSTRAINT_GE
			if below || above || op == sqlite3.INDEX_CONSTRAINT_EQ {
				chosen.filters = append(chosen.filters, filter{t.columns[constraint.Column], constantValue(constant), below, above})
			}
		}
	}
	for _, key := range index.OrderBy {
		if !t.isLoaded(key.Column) || t.columns[key.Column].Values > maxSortedValues || len(index.OrderBy) > maxSortKeys {
			chosen.keys = nil
			break
		}
		chosen.keys = append(chosen.keys, sortKey{t.columns[key.Column], key.Desc})
	}
	if len(chosen.filters)+len(chosen.keys) > 0 && len(t.selections) < maxSelections {
		t.selections = append(t.selections, chosen)
		index.IdxNum, index.OrderByConsumed = len(t.selections), len(chosen.keys) > 0
	}
	return nil
}

func (t *virtualTable) isLoaded(column int) bool {
	return column >= 0 && t.columns[column].Value != nil
}

func constantValue(value sqlite3.Value) ports.SQLValue {
	switch value.Type() {
	case sqlite3.INTEGER, sqlite3.FLOAT:
		return ports.SQLValue{Type: ports.SQLReal, Real: value.Float()}
	case sqlite3.TEXT:
		return ports.SQLValue{Type: ports.SQLText, Bytes: bytes.Clone(value.RawText())}
	}
	return ports.SQLValue{}
}

func (t *virtualTable) Open() (sqlite3.VTabCursor, error) {
	return &cursor{table: t, batches: make([]batch, len(t.columns))}, nil
}

// Update is here so that a statement that writes gets as far as the authorizer, which refuses it as such.
func (*virtualTable) Update(...sqlite3.Value) (int64, error) { return 0, sqlite3.READONLY }

// cursor goes through the listed rows or, if rows is nil, through the whole table.
type cursor struct {
	table   *virtualTable
	rows    []int32
	at, end int
	batches []batch
}

// batch is a column's codes for a run of rows. Sorted rows lie far apart, and
// fetching many in one loop waits for memory once rather than for each.
type batch struct {
	start int
	codes []uint32
}

func (c *cursor) Filter(selection int, _ string, _ ...sqlite3.Value) error {
	c.rows, c.at, c.end = nil, 0, c.table.Rows
	clear(c.batches)
	if selection > 0 {
		c.rows = c.table.selections[selection-1].list()
		c.end = len(c.rows)
	}
	return nil
}

func (c *cursor) Next() error { c.at++; return nil }
func (c *cursor) EOF() bool   { return c.at >= c.end }

func (c *cursor) RowID() (int64, error) {
	if c.rows == nil {
		return int64(c.at) + 1, nil
	}
	return int64(c.rows[c.at]) + 1, nil
}

func (c *cursor) code(column int) uint32 {
	const batchRows = 128
	codes := c.table.columns[column].Codes
	if c.rows == nil {
		return codes[c.at]
	}
	b := &c.batches[column]
	if c.at >= b.start+len(b.codes) {
		b.start, b.codes = c.at, b.codes[:0]
		for _, row := range c.rows[c.at:min(c.at+batchRows, c.end)] {
			b.codes = append(b.codes, codes[row])
		}
	}
	return b.codes[c.at-b.start]
}

func (c *cursor) Column(result sqlite3.Context, i int) error {
	column := &c.table.columns[i]
	if column.Value == nil {
		return errors.New("a column was read that the statement does not name")
	}
	switch value := column.Value(c.code(i)); value.Type {
	case ports.SQLInteger:
		result.ResultInt64(value.Integer)
	case ports.SQLReal:
		result.ResultFloat(value.Real)
	case ports.SQLText:
		result.ResultText(string(value.Bytes))
	case ports.SQLBlob:
		result.ResultBlob(value.Bytes)
	}
	return nil
}
