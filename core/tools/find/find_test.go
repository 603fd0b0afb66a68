package find_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/find"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

func TestFindTakesAGlobFromThePathOrFromTheTop(t *testing.T) {
	w := testkit.New(t)
	for _, path := range []string{"a.go", "src.go", "src/b.go", "src/deep/c.go", ".github/d.go", "app/[id]/e.ts"} {
		w.Put(path, "")
	}
	s := w.Open()
	expect(t, s.OK("find_files", args{"pattern": "*.go"}), ".github/d.go", "a.go", "src.go", "src/b.go", "src/deep/c.go")
	expect(t, s.OK("find_files", args{"pattern": "deep/*", "path": "src"}), "src/deep/c.go")
	expect(t, s.OK("find_files", args{"pattern": "src/*.go", "path": "src"}), "src/b.go")
	expect(t, s.OK("find_files", args{"pattern": "*.ts", "path": "app/[id]"}), "app/[id]/e.ts")
	s.Refused(refusal.InvalidArgument, "find_files", args{"pattern": "../*"})
	s.Refused(refusal.InvalidPath, "find_files", args{"pattern": "*", "path": "a.go"})
}

func TestHiddenFilesAreNeitherFoundNorSearchedNorCounted(t *testing.T) {
	w := testkit.New(t)
	for _, path := range []string{".env", ".git/config", "deep/id_rsa", "deep/.ssh/notes"} {
		w.Put(path, testkit.Secret)
	}
	w.Put(".gitignore", ".env\n")
	s := w.Open()
	for _, ignored := range []bool{false, true} {
		expect(t, s.OK("find_files", args{"pattern": "**", "include_ignored": ignored}), ".gitignore")
		if got := s.OK("search_text", args{"pattern": testkit.Secret, "include_ignored": ignored}).Text(); got != "\nnote: no lines match" {
			t.Errorf("got %q", got)
		}
	}
	s.Refused(refusal.Hidden, "search_text", args{"pattern": ".", "path": ".env"})
	s.Refused(refusal.Hidden, "find_files", args{"pattern": "*", "path": ".git"})
}

func TestLinksAreCountedAndNotFollowed(t *testing.T) {
	w := testkit.New(t)
	fixture.FolderLink(t, w.Outside, w.Path("door"))
	fixture.Symlink(t, filepath.Join(w.Outside, "secret.txt"), w.Path("window"))
	s := w.Open()
	for tool, pattern := range map[string]string{"search_text": ".", "find_files": "*"} {
		reply := s.OK(tool, args{"pattern": pattern})
		expect(t, reply)
		expectNote(t, reply, "links, which are not followed: door, window;")
		s.Refused(refusal.LinkRefused, tool, args{"pattern": pattern, "path": "door"})
	}
}

// watchedFiles counts handles, and lets a test step in when a name is opened.
type watchedFiles struct {
	ports.FileSystem
	held, most, files atomic.Int64
	opening           func(name string) error
}

type watchedFolder struct {
	ports.Folder
	watch *watchedFiles
}

func (w *watchedFiles) watched(folder ports.Folder, err error) (ports.Folder, error) {
	if err != nil {
		return nil, err
	}
	if held := w.held.Add(1); held > w.most.Load() {
		w.most.Store(held)
	}
	return watchedFolder{folder, w}, nil
}

func (w *watchedFiles) OpenRoot(path string) (ports.Folder, error) {
	return w.watched(w.FileSystem.OpenRoot(path))
}

func (f watchedFolder) OpenFolder(name string) (ports.Folder, error) {
	if err := f.watch.opening(name); err != nil {
		return nil, err
	}
	return f.watch.watched(f.Folder.OpenFolder(name))
}

func (f watchedFolder) OpenFile(name string) (ports.File, error) {
	f.watch.files.Add(1)
	if err := f.watch.opening(name); err != nil {
		return nil, err
	}
	return f.Folder.OpenFile(name)
}

func (f watchedFolder) Close() error {
	f.watch.held.Add(-1)
	return f.Folder.Close()
}

