package find

import (
	"context"
	"fmt"
	"io/fs"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	maxScanners = 8
	// At most maxPending batches wait, each of up to maxWeight, where a file weighs 1. That
	// bounds the folders that a search holds open, and the findings that wait their turn.
	maxPending   = 16
	maxWeight    = 96
	folderWeight = 10
)

// batch is a run of files that one scanner takes, since handing over one file costs as much as searching it.
type batch struct {
	files []project.Entry
	// holds keep the files' folders open, and lastHeld is the folder of the last one.
	holds    []func()
	lastHeld project.Path
	weight   int
	// walked is what the walk met between these files.
	walked report
	found  findings
	// panicked is what the scanner panicked with, and where.
	panicked error
	done     chan struct{}
}

// folder walks on the caller's goroutine, while scanners search the batches
// that it fills. It takes their findings in the order of the walk, so that the
// answer does not depend on which was quicker.
func (s *search) folder(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	work := make(chan *batch, maxPending)
	var scanners sync.WaitGroup
	var filling batch
	defer func() {
		stop()
		close(work)
		scanners.Wait()
		filling.release()
	}()

	fullWeight, mayWait := maxWeight, maxPending-1
	if s.scope.sequential {
		fullWeight, mayWait = 1, 0
	}
	var pending []*batch
	sent := 0
	send := func() {
		next := filling
		s.globMatched = s.globMatched || len(next.files) > 0
		filling, next.done = batch{}, make(chan struct{})
		pending = append(pending, &next)
		work <- &next
		sent++
		if sent <= min(runtime.GOMAXPROCS(0), maxScanners) {
			scanners.Go(func() { s.scanBatches(ctx, work) })
		}
	}
	err := s.scope.walk(ctx, &filling.walked, func(entry project.Entry) error {
		if entry.Kind == ports.Directory {
			filling.weight += folderWeight
		} else {
			filling.add(entry)
		}
		// The first batches are small, so that a few large logs are still searched side by side.
		if len(filling.files) == 0 || filling.weight < min(1+sent, fullWeight) {
			return nil
		}
		send()
		if !s.collect(&pending, mayWait) {
			return fs.SkipAll
		}
		return nil
	})
	// A walk that ran out of time still has findings that wait their turn.
	if (err == nil || ctx.Err() != nil) && s.report.cut == notCut {
		send()
		s.collect(&pending, 0)
	}
	return err
}

func (s *search) scanBatches(ctx context.Context, work <-chan *batch) {
	scanner := s.newScanner()
	for b := range work {
		b.scan(ctx, scanner)
		// If a goroutine has run for 10 ms and is in a system call, Go hands its work to another thread. Yielding costs less.
		runtime.Gosched()
	}
}

// collect takes the batches that are done, and waits until at most keep are pending.
// It reports whether there is room for more.
func (s *search) collect(pending *[]*batch, keep int) bool {
	if waiting := *pending; len(waiting) > keep {
		// Being woken for each batch would cost more than it gains.
		<-waiting[keep/4].done
	}
	for ; len(*pending) > 0; *pending = (*pending)[1:] {
		first := (*pending)[0]
		if len(*pending) <= keep && !first.isDone() {
			break
		}
		<-first.done
		if first.panicked != nil {
			panic(first.panicked)
		}
		s.report.add(&first.walked)
		if !s.take(&first.found) {
			return false
		}
	}
	return true
}

// spareFiles saves most of what a later search would allocate.
var spareFiles = sync.Pool{New: func() any { return new([maxWeight]project.Entry) }}

func (b *batch) add(file project.Entry) {
	if b.files == nil {
		room, _ := spareFiles.Get().(*[maxWeight]project.Entry)
		b.files = room[:0]
	}
	if folder, _ := file.Path.Split(); b.holds == nil || folder != b.lastHeld {
		b.holds, b.lastHeld = append(b.holds, file.Hold()), folder
	}
	b.files = append(b.files, file)
	b.weight++
}

func (b *batch) isDone() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

func (b *batch) scan(ctx context.Context, scanner *scanner) {
	defer close(b.done)
	defer b.release()
	defer func() {
		// The dispatcher can catch a panic only on its own goroutine.
		if cause := recover(); cause != nil {
			b.panicked = fmt.Errorf("%v\n%s", cause, debug.Stack())
		}
	}()
	for _, entry := range b.files {
		if ctx.Err() != nil || b.found.enough(&scanner.query) {
			return
		}
		//nolint:errorlint // the first two are never wrapped
		switch err := scanner.scan(ctx, entry, &b.found); err {
		case text.ErrBinary:
			b.found.report.binaries++
		case errPassedOver:
			b.found.report.documents.add(entry.Path)
		case nil:
		default:
			b.found.report.skip(entry.Path, err)
		}
	}
}

func (b *batch) release() {
	for _, release := range b.holds {
		release()
	}
	if b.files != nil {
		clear(b.files)
		spareFiles.Put((*[maxWeight]project.Entry)(b.files[:maxWeight]))
		b.files = nil
	}
}
