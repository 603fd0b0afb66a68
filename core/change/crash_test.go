package change_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/internal/apply"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

// fuse calls blow at one moment: just before or just after an operation that changes the disk.
type fuse struct {
	left int
	blow func() error
	// refuses is for a volume that cannot rename a folder, or anything out of the project.
	refuses func(name, toName string) bool
	// unsynced counts the files that were created and not yet synced.
	unsynced int
}

// NewBatch gives a batch that only counts.
func (f *fuse) NewBatch() ports.Batch { return &countingBatch{fuse: f} }

type countingBatch struct {
	fuse  *fuse
	files int
}

func (b *countingBatch) Add(entry ports.Syncer) {
	if _, isFile := entry.(ports.NewFile); isFile {
		b.files++
	}
	_ = entry.Close()
}

func (b *countingBatch) Sync() error {
	b.fuse.unsynced -= b.files
	b.files = 0
	return nil
}

func (f *fuse) tick() error {
	if f.left--; f.left == 0 {
		return f.blow()
	}
	return nil
}

// pass ignores an error after the operation, which a filesystem would not give.
func (f *fuse) pass(operation func() error) error {
	if err := f.tick(); err != nil {
		return err
	}
	err := operation()
	_ = f.tick()
	return err
}

func (f *fuse) OpenRoot(path string) (ports.Folder, error) {
	return f.wrap(localfs.New().OpenRoot(path))
}

func (f *fuse) wrap(folder ports.Folder, err error) (ports.Folder, error) {
	return fused{folder, f}, err
}

type fused struct {
	ports.Folder
	fuse *fuse
}

func (f fused) OpenFolder(name string) (ports.Folder, error) {
	return f.fuse.wrap(f.Folder.OpenFolder(name))
}

func (f fused) SetModified(name string, modified time.Time) error {
	return f.Folder.(ports.TimeSetter).SetModified(name, modified)
}

func (f fused) Remove(name string) error {
	return f.fuse.pass(func() error { return f.Folder.Remove(name) })
}

func (f fused) CreateFolder(name string, permissions ports.Permissions) error {
	if err := f.fuse.tick(); err != nil {
		return err
	}
	return f.Folder.CreateFolder(name, permissions)
}

func (f fused) CreateFile(name string, permissions ports.Permissions) (ports.NewFile, error) {
	if err := f.fuse.tick(); err != nil {
		return nil, err
	}
	f.fuse.unsynced++
	return f.Folder.CreateFile(name, permissions)
}

func (f fused) Rename(name string, to ports.Folder, toName string, replace bool) error {
	if f.fuse.refuses != nil && f.fuse.refuses(name, toName) {
		return ports.ErrOtherVolume
	}
	return f.fuse.pass(func() error { return f.Folder.Rename(name, to.(fused).Folder, toName, replace) })
}

// crash ends the call where it stands, as a kill would: nothing is cleared up.
func crash() error { panic("killed") }

// cutShort runs a script with a fuse in a keeper of its own, and reports whether the fuse blew.
func cutShort(w *testkit.World, moment int, blow func() error, lines []string) (testkit.Reply, bool) {
	f := &fuse{left: moment, blow: blow}
	k := open(w, f)
	defer k.close()
	return k.call("script", testkit.Map{"lines": lines}), f.left <= 0
}

// recovered starts a keeper and waits for its recovery.
func recovered(w *testkit.World) *keeper {
	k := open(w, &fuse{})
	unlock, err := apply.Lock(w.T.Context(), k.History(), w.Root)
	testkit.Must(w.T, err)
	unlock()
	return k
}

var scripts = map[string][]string{
	"copy into a folder":   {"copy a c"},
	"merge by moving":      {"move a c"},
	"delete by copying":    {"delete a"},
	"delete by renaming":   {"delete d", "write new/f x"},
	"swap":                 {"move a t", "move c a", "move t c", "append c/a x"},
	"edit, move and edit":  {"append b x", "move b c/b", "append c/b y", "write b/inner z"},
	"a folder becomes one": {"move a/b/a t", "delete a", "move t a"},
	"one write":            {"write b x"},
}

