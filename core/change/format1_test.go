//go:build unix

package change_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

// The first release wrote internal/core/history/testdata/format1 in /tmp/demo: it wrote d/a.txt, moved
// d to e, moved other over target, wrote new/f and undid that, deleted e, and copied src over dst.
var (
	beforeFormat1 = model{
		"d": "/", "d/a.txt": "one\n", "d/link": "@a.txt", "other": "other\n", "target": "replaced\n", "dst": "/", "dst/a": "old a\n", "dst/b": "old b\n",
	}
	afterFormat1 = model{"target": "other\n", "dst/a": "new a\n", "dst/b": "new b\n", "dst/sub/c": "new sub/c\n"}
)

// openFormat1 puts those changes in the store, the last of them as unfinished if asked.
func openFormat1(w *testkit.World, tree model, unfinished bool) *keeper {
	for name, content := range tree {
		w.Put(name, content)
	}
	samples, err := filepath.Glob("../../internal/core/history/testdata/format1/*")
	testkit.Must(w.T, err)
	root, err := json.Marshal(w.Root)
	testkit.Must(w.T, err)
	var head struct{ Time time.Time }
	for i, sample := range samples {
		stored, err := os.ReadFile(sample)
		testkit.Must(w.T, err)
		testkit.Must(w.T, json.NewDecoder(bytes.NewReader(stored)).Decode(&head))
		path := filepath.Join(w.State, "changes", "done", filepath.Base(sample))
		if unfinished && i == len(samples)-1 {
			path = filepath.Join(w.State, "changes", "open", "0123456789ab."+filepath.Base(sample))
		}
		testkit.Must(w.T, os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.Must(w.T, os.WriteFile(path, bytes.Replace(stored, []byte(`"/tmp/demo"`), root, 1), 0o600))
	}
	return open(w, localfs.New(), func(options *core.Options) {
		options.Now = func() time.Time { return head.Time.Add(time.Hour) }
	})
}

func TestFormat1IsListedShownAndUndone(t *testing.T) {
	w := testkit.New(t)
	k := openFormat1(w, afterFormat1, false)
	listed := k.listed(history.Filter{ClientName: "cli"})
	if len(listed) != 7 || listed[3].UndoneBy != listed[2].ID {
		t.Fatalf("listed %v", listed)
	}
	if deleted := k.diff(listed[1]); len(deleted) != 3 || !strings.Contains(deleted[1].Patch, "-two\n") {
		t.Errorf("the deletion shows as %v", deleted)
	}
	for _, i := range []int{0, 1, 4, 5, 6} {
		if reply := k.undoAsOwner(change.Undo{Change: listed[i].ID}); reply.Refusal != "" {
			t.Fatalf("%s: %s", listed[i].Summary, reply.Text())
		}
	}
	requireTree(t, "step by step", testkit.Snapshot(t, w.Root), beforeFormat1)
	if info, err := os.Stat(w.Path("d/a.txt")); err != nil || info.Mode() != 0o750 {
		t.Errorf("d/a.txt is %v, %v", info, err)
	}
}

func TestBothFormatsGoBackAsOneRun(t *testing.T) {
	w := testkit.New(t)
	k := openFormat1(w, afterFormat1, false)
	k.run("move dst moved", "append moved/a more", "delete target")
	k.undoAsOwner(change.Undo{})
	requireTree(t, "after going back", testkit.Snapshot(t, w.Root), beforeFormat1)
}

func TestAnUnfinishedChangeOfFormat1IsLeftForTheOwnerToUndo(t *testing.T) {
	w := testkit.New(t)
	half := model{"target": "other\n", "dst/a": "new a\n", "dst/b": "old b\n", "dst/.hostkeep-663fe52d212cc106-85c9553f22de0987.tmp": "new"}
	k := openFormat1(w, half, true)
	k.run()
	delete(half, "dst/.hostkeep-663fe52d212cc106-85c9553f22de0987.tmp")
	half["dst"] = "/"
	requireTree(t, "after recovery", testkit.Snapshot(t, w.Root), half)
	if newest := k.listed(history.Filter{})[0]; !newest.Interrupted || newest.Summary != "copy src to dst" {
		t.Errorf("the newest change is %v", newest)
	}
	k.undoAsOwner(change.Undo{})
	requireTree(t, "after going back", testkit.Snapshot(t, w.Root), beforeFormat1)
}

func TestEachStepOfFormat1FollowsOnTheOneBefore(t *testing.T) {
	w := testkit.New(t)
	w.Put("c", "one\n")
	now, file := time.Now(), `"before":{},"after":{"kind":1,"size":4}`
	id := fmt.Sprintf("%013x000", now.UnixMicro())
	record, err := json.Marshal(history.Record{Version: 1, ID: id, Time: now, Root: w.Root})
	testkit.Must(t, err)
	stored := fmt.Appendf(record, "\n"+`[{"path":"b","from":"a",%s},{"path":"c","from":"b",%[1]s}]`+"\n", file)
	testkit.Must(t, os.MkdirAll(filepath.Join(w.State, "changes", "done"), 0o700))
	testkit.Must(t, os.WriteFile(filepath.Join(w.State, "changes", "done", id), stored, 0o600))
	k := openPlain(w)
	if diff := k.diff(k.listed(history.Filter{})...); len(diff) != 1 || diff[0].Headline != "move a to c" {
		t.Errorf("shown as %+v", diff)
	}
}
