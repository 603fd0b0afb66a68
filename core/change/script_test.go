package change_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/adapters/journal"
	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/adapters/statedir"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/files"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/review"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

// scriptTool makes one change of lines like "write PATH TEXT", "append PATH TEXT", "folder PATH", "delete PATH", "move FROM TO" and "copy FROM TO".
func scriptTool() core.Tool {
	type arguments struct {
		Lines []string `arg:"lines"`
	}
	return core.Changer(core.Spec{Name: "script"}, func(_ context.Context, _ *core.Call, args arguments, plan *change.Plan) (core.Answer, error) {
		plan.Summary = "script"
		for _, line := range args.Lines {
			if err := planLine(plan, append(strings.Fields(line), "")); err != nil {
				return core.Answer{}, err
			}
		}
		return core.Answer{}, nil
	})
}

func planLine(plan *change.Plan, words []string) (err error) {
	first, second := project.Path(words[1]), project.Path(words[2])
	switch words[0] {
	case "folder":
		return plan.Folder(first, 0o777)
	case "delete":
		_, err = plan.Delete(first, true)
		return err
	case "move":
		return plan.Move(first, second, true)
	case "copy":
		_, err = plan.Copy(first, second, true, 1<<30)
		return err
	}
	target, err := plan.File(first, true)
	var content []byte
	if err == nil && words[0] == "append" {
		content, err = target.Read()
	}
	if err != nil {
		return err
	}
	return target.Put(change.Bytes(append(content, words[2]+"\n"...)), 0o666)
}

// These tests start many keepers and cut no power, so they do not wait for the disk.
type (
	unsyncedStore   struct{ *statedir.Store }
	unsyncedDraft   struct{ ports.Draft }
	unsyncedJournal struct{ ports.Journal }
)

func (unsyncedStore) Sync(string) error { return nil }
func (unsyncedDraft) Sync() error       { return nil }
func (unsyncedJournal) Sync() error     { return nil }

func (s unsyncedStore) Create(key string) (ports.Draft, error) {
	draft, err := s.Store.Create(key)
	return unsyncedDraft{draft}, err
}

// keeper is one that is wired by hand, over any filesystem.
type keeper struct {
	*core.Keeper
	w       *testkit.World
	reports chan error
	close   func()
}

func open(w *testkit.World, fsys ports.FileSystem, adjust ...func(*core.Options)) *keeper {
	store, err := statedir.Open(w.State)
	testkit.Must(w.T, err)
	days, err := journal.Open(filepath.Join(w.State, "journal"))
	testkit.Must(w.T, err)
	demo, err := project.New(fsys, project.Settings{Name: "demo", Root: w.Root, Write: []project.Path{project.Top}, Approval: project.Auto})
	testkit.Must(w.T, err)
	k := &keeper{w: w, reports: make(chan error, 100)}
	options := core.Options{Files: fsys, Store: unsyncedStore{store}, Journal: unsyncedJournal{days}, Projects: []*project.Project{demo}, Tools: append(files.Tools(), scriptTool())}
	options.Report = func(err error) { k.reports <- err }
	for _, set := range adjust {
		set(&options)
	}
	k.Keeper, err = core.New(w.T.Context(), options)
	testkit.Must(w.T, err)
	k.close = func() { _, _, _ = k.Close(), days.Close(), store.Close() }
	w.T.Cleanup(k.close)
	return k
}

func openPlain(w *testkit.World) *keeper { return open(w, localfs.New()) }

func (k *keeper) call(tool string, args testkit.Map) testkit.Reply {
	encoded, err := json.Marshal(args)
	testkit.Must(k.w.T, err)
	return testkit.Reply{Result: k.Call(k.w.T.Context(), core.Unrestricted("tester"), tool, encoded)}
}

// ok makes a call that must succeed, and returns its change.
func (k *keeper) ok(tool string, args testkit.Map) string {
	k.w.T.Helper()
	reply := k.call(tool, args)
	if reply.Refusal != "" {
		k.w.T.Fatalf("%s %q: %s", tool, args, reply.Text())
	}
	return reply.Fact("change")
}

func (k *keeper) run(lines ...string) string {
	k.w.T.Helper()
	return k.ok("script", testkit.Map{"lines": lines})
}

func (k *keeper) undo(id string) string {
	k.w.T.Helper()
	return k.ok("undo_change", testkit.Map{"change": id})
}

func (k *keeper) undoAsOwner(undo change.Undo) testkit.Reply {
	rules := func(history.Record) (*project.Project, error) { return k.Projects(core.Unrestricted("owner"))[0], nil }
	return testkit.Reply{Result: k.Perform(k.w.T.Context(), core.Unrestricted("owner"), review.Undo(k.History(), undo, rules), nil)}
}

func (k *keeper) listed(filter history.Filter) (all []history.Listed) {
	for listed, err := range k.History().List(filter) {
		testkit.Must(k.w.T, err)
		all = append(all, listed)
	}
	return all
}