// atEveryMoment calls try in a fresh project for each moment of each script, until try finds that the script ran to its end.
func atEveryMoment(t *testing.T, try func(w *testkit.World, moment int, lines []string, last model) (blew bool)) {
	all := maps.Clone(scripts)
	if testing.Short() || fixture.UnderWine() {
		all = map[string][]string{"swap": scripts["swap"]}
	}
	for seed := range uint64(max(*seeds-12, 0)) {
		all[fmt.Sprint(seed)] = plant(testkit.New(t)).script(rand.New(rand.NewPCG(seed, 2)), 6)
	}
	for name, lines := range all {
		inD := 0
		if strings.Contains(strings.Join(lines, ""), " d") {
			inD = 17
		}
		t.Run(name, func(t *testing.T) {
			for moment := 1; ; moment++ {
				w := testkit.New(t)
				last := plantWith(w, inD)
				for _, line := range lines {
					last.do(line)
				}
				t.Log(lines, "at moment", moment)
				if !try(w, moment, lines, last) {
					requireTree(t, "with no fault", testkit.Snapshot(t, w.Root), last)
					return
				}
			}
		})
	}
}

func TestAChangeCutShortAtAnyStepIsRolledBack(t *testing.T) {
	t.Run("by a fault", func(t *testing.T) {
		atEveryMoment(t, func(w *testkit.World, moment int, lines []string, last model) bool {
			first := exactly(w)
			reply, blew := cutShort(w, moment, func() error { return errors.New("no space left") }, lines)
			if reply.Refusal == "" {
				requireTree(w.T, "after a fault that did not matter", testkit.Snapshot(w.T, w.Root), last)
			} else {
				requireTree(w.T, reply.Text(), exactly(w), first)
			}
			return blew
		})
	})
	t.Run("by a crash", func(t *testing.T) {
		atEveryMoment(t, func(w *testkit.World, moment int, lines []string, last model) bool {
			first := exactly(w)
			if _, blew := cutShort(w, moment, crash, lines); !blew {
				return false
			}
			k := recovered(w)
			defer k.close()
			// An operation that ran in the instant before it was counted could be anyone's, so it is left to the owner.
			for _, stayed := range k.listed(history.Filter{}) {
				if stayed.Recovers == "" {
					if !stayed.Interrupted {
						requireTree(w.T, "with the change kept whole", testkit.Snapshot(w.T, w.Root), last)
					} else if !slices.ContainsFunc(k.diff(stayed), func(file delta.FileDiff) bool { return file.Moved || file.After == nil }) {
						w.T.Errorf("this stayed, though it is known to be the change's own: %v", k.diff(stayed))
					}
					k.undo(stayed.ID)
				}
			}
			requireTree(w.T, "after recovery", exactly(w), first)
			return true
		})
	})
}

func visibleFiles(w *testkit.World) model {
	tree := testkit.Snapshot(w.T, w.Root)
	maps.DeleteFunc(tree, func(name, content string) bool { return content == "/" || strings.Contains(name, ".hostkeep-") })
	return tree
}

// meddlers work in the project between a crash and its recovery. Each returns the files that must then stay as they are.
var meddlers = map[string]func(w *testkit.World, last model) model{
	"finishes by hand": func(w *testkit.World, last model) model {
		for name := range testkit.Snapshot(w.T, w.Root) {
			if info, err := os.Stat(w.Path(name)); err == nil && (last[name] == "" || info.IsDir() != (last[name] == "/")) && !strings.Contains(name, ".hostkeep-") {
				testkit.Must(w.T, os.RemoveAll(w.Path(name)))
			}
		}
		for name, content := range last {
			if content != "/" {
				w.Put(name, content)
			}
		}
		return visibleFiles(w)
	},
	"edits every file": func(w *testkit.World, _ model) model {
		for name, content := range visibleFiles(w) {
			w.Put(name, content+"the owner's\n")
		}
		return visibleFiles(w)
	},
	"moves every file": func(w *testkit.World, _ model) model {
		for name := range visibleFiles(w) {
			testkit.Must(w.T, os.Rename(w.Path(name), w.Path(name+".moved")))
		}
		return visibleFiles(w)
	},
}

func TestRecoveryLeavesWhatAnyoneTouchedSince(t *testing.T) {
	for name, meddle := range meddlers {
		if fixture.UnderWine() && name == "moves every file" {
			continue // a rename leaves no time there, so a moved folder goes back with its renamed files
		}
		t.Run(name, func(t *testing.T) {
			atEveryMoment(t, func(w *testkit.World, moment int, lines []string, last model) bool {
				if _, blew := cutShort(w, moment, crash, lines); !blew {
					return false
				}
				// Some filesystems' clocks move only this often.
				time.Sleep(11 * time.Millisecond)
				theirs := meddle(w, last)
				k := recovered(w)
				defer k.close()
				left := visibleFiles(w)
				maps.DeleteFunc(left, func(name, _ string) bool { return theirs[name] == "" })
				requireTree(w.T, "after recovery", left, theirs)
				if open, _ := os.ReadDir(w.State + "/changes/open"); len(open) > 0 {
					w.T.Fatal("the change is still open: ", <-k.reports)
				}
				return true
			})
		})
	}
}

