// Package sqlite runs untrusted, reading SQL on SQLite, translated to Go.
//
// SQLite never sees a path. Each statement gets an instance of its own, whose
// whole filesystem is one database, served from held handles, and nameless
// scratch files.
//
// Start with engine.go and session.go, which decides what a statement may do. functions.go and patterns.go replace
// the functions that cannot be interrupted, and filesystem.go and scratch.go are all that SQLite can reach.
// live.go, wal.go and journal.go read a database that is in use. tables.go, virtual.go and selection.go serve
// the caller's tables.
package sqlite

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hostkeep/hostkeep/ports"
)

const (
	// parallelStatements bounds the memory and storage of all statements together.
	parallelStatements = 4
	// gracePeriod is how long a statement gets to notice that its context has ended.
	gracePeriod = time.Second
)

// Engine implements [ports.SQL]. It keeps nothing between statements, and needs no closing.
type Engine struct {
	scratchFolder string
	slots         *semaphore.Weighted
}

// New returns an engine that spills large sorts and tables into scratchFolder,
// which should be private. It is made when first needed, and keeps no file.
func New(scratchFolder string) *Engine {
	return &Engine{scratchFolder: scratchFolder, slots: semaphore.NewWeighted(parallelStatements)}
}

// QueryDatabase implements [ports.SQL].
func (e *Engine) QueryDatabase(ctx context.Context, database ports.Database, query ports.SQLQuery) (ports.SQLResult, error) {
	return e.supervise(ctx, query, func(j job) (ports.SQLResult, error) { return j.queryLive(database) })
}

// QueryTables implements [ports.SQL].
func (e *Engine) QueryTables(ctx context.Context, tables []ports.SQLTable, query ports.SQLQuery) (ports.SQLResult, error) {
	return e.supervise(ctx, query, func(j job) (ports.SQLResult, error) { return j.queryTables(tables) })
}

// job is one query, with the time and the temporary storage that it may use.
type job struct {
	ctx     context.Context
	query   ports.SQLQuery
	scratch *scratch
}

// supervise runs work in a goroutine of its own, because SQLite notices an interruption only between the steps of a
// statement, and one step can be long. Work that is left behind keeps its slot, and opens or loads nothing more.
func (e *Engine) supervise(ctx context.Context, query ports.SQLQuery, work func(job) (ports.SQLResult, error)) (ports.SQLResult, error) {
	if err := e.slots.Acquire(ctx, 1); err != nil {
		return ports.SQLResult{}, err
	}
	var result ports.SQLResult
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer e.slots.Release(1)
		defer recoverTo(&err)
		result, err = work(job{ctx, query, &scratch{folder: e.scratchFolder, left: query.ScratchBytes}})
	}()
	select {
	case <-done:
		return result, err
	case <-ctx.Done():
	}
	select {
	case <-done:
		return result, err
	case <-time.After(gracePeriod):
		return ports.SQLResult{}, ctx.Err()
	}
}

// recoverTo is deferred, and turns a panic into an error. The binding
// panics when its heap is full, with a value that only its text identifies.
func recoverTo(failure *error) {
	cause := recover()
	if err, ok := cause.(error); ok && err.Error() == "sqlite3: out of memory" {
		*failure = ports.ErrSQLMemory
	} else if cause != nil {
		*failure = fmt.Errorf("SQLite failed: %v", cause)
	}
}
