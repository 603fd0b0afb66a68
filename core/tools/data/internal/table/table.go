// Package table finds the table in a CSV, JSON or XLSX file as people really
// save them, and says what it had to assume.
//
// A file is read once, and its cells are kept as it spells them. What a column
// holds is settled from all its cells, when a statement first asks for it.
package table

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/text"
)

const (
	// mainName is what SQL calls a file's table, or a workbook's first.
	mainName = "data"

	maxColumns  = 2000
	maxRowBytes = 8 << 20
)

var (
	errEmpty   = refusal.New(refusal.InvalidArgument, "the file is empty: it holds no table, not even a header")
	errTooWide = refusal.New(refusal.TooLarge, "the table has more than %d columns; read_file and search_text can still look into a text file", maxColumns)
)

// Options say what a file cannot say about itself.
type Options struct {
	// Name is the file's name, which hints at its format.
	Name string
	// Encoding is a WHATWG label, or empty.
	Encoding string
	// Decimal is '.' or ',' to settle numbers such as 1,234, or 0.
	Decimal byte
}

// File is the tables of a file, which no longer need the file. It is safe for concurrent use.
type File struct {
	// Tables start with the one called "data".
	Tables []*Table
	// Unread names the sheets that were not wanted.
	Unread []string

	options Options
	memory  memory
}

// Table is a table whose columns are loaded on demand.
type Table struct {
	Name    string
	Columns []string
	// Format says in a few words how the file was understood.
	Format string
	// Remarks tell of rows that were left out or are in doubt.
	Remarks []string

	store
	// place is the word for a position: "line" or "row".
	place string
	// separator is the one between fields, if there is one, and decimal the mark that the caller named.
	separator, decimal byte

	mutex   sync.Mutex
	columns []column
}

// Read reads the tables in a file. wantSheet picks the further sheets of a workbook that are worth reading.
func Read(ctx context.Context, content io.ReaderAt, size int64, options Options, wantSheet func(name string) bool) (*File, error) {
	file := &File{options: options}
	start := make([]byte, 4)
	_, _ = content.ReadAt(start, 0) // Reading it as text meets the same error.
	switch string(start) {
	case "PK\x03\x04":
		return file, file.readWorkbook(ctx, content, size, wantSheet)
	case "PAR1":
		return nil, refusal.New(refusal.NotText, "Parquet files are not read; ask the owner for CSV, JSON Lines or SQLite")
	}
	document, err := text.Open(content, size, options.Encoding)
	if err != nil {
		return nil, err
	}
	table, err := file.readText(textSource{ctx: ctx, open: document.Unmasked, lenient: options.Encoding != ""})
	if err != nil {
		return nil, err
	}
	if document.Encoding != nil {
		table.Format += fmt.Sprintf(", in %v", document.Encoding)
	}
	file.Tables = []*Table{table}
	return file, nil
}

// Bytes is about how much memory the file's tables hold. It changes as columns are loaded.
func (f *File) Bytes() int64 { return f.memory.Load() }

func (f *File) newTable(format, place string) *Table {
	return &Table{Name: mainName, Format: format, place: place, decimal: f.options.Decimal, store: store{memory: &f.memory}}
}

// Rows counts the table's rows.
func (t *Table) Rows() int { return t.rows }

// finish names the columns, and leaves out those with neither a name nor a value.
func (t *Table) finish(names []string) error {
	t.widen(len(names))
	names = append(names, make([]string, len(t.cells)-len(names))...)
	taken := nameSet{}
	for i, name := range names {
		if name != "" || t.cells[i].rows > 0 {
			t.Columns = append(t.Columns, taken.add(name, "column"+strconv.Itoa(i+1)))
			t.columns = append(t.columns, column{cells: &t.cells[i]})
		}
		t.seal(&t.cells[i])
		t.cells[i].open = nil
	}
	if len(t.Columns) == 0 {
		return errEmpty
	}
	t.compressed = nil
	return nil
}

// report adds a remark on what was seen, if it was. wording takes a count of lines or rows, and the first instance.
func (t *Table) report(seen sighting, wording string) {
	if seen.count > 0 {
		t.Remarks = append(t.Remarks, fmt.Sprintf(wording, count(seen.count, t.place), seen.at(t.place)))
	}
}

// nameSet hands out names that SQL can tell apart.
type nameSet map[string]int

func (s nameSet) add(wanted, fallback string) string {
	wanted = strings.ReplaceAll(text.Valid(wanted), "\x00", " ")
	wanted = text.Cut(strings.Join(strings.Fields(norm.NFC.String(wanted)), " "), 300)
	if wanted == "" {
		wanted = fallback
	}
	name, key := wanted, strings.ToLower(wanted)
	for s[strings.ToLower(name)] > 0 {
		s[key]++
		name = wanted + "_" + strconv.Itoa(s[key])
	}
	s[strings.ToLower(name)] = 1
	return name
}