// crashAt kills a script just before something is renamed to a name.
func crashAt(w *testkit.World, name string, lines ...string) {
	k := open(w, &fuse{refuses: func(_, toName string) bool { return toName == name && crash() != nil }})
	k.call("script", testkit.Map{"lines": lines})
	k.close()
	// Some filesystems' clocks move only this often.
	time.Sleep(11 * time.Millisecond)
}

// fourFiles fills the folder from, and makes an empty folder to.
func fourFiles(t *testing.T) *testkit.World {
	w := testkit.New(t)
	for _, name := range []string{"1", "2", "3", "4"} {
		w.Put("from/"+name, name)
	}
	testkit.Must(t, os.Mkdir(w.Path("to"), 0o777))
	return w
}

func TestAChangeThatSomeoneFinishedStaysWhole(t *testing.T) {
	for _, verb := range []string{"copy", "move"} {
		w := fourFiles(t)
		crashAt(w, "3", verb+" from to")
		for _, name := range []string{"3", "4"} {
			if verb == "copy" {
				w.Put("to/"+name, name)
			} else {
				testkit.Must(t, os.Rename(w.Path("from/"+name), w.Path("to/"+name)))
			}
		}
		want := visibleFiles(w)
		k := recovered(w)
		requireTree(t, "after the "+verb, visibleFiles(w), want)
		if left := testkit.Snapshot(t, w.Path("to")); len(left) != 4 {
			t.Errorf("the %s left %v", verb, left)
		}
		k.undo(k.listed(history.Filter{})[0].ID)
		requireTree(t, "after its undo", visibleFiles(w), model{"from/1": "1", "from/2": "2", "from/3": "3", "from/4": "4"})
	}
}

func TestRecoveryLeavesAMoveThatSomeoneElseMade(t *testing.T) {
	w := fourFiles(t)
	crashAt(w, "2", "move from to")
	testkit.Must(t, os.Rename(w.Path("from/2"), w.Path("to/2")))
	recovered(w)
	requireTree(t, "after recovery", visibleFiles(w), model{"from/1": "1", "to/2": "2", "from/3": "3", "from/4": "4"})
}

func TestRecoveryLeavesAFileThatWasWrittenWithItsSizeAndTimeKept(t *testing.T) {
	if fixture.UnderWine() {
		t.Skip("Wine gives a file no time of last change")
	}
	w := fourFiles(t)
	crashAt(w, "3", "copy from to")
	before, err := os.Stat(w.Path("to/1"))
	testkit.Must(t, err)
	w.Put("to/1", "x")
	testkit.Must(t, os.Chtimes(w.Path("to/1"), time.Time{}, before.ModTime()))
	recovered(w)
	requireTree(t, "after recovery", testkit.Snapshot(t, w.Path("to")), model{"1": "x"})
}

func TestRecoveryFindsItsHiddenEntriesInARenamedFolder(t *testing.T) {
	w := fourFiles(t)
	crashAt(w, "3", "copy from to")
	testkit.Must(t, os.Rename(w.Path("to"), w.Path("from/renamed")))
	recovered(w).close()
	requireTree(t, "after a copy", testkit.Snapshot(t, w.Path("from/renamed")), model{"1": "1", "2": "2"})

	w = fourFiles(t)
	crashAt(w, "1", "move from/1 t", "move from/2 from/1", "move t from/2")
	testkit.Must(t, os.Rename(w.Path("from"), w.Path("renamed")))
	recovered(w)
	requireTree(t, "after a swap", testkit.Snapshot(t, w.Path("renamed")), model{"1": "1", "2": "2", "3": "3", "4": "4"})
}

func TestRecoveryKeepsACopyOfWhatItRemovesAndSaysSo(t *testing.T) {
	w := testkit.New(t)
	w.Put("b", "old\n")
	w.Put("c", "old\n")
	// Four entries are staged, and then a and b are renamed into place.
	cutShort(w, 9, crash, []string{"write a/f only-copy", "write b new", "write c new"})
	requireTree(t, "after the crash", visibleFiles(w), model{"a/f": "only-copy\n", "b": "new\n", "c": "old\n"})
	k := recovered(w)
	requireTree(t, "after recovery", testkit.Snapshot(t, w.Root), model{"b": "old\n", "c": "old\n"})
	if told := <-k.reports; !strings.Contains(told.Error(), "rolled back; `hostkeep undo` lists") {
		t.Errorf("the owner was told: %v", told)
	}
	if reply := k.undoAsOwner(change.Undo{}); reply.Fact("change") != "" {
		t.Errorf("going back brought half a change back: %s", reply.Text())
	}
	k.undo(k.listed(history.Filter{})[0].ID)
	requireTree(t, "after the recovery's undo", visibleFiles(w), model{"a/f": "only-copy\n", "b": "new\n", "c": "old\n"})
}