func TestASearchHoldsFewFoldersAndLetsGoHoweverItEnds(t *testing.T) {
	const folders = 1500
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	w := testkit.New(t)
	for n := range folders {
		w.Put(fmt.Sprintf("g%02d/d%04d/f%04d", n/100, n, n), "needle\n")
	}
	w.Configure(args{"limits": args{"answer_bytes": 1 << 20}}, nil)
	watch := &watchedFiles{FileSystem: hostkeep.FileSystem()}
	s := w.Open(hostkeep.Options{Files: watch})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		ending, at string
		limit      int
		do         func() error
		want       string
		early      bool
	}{
		{"at the end", "", folders, nil, "f1499:1:needle", false},
		{"at the limit", "", 5, nil, "the first 5 lines", true},
		{"past a closed folder", "d0007", folders, func() error { return fs.ErrPermission }, "the first is g00/d0007 (the system denies", false},
		{"past a closed file", "f0007", folders, func() error { return fs.ErrPermission }, "the first is g00/d0007/f0007 (the system denies", false},
		{"past a panic in a lister", "d0007", folders, func() error { panic("broken adapter") }, "the first is g00/d0007", false},
		{"in a panic in a scanner", "f0007", folders, func() error { panic("broken adapter") }, "failed: the tool broke down", true},
		{"cancelled", "f0007", folders, func() error { cancel(); return nil }, "failed: the call was cancelled", true},
	} {
		watch.files.Store(0)
		watch.opening = func(name string) error {
			if name == c.at {
				return c.do()
			}
			return nil
		}
		request, _ := json.Marshal(args{"pattern": "needle", "limit": c.limit})
		got := testkit.Reply{Result: s.Keeper.Call(ctx, s.Client, "search_text", request)}.Text()
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: the answer ends %q, and lacks %q", c.ending, got[max(len(got)-300, 0):], c.want)
		}
		if watch.held.Load() != 0 || watch.most.Load() > 400 || c.early && watch.files.Load() > folders/2 {
			t.Errorf("%s: %d folders still held, %d at most, %d files opened", c.ending, watch.held.Load(), watch.most.Load(), watch.files.Load())
		}
	}
}

func TestAGlobThatPicksNothingIsNotTakenForTextThatIsMissing(t *testing.T) {
	w := testkit.New(t)
	w.Put("src/a.js", "hello\n")
	s := w.Open()
	for _, glob := range []string{"*.js,*.ts", "src", `src\a.js`} {
		expectNote(t, s.OK("search_text", args{"pattern": "hello", "glob": glob}), "glob matches no file")
	}
	if note := s.OK("search_text", args{"pattern": "bye", "glob": "*.js"}).Fact("note"); note != "no lines match" {
		t.Errorf("got %q", note)
	}
	expectNote(t, s.OK("find_files", args{"pattern": "src"}), "src/")
}

func TestAGlobNamesTheLinkedFoldersThatItPasses(t *testing.T) {
	w := testkit.New(t)
	w.Put("store/a.js", "")
	w.Put("src/b.js", "")
	if os.Symlink("store", w.Path("lib")) != nil || os.Symlink("src/b.js", w.Path("README")) != nil || runtime.GOOS == "windows" {
		t.Skip("no links here")
	}
	s := w.Open()
	for glob, want := range map[string]string{"*.js": "followed: lib;", "lib/*.js": "followed: lib;", "src/**": "", "*/b.js": "followed: lib;"} {
		if note := s.OK("find_files", args{"pattern": glob}).Fact("note"); !strings.Contains(note, want) || want == "" && note != "" {
			t.Errorf("%s: the notes are %q", glob, note)
		}
	}
}

func TestWithoutAReaderNoAdviceIsToSearchDocuments(t *testing.T) {
	w := testkit.New(t)
	w.Put("report.pdf", "%PDF-1.7\n\x00")
	s := w.Open()
	for _, advised := range []bool{true, false} {
		for _, path := range []string{".", "report.pdf"} {
			said := s.Call("search_text", testkit.Map{"pattern": "x", "path": path}).Text()
			if !strings.Contains(said, "document") || strings.Contains(said, "documents: true") != advised {
				t.Errorf("%s, with a reader %v: got %q", path, advised, said)
			}
		}
		testkit.Must(t, s.Keeper.SetTools(find.Tools(nil)))
	}
}
