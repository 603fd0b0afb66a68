package conformance

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/ports"
)

// secret is the content of the decoy beside the root.
const secret = "outside"

// harness is what one case works with: an open root, and beside it a folder named
// "outside" that must be as it was when the case ends.
type harness struct {
	fixture.T
	fsys ports.FileSystem
	dir  string
	root ports.Folder
}

func newHarness(t fixture.T, fsys ports.FileSystem) *harness {
	h := &harness{T: t, fsys: fsys}
	base, err := filepath.EvalSymlinks(t.TempDir())
	h.must(err)
	h.dir = filepath.Join(base, "root")
	h.mkdir(".")
	h.mkdir("../outside")
	h.write("../outside/secret", secret)
	h.root, err = fsys.OpenRoot(h.dir)
	h.must(err)
	t.Cleanup(func() {
		h.close(h.root)
		h.holds("../outside/secret", secret)
		if entries, err := os.ReadDir(h.path("../outside")); len(entries) != 1 {
			t.Errorf("the folder outside now holds %v, %v", entries, err)
		}
	})
	return h
}

var plainFile, plainFolder = ports.Permissions{Mode: 0o666}, ports.Permissions{Mode: 0o777}

func (h *harness) path(name string) string { return filepath.Join(h.dir, name) }

func (h *harness) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *harness) close(c io.Closer) {
	h.Helper()
	if err := c.Close(); err != nil {
		h.Error(err)
	}
}

func (h *harness) refused(what string, err, want error) {
	h.Helper()
	if !errors.Is(err, want) {
		h.Errorf("%s: got %v, want %v", what, err, want)
	} else if !strings.HasPrefix(what, "OpenRoot") && strings.Contains(err.Error(), h.dir) {
		h.Errorf("%s: the error gives the folder's path away: %v", what, err)
	}
}

func (h *harness) mkdir(name string) {
	h.Helper()
	h.must(os.Mkdir(h.path(name), 0o700))
}

func (h *harness) write(name, content string) {
	h.Helper()
	h.must(os.WriteFile(h.path(name), []byte(content), 0o600))
}

// holds checks a file's content without the adapter.
func (h *harness) holds(name, want string) {
	h.Helper()
	if got, err := os.ReadFile(h.path(name)); string(got) != want || err != nil {
		h.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func (h *harness) sameMode(original, copied string, reported fs.FileMode) {
	h.Helper()
	for _, name := range []string{original, copied} {
		info, err := os.Stat(h.path(name))
		h.must(err)
		if info.Mode().Perm() != reported {
			h.Errorf("%s has mode %v; Permissions reported %v", name, info.Mode().Perm(), reported)
		}
	}
}

// open holds a sub-folder until the case ends.
func (h *harness) open(parent ports.Folder, name string) ports.Folder {
	h.Helper()
	folder, err := parent.OpenFolder(name)
	h.must(err)
	h.Cleanup(func() { h.close(folder) })
	return folder
}

// openFile holds a file of the root until the case ends.
func (h *harness) openFile(name string) ports.File {
	h.Helper()
	file, err := h.root.OpenFile(name)
	h.must(err)
	h.Cleanup(func() { h.close(file) })
	return file
}

// reads checks a file's content through the adapter.
func (h *harness) reads(folder ports.Folder, name, want string) {
	h.Helper()
	if got, err := readFile(folder, name); got != want || err != nil {
		h.Errorf("%q reads as %q, %v; want %q", name, got, err, want)
	}
}

func (h *harness) lists(folder ports.Folder, count int) {
	h.Helper()
	if got := h.list(folder); len(got) != count {
		h.Errorf("the folder lists %v; want %d entries", got, count)
	}
}

func (h *harness) lookup(name string) ports.Info {
	h.Helper()
	info, err := h.root.Lookup(name)
	h.must(err)
	return info
}

func (h *harness) list(folder ports.Folder) map[string]ports.Kind {
	h.Helper()
	entries, err := folder.List()
	h.must(err)
	kinds := map[string]ports.Kind{}
	for _, entry := range entries {
		if _, twice := kinds[entry.Name]; twice {
			h.Errorf("%q is listed twice", entry.Name)
		}
		kinds[entry.Name] = entry.Kind
	}
	return kinds
}

// onExisting tries every method that needs name to exist.
func (h *harness) onExisting(name string) map[string]error {
	results := map[string]error{}
	_, results["Lookup"] = h.root.Lookup(name)
	_, results["OpenFolder"] = h.root.OpenFolder(name)
	_, results["OpenFile"] = h.root.OpenFile(name)
	_, results["ReadLink"] = h.root.ReadLink(name)
	results["Rename from"] = h.root.Rename(name, h.root, "elsewhere", false)
	results["Remove"] = h.root.Remove(name)
	return results
}

// onNew tries the methods that need name to be free.
func (h *harness) onNew(name, source string) map[string]error {
	return map[string]error{
		"CreateFile":   createFile(h.root, name, "", plainFile),
		"CreateFolder": h.root.CreateFolder(name, plainFolder),
		"Rename to":    h.root.Rename(source, h.root, name, false),
	}
}

func readFile(folder ports.Folder, name string) (string, error) {
	file, err := folder.OpenFile(name)
	if err != nil {
		return "", err
	}
	content, err := io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64))
	return string(content), errors.Join(err, file.Close())
}

func createFile(folder ports.Folder, name, content string, permissions ports.Permissions) error {
	file, err := folder.CreateFile(name, permissions)
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}