func TestACrashDuringRecoveryIsRecoveredFrom(t *testing.T) {
	for moment := 1; ; moment++ {
		w := testkit.New(t)
		plant(w)
		first := exactly(w)
		f := &fuse{blow: crash, refuses: func(_, toName string) bool { return toName == "z" && crash() != nil }}
		k := open(w, f)
		k.call("script", testkit.Map{"lines": []string{"delete a/b", "write a/a x", "write b y", "move c/a c/b", "write z z"}})
		if visibleFiles(w)["b"] != "y\n" || visibleFiles(w)["z"] != "" {
			t.Fatalf("the first crash left %v", visibleFiles(w))
		}
		f.left, f.refuses = moment, nil
		k.call("script", nil)
		k.close()
		recovered(w).close()
		requireTree(t, fmt.Sprint("after a second crash at moment ", moment), exactly(w), first)
		if f.left > 0 {
			return
		}
	}
}

func TestRecoveryComesFirstInItsFolderAndHoldsUpNoOther(t *testing.T) {
	w := testkit.New(t)
	w.Put("inner/a", "old\n")
	w.Put("inner/b", "old\n")
	serving := func(root string) func(*core.Options) {
		return func(options *core.Options) {
			p, err := project.New(options.Files, project.Settings{Name: "other", Root: root, Write: []project.Path{project.Top}, Approval: project.Auto})
			testkit.Must(t, err)
			options.Projects = []*project.Project{p}
		}
	}
	inner := open(w, localfs.New(), serving(w.Path("inner")))
	cutShort(w, 5, crash, []string{"write inner/a new", "write inner/b new"})

	open(w, localfs.New(), serving(w.Outside)).run("write f x")
	if w.Get("inner/a") != "new\n" {
		t.Error("a keeper of another folder did the recovery")
	}
	inner.run("append a more")
	requireTree(t, "after a running keeper's next change", visibleFiles(w), model{"inner/a": "old\nmore\n", "inner/b": "old\n"})
}

func TestEveryFileIsSyncedBeforeAnyIsRenamedIntoPlace(t *testing.T) {
	w := testkit.New(t)
	plant(w)
	f, renames := &fuse{}, 0
	f.refuses = func(string, string) bool {
		renames++
		return f.unsynced > 0
	}
	open(w, f).run("copy d copy", "write b x")
	if renames != 2 {
		t.Errorf("a new folder and a file took %d renames", renames)
	}
}

func TestASaveDuringAWriteIsNotLost(t *testing.T) {
	for _, c := range []struct{ line, saved string }{{"write b x", "b"}, {"delete a", "a/b/c"}, {"delete d", "d/n3"}, {"delete d", "d/.env"}} {
		w := testkit.New(t)
		want := plant(w)
		want[c.saved] = "the owner's"
		reply, _ := cutShort(w, 1, func() error {
			w.Put(c.saved, "the owner's")
			return nil
		}, []string{c.line})
		requireTree(t, c.line, testkit.Snapshot(t, w.Root), want)
		if reply.Refusal != "conflict" {
			t.Errorf("%s: %s", c.line, reply.Text())
		}
	}
}

func TestAFolderThatCannotBeRenamedIntoTheStoreIsCopied(t *testing.T) {
	for _, refused := range []string{"d", project.StagingName("absent"), "nothing"} {
		w := testkit.New(t)
		plant(w)
		first := exactly(w)
		k := open(w, &fuse{refuses: func(name, _ string) bool { return name == refused }})
		id := k.run("delete d", "write b x")
		stowed, _ := os.ReadDir(w.State + "/changes/deleted")
		if names := slices.Collect(maps.Keys(visibleFiles(w))); len(names) != 6 || (len(stowed) == 1) != (refused == "nothing") {
			t.Errorf("with %s refused, the project has %v and the store %v", refused, names, stowed)
		}
		k.undo(id)
		requireTree(t, "after the undo", exactly(w), first)
	}
}
