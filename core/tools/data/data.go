// Package data has query_data: one reading SQL statement over a SQLite
// database, or over the table in a CSV, JSON or XLSX file.
//
// Start with data.go. tables.go serves files that are no database,
// through internal/table, and render.go writes the answer.
package data

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/contenthash"
	"github.com/hostkeep/hostkeep/core/internal/filetype"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/data/internal/table"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	timeLimit         = 20 * time.Second
	defaultRows       = 1000
	memoryBytes       = 256 << 20
	scratchBytes      = 4 << 30
	maxTableFileBytes = 1 << 30
	maxStatementBytes = 100_000
	// parallelQueries bounds the memory of all calls together.
	parallelQueries = 4

	databaseMagic  = "SQLite format 3\x00"
	databaseSchema = `select type, name, sql from sqlite_schema where sql is not null and name not like 'sqlite\_%' escape '\'
		order by type not in ('table', 'view'), tbl_name, name`
)

type queryArgs struct {
	Path     string `arg:"path,required"`
	SQL      string `arg:"sql" help:"One SELECT, SQLite dialect. Leave out for the schema."`
	Limit    int    `arg:"limit" help:"Most rows; default 1000."`
	Encoding string `arg:"encoding" help:"If not UTF-8 or UTF-16, e.g. windows-1252."`
	Decimal  string `arg:"decimal" help:"Decimal mark (. or ,) where 1,234 is ambiguous."`
}

type tool struct {
	engine  ports.SQL
	running *semaphore.Weighted
	cache   *contenthash.Cache[cacheKey, *table.File]
}

// Tool returns query_data.
func Tool(engine ports.SQL) core.Tool {
	cache := &contenthash.Cache[cacheKey, *table.File]{MaxBytes: 256 << 20, MaxEntries: 16, Idle: 15 * time.Minute}
	return core.Reader(core.Spec{
		Name: "query_data",
		Description: "Run read-only SQL on a SQLite database (also one in use), " +
			"or on a CSV, TSV, JSON, JSON Lines or XLSX file as table data. Answers in CSV.",
	}, tool{engine, semaphore.NewWeighted(parallelQueries), cache}.call)
}

func (t tool) call(ctx context.Context, call *core.Call, args queryArgs) (core.Answer, error) {
	path, err := call.Path(args.Path)
	if err := cmp.Or(err, args.check()); err != nil {
		return core.Answer{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	file, err := call.Project.Open(path)
	if err != nil {
		return core.Answer{}, err
	}
	defer file.Close()
	database, weight := filetype.StartsWith(file, databaseMagic), int64(1)
	if !database {
		// A table is read into memory, so a large one takes the place of several queries.
		weight = min(1+file.Info().Size/memoryBytes, parallelQueries)
	}
	if t.running.Acquire(ctx, weight) != nil {
		return core.Answer{}, refusal.New(refusal.Busy, "other queries were running all the while; try again")
	}
	defer t.running.Release(weight)

	query := ports.SQLQuery{
		Statement: strings.TrimSpace(args.SQL), MaxRows: cmp.Or(args.Limit, defaultRows), MaxBytes: call.Limits.AnswerBytes,
		MemoryBytes: memoryBytes, ScratchBytes: scratchBytes,
	}
	var answer core.Answer
	if database {
		answer, err = t.askDatabase(ctx, file, query, call.Redactor())
	} else {
		answer, err = t.askTables(ctx, call, file, query, args)
	}
	return answer, explain(err)
}

func (a queryArgs) check() error {
	switch {
	case a.Limit < 0:
		return refusal.New(refusal.InvalidArgument, "limit cannot be negative; leave it out for the default")
	case a.Decimal != "" && a.Decimal != "." && a.Decimal != ",":
		return refusal.New(refusal.InvalidArgument, `decimal is "." or ","`)
	case len(a.SQL) > maxStatementBytes:
		return refusal.New(refusal.TooLarge, "sql is longer than %d bytes; ask in several statements", maxStatementBytes)
	}
	return nil
}

func (t tool) askDatabase(ctx context.Context, file *project.File, query ports.SQLQuery, redactor redact.Redactor) (core.Answer, error) {
	query.Statement = cmp.Or(query.Statement, databaseSchema)
	result, err := t.engine.QueryDatabase(ctx, databaseFiles(file), query)
	if err != nil {
		return core.Answer{}, withHint(err, "leave sql out to see the schema")
	}
	return render(result, redactor, query.MaxBytes), nil
}

// databaseFiles opens a database, its log and its journal through the handle of their folder, under the project's rules.
func databaseFiles(file *project.File) ports.Database {
	return func(suffix string) (opened ports.File, err error) {
		entry, err := file.Place.Sibling(file.Info().Name + suffix)
		if err == nil {
			opened, err = entry.Open()
		}
		switch {
		case refusal.Is(err, refusal.Busy):
			return nil, ports.ErrBusy
		case suffix != "" && refusal.Is(err, refusal.NotFound, refusal.InvalidPath): // A name can be too long for a suffix.
			return nil, fs.ErrNotExist
		}
		return opened, err
	}
}

// withHint turns an error in the statement into a refusal. The hint is given if the statement names something that is not there.
func withHint(err error, hint string) error {
	fault, ok := errors.AsType[*ports.SQLError](err)
	if !ok {
		return err
	}
	if !strings.HasPrefix(fault.Message, "no such table") && !strings.HasPrefix(fault.Message, "no such column") {
		hint = "correct the statement, which is in SQLite's dialect"
	}
	return refusal.New(refusal.InvalidArgument, "%s; %s", quote.Name(text.Cut(fault.Message, 300)), hint)
}

// explain turns the engine's errors into refusals.
func explain(err error) error {
	switch {
	case errors.Is(err, ports.ErrNotOneRead):
		return refusal.New(refusal.InvalidArgument,
			"sql must be one statement that only reads this file, such as SELECT, WITH … SELECT or PRAGMA table_info")
	case errors.Is(err, ports.ErrSQLMemory):
		return refusal.New(refusal.TooLarge,
			"the statement needs more than %d MiB of memory, or a single value is too long; "+
				"select less, or only length() of a large value", memoryBytes>>20)
	case errors.Is(err, ports.ErrSQLScratch):
		return refusal.New(refusal.TooLarge,
			"the statement needs more than %d GiB of temporary storage; sort or group fewer rows and columns", scratchBytes>>30)
	case errors.Is(err, ports.ErrDamaged):
		return refusal.New(refusal.Failed,
			"the database is damaged or cut short where this statement reads it; PRAGMA integrity_check may say more")
	case errors.Is(err, ports.ErrUnsettled):
		return refusal.New(refusal.Busy,
			"another program changed the database during every attempt to read it; "+
				"try again, or with a statement that reads less; a database with journal_mode=WAL is rarely this busy")
	case errors.Is(err, context.DeadlineExceeded):
		return refusal.New(refusal.Timeout,
			"the query did not end within %s; read fewer rows and columns, or check its joins and recursion", timeLimit)
	}
	return err
}
