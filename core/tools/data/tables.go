package data

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/contenthash"
	"github.com/hostkeep/hostkeep/core/internal/filetype"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/data/internal/table"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	maxNotes     = 20
	maxNoteBytes = 600
)

// cacheKey is all that a file's tables depend on.
type cacheKey struct {
	content uint64
	options table.Options
}

// askTables answers for a CSV, JSON or XLSX file. It parses the file again only if the cache lacks a sheet that is needed.
func (t tool) askTables(ctx context.Context, call *core.Call, file *project.File, query ports.SQLQuery, args queryArgs) (core.Answer, error) {
	if file.Info().Size > maxTableFileBytes {
		return core.Answer{}, refusal.New(refusal.TooLarge,
			"only a SQLite database may be larger than %d GiB; search_text can still look into a text file", maxTableFileBytes>>30)
	}
	if kind := filetype.Of(file.Info().Name, file); kind.IsDocument() && kind != filetype.Workbook {
		return core.Answer{}, kind.NotText(call.Offers)
	}
	content, err := contenthash.Read(ctx, file, file.Info().Size)
	if err != nil {
		return core.Answer{}, err
	}
	key := cacheKey{content: content.Sum, options: table.Options{Name: file.Info().Name, Encoding: args.Encoding}}
	if args.Decimal != "" {
		key.options.Decimal = args.Decimal[0]
	}
	wantSheet := func(name string) bool {
		// A statement doubles a quote in a name, so only the part before the first one is looked for.
		name, _, _ = strings.Cut(strings.NewReplacer("'", `"`, "`", `"`).Replace(name), `"`)
		return query.Statement == "" || strings.Contains(strings.ToLower(query.Statement), strings.ToLower(name))
	}
	loaded, _ := t.cache.Get(key)
	if earlier := loaded; earlier == nil || slices.ContainsFunc(earlier.Unread, wantSheet) {
		loaded, err = table.Read(ctx, content, file.Info().Size, key.options, func(name string) bool {
			return wantSheet(name) || earlier != nil && !slices.Contains(earlier.Unread, name)
		})
		if err := cmp.Or(content.Err(), err); err != nil {
			return core.Answer{}, err
		}
	}
	if !call.Client.Transient {
		// It is measured last, when it has grown by the columns that the statement reads.
		defer func() { t.cache.Put(key, loaded, loaded.Bytes()) }()
	}
	if query.Statement == "" {
		return describe(ctx, loaded.Tables, call.Redactor(), query.MaxBytes)
	}
	return t.run(ctx, loaded.Tables, call.Redactor(), query)
}

// run answers a statement, with notes on just the tables and columns that it reads.
func (t tool) run(ctx context.Context, tables []*table.Table, redactor redact.Redactor, query ports.SQLQuery) (core.Answer, error) {
	var notes []string
	var offered []ports.SQLTable
	for _, found := range tables {
		load := func(wanted []int) (columns []ports.SQLColumn, _ error) {
			notes = append(notes, tableNotes(found)...)
			for _, i := range wanted {
				about, values, err := found.Load(ctx, i)
				if err != nil {
					return nil, err
				}
				for _, remark := range about.Remarks {
					notes = append(notes, fmt.Sprintf("column %q %s", found.Columns[i], remark))
				}
				columns = append(columns, values)
			}
			return columns, nil
		}
		offered = append(offered, ports.SQLTable{Name: found.Name, Columns: found.Columns, Rows: found.Rows(), Load: load})
	}
	result, err := t.engine.QueryTables(ctx, offered, query)
	if err != nil {
		return core.Answer{}, withHint(err, outline(tables))
	}
	return withNotes(render(result, redactor, query.MaxBytes), notes), nil
}

func tableNotes(found *table.Table) []string {
	return append([]string{fmt.Sprintf("table %q is %s; rows: %d", found.Name, found.Format, found.Rows())}, found.Remarks...)
}

func withNotes(answer core.Answer, notes []string) core.Answer {
	for _, note := range notes[:min(len(notes), maxNotes)] {
		answer = answer.Note("%s", text.Cut(note, maxNoteBytes))
	}
	if len(notes) > maxNotes {
		answer = answer.Note("%d more notes were left out; select fewer columns, or leave sql out to see each column's",
			len(notes)-maxNotes)
	}
	return answer
}

// describe answers with the schema of a file that has none of its own.
func describe(ctx context.Context, tables []*table.Table, redactor redact.Redactor, budget int) (core.Answer, error) {
	schema := ports.SQLResult{Columns: []string{"table", "column", "type", "example", "remark"}}
	types := [...]string{ports.SQLInteger: "INTEGER", ports.SQLReal: "REAL", ports.SQLText: "TEXT"}
	var notes []string
	for _, found := range tables {
		notes = append(notes, tableNotes(found)...)
		for place, name := range found.Columns {
			column, err := found.Describe(ctx, place)
			if err != nil {
				return core.Answer{}, err
			}
			row := make([]ports.SQLValue, len(schema.Columns))
			example := text.Cut(redactor.Whole(column.Example), 60)
			for i, value := range []string{found.Name, name, types[column.Type], example, strings.Join(column.Remarks, ". It ")} {
				if value != "" {
					row[i] = ports.SQLValue{Type: ports.SQLText, Bytes: []byte(value)}
				}
			}
			schema.Rows = append(schema.Rows, row)
		}
	}
	return withNotes(render(schema, redactor, budget), notes), nil
}

// outline names the tables and columns that a statement could have meant.
func outline(tables []*table.Table) string {
	var parts []string
	for _, found := range tables {
		var names []string
		for _, column := range found.Columns {
			names = append(names, strconv.Quote(column))
		}
		parts = append(parts, fmt.Sprintf("table %q (%s) has %s", found.Name, found.Format, strings.Join(names, ", ")))
	}
	return text.Cut(strings.Join(parts, "; "), maxNoteBytes) + "; leave sql out to see every table and column"
}
