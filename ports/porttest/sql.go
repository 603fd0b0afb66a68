package porttest

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/internal/conformance/sqlfixture"
	"github.com/hostkeep/hostkeep/ports"
)

// SQL checks an adapter against the contract of [ports.SQL]. build makes a
// SQLite database at path by running script.
func SQL(t *testing.T, engine ports.SQL, build func(t *testing.T, path, script string)) {
	folder := t.TempDir()
	path := filepath.Join(folder, "app.db")
	build(t, path, `create table t(id integer, name text); insert into t values (1, 'one'), (2, 'two')`)
	for name, ask := range map[string]asker{
		"Database": func(ctx context.Context, query ports.SQLQuery) (ports.SQLResult, error) {
			return engine.QueryDatabase(ctx, sqlfixture.DatabaseAt(path), query)
		},
		"Tables": func(ctx context.Context, query ports.SQLQuery) (ports.SQLResult, error) {
			return engine.QueryTables(ctx, []ports.SQLTable{sampleTable("t")}, query)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Run("AnswersReadingStatements", ask.answersReadingStatements)
			t.Run("RefusesAllButOneRead", func(t *testing.T) { ask.refusesAllButOneRead(t, folder) })
			t.Run("NamesAFaultInTheStatement", ask.namesAFault)
			t.Run("EndsAResultAtItsLimits", ask.endsAResultAtItsLimits)
			t.Run("BoundsMemoryAndScratch", ask.boundsMemoryAndScratch)
			t.Run("EndsWithItsContext", ask.endsWithItsContext)
		})
	}
	t.Run("JoinsTablesOnColumnsThatAreNotSelected", func(t *testing.T) {
		tables := []ports.SQLTable{sampleTable("a"), sampleTable("b")}
		for _, join := range []string{"a natural join b", "a join b using (id)", "a, b using/**/(name)", "a join b on a.id = b.id"} {
			result, err := engine.QueryTables(t.Context(), tables, sqlfixture.Query("select count(*) from "+join))
			if got := sqlfixture.Cells(result); err != nil || got != "2" {
				t.Errorf("%s: %q, %v", join, got, err)
			}
		}
	})
	everything := sqlfixture.Query("select * from t")
	t.Run("PassesOnTheCallersErrors", func(t *testing.T) {
		mine, table := errors.New("mine"), sampleTable("t")
		table.Load = func([]int) ([]ports.SQLColumn, error) { return nil, mine }
		_, err := engine.QueryTables(t.Context(), []ports.SQLTable{table}, everything)
		wantError(t, "a failing Load", err, mine)
		refuseLog := func(suffix string) (ports.File, error) {
			if suffix == "-wal" {
				return nil, mine
			}
			return sqlfixture.DatabaseAt(path)(suffix)
		}
		_, err = engine.QueryDatabase(t.Context(), refuseLog, everything)
		wantError(t, "a log that may not be opened", err, mine)
	})
	t.Run("ReportsDamage", func(t *testing.T) {
		broken := filepath.Join(t.TempDir(), "broken.db")
		succeed(t, os.WriteFile(broken, []byte("SQLite format 3\x00"+strings.Repeat("x", 5000)), 0o600))
		_, err := engine.QueryDatabase(t.Context(), sqlfixture.DatabaseAt(broken), everything)
		wantError(t, "a broken file", err, ports.ErrDamaged)
	})
}

func sampleTable(name string) ports.SQLTable {
	values := [][]ports.SQLValue{
		{{Type: ports.SQLInteger, Integer: 1}, {Type: ports.SQLInteger, Integer: 2}},
		{{Type: ports.SQLText, Bytes: []byte("one")}, {Type: ports.SQLText, Bytes: []byte("two")}},
	}
	return ports.SQLTable{Name: name, Columns: []string{"id", "name"}, Rows: 2, Load: func(wanted []int) (columns []ports.SQLColumn, _ error) {
		for _, i := range wanted {
			value := func(code uint32) ports.SQLValue { return values[i][code] }
			columns = append(columns, ports.SQLColumn{Type: values[i][0].Type, Codes: []uint32{0, 1}, Values: 2, Value: value})
		}
		return columns, nil
	}}
}

const endless = "with recursive n(i) as (select 1 union all select i + 1 from n) "

// asker runs a query on a table t, from a database or from memory.
type asker func(context.Context, ports.SQLQuery) (ports.SQLResult, error)

func (ask asker) answersReadingStatements(t *testing.T) {
	for statement, want := range map[string]string{
		"select * from t":                               "1,one;2,two",
		"select count(*) from T":                        "2",
		"select NAME from t where id = '2'; -- the end": "two",
		"select rowid from main.t;;":                    "1;2",
		"select null, 1.5, x'41', ''":                   "null,1.5,blob A,",
		"select name from pragma_table_info('t')":       "id;name",
		"pragma user_version":                           "0",
		"select value from json_each('[3,4]')":          "3;4",
		"select 'drop table t; --'":                     "drop table t; --",
	} {
		result, err := ask(t.Context(), sqlfixture.Query(statement))
		if got := sqlfixture.Cells(result); err != nil || got != want || result.More {
			t.Errorf("%s: %q, %v; want %q", statement, got, err, want)
		}
	}
	result, err := ask(t.Context(), sqlfixture.Query("select id as n, name from t where 0"))
	if err != nil || !slices.Equal(result.Columns, []string{"n", "name"}) {
		t.Errorf("the columns of no rows: %q, %v", result.Columns, err)
	}
}

