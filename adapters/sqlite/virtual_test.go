package sqlite_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/adapters/sqlite"
	"github.com/hostkeep/hostkeep/internal/conformance/sqlfixture"
	"github.com/hostkeep/hostkeep/ports"
)

// mixedTable has NULLs, text among numbers, and equal values under different codes.
func mixedTable(random *rand.Rand, rows int) ports.SQLTable {
	integer := func(n int64) ports.SQLValue { return ports.SQLValue{Type: ports.SQLInteger, Integer: n} }
	fraction := func(n float64) ports.SQLValue { return ports.SQLValue{Type: ports.SQLReal, Real: n} }
	word := func(s string) ports.SQLValue { return ports.SQLValue{Type: ports.SQLText, Bytes: []byte(s)} }
	var all []ports.SQLColumn
	for _, values := range [][]ports.SQLValue{
		{integer(5), integer(-1), integer(5), integer(1 << 53), integer(1<<53 + 1), word("b"), {}},
		{fraction(5), fraction(0.5), fraction(-2), fraction(0.5), word("a"), {}},
		{word("5"), word("05"), word("a"), word("A"), word("a "), word("a"), word(""), word("ä"), {}},
	} {
		column := ports.SQLColumn{Type: values[0].Type, Values: len(values), Value: func(code uint32) ports.SQLValue { return values[code] }}
		for range rows {
			column.Codes = append(column.Codes, random.Uint32N(uint32(len(values))))
		}
		all = append(all, column)
	}
	return ports.SQLTable{Name: "t", Columns: []string{"i", "r", "s"}, Rows: rows, Load: func(wanted []int) (columns []ports.SQLColumn, _ error) {
		for _, i := range wanted {
			columns = append(columns, all[i])
		}
		return columns, nil
	}}
}

func TestAVirtualTableAnswersAsARealOneDoes(t *testing.T) {
	random, engine := rand.New(rand.NewPCG(7, 8)), sqlite.New(t.TempDir())
	tables := []ports.SQLTable{mixedTable(random, 40)}
	pick := func(choices string) string {
		all := strings.Split(choices, "|")
		return all[random.IntN(len(all))]
	}
	condition := func() string {
		return pick("i|r|s|s collate nocase|s collate rtrim") + pick("=|<|<=|>|>=|!=| is ") + pick("5|'5'|0.5|'a'|'a'|'A'|'a' collate nocase|null|9007199254740993|cast('5' as integer)|x'61'")
	}
	key := func() string { return pick("i|r|s|s collate nocase") + pick("| desc| nulls last") }
	for range 300 {
		where, group := pick("1|"+condition()+"|"+condition()+pick(" and | or ")+condition()), pick("i|r|s|s, i")
		statement := pick(strings.Join([]string{
			fmt.Sprintf("select rowid from t where %s order by %s, %s", where, key(), key()),
			fmt.Sprintf("select %s, count(*), total(r) from t where %s group by %[1]s order by %[1]s%[3]s", group, where, pick("| desc")),
			fmt.Sprintf("select count(distinct s), min(i), max(r) from t where %s", where),
			fmt.Sprintf("select count(*), count(b.r) from (select 1 union select 2) left join t b on %s where %s", condition(), where),
			fmt.Sprintf("select distinct %s from t where %s order by %[1]s", group, where),
		}, "|"))
		virtual, err := engine.QueryTables(t.Context(), tables, sqlfixture.Query(statement))
		copied, otherErr := engine.QueryTables(t.Context(), tables, sqlfixture.Query(statement+" -- a word such as using asks for copies"))
		if got, want := sqlfixture.Cells(virtual), sqlfixture.Cells(copied); got != want || err != nil || otherErr != nil {
			t.Errorf("%s:\n%s, %v\n%s, %v", statement, got, err, want, otherErr)
		}
	}
}

func TestAJoinGetsAnIndex(t *testing.T) {
	tables := []ports.SQLTable{mixedTable(rand.New(rand.NewPCG(1, 1)), 5)}
	for statement, want := range map[string]string{
		"select * from t a join t b on a.i = b.r":         "AUTOMATIC",
		"select * from t a, t b where lower(a.s) = b.s":   "AUTOMATIC",
		"select * from t where i = 5 and s in ('a', 'b')": "VIRTUAL TABLE",
	} {
		plan, err := sqlite.New(t.TempDir()).QueryTables(t.Context(), tables, sqlfixture.Query("explain query plan "+statement))
		if err != nil || !strings.Contains(sqlfixture.Cells(plan), want) {
			t.Errorf("%s: %s, %v", statement, sqlfixture.Cells(plan), err)
		}
	}
}
