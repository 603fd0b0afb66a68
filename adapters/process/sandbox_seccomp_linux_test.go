//go:build amd64 || arm64

package process

import (
	"errors"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/ports"
)

// A recent kernel would hide the difference, so the filter is told that it has an old one.
func TestASharedNetworkOnAnOldKernelAllowsNoDatagramPair(t *testing.T) {
	if !seccompAvailable() {
		t.Skip("this kernel has no seccomp")
	}
	for landlock, want := range map[int]error{landlockScopes - 1: unix.EACCES, landlockScopes: nil} {
		result := make(chan error)
		go func() {
			runtime.LockOSThread() // The filter binds this thread, which ends with the goroutine.
			s := &spec{Level: ports.ConfinementFull, Sandbox: ports.Sandbox{Network: true}}
			if err := errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), filterCalls(s, landlock)); err != nil {
				t.Error(err)
			}
			pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
			if err == nil {
				err = errors.Join(unix.Close(pair[0]), unix.Close(pair[1]))
			}
			result <- err
		}()
		if err := <-result; !errors.Is(err, want) {
			t.Errorf("with Landlock %d got %v, want %v", landlock, err, want)
		}
	}
}
