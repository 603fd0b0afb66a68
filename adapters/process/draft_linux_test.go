//go:build amd64 || arm64

package process_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/adapters/process"
	"github.com/hostkeep/hostkeep/ports"
)

type drafter interface {
	ports.Processes
	ports.Drafter
}

func newDrafter(options process.Options) drafter { return process.New(options).(drafter) }

// The suite skips drafts where the probe says no, so this is what notices a probe that always does.
func TestTheProbeSaysWhyThereIsNoDraft(t *testing.T) {
	if os.Getenv("OWN_MOUNTS") == "" {
		if process.New(process.Options{}).Confinement() != ports.ConfinementFull {
			t.Skip("this machine has no full confinement")
		}
		cmd := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "OWN_MOUNTS=1")
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
		return
	}
	mounted := func(kind, path string) string {
		if err := errors.Join(os.MkdirAll(path, 0o700), unix.Mount("none", path, kind, 0, "")); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = unix.Unmount(path, unix.MNT_DETACH) })
		return path
	}
	top := t.TempDir()
	plain, holder := filepath.Join(top, "a, b:c"), filepath.Join(top, "holder")
	if err := errors.Join(os.Mkdir(plain, 0o700), os.Mkdir(holder, 0o700)); err != nil {
		t.Fatal(err)
	}
	usual := newDrafter(process.Options{Folder: filepath.Join(top, "state, too")})
	if err := errors.Join(usual.CheckDraft(plain), usual.CheckDraft(holder)); err != nil && unix.Setxattr(top, "user.a", nil, 0) == nil {
		t.Errorf("a plain folder: %v", err)
	}

	mounted("tmpfs", filepath.Join(holder, "my data"))
	draft, err := usual.NewDraft(holder)
	if err != nil {
		t.Fatal(err)
	}
	defer draft.Close()
	command := ports.Command{Program: ports.Program{Path: "/bin/true"}, Dir: holder, Sandbox: &ports.Sandbox{Draft: draft}}
	if _, err := usual.Run(t.Context(), command); !errors.Is(err, ports.ErrNoDraft) || !errors.Is(err, ports.ErrCannotConfine) {
		t.Errorf("a mount that came after the trial: %v", err)
	}
	for want, err := range map[string]error{
		`mounted inside the folder, at "my data"`: usual.CheckDraft(holder),
		"another user or group":                   usual.CheckDraft("/proc/sys"),
		"no user attributes":                      newDrafter(process.Options{Folder: mounted("ramfs", filepath.Join(top, "ram"))}).CheckDraft(plain),
		"this system gives":                       newDrafter(process.Options{Ceiling: ports.ConfinementPartial}).CheckDraft(plain),
	} {
		// To root, even in a namespace, the system's folders are its own.
		if want == "another user or group" && !isForeign("/proc/sys") {
			continue
		}
		if !errors.Is(err, ports.ErrNoDraft) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func isForeign(path string) bool {
	var stat unix.Stat_t
	return unix.Stat(path, &stat) == nil && int(stat.Uid) != os.Geteuid()
}

func BenchmarkStartOnADraft(b *testing.B) {
	root := b.TempDir()
	processes := newDrafter(process.Options{Folder: b.TempDir()})
	program, err := processes.Find("true", nil)
	if err := errors.Join(err, processes.CheckDraft(root), os.WriteFile(root+"/.env", nil, 0o600)); err != nil {
		b.Skip(err)
	}
	for b.Loop() {
		draft, err := processes.NewDraft(root)
		if err != nil {
			b.Fatal(err)
		}
		box := &ports.Sandbox{Reads: []string{"/usr", "/bin", "/lib", "/lib64", "/etc"}, Draft: draft, Hidden: []string{root + "/.env"}}
		code, err := processes.Run(b.Context(), ports.Command{Program: program, Dir: root, Private: "a", Sandbox: box})
		if err := errors.Join(err, draft.Close()); code != 0 || err != nil {
			b.Fatal(code, err)
		}
	}
}
