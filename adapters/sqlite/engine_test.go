package sqlite_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"github.com/hostkeep/hostkeep/adapters/sqlite"
	"github.com/hostkeep/hostkeep/internal/conformance/sqlfixture"
	"github.com/hostkeep/hostkeep/ports"
	"github.com/hostkeep/hostkeep/ports/porttest"
)

// program opens a database as its own program would, and runs script.
func program(t *testing.T, path, script string) *sqlite3.Conn {
	t.Helper()
	conn, err := sqlite3.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if err := errors.Join(fts5.Register(conn), conn.Exec("pragma synchronous = off;"+script)); err != nil {
		t.Fatal(err)
	}
	return conn
}

func ask(t *testing.T, database ports.Database, statement string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	result, err := sqlite.New(t.TempDir()).QueryDatabase(ctx, database, sqlfixture.Query(statement))
	if err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
	return sqlfixture.Cells(result)
}

func TestConformance(t *testing.T) {
	scratch := filepath.Join(t.TempDir(), "scratch")
	porttest.SQL(t, sqlite.New(scratch), func(t *testing.T, path, script string) { program(t, path, script) })
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("the scratch folder holds %v, %v", left, err)
	}
}

func TestSearchesFullTextTables(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.db")
	program(t, path, "create virtual table notes using fts5(body); insert into notes values ('disk full'), ('all well')")
	if got := ask(t, sqlfixture.DatabaseAt(path), "select body from notes where notes match 'disk' order by rank"); got != "disk full" {
		t.Errorf("got %q", got)
	}
}

func TestReplacedFunctionsAgreeWithSQLite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.db")
	const calls = `quote(instr(a, b)) || quote(replace(a, b, 'é')) || quote(trim(a, b)) || quote(ltrim(a, b)) || quote(rtrim(a, b))`
	program(t, path, `create table v(x); insert into v values (null), (''), ('a'), ('äbaäa'), ('aä'), ('b'), (121), (1), (2.5), (x'6162'), (x'62');
		create table t as select a, b, `+calls+` as original from (select l.x as a, r.x as b from v l, v r)`)
	if got := ask(t, sqlfixture.DatabaseAt(path), "select a, b, original, "+calls+" from t where original != "+calls); got != "" {
		t.Errorf("they differ: %s", got)
	}
}

func TestLongArgumentsDoNotOutlastTheCall(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.db")
	program(t, path, "create table t(a)")
	const long, half = "hex(zeroblob(1e6))", "hex(zeroblob(5e5)) || 'x'"
	if got := ask(t, sqlfixture.DatabaseAt(path), "select instr("+long+", "+half+"), length(replace("+long+", "+half+", ''))"); got != "0,2000000" {
		t.Errorf("got %q", got)
	}
	for _, call := range []string{"trim(" + long + ", " + half + ")", long + " like '%' || " + half, "decimal_mul(1, 2)"} {
		_, err := sqlite.New(t.TempDir()).QueryDatabase(t.Context(), sqlfixture.DatabaseAt(path), sqlfixture.Query("select "+call))
		if _, ok := errors.AsType[*ports.SQLError](err); !ok {
			t.Errorf("%s: %v", call, err)
		}
	}
}

func TestAStepThatDoesNotEndIsLeftBehind(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	release := make(chan struct{})
	defer close(release)
	stuck := ports.SQLTable{Name: "t", Columns: []string{"a"}, Load: func([]int) ([]ports.SQLColumn, error) {
		cancel()
		<-release
		return nil, ctx.Err()
	}}
	_, err := sqlite.New(t.TempDir()).QueryTables(ctx, []ports.SQLTable{stuck}, sqlfixture.Query("select a from t"))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
