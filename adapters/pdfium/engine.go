// Package pdfium implements [ports.PDFEngine] with PDFium, compiled to WebAssembly.
//
// The engine runs in worker processes, which are confined where the system can
// confine. Each document gets a fresh instance with no filesystem, and asks for
// its bytes over a pipe. A worker is the running binary, started again: importing
// this package is all that takes, as its initializer takes over before main can run.
//
// Start with engine.go and worker.go, which run in Hostkeep. wire.go has the messages
// between the two sides. serve.go, text.go and annotations.go run in the worker.
package pdfium

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	maxWorkers = 4
	// idleTime lets the documents of one search share a worker.
	idleTime = 3 * time.Second
	// stepTime is for opening a document, or for one page.
	stepTime = 30 * time.Second
	// startTime has room for compiling the engine on a slow and busy machine.
	startTime = 5 * time.Minute
)

// Engine implements [ports.PDFEngine]. It starts workers when they are needed, and ends them when they are idle.
type Engine struct {
	starter  *programs.Starter
	cache    string
	stepTime time.Duration
	// binary describes the running program's file as it was at the start, or is nil.
	binary fs.FileInfo
	// slots limits the open documents. starting lets one worker start at a time, so that only one compiles.
	slots, starting *semaphore.Weighted

	alive   context.Context
	close   context.CancelFunc
	running sync.WaitGroup

	mu   sync.Mutex
	idle []*worker
}

var _ ports.PDFEngine = (*Engine)(nil)

// New returns an engine, and starts no worker yet. cache is the absolute path of a folder for
// the compiled engine, which is made when first needed. No client may be able to write there.
func New(starter *programs.Starter, cache string) *Engine {
	e := &Engine{starter: starter, cache: cache, stepTime: stepTime}
	e.slots, e.starting = semaphore.NewWeighted(int64(min(runtime.GOMAXPROCS(0), maxWorkers))), semaphore.NewWeighted(1)
	e.alive, e.close = context.WithCancel(context.Background())
	_, e.binary, _ = ownBinary() // command meets the error again
	return e
}

// Close ends the workers. No document may be opened after it.
func (e *Engine) Close() error {
	e.close()
	e.running.Wait()
	return nil
}

// Open implements [ports.PDFEngine].
func (e *Engine) Open(ctx context.Context, file io.ReaderAt, size int64) (ports.PDF, error) {
	if err := e.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	w, err := e.take(ctx)
	if err != nil {
		e.slots.Release(1)
		return nil, err
	}
	d := &document{engine: e, worker: w, ctx: ctx, file: io.NewSectionReader(file, 0, size)}
	opened, _, err := d.ask(request{Open: size})
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.pages = opened.Pages
	return d, nil
}

// take returns an idle worker, and starts one if there is none.
func (e *Engine) take(ctx context.Context) (*worker, error) {
	for {
		if w := e.takeIdle(); w != nil {
			return w, nil
		}
		if err := e.starting.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		// The start outlasts a call that gives up, so that the next call finds the engine compiled.
		started := make(chan error, 1)
		e.running.Go(func() {
			defer e.starting.Release(1)
			started <- e.start()
		})
		select {
		case err := <-started:
			if err != nil {
				return nil, err
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// takeIdle returns the worker that was used last, or nil. It drops those that have ended.
func (e *Engine) takeIdle() *worker {
	e.mu.Lock()
	defer e.mu.Unlock()
	for len(e.idle) > 0 {
		w := e.idle[len(e.idle)-1]
		e.idle = slices.Delete(e.idle, len(e.idle)-1, len(e.idle))
		if w.idleTimer.Stop() && w.alive.Err() == nil {
			return w
		}
	}
	return nil
}

// keep adds a worker to the idle ones, until idleTime has passed.
func (e *Engine) keep(w *worker) {
	e.mu.Lock()
	defer e.mu.Unlock()
	w.idleTimer = time.AfterFunc(idleTime, w.end)
	e.idle = append(e.idle, w)
}

// command describes a worker: the running program, in a sandbox that can write only the cache.
func (e *Engine) command() (ports.Command, error) {
	path, now, err := ownBinary()
	// The program may lie in a project, where a client could have put another in its place.
	if err != nil || e.binary == nil || !os.SameFile(e.binary, now) || !now.ModTime().Equal(e.binary.ModTime()) {
		return ports.Command{}, errors.New("PDFs are read again once Hostkeep is restarted, since its program has been replaced")
	}
	if err := os.MkdirAll(e.cache, 0o700); err != nil {
		return ports.Command{}, fmt.Errorf("making the PDF engine's cache: %w", err)
	}
	cache, err := filepath.EvalSymlinks(e.cache)
	command := ports.Command{
		Program: ports.Program{Path: path, Target: path}, Arguments: []string{workerArgument},
		Dir: cache, Env: e.starter.Environment(), Sandbox: e.starter.Sandbox(), NoElevation: true,
	}
	if command.Sandbox != nil {
		command.Sandbox.ExactReads, command.Sandbox.Writes = []string{path}, []string{cache}
	}
	return command, err
}

func ownBinary() (path string, info fs.FileInfo, err error) {
	if path, err = os.Executable(); err != nil {
		return "", nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	// Unlike os.Stat, a handle fixes the file's identity on Windows too.
	info, err = file.Stat()
	return path, info, err
}
