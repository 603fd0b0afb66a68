package sqlite

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/hostkeep/hostkeep/ports"
)

const (
	maxValueBytes = 16 << 20
	// cacheKiB is also how much is sorted at a time, which goes fastest within the processor's cache.
	cacheKiB = 1 << 10
)

// session is one instance of SQLite, for one statement.
type session struct {
	job
	conn  *sqlite3.Conn
	files *fileSystem
	// onRead, if set, is called for each column that a statement names while it is compiled.
	onRead func(table, column string)
	// denied says that the statement tried to do more than read.
	denied bool
}

// run opens main as a database, with the given URI options, and runs the query on it. setUp, if there is one, comes first.
func (j job) run(main storage, options string, setUp func(*session) error) (result ports.SQLResult, err error) {
	s := &session{job: j, files: &fileSystem{main: main, scratch: j.scratch}}
	// The binding finds a filesystem only by name, in a table of its own.
	name := fmt.Sprintf("hostkeep-%p", s.files)
	vfs.Register(name, s.files)
	defer vfs.Unregister(name)
	defer func() { err = s.explain(err) }()
	defer recoverTo(&err)

	s.conn, err = sqlite3.OpenContext(sqlite3.WithMaxMemory(j.ctx, j.query.MemoryBytes), "file:main?vfs="+name+"&"+options)
	if err != nil {
		return result, err
	}
	defer s.conn.Close()
	s.conn.SetInterrupt(j.ctx)
	s.conn.Limit(sqlite3.LIMIT_ATTACHED, 0)
	s.conn.Limit(sqlite3.LIMIT_LENGTH, maxValueBytes)
	err = errors.Join(fts5.Register(s.conn), replaceQuadraticFunctions(j.ctx, s.conn))
	if err == nil {
		err = s.conn.Exec(fmt.Sprintf("PRAGMA cache_size=-%d; PRAGMA cell_size_check=on", cacheKiB))
	}
	if err == nil && setUp != nil {
		err = setUp(s)
	}
	if err != nil {
		return result, err
	}
	return s.collect()
}

// finalize frees a statement. One that ran out of memory reports that again,
// by a panic, which must not keep the connection from being closed.
func finalize(statement *sqlite3.Stmt) {
	defer func() { _ = recover() }()
	_ = statement.Close()
}

// compile prepares the statement, if it is one statement that only reads. The authorizer
// stays on, for the statements that virtual tables compile as they run.
func (s *session) compile() (*sqlite3.Stmt, error) {
	if strings.ContainsRune(s.query.Statement, 0) { // SQLite would take it for the end.
		return nil, ports.ErrNotOneRead
	}
	if err := s.conn.SetAuthorizer(s.authorize); err != nil {
		return nil, err
	}
	statement, tail, err := s.conn.Prepare(s.query.Statement)
	if err != nil {
		return nil, err
	}
	if statement == nil || !statement.ReadOnly() || !s.isBlank(tail) {
		finalize(statement)
		return nil, ports.ErrNotOneRead
	}
	return statement, nil
}

// isBlank reports whether text holds only spaces, comments and semicolons.
func (s *session) isBlank(text string) bool {
	statement, _, err := s.conn.Prepare(text)
	finalize(statement)
	return statement == nil && err == nil
}

// authorize is asked by SQLite about each action of a statement, and allows only reading.
func (s *session) authorize(action sqlite3.AuthorizerActionCode, first, second, _, _ string) sqlite3.AuthorizerReturnCode {
	allowed := false
	switch action {
	case sqlite3.AUTH_SELECT, sqlite3.AUTH_RECURSIVE:
		allowed = true
	case sqlite3.AUTH_FUNCTION:
		allowed = !isUnboundedFunction(second)
	case sqlite3.AUTH_READ:
		allowed = true
		if s.onRead != nil {
			s.onRead(first, second)
		}
	case sqlite3.AUTH_PRAGMA:
		allowed = isReadingPragma(first, second)
		s.denied = s.denied || !allowed
	default:
		s.denied = true
	}
	if !allowed {
		return sqlite3.AUTH_DENY
	}
	return sqlite3.AUTH_OK
}

func isReadingPragma(name, argument string) bool {
	switch strings.ToLower(name) {
	case "table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo",
		"foreign_key_list", "foreign_key_check", "integrity_check", "quick_check", "function_list":
		return true
	case "user_version", "application_id", "schema_version", "data_version", "encoding",
		"page_count", "page_size", "freelist_count":
		return argument == ""
	}
	return false
}

// collect runs the statement, and gathers its rows up to the limits.
func (s *session) collect() (ports.SQLResult, error) {
	var result ports.SQLResult
	statement, err := s.compile()
	if err != nil {
		return result, err
	}
	defer finalize(statement)
	for i := range statement.ColumnCount() {
		result.Columns = append(result.Columns, statement.ColumnName(i))
	}
	room := s.query.MaxBytes
	for statement.Step() {
		if len(result.Rows) >= s.query.MaxRows || room < 0 {
			result.More = true
			break
		}
		row := make([]ports.SQLValue, len(result.Columns))
		for i := range row {
			row[i] = columnValue(statement, i, max(room, 0)+1)
			room -= len(row[i].Bytes) + 1
		}
		result.Rows = append(result.Rows, row)
	}
	return result, statement.Err()
}

func columnValue(statement *sqlite3.Stmt, column, maxBytes int) ports.SQLValue {
	clip := func(value []byte) []byte { return bytes.Clone(value[:min(len(value), maxBytes)]) }
	switch statement.ColumnType(column) {
	case sqlite3.INTEGER:
		return ports.SQLValue{Type: ports.SQLInteger, Integer: statement.ColumnInt64(column)}
	case sqlite3.FLOAT:
		return ports.SQLValue{Type: ports.SQLReal, Real: statement.ColumnFloat(column)}
	case sqlite3.TEXT:
		return ports.SQLValue{Type: ports.SQLText, Bytes: clip(statement.ColumnRawText(column))}
	case sqlite3.BLOB:
		return ports.SQLValue{Type: ports.SQLBlob, Bytes: clip(statement.ColumnRawBlob(column))}
	default:
		return ports.SQLValue{}
	}
}

// explain turns SQLite's errors into the port's.
func (s *session) explain(err error) error {
	var code sqlite3.ErrorCode
	switch {
	case err == nil:
		return nil
	case s.files.failure != nil:
		return s.files.failure
	case !errors.As(err, &code):
		return err
	case s.ctx.Err() != nil:
		return s.ctx.Err()
	case s.denied || code == sqlite3.READONLY:
		return ports.ErrNotOneRead
	case code == sqlite3.TOOBIG:
		return ports.ErrSQLMemory
	case code == sqlite3.CORRUPT || code == sqlite3.NOTADB:
		return ports.ErrDamaged
	}
	message := strings.TrimPrefix(err.Error(), "sqlite3: ")
	return &ports.SQLError{Message: strings.TrimPrefix(message, "SQL logic error: ")}
}
