package tasks_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

// unconfined is a project on a machine with no confinement, and a function that runs work as its task.
func unconfined(w *testkit.World, top, demo m, options hostkeep.Options) (*testkit.Session, func(work func()) testkit.Reply) {
	machine, settings := newStand(ports.ConfinementNone), m{"tasks": m{"t": m{"run": []string{"x"}, "sandbox": false}}}
	maps.Copy(settings, demo)
	w.Configure(top, settings)
	options.Processes = machine
	s := w.Open(options)
	return s, func(work func()) testkit.Reply {
		machine.work = work
		return s.OK("run_task", m{"task": "t"})
	}
}

func wantTree(t *testing.T, w *testkit.World, want map[string]string) {
	t.Helper()
	if got := testkit.Snapshot(t, w.Root); !maps.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestWithNoDraftATaskIsUndoneInAReadOnlyProject(t *testing.T) {
	w := testkit.New(t)
	w.Put("a", "old\n")
	w.Put("same", "same\n")
	w.Put(".gitignore", "*\n")
	first := testkit.Snapshot(t, w.Root)
	s, run := unconfined(w, nil, m{"write": false}, hostkeep.Options{})
	reply := run(func() {
		w.Put("a", "new\n")
		w.Put("same", "same\n")
		w.Put("made/b", "")
	})
	testkit.Contains(t, reply.Text(), "note: changed a\nnote: created made/b\n", "may include what others saved")
	s.OK("undo_change", m{"change": reply.Fact("change")})
	wantTree(t, w, first)
	if again := run(func() {}); again.Fact("change")+again.Fact("note") != "" {
		t.Errorf("a task that did nothing got %s", again.Text())
	}
}

func TestWithNoDraftAChangeOfLetterCaseIsUndone(t *testing.T) {
	w := testkit.New(t)
	w.Put("file", "1")
	w.Put("folder/inner", "2")
	first := testkit.Snapshot(t, w.Root)
	s, run := unconfined(w, nil, nil, hostkeep.Options{})
	reply := run(func() {
		for _, name := range []string{"file", "folder"} {
			testkit.Must(t, os.Rename(w.Path(name), w.Path("between")))
			testkit.Must(t, os.Rename(w.Path("between"), w.Path(strings.ToUpper(name))))
		}
	})
	s.OK("undo_change", m{"change": reply.Fact("change")})
	wantTree(t, w, first)
}

func TestWithNoDraftHostkeepsOwnChangesAreLeftOut(t *testing.T) {
	w := testkit.New(t)
	for _, path := range []string{"edited", "both", "old/moved", "deleted"} {
		w.Put(path, "first")
	}
	s, run := unconfined(w, nil, nil, hostkeep.Options{})
	var want map[string]string
	reply := run(func() {
		for _, path := range []string{"edited", "both", "written"} {
			s.OK("write_file", m{"path": path, "content": "the client's"})
		}
		s.OK("move_path", m{"path": "old", "to": "new"})
		s.OK("delete_path", m{"path": "deleted"})
		want = testkit.Snapshot(t, w.Root)
		w.Put("both", "the task's")
		w.Put("new/moved", "the task's")
	})
	testkit.Contains(t, reply.Text(), "note: changed both, new/moved\nnote: it ran")
	s.OK("undo_change", m{"change": reply.Fact("change")})
	wantTree(t, w, want)
}

func TestWithNoDraftWhatIsNotKeptStaysAndIsNamed(t *testing.T) {
	w := testkit.New(t)
	w.Put("large", strings.Repeat("x", 2<<20))
	w.Put(".env", testkit.Secret)
	w.Put("small", "old")
	s, run := unconfined(w, m{"limits": m{"undo_bytes": 1 << 20}}, m{"scratch": []string{"dist"}}, hostkeep.Options{})
	var want map[string]string
	reply := run(func() {
		for _, path := range []string{"large", "dist/out", ".env", ".exrc"} {
			w.Put(path, "new")
		}
		want = testkit.Snapshot(t, w.Root)
		w.Put("small", "new")
	})
	testkit.Contains(t, reply.Text(), "changed small", "limits.undo_bytes: large")
	testkit.Contains(t, s.OK("undo_change", m{"change": reply.Fact("change")}).Text(), "protected: .exrc")
	wantTree(t, w, want)
	for path, content := range testkit.Snapshot(t, w.State) {
		if strings.Contains(content, testkit.Secret) {
			t.Errorf("%s has a copy of a hidden file", path)
		}
	}
}

// countingFiles counts the files that are opened at a project's top.
type countingFiles struct {
	ports.FileSystem
	opened *atomic.Int64
}

type countingFolder struct {
	ports.Folder
	opened *atomic.Int64
}

func (c countingFiles) OpenRoot(path string) (ports.Folder, error) {
	folder, err := c.FileSystem.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	return countingFolder{folder, c.opened}, nil
}

func (c countingFolder) OpenFile(name string) (ports.File, error) {
	if strings.HasPrefix(name, "still") {
		c.opened.Add(1)
	}
	return c.Folder.OpenFile(name)
}

func TestWithNoDraftALaterRunReadsOnlyWhatChanged(t *testing.T) {
	w, opened := testkit.New(t), new(atomic.Int64)
	for _, path := range []string{"still1", "still2", "busy"} {
		w.Put(path, "first")
	}
	_, run := unconfined(w, nil, nil, hostkeep.Options{Files: countingFiles{localfs.New(), opened}})
	run(func() { w.Put("busy", "the second") })
	if opened.Swap(0) == 0 {
		t.Fatal("the first run copied nothing")
	}
	// A file is read each time for as long as a second write could leave its times as they are.
	testkit.Eventually(t, "a run opens no unchanged file", func() bool {
		run(func() { time.Sleep(200 * time.Millisecond) })
		return opened.Swap(0) == 0
	})
	reply := run(func() { testkit.Must(t, os.Remove(w.Path("busy"))) })
	if opened.Load() != 0 {
		t.Errorf("a run that changed one file opened others %d times", opened.Load())
	}
	testkit.Contains(t, reply.Text(), "deleted busy")
	w.Open().OK("undo_change", m{"change": reply.Fact("change")})
	testkit.Contains(t, w.Get("busy"), "the second")
}

func TestWhereNothingConfinesAnyTaskCanBeUndone(t *testing.T) {
	sameOnAllSystems(t)
	for level, want := range map[ports.Confinement]bool{ports.ConfinementNone: true, ports.ConfinementPartial: false} {
		if s := newStand(level).open(testkit.New(t), m{"run": []string{"x"}}, m{"write": false}); s.Offers("undo_change") != want {
			t.Errorf("at %s, undo_change is offered: %v", level, !want)
		}
	}
}

func TestWithNoDraftTheEarlierStatesShareTheRoomForUndo(t *testing.T) {
	sameOnAllSystems(t)
	const room = 1 << 20
	w, all := testkit.New(t), m{}
	for _, name := range []string{"a", "b", "c"} {
		w.Put(name+"/large", strings.Repeat("\x00", room*3/5))
		all[name] = m{"run": []string{"x"}, "writes": []string{name}}
	}
	w.Configure(m{"limits": m{"undo_bytes": room}}, m{"tasks": all})
	s := w.Open(hostkeep.Options{Processes: newStand(ports.ConfinementPartial)})
	for name := range all {
		s.OK("run_task", m{"task": name})
	}
	for i := range 10 {
		s.OK("write_file", m{"path": "notes", "content": strings.Repeat(string(rune('a'+i)), room/20)})
	}
	size := 0
	for _, content := range testkit.Snapshot(t, filepath.Join(w.State, "changes")) {
		size += len(content)
	}
	if size > room {
		t.Errorf("the copies take %d bytes", size)
	}
}

func TestWithNoDraftATaskSaysWhichChangesItPushedOut(t *testing.T) {
	w := testkit.New(t)
	w.Put("a", strings.Repeat("a", 400<<10))
	w.Put("b", strings.Repeat("b", 400<<10))
	s, run := unconfined(w, m{"limits": m{"undo_bytes": 1 << 20}}, nil, hostkeep.Options{})
	earlier := s.OK("delete_path", m{"path": "a"}).Fact("change")
	testkit.Contains(t, run(func() { w.Put("b", "short") }).Text(), "can no longer be undone (1, the largest "+earlier)
}
