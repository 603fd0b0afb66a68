package change_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

func (k *keeper) conflicts(args testkit.Map, want string) {
	k.w.T.Helper()
	before := exactly(k.w)
	if reply := k.call("undo_change", args); reply.Refusal != "conflict" || !strings.Contains(reply.Text(), want) {
		k.w.T.Errorf("want a conflict with %q, got %s", want, reply.Text())
	}
	requireTree(k.w.T, "after a conflict", exactly(k.w), before)
}

func TestOneUndoStrandsNoOtherChange(t *testing.T) {
	w := testkit.New(t)
	w.Put("lib/x", "one\n")
	k := openPlain(w)
	made := k.run("write lib/y y", "write z z")
	moved := k.run("move lib core")
	edited := k.run("append core/x two")
	k.conflicts(testkit.Map{"change": moved}, "later changes to core; if those were yours, and_later")
	k.conflicts(testkit.Map{"change": made}, "later changes to lib/y")
	for _, id := range []string{edited, moved, made} {
		k.undo(id)
	}
	requireTree(t, "in order", testkit.Snapshot(t, w.Root), model{"lib": "/", "lib/x": "one\n"})
}

func TestNewFoldersGoWithTheLastOfTheirFiles(t *testing.T) {
	w := testkit.New(t)
	testkit.Must(t, os.Mkdir(w.Path("docs"), 0o755))
	k := openPlain(w)
	for _, id := range []string{k.run("write docs/guide/deep/a a"), k.run("write docs/guide/deep/b b")} {
		k.undo(id)
	}
	requireTree(t, "oldest first", testkit.Snapshot(t, w.Root), model{"docs": "/"})
}

func TestGoingBackSparesWhatTheOwnerDidInBetween(t *testing.T) {
	w := testkit.New(t)
	w.Put("edited", "0\n")
	w.Put("remade", "0\n")
	k := openPlain(w)
	first := k.run("write edited 1", "delete remade", "write plain 1", "write folder/theirs 1")
	for _, name := range []string{"edited", "remade", "folder/mine"} {
		w.Put(name, "the owner's\n")
	}
	k.run("append edited 2", "append remade 2", "delete folder")
	k.conflicts(testkit.Map{"change": first, "and_later": true}, "later changes to edited, remade;")
	if note := k.undoAsOwner(change.Undo{SkipConflicts: true}).Fact("note"); !strings.HasSuffix(note, ": edited, remade") {
		t.Errorf("the note is %q", note)
	}
	requireTree(t, "with those skipped", visibleFiles(w), model{"edited": "the owner's\n2\n", "remade": "the owner's\n2\n", "folder/mine": "the owner's\n"})
	if k.listed(history.Filter{Last: first})[0].UndoneBy != "" {
		t.Error("a change that is only partly undone is listed as undone")
	}
}

func TestOnlyTheNamedFilesAreUndone(t *testing.T) {
	w := testkit.New(t)
	plantWith(w, 0)
	k := openPlain(w)
	k.run("move a e", "delete c")
	k.run("append e/a x", "append e/b/a y")
	k.undoAsOwner(change.Undo{Paths: []project.Path{"e/a", "c/d/b"}})
	want := model{"b": "first b\n", "c/d/b": "first c/d/b\n", "e/a": "first a/a\n", "e/b/a": "first a/b/a\ny\n", "e/b/c": "first a/b/c\n"}
	requireTree(t, "after the undo", visibleFiles(w), want)
}

func TestAnUndoneDeletionHasItsFoldersDates(t *testing.T) {
	w := testkit.New(t)
	plant(w)
	k, then := openPlain(w), time.Unix(1e9, 0)
	for _, folder := range []string{"a", "d"} {
		testkit.Must(t, os.Chtimes(w.Path(folder), time.Time{}, then))
		k.undo(k.run("delete " + folder))
		if info, err := os.Stat(w.Path(folder)); err != nil || !info.ModTime().Equal(then) {
			t.Errorf("%s is %v, %v", folder, info, err)
		}
	}
}

