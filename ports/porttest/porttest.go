// Package porttest holds a conformance suite for each port. Hostkeep's own
// adapters pass them, and so should yours:
//
//	func TestConformance(t *testing.T) {
//		porttest.FileSystem(t, myfs.New())
//	}
//
// Each suite is a function with the name of its port, in a file of that name. [Internet] is a fake network for tests.
package porttest

import (
	"errors"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
)

// runCases runs each case as a subtest that has the name of its function, with what setUp makes for it.
func runCases[S any](t *testing.T, setUp func(*testing.T) S, cases ...func(S)) {
	for _, run := range cases {
		t.Run(fixture.NameOf(run), func(t *testing.T) { run(setUp(t)) })
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError fails the test unless err is want, which may be nil.
func wantError(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s gave %v, want %v", what, err, want)
	}
}

// eventually reports whether the condition comes true within a minute.
func eventually(condition func() bool) bool {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if condition() {
			return true
		}
	}
	return false
}
