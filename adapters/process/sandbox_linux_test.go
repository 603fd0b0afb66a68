//go:build amd64 || arm64

package process_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/adapters/process"
	"github.com/hostkeep/hostkeep/ports"
	"github.com/hostkeep/hostkeep/ports/porttest"
)

func TestConformanceAtThePartialLevel(t *testing.T) {
	porttest.Processes(t, func(folder string) ports.Processes {
		return process.New(process.Options{Folder: folder, Ceiling: ports.ConfinementPartial})
	})
}

// A probe that always said "none" would pass the suites, which follow the reported level.
func TestTheLevelMatchesTheKernel(t *testing.T) {
	landlock, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || landlock < 3 {
		t.Skip("this kernel has no recent Landlock")
	}
	want := ports.ConfinementPartial
	if got := process.New(process.Options{Ceiling: want}).Confinement(); got != want {
		t.Errorf("with a ceiling the level is %s", got)
	}
	if _, err := exec.LookPath("unshare"); err != nil {
		t.Skip("there is no unshare to compare with")
	}
	if exec.Command("unshare", "-Urnpf", "--mount-proc", "true").Run() == nil {
		want = ports.ConfinementFull
	}
	if got := process.New(process.Options{}).Confinement(); got != want {
		t.Errorf("the level is %s, want %s", got, want)
	}
}

func TestEverythingHoldsForAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests already run as one")
	}
	folder, err := os.MkdirTemp("", "user") //nolint:usetesting // Another user cannot enter t.TempDir.
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(folder)
	binary, err := os.ReadFile("/proc/self/exe")
	self := filepath.Join(folder, "test")
	if err := errors.Join(err, os.WriteFile(self, binary, 0o755), os.Chmod(folder, 0o755)); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(self, "-test.v", "-test.run=Conformance|Kernel|Calls|Probe", "-test.skip=/Unconfined")
	cmd.Dir, cmd.Env = folder, []string{"PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 12345, Gid: 12345}}
	if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("--- PASS: TestConformance/Confined")) {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestSideDoorCallsAreRefused(t *testing.T) {
	if os.Getenv("TRY_CALLS") != "" {
		trySideDoors()
	}
	self, _ := os.Executable()
	// Whoever starts Hostkeep may leave it a descriptor that is not closed on exec.
	leaked, err := unix.FcntlInt(os.Stdin.Fd(), unix.F_DUPFD, 200)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(leaked)
	for _, ceiling := range []ports.Confinement{ports.ConfinementFull, ports.ConfinementPartial} {
		processes := process.New(process.Options{Ceiling: ceiling})
		if processes.Confinement() != ceiling {
			continue
		}
		var out strings.Builder
		_, err := processes.Run(t.Context(), ports.Command{
			Program: ports.Program{Path: self}, Arguments: []string{"-test.run=^" + t.Name() + "$"}, Dir: filepath.Dir(self),
			Env: []string{"TRY_CALLS=" + string(ceiling)}, Stdout: &out, Stderr: &out,
			Sandbox: &ports.Sandbox{Reads: []string{"/usr", "/lib", "/lib64", "/etc"}},
		})
		if err != nil || out.String() != "done" {
			t.Errorf("%s: %v\n%s", ceiling, err, &out)
		}
	}
}

// trySideDoors prints each call that got another answer than the sandbox's.
func trySideDoors() {
	expect := func(name string, want unix.Errno, call uintptr, a, b, c uintptr) {
		if _, _, errno := unix.Syscall6(call, a, b, c, 0, 0, 0); errno != want {
			fmt.Printf("%s gave %d, want %d\n", name, errno, want)
		}
	}
	expect("io_uring_setup", unix.ENOSYS, unix.SYS_IO_URING_SETUP, 0, 0, 0)
	expect("clone3", unix.ENOSYS, unix.SYS_CLONE3, 0, 0, 0)
	expect("unshare", unix.EPERM, unix.SYS_UNSHARE, unix.CLONE_NEWUSER, 0, 0)
	expect("keyctl", unix.EPERM, unix.SYS_KEYCTL, unix.KEYCTL_GET_KEYRING_ID, 0, 0)
	expect("vsock", unix.EACCES, unix.SYS_SOCKET, unix.AF_VSOCK, unix.SOCK_STREAM, 0)
	expect("netlink", unix.EACCES, unix.SYS_SOCKET, unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_USERSOCK)
	expect("a leaked descriptor", unix.EBADF, unix.SYS_FCNTL, 200, unix.F_GETFD, 0)
	if os.Getenv("TRY_CALLS") == string(ports.ConfinementPartial) {
		expect("datagram pair", unix.EACCES, unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
		expect("shmget", unix.EACCES, unix.SYS_SHMGET, 0, 0, 0)
	}
	if _, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0); err != nil {
		fmt.Println("a stream pair, which node needs:", err)
	}
	if _, err := os.Open(fmt.Sprintf("/proc/%d/fd/4", os.Getppid())); err == nil {
		fmt.Println("the supervisor's descriptors can be opened")
	}
	fmt.Print("done")
	syscall.Exit(0)
}

func BenchmarkStart(b *testing.B) {
	for _, level := range []ports.Confinement{ports.ConfinementNone, ports.ConfinementPartial, ports.ConfinementFull} {
		b.Run(string(level), func(b *testing.B) {
			processes := process.New(process.Options{Ceiling: level})
			program, err := processes.Find("true", nil)
			if err != nil || processes.Confinement() != level {
				b.Skip("not on this machine")
			}
			command := ports.Command{Program: program, Dir: "/usr"}
			if level != ports.ConfinementNone {
				command.Sandbox = &ports.Sandbox{Reads: []string{"/bin", "/lib", "/lib64", "/etc"}}
			}
			for b.Loop() {
				if code, err := processes.Run(b.Context(), command); code != 0 || err != nil {
					b.Fatal(code, err)
				}
			}
		})
	}
}