func TestLargeCopiesMakeRoomFirstAndStayListed(t *testing.T) {
	w := testkit.New(t)
	w.Put("thesis", "months of work\n")
	k := open(w, localfs.New(), func(options *core.Options) { options.Limits.UndoBytes = 3 << 20 })
	small := k.run("write thesis oops")
	var replies []testkit.Reply
	// The second takes all the room by itself.
	for _, size := range []int{2 << 20, 3 << 20} {
		w.Put("build", strings.Repeat("x", size))
		replies = append(replies, k.call("delete_path", testkit.Map{"path": "build"}))
	}
	dropped := replies[0].Fact("change")
	if replies[0].Fact("note") != "" || !strings.Contains(replies[1].Fact("note"), dropped) {
		t.Errorf("the answers were %s and %s", replies[0].Text(), replies[1].Text())
	}
	if listed := k.call("list_changes", nil).Payload(); strings.Count(listed, "delete build (copy gone)") != 1 {
		t.Errorf("listed %s", listed)
	}
	if reply := k.call("undo_change", testkit.Map{"change": small, "and_later": true}); reply.Refusal == "" || !strings.Contains(reply.Text(), dropped) {
		t.Errorf("going back past it: %s", reply.Text())
	}
	testkit.Eventually(t, "the copy is deleted", func() bool {
		stowed, err := os.ReadDir(w.State + "/changes/deleted")
		return err == nil && len(stowed) == 1
	})
	k.undo(small)
	if w.Get("thesis") != "months of work\n" {
		t.Error("the small copy is lost")
	}
}

func TestChangesAreChosenByClientProjectAndTime(t *testing.T) {
	w := testkit.New(t)
	now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	k := open(w, localfs.New(), func(options *core.Options) { options.Now = func() time.Time { return now } })
	for _, client := range []string{"expired", "laptop", "laptop#key", "phone"} {
		k.Call(t.Context(), core.Unrestricted(client), "script", fmt.Appendf(nil, `{"lines": ["write f %s"]}`, client))
		now = now.AddDate(0, 0, 5)
	}
	for want, filter := range map[string]history.Filter{
		" phone laptop#key laptop": {Project: "demo", Roots: []string{w.Root}},
		" laptop#key laptop":       {ClientName: "laptop"},
		" laptop":                  {Client: "laptop"},
		" phone laptop#key":        {Since: now.AddDate(0, 0, -10)},
		"":                         {Project: "other"},
	} {
		got := ""
		for _, listed := range k.listed(filter) {
			got += " " + listed.Client
		}
		if got != want {
			t.Errorf("%+v chose %q", filter, got)
		}
	}
}

func TestAChangeIsShownAsItWasMade(t *testing.T) {
	w := testkit.New(t)
	w.Put("f", "-one\n+two\n")
	w.Put("picture", "\x00\x00\x00\x00")
	k := openPlain(w)
	k.run("write f ++three", "copy picture second")
	k.run("delete f")
	diff := k.diff(k.listed(history.Filter{})[1])
	if len(diff) != 2 || diff[0].Added != 1 || diff[0].Removed != 2 || diff[0].Unseen || !diff[1].Unseen || diff[1].Headline != "create second (4 bytes)" {
		t.Errorf("shown as %+v", diff)
	}
}

func TestADamagedChangeIsRefusedAndNeverHalfUndone(t *testing.T) {
	w := testkit.New(t)
	plantWith(w, 0)
	k := open(w, &fuse{})
	first := exactly(w)
	id := k.run("append b x", "move c/a c/e")
	last := exactly(w)
	kept, err := os.ReadDir(w.State + "/changes/done")
	testkit.Must(t, err)
	path := w.State + "/changes/done/" + kept[0].Name()
	whole, err := os.ReadFile(path)
	testkit.Must(t, err)
	for cut := 0; ; cut += 37 {
		testkit.Must(t, os.WriteFile(path, whole[:min(cut, len(whole))], 0o600))
		if reply := k.call("undo_change", testkit.Map{"change": id}); reply.Refusal == "" {
			requireTree(t, "once enough is there", exactly(w), first)
			return
		} else if cut > len(whole) || strings.Contains(reply.Text(), "broke down") {
			t.Fatal(reply.Text())
		}
		requireTree(t, fmt.Sprint("cut at ", cut), exactly(w), last)
	}
}
