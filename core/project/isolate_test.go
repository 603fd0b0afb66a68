package project_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/adapters/journal"
	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/adapters/statedir"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/files"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

// byHand wires a keeper from nothing but what is required, with its state and journal in the world's base.
func byHand(w *testkit.World, settings ...project.Settings) (*core.Keeper, error) {
	store, err := statedir.Open(w.State)
	testkit.Must(w.T, err)
	w.T.Cleanup(func() { _ = store.Close() })
	days, err := journal.Open(filepath.Join(w.Base, "journal"))
	testkit.Must(w.T, err)
	w.T.Cleanup(func() { _ = days.Close() })
	options := core.Options{Files: localfs.New(), Store: store, Journal: days, Tools: files.Tools()}
	for i, s := range settings {
		s.Name = string(rune('a' + i))
		p, err := project.New(options.Files, s)
		testkit.Must(w.T, err)
		options.Projects = append(options.Projects, p)
	}
	return core.New(context.Background(), options)
}

func TestAKeeperThatIsWiredByHandHasEveryWall(t *testing.T) {
	w := testkit.New(t)
	for want, settings := range map[string][]project.Settings{
		"projects.b.path: it overlaps project a": {{Root: w.Base}, {Root: w.Root}},
		"projects.a.path: it lies in":            {{Root: filepath.Join(w.State, "keys")}},
		"projects.a.write: a writable folder":    {{Root: w.Base, Write: []project.Path{"demo", "home"}}},
	} {
		if _, err := byHand(w, settings...); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	keeper, err := byHand(w, project.Settings{Root: w.Base, Hide: []string{"!*"}})
	testkit.Must(t, err)
	defer keeper.Close()
	listed := keeper.Call(t.Context(), core.Unrestricted("me"), "list_directory", json.RawMessage(`{"depth": 2}`)).Blocks[0].Text
	if strings.Contains(listed, "state") || strings.Contains(listed, "journal") || !strings.Contains(listed, "demo/") {
		t.Errorf("listed %q", listed)
	}
}

// mounts shows folders under second names, as bind mounts do.
type mounts struct {
	ports.FileSystem
	ports.KnownPaths
	// at maps a second name to the folder that it shows.
	at map[string]string
}

func newMounts(at map[string]string) mounts {
	known, _ := localfs.New().(ports.KnownPaths)
	return mounts{localfs.New(), known, at}
}

func (m mounts) OpenRoot(path string) (ports.Folder, error) {
	path = filepath.Clean(path)
	shown := path
	for second, first := range m.at {
		if below, found := strings.CutPrefix(path, second); found {
			shown = first + below
		}
	}
	folder, err := m.FileSystem.OpenRoot(shown)
	return mounted{folder, m, path}, err
}

type mounted struct {
	ports.Folder
	mounts mounts
	path   string
}

func (f mounted) Name() string { return filepath.Base(f.path) }

func (f mounted) Lookup(name string) (ports.Info, error) {
	if shown, found := f.mounts.at[filepath.Join(f.path, name)]; found {
		info := hostpath.Machine{Files: f.mounts.FileSystem, Windows: runtime.GOOS == "windows"}.Lookup(shown)
		info.Name = name
		return info, nil
	}
	return f.Folder.Lookup(name)
}

func (f mounted) OpenFolder(name string) (ports.Folder, error) {
	return f.mounts.OpenRoot(filepath.Join(f.path, name))
}

func TestASecondNameGetsPastNoWall(t *testing.T) {
	w := testkit.New(t)
	w.Open() // this makes the state folder, with the access list that Windows needs
	second := filepath.Join(w.Base, "second")
	for want, c := range map[string]struct {
		shows string
		write hostkeep.Folders
	}{"home folder": {w.Home, hostkeep.Folders{"."}}, "overlaps": {w.Root, nil}, "state folder": {w.State, nil}} {
		_, err := hostkeep.Open(t.Context(), hostkeep.Config{StateDir: w.State, Projects: map[string]hostkeep.Project{
			"demo": {Path: w.Root}, "second": {Path: second, Write: c.write},
		}}, hostkeep.Options{Files: newMounts(map[string]string{second: c.shows})})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}

	inside := map[string]string{w.Path("a/state"): w.State, w.Path("a/home"): w.Home, w.Path("a/other"): w.Outside}
	for path, shown := range inside {
		testkit.Must(t, os.MkdirAll(path, 0o700))
		testkit.Must(t, os.WriteFile(filepath.Join(shown, "file"), []byte("seen"), 0o600))
	}
	fixture.Require(t, "a hard link", os.Link(w.ConfigFile, w.Path("settings")))
	s := w.Open(hostkeep.Options{Files: newMounts(inside)})
	for _, path := range []string{"a/state/file", "a/home/file", "settings"} {
		s.Refused(refusal.Hidden, "read_file", testkit.Map{"path": path})
	}
	s.Refused(refusal.Hidden, "write_file", testkit.Map{"path": "a/home/.bashrc", "content": ""})
	if found := s.OK("search_text", testkit.Map{"pattern": "seen|projects"}).Payload(); found != "a/other/file:1:seen\n" {
		t.Errorf("found %q", found)
	}
}

func TestChangingAFieldReachesNothingElse(t *testing.T) {
	w := testkit.New(t)
	for _, path := range []string{".env", "plain", "data/plain", "data/private"} {
		w.Put(path, path)
	}
	write := []project.Path{"data"}
	p, err := project.New(localfs.New(), project.Settings{Root: w.Root, Write: write, Hide: []string{"/data/private"}})
	testkit.Must(t, err)
	locate := func(path project.Path) *project.Place {
		place, err := p.Locate(path)
		testkit.Must(t, err)
		t.Cleanup(place.Close)
		return place
	}

	place := locate("plain")
	place.Path, place.Info.Name = ".env", ".env"
	entry := place.Entry()
	entry.Path, entry.Name = ".env", ".env"
	file, err := entry.Open()
	testkit.Must(t, err)
	defer file.Close()
	if file.Info().Name != "plain" {
		t.Errorf("opened %s", file.Info().Name)
	}

	place = locate("data/plain")
	place.Path = "plain"
	if _, err := place.Sibling("private"); !refusal.Is(err, refusal.Hidden) {
		t.Errorf("a sibling: %v", err)
	}
	// The deepest folder that is held for a missing path is not the one that the rules were asked about.
	place = locate("data/missing/private")
	place.Info.Kind = ports.RegularFile
	if _, err := place.Entry().Info(); !refusal.Is(err, refusal.NotFound) {
		t.Errorf("a missing path: %v", err)
	}

	write[0], p.Settings().Write[0] = project.Top, project.Top
	if err := p.CheckWritable("plain", ports.RegularFile); !refusal.Is(err, refusal.ReadOnly) {
		t.Errorf("writing: %v", err)
	}
}

func TestASiblingIsNoSecondNameForHostkeepsOwnFile(t *testing.T) {
	w := testkit.New(t)
	w.Put("plain", "")
	fixture.Require(t, "a hard link", os.Link(w.ConfigFile, w.Path("settings")))
	p, err := project.New(localfs.New(), project.Settings{Root: w.Root})
	testkit.Must(t, err)
	testkit.Must(t, project.Isolate([]*project.Project{p}, []string{w.ConfigFile}))
	place, err := p.Find("plain")
	testkit.Must(t, err)
	defer place.Close()
	if _, err := place.Sibling("settings"); !refusal.Is(err, refusal.Hidden) {
		t.Errorf("got %v", err)
	}
}
