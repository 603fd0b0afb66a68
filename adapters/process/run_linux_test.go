//go:build amd64 || arm64

package process_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/adapters/process"
	"github.com/hostkeep/hostkeep/ports"
)

func fullyConfined(t testing.TB, script string) (ports.Processes, ports.Command) {
	processes := process.New(process.Options{Folder: t.TempDir()})
	if processes.Confinement() != ports.ConfinementFull {
		t.Skip("this machine has no full confinement")
	}
	dir := t.TempDir()
	hidden := filepath.Join(dir, ".env")
	if err := os.WriteFile(hidden, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	return processes, ports.Command{
		Program: ports.Program{Path: "/bin/bash"}, Arguments: []string{"-c", script}, Dir: dir, Private: "a",
		Sandbox: &ports.Sandbox{Reads: []string{"/usr", "/bin", "/lib", "/lib64"}, Hidden: []string{hidden}},
	}
}

func TestSharedMemoryAndForksAreBoundedByTheKernel(t *testing.T) {
	processes, command := fullyConfined(t, "echo $(( $(stat -f -c '%b * %S' /dev/shm) >> 20 )) $(ulimit -Hu)")
	var out bytes.Buffer
	command.Stdout, command.Limits = &out, &ports.Limits{MemoryBytes: 1 << 30, DiskBytes: 1 << 30, Threads: 100}
	if _, err := processes.Run(t.Context(), command); err != nil || strings.TrimSpace(out.String()) != "512 264" {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestAHomeGoesOnceItHasLongBeenUnused(t *testing.T) {
	folder := t.TempDir()
	processes := process.New(process.Options{Folder: folder})
	run := func(home, script string) int {
		code, err := processes.Run(t.Context(), ports.Command{Program: ports.Program{Path: "/bin/bash"}, Arguments: []string{"-c", script}, Dir: folder, Private: home})
		if err != nil {
			t.Fatal(err)
		}
		return code
	}
	run("busy", ": > ~/kept")
	run("idle", ": > ~/kept")
	notAHome := filepath.Join(folder, "2026")
	if err := os.Mkdir(notAHome, 0o700); err != nil {
		t.Fatal(err)
	}
	processes = process.New(process.Options{Folder: folder})
	marks, _ := filepath.Glob(filepath.Join(folder, "*", "used"))
	for _, mark := range marks {
		if err := os.Chtimes(mark, time.Time{}, time.Now().AddDate(0, 0, -31)); err != nil {
			t.Fatal(err)
		}
	}
	run("busy", ":")
	processes = process.New(process.Options{Folder: folder})
	if busy, idle := run("busy", "test -e ~/kept"), run("idle", "test -e ~/kept"); busy != 0 || idle == 0 {
		t.Errorf("the search for their files gave %d in the busy home and %d in the idle one", busy, idle)
	}
	if _, err := os.Stat(notAHome); err != nil {
		t.Errorf("a folder that is no home was swept: %v", err)
	}
}

// BenchmarkWatchedStart gives the time of a run with limits, a proxy and a watch on hidden files, over that of one without.
func BenchmarkWatchedStart(b *testing.B) {
	processes, plain := fullyConfined(b, ":")
	watched, box := plain, *plain.Sandbox
	box.Opened, box.Gateway = func(string) {}, &ports.Gateway{Proxy: true}
	watched.Sandbox, watched.Limits = &box, &ports.Limits{MemoryBytes: 1 << 30, DiskBytes: 1 << 30, Threads: 100}
	compare(b, processes, watched, plain)
}

// BenchmarkForwardedPort gives the time to send 256 MiB through a gateway, over that on the machine's own network.
func BenchmarkForwardedPort(b *testing.B) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			_, _ = io.Copy(io.Discard, connection)
			_ = connection.Close()
		}
	}()
	port := listener.Addr().(*net.TCPAddr).AddrPort().Port()
	processes, direct := fullyConfined(b, fmt.Sprintf("dd if=/dev/zero bs=1M count=256 > /dev/tcp/127.0.0.1/%d", port))
	forwarded, box := direct, *direct.Sandbox
	box.Gateway = &ports.Gateway{Forwarded: []uint16{port}, Dial: func(context.Context, string, uint16) (io.ReadWriteCloser, error) {
		return net.Dial("tcp", listener.Addr().String())
	}}
	forwarded.Sandbox, direct.Sandbox.Network = &box, true
	compare(b, processes, forwarded, direct)
}

func compare(b *testing.B, processes ports.Processes, measured, reference ports.Command) {
	var spent [2]time.Duration
	for b.Loop() {
		for i, command := range []ports.Command{measured, reference} {
			began := time.Now()
			if code, err := processes.Run(b.Context(), command); code != 0 || err != nil {
				b.Fatal(code, err)
			}
			spent[i] += time.Since(began)
		}
	}
	b.ReportMetric(float64(spent[0])/float64(spent[1]), "ratio")
}

func TestAHomeThatCannotBeMadeLeavesNothingElsewhere(t *testing.T) {
	folder := t.TempDir()
	_, command := fullyConfined(t, ":")
	processes := process.New(process.Options{Folder: folder})
	if _, err := processes.Run(t.Context(), command); err != nil {
		t.Fatal(err)
	}
	homes, _ := filepath.Glob(filepath.Join(folder, "*", "home"))
	above := filepath.Dir(homes[0])
	if err := errors.Join(os.RemoveAll(above), os.WriteFile(above, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	command.PrivateBase, command.PrivateStore = "base", "/store"
	if _, err := processes.Run(t.Context(), command); err == nil {
		t.Error("the command ran without a home")
	}
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("the working folder now holds %v", left)
	}
}
