package porttest

import (
	"testing"

	"github.com/hostkeep/hostkeep/internal/conformance"
	"github.com/hostkeep/hostkeep/ports"
)

// FileSystem checks an adapter against the contract of [ports.FileSystem], on
// real temporary folders. A case whose fixture the system cannot make (a link,
// a pipe) is skipped with the reason; when CI is set that is a failure, except
// under Wine.
func FileSystem(t *testing.T, fsys ports.FileSystem) {
	for _, c := range conformance.Cases {
		t.Run(c.Name(), func(t *testing.T) { c.Run(t, fsys) })
	}
}
