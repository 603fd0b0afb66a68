package sqlite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/hostkeep/hostkeep/ports"
)

// queryTables serves the caller's columns as virtual tables. A statement that looks rows up gets copies
// instead, because SQLite indexes only real tables by itself, and a join would otherwise be quadratic.
func (j job) queryTables(tables []ports.SQLTable) (ports.SQLResult, error) {
	main := j.scratch.newFile()
	defer main.Close()
	return j.run(main, "_pragma=journal_mode(off)", func(s *session) error {
		// The transaction is never committed, so what fits the cache never reaches the disk.
		if err := s.conn.Exec("BEGIN"); err != nil {
			return err
		}
		needs, err := s.findNeeds(tables)
		if err != nil {
			return err
		}
		for _, table := range tables {
			if err := s.provide(table, needs); err != nil {
				return err
			}
		}
		return nil
	})
}

// needs is what a statement takes from the tables.
type needs struct {
	// reads has each column that is read, after its table's name in lower case. The column "" means the table itself.
	reads map[[2]string]bool
	// everything says that any column may be read, and copies that the tables must be real ones.
	everything, copies bool
}

// findNeeds compiles the statement against tables that have no data yet, and records what it asks for.
func (s *session) findNeeds(tables []ports.SQLTable) (needs, error) {
	words := strings.FieldsFunc(strings.ToLower(s.query.Statement), func(r rune) bool { return r < 'a' || r > 'z' })
	// The authorizer is not asked about the columns that only such a join compares, or that a schema shows.
	everything := slices.ContainsFunc(words, func(word string) bool {
		return word == "natural" || word == "using" || word == "pragma" || word == "sqlite"
	})
	found := needs{reads: map[[2]string]bool{}, everything: everything, copies: everything}
	for _, table := range tables {
		outline := newVirtualTable(table, func() { found.copies = true })
		if err := outline.register(s.conn, table.Name); err != nil {
			return found, err
		}
	}
	s.onRead = func(table, column string) {
		table = strings.ToLower(table)
		found.reads[[2]string{table, ""}] = true
		found.reads[[2]string{table, column}] = true
	}
	statement, err := s.compile()
	s.onRead = nil
	if err != nil {
		return found, err
	}
	finalize(statement)
	return found, s.conn.SetAuthorizer(nil)
}

// provide loads what the statement reads of a table, and puts it under the table's name.
func (s *session) provide(table ports.SQLTable, needs needs) error {
	isRead := func(column string) bool {
		return needs.everything || needs.reads[[2]string{strings.ToLower(table.Name), column}]
	}
	if !isRead("") {
		return nil
	}
	var wanted []int
	var names []string
	for i, name := range table.Columns {
		if isRead(name) {
			wanted = append(wanted, i)
			names = append(names, sqlite3.QuoteIdentifier(name))
		}
	}
	columns, err := table.Load(wanted)
	if err != nil {
		return err
	}
	loaded := newVirtualTable(table, func() {})
	for place, i := range wanted {
		loaded.columns[i] = columns[place]
	}
	if !needs.copies {
		return loaded.register(s.conn, table.Name)
	}
	source := fmt.Sprintf("source_%p", loaded)
	if err := loaded.register(s.conn, source); err != nil {
		return err
	}
	into, from := strings.Join(names, ","), strings.Join(names, ",")
	if len(names) == 0 { // Only the number of rows matters.
		into, from = sqlite3.QuoteIdentifier(table.Columns[0]), "NULL"
	}
	fill := fmt.Sprintf("INSERT OR FAIL INTO %s(%s) SELECT %s FROM %s", sqlite3.QuoteIdentifier(table.Name), into, from, source)
	return s.conn.Exec(loaded.definition() + "; " + fill)
}
