package doctor

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// wallCase is a fixture.T for use outside a test. It gathers what one case of [Walls] reports.
type wallCase struct {
	ctx      context.Context
	cleanups []func()

	mu       sync.Mutex
	faults   []string
	notTried string
}

// runCase runs a case. As in a test, a fatal fault or a skip ends the case's goroutine.
func runCase(ctx context.Context, name string, run func(*wallCase)) Finding {
	t := &wallCase{ctx: ctx}
	inGoroutine := func(work func()) {
		var done sync.WaitGroup
		done.Go(work)
		done.Wait()
	}
	inGoroutine(func() { run(t) })
	for _, cleanup := range slices.Backward(t.cleanups) {
		inGoroutine(cleanup)
	}
	switch {
	case len(t.faults) > 0:
		return Finding{Broken, "walls", name + "\n" + strings.Join(t.faults[:min(len(t.faults), 3)], "\n"), ""}
	case t.notTried != "":
		return Finding{NotTried, "walls", name + ": " + t.notTried, ""}
	}
	return Finding{Fine, "walls", name, ""}
}

func (t *wallCase) Helper()                  {}
func (t *wallCase) Context() context.Context { return t.ctx }
func (t *wallCase) Cleanup(cleanup func())   { t.cleanups = append(t.cleanups, cleanup) }
func (t *wallCase) Error(args ...any)        { t.Errorf("%s", fmt.Sprint(args...)) }
func (t *wallCase) Fatal(args ...any)        { t.Fatalf("%s", fmt.Sprint(args...)) }

func (t *wallCase) Errorf(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.faults = append(t.faults, fmt.Sprintf(format, args...))
}

func (t *wallCase) Fatalf(format string, args ...any) {
	t.Errorf(format, args...)
	runtime.Goexit()
}

func (t *wallCase) Skipf(format string, args ...any) {
	t.notTried = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func (t *wallCase) TempDir() string {
	folder, err := os.MkdirTemp("", "hostkeep-walls-")
	t.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	return folder
}

func (t *wallCase) must(err error) {
	if err != nil {
		t.Fatal(err)
	}
}