// diff returns the net effect of the chosen changes.
func (k *keeper) diff(run ...history.Listed) (all []delta.FileDiff) {
	reader := k.History().NewReader()
	defer reader.Close()
	steps, err := reader.Net(k.w.T.Context(), run, delta.IgnoreTimes)
	testkit.Must(k.w.T, err)
	for _, s := range steps {
		file, err := s.Compare()
		testkit.Must(k.w.T, err)
		all = append(all, file)
	}
	return all
}

// model is a tree as [testkit.Snapshot] gives it, on which a script is carried out in the plainest way.
type model map[string]string

func (m model) within(top string) (paths []string) {
	for _, name := range slices.Sorted(maps.Keys(m)) {
		if name == top || strings.HasPrefix(name, top+"/") {
			paths = append(paths, name)
		}
	}
	return paths
}

// put reports false if a file is in the way of a folder, or a folder of a file.
func (m model) put(name, content string) bool {
	if old, exists := m[name]; exists && (old == "/") != (content == "/") {
		return false
	}
	m[name] = content
	return path.Dir(name) == "." || m.put(path.Dir(name), "/")
}

// do reports false, and leaves the model of no use, if the line cannot be carried out.
func (m model) do(line string) bool {
	words := append(strings.Fields(line), "")
	verb, first, second := words[0], words[1], words[2]
	switch old := m[first]; {
	case verb == "write":
		return m.put(first, second+"\n")
	case verb == "folder":
		return m.put(first, "/")
	case old == "":
		return false
	case verb == "append":
		return m.put(first, old+second+"\n")
	case verb != "delete" && (strings.HasPrefix(second+"/", first+"/") || strings.HasPrefix(first, second+"/")):
		return false
	}
	for _, name := range m.within(first) {
		if verb != "delete" && !m.put(second+name[len(first):], m[name]) {
			return false
		}
		if verb != "copy" {
			delete(m, name)
		}
	}
	return true
}

// script makes up lines that can be carried out, and carries them out. Few names are used, so that they often meet.
func (m model) script(random *rand.Rand, length int) (lines []string) {
	name := func() string {
		if known := slices.Sorted(maps.Keys(m)); len(known) > 0 && random.IntN(2) == 0 {
			if picked := known[random.IntN(len(known))]; !strings.Contains(picked, "/n") {
				return picked
			}
		}
		names := make([]string, 1+random.IntN(3))
		for i := range names {
			names[i] = string("abcd"[random.IntN(4)])
		}
		return strings.Join(names, "/")
	}
	for len(lines) < length {
		line := []string{"write", "write", "append", "append", "folder", "delete", "move", "move", "move", "copy"}[random.IntN(10)]
		if line == "move" || line == "copy" {
			line += " " + name() + " " + name()
		} else {
			line += fmt.Sprintf(" %s %08x", name(), random.Uint32())
		}
		if tried := maps.Clone(m); tried.do(line) && len(tried) < 150 {
			lines = append(lines, line)
			m.do(line)
		}
	}
	return lines
}

// plant fills the project with old files of several modes. The folder d is large enough to be deleted by renaming.
func plant(w *testkit.World) model { return plantWith(w, 17) }

func plantWith(w *testkit.World, inD int) model {
	names := []string{"a/a", "a/b/a", "a/b/c", "b", "c/a", "c/d/b"}
	for i := range inD {
		names = append(names, fmt.Sprintf("d/n%d", i))
	}
	for i, name := range names {
		w.Put(name, "first "+name+"\n")
		testkit.Must(w.T, os.Chmod(w.Path(name), []fs.FileMode{0o644, 0o755, 0o600}[i%3]))
		testkit.Must(w.T, os.Chtimes(w.Path(name), time.Time{}, time.Unix(1e9+int64(i), 100)))
	}
	testkit.Must(w.T, os.Chmod(w.Path("c"), 0o700))
	return testkit.Snapshot(w.T, w.Root)
}

// exactly is a snapshot with every mode, and each file's time.
func exactly(w *testkit.World) model {
	tree := testkit.Snapshot(w.T, w.Root)
	for name := range tree {
		info, err := os.Lstat(w.Path(name))
		testkit.Must(w.T, err)
		tree[name] += " " + info.Mode().String()
		if !info.IsDir() {
			tree[name] += fmt.Sprint(" ", info.ModTime().UnixNano())
		}
	}
	return tree
}

func requireTree(t testing.TB, when string, got, want model) {
	t.Helper()
	var faults []string
	both := maps.Clone(got)
	maps.Copy(both, want)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if got[name] != want[name] {
			faults = append(faults, fmt.Sprintf("%s is %q, not %q", name, got[name], want[name]))
		}
	}
	if len(faults) > 0 {
		t.Fatalf("%s:\n%s", when, strings.Join(faults, "\n"))
	}
}
