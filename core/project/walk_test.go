package project_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

// tallied counts the folders that are held below a root.
type tallied struct {
	ports.Folder
	held *atomic.Int64
}

func (f tallied) OpenRoot(path string) (ports.Folder, error) {
	return f.count(hostkeep.FileSystem().OpenRoot(path))
}

func (f tallied) OpenFolder(name string) (ports.Folder, error) {
	return f.count(f.Folder.OpenFolder(name))
}

func (f tallied) count(folder ports.Folder, err error) (ports.Folder, error) {
	f.held.Add(1)
	return tallied{folder, f.held}, err
}

func (f tallied) Close() error {
	f.held.Add(-1)
	return f.Folder.Close()
}

func TestListingAheadChangesNoVisitAndLeavesNothingHeld(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	w, r := testkit.New(t), rand.New(rand.NewPCG(1, 2))
	for range 150 {
		path := ""
		for range 1 + r.IntN(5) {
			path += []string{"a/", "a.b/", "a0/", "b/", "c/", ".ssh/"}[r.IntN(6)]
		}
		w.Put(path+fmt.Sprint(r.IntN(3)), "")
	}
	var held atomic.Int64
	p, err := project.New(tallied{held: &held}, project.Settings{Name: "demo", Root: w.Root})
	testkit.Must(t, err)
	visits := func(seed uint64, ahead bool) (seen []project.Path) {
		top, err := p.Locate(project.Top)
		testkit.Must(t, err)
		defer top.Close()
		whim := rand.New(rand.NewPCG(seed, 0))
		testkit.Must(t, top.Walk(t.Context(), project.Walk{Ahead: ahead, Visit: func(entry project.Entry) error {
			seen = append(seen, entry.Path)
			runtime.Gosched()
			switch n := whim.IntN(200); {
			case n == 0:
				return fs.SkipAll
			case n < 30:
				return fs.SkipDir
			}
			return nil
		}}))
		return seen
	}
	for seed := range uint64(30) {
		got, want := visits(seed, true), visits(seed, false)
		if !slices.Equal(got, want) || held.Load() != 0 {
			t.Fatalf("seed %d left %d folders held, and visited\n%v\nin place of\n%v", seed, held.Load(), got, want)
		}
	}
}

// brittle panics when a folder below the root is opened.
type brittle struct{ ports.Folder }

func (brittle) OpenRoot(path string) (ports.Folder, error) {
	folder, err := hostkeep.FileSystem().OpenRoot(path)
	return brittle{folder}, err
}

func (brittle) OpenFolder(string) (ports.Folder, error) { panic("broken") }

func TestAPanicWhileListingAheadIsAnUnreadableFolder(t *testing.T) {
	w := testkit.New(t)
	w.Put("a/1", "")
	w.Put("b/2", "")
	p, err := project.New(brittle{}, project.Settings{Root: w.Root})
	testkit.Must(t, err)
	top, err := p.Locate(project.Top)
	testkit.Must(t, err)
	defer top.Close()
	var unreadable []project.Path
	testkit.Must(t, top.Walk(t.Context(), project.Walk{
		Ahead: true, Visit: func(project.Entry) error { return nil },
		Unreadable: func(folder project.Path, _ error) { unreadable = append(unreadable, folder) },
	}))
	if !slices.Equal(unreadable, []project.Path{"a", "b"}) {
		t.Errorf("got %v", unreadable)
	}
}

// stuttering lists every name twice, as a folder may when an entry is renamed during the listing.
type stuttering struct{ ports.Folder }

func (stuttering) OpenRoot(path string) (ports.Folder, error) {
	folder, err := hostkeep.FileSystem().OpenRoot(path)
	return stuttering{folder}, err
}

func (f stuttering) List() ([]ports.Entry, error) {
	entries, err := f.Folder.List()
	return slices.Concat(entries, entries), err
}

func TestANameThatIsListedTwiceIsVisitedOnce(t *testing.T) {
	w := testkit.New(t)
	for _, path := range []string{"a/1", "b", "c/2"} {
		w.Put(path, "")
	}
	found := w.Open(hostkeep.Options{Files: stuttering{}}).OK("find_files", testkit.Map{"pattern": "*"}).Payload()
	if found != "a/1\nb\nc/2\n" {
		t.Errorf("found %q", found)
	}
}

// BenchmarkOpen shows what it costs to list the top on every call, as on Windows and network drives.
func BenchmarkOpen(b *testing.B) {
	for _, entries := range []int{30, 1000} {
		w := testkit.New(b)
		for n := range entries {
			w.Put(fmt.Sprint("file", n), "")
		}
		for times, files := range map[string]ports.FileSystem{"trusted": hostkeep.FileSystem(), "untrusted": stale{}} {
			p, err := project.New(files, project.Settings{Root: w.Root})
			testkit.Must(b, err)
			b.Run(fmt.Sprintf("%d at the top/%s times", entries, times), func(b *testing.B) {
				for b.Loop() {
					p.Refresh()
					file, err := p.Open("file0")
					testkit.Must(b, err)
					testkit.Must(b, file.Close())
				}
			})
		}
	}
}
