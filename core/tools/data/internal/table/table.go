// Package table finds the table in a CSV, JSON or XLSX file as people really
// save them, and says what it had to assume.
//
// A file is read once, and its cells are kept as they are written. A column's
// type is inferred from all its cells, when a statement first asks for it.
//
// Start with table.go and row.go, then follow the data:
//   - Parsing: window.go buffers a text for csv.go, json.go and jsonscan.go. workbook.go,
//     sheet.go, celltext.go and cellformat.go read XLSX.
//   - Finding the table among titles, units and totals: header.go and grid.go.
//   - Keeping its cells: store.go.
//   - Inferring types: load.go drives profile.go, infer.go and column.go, which use number.go and date.go.
package table

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/hostkeep/hostkeep/core/internal/filetype"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
)

const (
	// mainName is what SQL calls a file's table, or a workbook's main sheet.
	mainName = "data"

	maxColumns  = 2000
	maxRowBytes = 8 << 20
)

var (
	errEmpty   = refusal.New(refusal.InvalidArgument, "the file is empty: it holds no table, not even a header")
	errTooWide = refusal.New(refusal.TooLarge,
		"the table has more than %d columns; read_file and search_text can still look into a text file", maxColumns)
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

// File holds the tables of one file in memory. It is safe for concurrent use.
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
	// Remarks describe the rows that were left out or are in doubt.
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
	switch {
	case filetype.IsZip(content):
		return file, file.readWorkbook(ctx, content, size, wantSheet)
	case filetype.StartsWith(content, "PAR1"):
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

// readText tells JSON from CSV by name if it can, and else by how the text starts.
func (f *File) readText(source textSource) (*Table, error) {
	w := source.window()
	start := bytes.TrimSpace(w.rest())
	extension := path.Ext(strings.TrimSuffix(strings.ToLower(f.options.Name), ".gz"))
	namedCSV := extension == ".csv" || extension == ".tsv"
	switch {
	case w.err != nil:
		return nil, w.err
	case len(start) == 0 && w.ended:
		return nil, errEmpty
	case extension == ".jsonl", extension == ".ndjson":
		return f.readJSON(w, true)
	case extension == ".json", !namedCSV && startsLikeJSON(start):
		return f.readJSON(w, false)
	case !namedCSV && isMostlyObjects(start):
		return f.readJSON(w, true)
	case bytes.HasPrefix(start, []byte("<")) && slices.Contains([]string{".xls", ".xlsx", ".xml", ".html"}, extension):
		return nil, refusal.New(refusal.InvalidArgument, "the file is HTML or XML, which is not read as a table; read_file shows it")
	}
	return f.readCSV(w)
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

func (t *Table) remark(format string, args ...any) {
	t.Remarks = append(t.Remarks, fmt.Sprintf(format, args...))
}

// report adds a remark on a finding, unless its count is zero.
// wording has two verbs: one for the count of lines or rows, and one for the first instance.
func (t *Table) report(seen finding, wording string) {
	if seen.count > 0 {
		t.remark(wording, count(seen.count, t.place), seen.at(t.place))
	}
}

// nameSet hands out names that SQL can tell apart. For each, in lower case, it has the last number that was put after it.
type nameSet map[string]int

func (s nameSet) add(wanted, fallback string) string {
	wanted = strings.ReplaceAll(text.Valid(wanted), "\x00", " ")
	wanted = text.Cut(strings.Join(strings.Fields(norm.NFC.String(wanted)), " "), 300)
	wanted = cmp.Or(wanted, fallback)
	name, key := wanted, strings.ToLower(wanted)
	for s[strings.ToLower(name)] > 0 {
		s[key]++
		name = wanted + "_" + strconv.Itoa(s[key])
	}
	s[strings.ToLower(name)] = 1
	return name
}
