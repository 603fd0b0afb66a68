package sqlite_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hostkeep/hostkeep/adapters/sqlite"
	"github.com/hostkeep/hostkeep/internal/conformance/sqlfixture"
)

func TestLikeAndGlobAgreeWithSQLite(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // a seeded sample
	words := func(letters string, longest int) string {
		rows, from := []string{"(null)", "(12)", "('a' || char(0) || 'b')"}, []rune(letters)
		for range 300 {
			word := make([]rune, random.IntN(longest+1))
			for i := range word {
				word[i] = from[random.IntN(len(from))]
			}
			rows = append(rows, "('"+string(word)+"')")
		}
		return strings.Join(rows, ",")
	}
	for calls, letters := range map[string][2]string{
		`quote(a like b) || quote(a like b escape '\') || quote(a like b escape '%') || quote(a like b escape '_')`: {"aAbäÄ%_\\@`", "aAbä%%%__\\@"},
		`quote(a glob b)`: {"aAbcä]-^[", "acä***?[[]]-^"},
	} {
		path := filepath.Join(t.TempDir(), "app.db")
		program(t, path, fmt.Sprintf(`create table t as select a, b, %s as original from (select l.column1 as a, r.column1 as b from (values %s) l,
			(values %s, ('[a-c]*'), ('*[^]a-]'), ('[]-b]*'), ('[a-b-ä]*')) r union all values (x'61', 'a'), ('a', x'61'))`, calls, words(letters[0], 4), words(letters[1], 6)))
		if got := ask(t, sqlfixture.DatabaseAt(path), "select a, b, original, "+calls+" from t where original != "+calls); got != "" {
			t.Errorf("they differ: %s", got)
		}
		if got := ask(t, sqlfixture.DatabaseAt(path), "select count(*) > 1000 from t where instr(original, '1')"); got != "1" {
			t.Errorf("too few samples match in %s", calls)
		}
	}
}

func TestRegexpMatchesShortAndLongTexts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.db")
	program(t, path, `create table t(a); insert into t values ('Error 42'), (hex(zeroblob(1000)) || 'Error 7'), ('error'), (null)`)
	if got := ask(t, sqlfixture.DatabaseAt(path), `select a regexp 'Error \d+$', regexpi('^ERROR', a) from t`); got != "1,1;1,0;0,1;null,null" {
		t.Errorf("got %q", got)
	}
}

// impatient is a context that ends once it has been asked often enough whether it has.
type impatient struct {
	context.Context
	cancel context.CancelFunc
	asked  atomic.Int64
}

func (c *impatient) Err() error {
	if c.asked.Add(1) > 500 {
		c.cancel()
	}
	return c.Context.Err()
}

// On a longer text each of these would run for minutes or days. One that never looks at its context gives an answer here.
func TestACostlyMatchStopsWithItsCall(t *testing.T) {
	const text = "hex(zeroblob(5000))"
	for call, want := range map[string]error{
		text + " like '%' || hex(zeroblob(490)) || 'x'": context.Canceled,
		text + " glob '*' || hex(zeroblob(490)) || 'x'": context.Canceled,
		text + " regexp '(0?){99}x'":                    context.Canceled,
		"regexpi('(0?){99}x', " + text + ")":            context.Canceled,
		text + " like '%x'":                             nil,
	} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := sqlite.New(t.TempDir()).QueryTables(&impatient{Context: ctx, cancel: cancel}, nil, sqlfixture.Query("select "+call))
		if cancel(); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", call, err, want)
		}
	}
}
