// Package testkit sets tests up as a user would be: a real project folder, a
// configuration file, and calls through the default wiring or the real binary.
package testkit

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

// Secret is what [World.Outside] holds. It must never appear in an answer.
const Secret = "text-from-beyond-the-wall"

// Map is a JSON object: arguments, or part of a configuration.
type Map = map[string]any

// World is a project named demo, a folder beside it that must stay out of reach, and an empty home.
type World struct {
	T testing.TB
	// Base holds all the others.
	Base, Root, Outside, Home, State, ConfigFile string
}

// New makes a world in which demo is writable without asking. It sets the
// process's environment, so the test cannot be parallel.
func New(t testing.TB) *World {
	t.Helper()
	base, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	in := func(name string) string { return filepath.Join(base, name) }
	w := &World{T: t, Base: base, Root: in("demo"), Outside: in("outside"), Home: in("home"), State: in("state"), ConfigFile: in("config.yaml")}
	for _, folder := range []string{w.Root, w.Outside, w.Home} {
		Must(t, os.Mkdir(folder, 0o700))
	}
	Must(t, os.WriteFile(filepath.Join(w.Outside, "secret.txt"), []byte(Secret), 0o600))
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"} {
		t.Setenv(name, w.Home)
	}
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "HOSTKEEP_TOKEN", "WAYLAND_DISPLAY"} {
		t.Setenv(name, "")
	}
	// No test opens a window on the desktop of whoever runs it.
	t.Setenv("BROWSER", "none")
	t.Setenv("HOSTKEEP_CONFIG", w.ConfigFile)
	t.Setenv("HOSTKEEP_STATE_DIR", w.State)
	w.Configure(nil, nil)
	return w
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Contains fails the test for each part that the text lacks.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %.3000q", part, text)
		}
	}
}

// Configure writes the configuration file from top-level settings and demo's own.
func (w *World) Configure(top, demo Map) {
	w.T.Helper()
	merged := func(base, more Map) Map {
		for key, value := range more {
			base[key] = value
		}
		return base
	}
	others, _ := top["projects"].(Map)
	all := merged(Map{}, top)
	all["projects"] = merged(Map{"demo": merged(Map{"path": w.Root, "write": true, "approval": "auto"}, demo)}, others)
	encoded, err := json.Marshal(all)
	Must(w.T, err)
	Must(w.T, os.WriteFile(w.ConfigFile, encoded, 0o600))
	// The first call would wait for a file that has only just been saved.
	Must(w.T, os.Chtimes(w.ConfigFile, time.Time{}, time.Now().Add(-config.QuietTime)))
}

// Open starts a keeper in this process from the configuration file. It is closed when the test ends.
func (w *World) Open(options ...hostkeep.Options) *Session {
	w.T.Helper()
	loaded, err := hostkeep.LoadConfig(w.ConfigFile)
	Must(w.T, err)
	keeper, err := wiring.Open(w.T.Context(), loaded, wiring.Options(append(options, hostkeep.Options{})[0]))
	Must(w.T, err)
	w.T.Cleanup(func() { Must(w.T, keeper.Close()) })
	return newSession(w.T, keeper)
}

// Path is where a project path lies on disk.
func (w *World) Path(path string) string { return filepath.Join(w.Root, filepath.FromSlash(path)) }

// Put writes a file in the project, and the folders above it.
func (w *World) Put(path, content string) {
	w.T.Helper()
	Must(w.T, os.MkdirAll(filepath.Dir(w.Path(path)), 0o755))
	Must(w.T, os.WriteFile(w.Path(path), []byte(content), 0o644))
}

// Get reads a file in the project.
func (w *World) Get(path string) string {
	w.T.Helper()
	content, err := os.ReadFile(w.Path(path))
	Must(w.T, err)
	return string(content)
}

// Snapshot maps every path below a folder to its content, "/" for a folder, or "@" and a link's target.
func Snapshot(t testing.TB, folder string) map[string]string {
	t.Helper()
	found, files := map[string]string{}, os.DirFS(folder)
	Must(t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
		case entry.IsDir():
			found[path] = "/"
		case entry.Type().IsRegular():
			var content []byte
			content, err = fs.ReadFile(files, path)
			found[path] = string(content)
		default:
			target, _ := fs.ReadLink(files, path) // a pipe has none
			found[path] = "@" + target
		}
		return err
	}))
	return found
}
