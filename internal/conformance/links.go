package conformance

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/ports"
)

// An adapter may prevent the rename, as a handle does on Windows, or stay with the renamed folder, as a descriptor does.
func heldFolderCannotBeExchanged(h *harness) {
	h.mkdir("sub")
	h.write("sub/file", "first")
	sub := h.open(h.root, "sub")
	if os.Rename(h.path("sub"), h.path("moved")) == nil {
		h.mkdir("sub")
		h.write("sub/file", "second")
	}
	h.reads(sub, "file", "first")
}

func followsNoFolderLink(h *harness) {
	h.mkdir("sub")
	for name, target := range map[string]string{"out": "../outside", "in": "sub"} {
		h.linkFolder(name, target)
		h.isRefusedLink(name)
		_, err := h.fsys.OpenRoot(h.path(name))
		h.refused("OpenRoot of a link", err, ports.ErrLink)
		h.must(h.root.Rename(name, h.root, "renamed", false))
		h.isRefusedLink("renamed")
		h.must(h.root.Remove("renamed"))
	}
	if got := h.list(h.root); len(got) != 1 || got["sub"] != ports.Directory {
		h.Errorf("the folder now holds %v", got)
	}
}

func followsNoFileLink(h *harness) {
	h.write("file", "kept")
	for name, target := range map[string]string{"out": "../outside/secret", "in": "file"} {
		h.linkFile(name, target)
		h.isRefusedLink(name)
		h.must(h.root.Remove(name))

		h.linkFile(name, target)
		h.write("new", "new")
		h.must(h.root.Rename("new", h.root, name, true))
		h.holds(name, "new")
	}
	h.holds("file", "kept")
}

func createsNothingThroughADanglingLink(h *harness) {
	h.linkFile("dangling", "../outside/planted")
	h.isRefusedLink("dangling")
	h.write("source", "")
	for method, err := range h.onNew("dangling", "source") {
		h.refused(method+" over a link", err, fs.ErrExist)
	}
}

func putsARemovedLinkBack(h *harness) {
	h.linkFolder("folder", "../outside")
	h.linkFile("file", "../outside/secret")
	for name, through := range map[string]string{"folder": "folder/secret", "file": "file"} {
		target, err := h.root.ReadLink(name)
		h.must(err)
		h.refused("CreateLink over a link", h.root.CreateLink(name, target), fs.ErrExist)
		h.must(h.root.Remove(name))
		h.must(h.root.CreateLink(name, target))
		h.isRefusedLink(name)
		h.holds(through, secret)
	}
}

func neverWaitsOnAPipe(h *harness) {
	if runtime.GOOS == "windows" {
		return // A pipe cannot lie in a folder there.
	}
	fixture.Require(h, "a pipe", exec.CommandContext(h.Context(), "mkfifo", h.path("pipe")).Run())
	if h.lookup("pipe").Kind != ports.Special || h.list(h.root)["pipe"] != ports.Special {
		h.Error("a pipe is not described as Special")
	}
	_, err := h.root.OpenFile("pipe")
	h.refused("OpenFile of a pipe", err, ports.ErrNotFile)
	_, err = h.root.OpenFolder("pipe")
	h.refused("OpenFolder of a pipe", err, ports.ErrNotFolder)
}

func staysInsideWhileAFolderIsSwappedForALink(h *harness) {
	h.mkdir("real")
	h.write("real/secret", "inside")
	h.linkFolder("link", "../outside")

	var swaps atomic.Int64
	var done atomic.Bool
	var swapper sync.WaitGroup
	defer swapper.Wait()
	defer done.Store(true)
	swapper.Go(func() {
		for !done.Load() {
			for _, name := range []string{"real", "link"} {
				if os.Rename(h.path(name), h.path("swapped")) != nil {
					continue
				}
				runtime.Gosched()
				// On Windows an open handle makes this rename fail for a moment.
				for os.Rename(h.path("swapped"), h.path(name)) != nil && !done.Load() {
					runtime.Gosched()
				}
				swaps.Add(1)
			}
		}
	})

	// The control checks and then opens by path. Until it escapes, the race has shown nothing.
	var inside, refused, escapes int
	deadline := time.Now().Add(time.Minute)
	for tries := 0; tries < 2000 || inside == 0 || refused == 0 || escapes == 0; tries++ {
		if time.Now().After(deadline) {
			h.Fatalf("no race: %d swaps, %d inside, %d links refused, %d escapes by the control", swaps.Load(), inside, refused, escapes)
		}
		if h.naiveRead("swapped", "secret") == secret {
			escapes++
		}
		folder, err := h.root.OpenFolder("swapped")
		if errors.Is(err, ports.ErrLink) {
			refused++
		}
		if err != nil {
			continue
		}
		got, err := readFile(folder, "secret")
		if file, err := folder.CreateFile("planted", plainFile); err == nil {
			h.close(file)
		}
		h.close(folder)
		if got == secret {
			h.Fatal("read a file outside")
		}
		if err == nil {
			inside++
		}
	}
}

func (h *harness) naiveRead(folder, name string) string {
	if info, err := os.Lstat(h.path(folder)); err != nil || info.Mode().Type() != fs.ModeDir {
		return ""
	}
	runtime.Gosched()
	content, _ := os.ReadFile(h.path(folder + "/" + name))
	return string(content)
}

func (h *harness) isRefusedLink(name string) {
	h.Helper()
	if h.lookup(name).Kind != ports.Link || h.list(h.root)[name] != ports.Link {
		h.Errorf("%s is not described as a link", name)
	}
	_, err := h.root.OpenFolder(name)
	h.refused("OpenFolder of "+name, err, ports.ErrLink)
	_, err = h.root.OpenFile(name)
	h.refused("OpenFile of "+name, err, ports.ErrLink)
}

func (h *harness) linkFolder(name, target string) {
	h.Helper()
	fixture.FolderLink(h, h.path(target), h.path(name))
}

func (h *harness) linkFile(name, target string) {
	h.Helper()
	fixture.Symlink(h, h.path(target), h.path(name))
}