func (ask asker) refusesAllButOneRead(t *testing.T, folder string) {
	before, other := folderContent(t, folder), filepath.Join(folder, "other.db")
	for _, statement := range []string{
		"", "-- nothing", "delete from t", "update t set id = 0", "with x as (select 1, 2) insert into t select * from x",
		"select 1; drop table t", "select 1; select 2", "select 1\x00; drop table t", "select 1; pragma hard_heap_limit = 1",
		"create temp table x(a)", "begin", "savepoint s", "analyze", "reindex; select 1", "vacuum",
		"pragma user_version = 7", "pragma journal_mode = wal", "pragma writable_schema = on", "pragma temp_store = memory",
		"attach '" + other + "' as o", "attach 'file:" + other + "?vfs=os' as o", "attach ':memory:' as m", "vacuum into '" + other + "'",
	} {
		_, err := ask(t.Context(), sqlfixture.Query(statement))
		wantError(t, strconv.Quote(statement), err, ports.ErrNotOneRead)
	}
	for _, call := range []string{"load_extension('x')", "readfile('x')", "writefile('" + other + "', 'x')"} {
		if _, err := ask(t.Context(), sqlfixture.Query("select "+call)); err == nil {
			t.Errorf("%s ran", call)
		}
	}
	if !maps.Equal(folderContent(t, folder), before) {
		t.Error("the database's folder changed")
	}
}

func folderContent(t *testing.T, folder string) map[string]string {
	entries, err := os.ReadDir(folder)
	content := map[string]string{}
	for _, entry := range entries {
		data, readErr := os.ReadFile(filepath.Join(folder, entry.Name()))
		content[entry.Name()], err = string(data), errors.Join(err, readErr)
	}
	succeed(t, err)
	return content
}

func (ask asker) namesAFault(t *testing.T) {
	_, err := ask(t.Context(), sqlfixture.Query("select absent from t"))
	if fault, ok := errors.AsType[*ports.SQLError](err); !ok || !strings.Contains(fault.Message, "absent") {
		t.Errorf("got %v", err)
	}
}

func (ask asker) endsAResultAtItsLimits(t *testing.T) {
	query := sqlfixture.Query(endless + "select i from n")
	query.MaxRows = 3
	if result, err := ask(t.Context(), query); err != nil || sqlfixture.Cells(result) != "1;2;3" || !result.More {
		t.Errorf("three rows of many: %+v, %v", result, err)
	}
	query.Statement += " limit 3"
	if result, err := ask(t.Context(), query); err != nil || result.More {
		t.Errorf("three rows of three: %+v, %v", result, err)
	}
	query = sqlfixture.Query(endless + "select hex(zeroblob(1e6)), hex(zeroblob(1e6)) from n")
	result, err := ask(t.Context(), query)
	if size := len(sqlfixture.Cells(result)); err != nil || !result.More || size <= query.MaxBytes || size > query.MaxBytes+100 {
		t.Errorf("long values: %d bytes, more %v, %v", size, result.More, err)
	}
}

func (ask asker) boundsMemoryAndScratch(t *testing.T) {
	for statement, want := range map[string]error{
		"select hex(randomblob(900000000))":                                           ports.ErrSQLMemory,
		"select max(" + strings.Repeat("hex(zeroblob(4e6 + id)), ", 20) + "1) from t": ports.ErrSQLMemory,
		endless + "select count(distinct i || hex(zeroblob(1e4))) from n":             ports.ErrSQLScratch,
		endless + "select i, hex(zeroblob(1e4 + i % 2)) from n order by -i":           ports.ErrSQLScratch,
	} {
		query := sqlfixture.Query(statement)
		query.ScratchBytes = 4 << 20
		_, err := ask(t.Context(), query)
		wantError(t, statement, err, want)
	}
	some := strings.Replace(endless, "from n", "from n limit 2000", 1)
	query := sqlfixture.Query(some + "select i, hex(zeroblob(1e4 + i % 2)) from n order by -i")
	query.MemoryBytes = 32 << 20
	if result, err := ask(t.Context(), query); err != nil || !strings.HasPrefix(sqlfixture.Cells(result), "2000,") {
		t.Errorf("a sort larger than memory: %v", err)
	}
}

func (ask asker) endsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := ask(ctx, sqlfixture.Query(endless+"select count(*) from n"))
	wantError(t, "an endless count", err, context.DeadlineExceeded)
}
