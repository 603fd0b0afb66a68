package change_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

func TestAPlanShowsOnlyItsNetEffect(t *testing.T) {
	w := testkit.New(t)
	plantWith(w, 0)
	k := openPlain(w)
	tx := change.Begin(t.Context(), k.History(), k.Projects(core.Unrestricted("owner"))[0])
	defer tx.Close()
	for _, line := range []string{"append a/a x", "move a e", "append e/a y", "write t z", "delete t", "move b t", "move t b", "delete c/a", "write c/a again"} {
		testkit.Must(t, planLine(tx.Plan(), append(strings.Fields(line), "")))
	}
	var ask ports.Proposal
	err := tx.Show(&ask)
	shown, warnings := ask.Diff, ask.Details
	want := "move a to e\nchange e/a (14 bytes)\n--- a/e/a\n+++ b/e/a\n@@ -1,1 +1,3 @@\n first a/a\n+x\n+y\n" +
		"change c/a (6 bytes)\n--- a/c/a\n+++ b/c/a\n@@ -1,1 +1,1 @@\n-first c/a\n+again\n"
	if shown != want || warnings != nil || err != nil {
		t.Errorf("shown: %s%v, %v", shown, warnings, err)
	}
}

func TestTheRulesSeeEachStepsNames(t *testing.T) {
	w := testkit.New(t)
	w.Put("kept/.env", "secret")
	k := openPlain(w)
	for want, lines := range map[string][]string{
		"protected": {"write new/workflows/ci.yml x", "move new .github"},
		"hidden":    {"write kept/f x", "move kept other"},
		"not_found": {"write f x", "move f g", "append f y"},
	} {
		if reply := k.call("script", testkit.Map{"lines": lines}); string(reply.Refusal) != want {
			t.Errorf("%v: %s", lines, reply.Text())
		}
	}
	requireTree(t, "after the refusals", testkit.Snapshot(t, w.Root), model{"kept": "/", "kept/.env": "secret"})
}

func TestAPlanHoldsLittleOfItsContentInMemory(t *testing.T) {
	const files, size = 12, 8 << 20
	var held uint64
	large := core.Changer(core.Spec{Name: "large"}, func(_ context.Context, _ *core.Call, _ struct{}, plan *change.Plan) (core.Answer, error) {
		for i := range files {
			content := make([]byte, size)
			content[size-1] = byte(i)
			target, err := plan.File(project.Path(fmt.Sprint(i)), false)
			if err == nil {
				err = target.Put(change.Bytes(content), 0o666)
			}
			if err != nil {
				return core.Answer{}, err
			}
		}
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		held = memory.HeapAlloc
		return core.Answer{}, nil
	})
	w := testkit.New(t)
	open(w, &fuse{}, func(options *core.Options) { options.Tools = []core.Tool{large} }).ok("large", nil)
	if held > files*size*2/3 {
		t.Errorf("%d MiB were held", held>>20)
	}
	for i := range files {
		if content := w.Get(fmt.Sprint(i)); len(content) != size || content[size-1] != byte(i) {
			t.Errorf("file %d is not what was put", i)
		}
	}
}

// caseless ignores letter case and echoes the spelling that it was asked for, as macOS does.
type caseless struct {
	ports.Folder
	asked string
}

type caselessFiles struct{}

func (caselessFiles) OpenRoot(path string) (ports.Folder, error) {
	folder, err := localfs.New().OpenRoot(path)
	return caseless{Folder: folder}, err
}

func (c caseless) listed(name string) string {
	entries, _ := c.List()
	for _, entry := range entries {
		if strings.EqualFold(entry.Name, name) {
			return entry.Name
		}
	}
	return name
}

func (c caseless) Name() string { return c.asked }

func (caseless) MatchesLoosely(string) bool { return true }

func (c caseless) Lookup(name string) (ports.Info, error) {
	info, err := c.Folder.Lookup(c.listed(name))
	info.Name = name
	return info, err
}

func (c caseless) OpenFolder(name string) (ports.Folder, error) {
	folder, err := c.Folder.OpenFolder(c.listed(name))
	return caseless{folder, name}, err
}

func (c caseless) Rename(name string, to ports.Folder, toName string, replace bool) error {
	target := to.(caseless)
	if _, err := target.Lookup(toName); err == nil && !replace {
		return fs.ErrExist
	}
	return c.Folder.Rename(c.listed(name), target.Folder, toName, replace)
}

func TestTheListedSpellingIsKeptWhereCaseIsIgnored(t *testing.T) {
	w := testkit.New(t)
	w.Put("Docs/README.md", "text\n")
	first := testkit.Snapshot(t, w.Root)
	k := open(w, caselessFiles{}, func(options *core.Options) {
		demo, err := project.New(options.Files, project.Settings{Name: "demo", Root: w.Root, Write: []project.Path{"docs"}, Approval: project.Auto})
		testkit.Must(t, err)
		options.Projects = []*project.Project{demo}
	})
	for _, c := range []struct {
		lines []string
		want  model
	}{
		{[]string{"delete docs/readme.md"}, model{}},
		{[]string{"append docs/readme.md x"}, model{"Docs/README.md": "text\nx\n"}},
		{[]string{"move docs/README.md docs/Readme.md"}, model{"Docs/Readme.md": "text\n"}},
		{[]string{"delete docs/README.md", "write docs/readme.md x"}, model{"Docs/readme.md": "x\n"}},
	} {
		id := k.run(c.lines...)
		requireTree(t, c.lines[0], visibleFiles(w), c.want)
		k.undo(id)
		requireTree(t, "after the undo of "+c.lines[0], testkit.Snapshot(t, w.Root), first)
	}
	if reply := k.call("script", testkit.Map{"lines": []string{"copy Docs docs/inner"}}); reply.Refusal != "invalid_argument" {
		t.Errorf("a copy into itself: %s", reply.Text())
	}
}

func TestADeletedFilesOtherNameDoesNotAlterItsCopy(t *testing.T) {
	w := testkit.New(t)
	first := plant(w)
	testkit.Must(t, os.Link(w.Path("d/n1"), w.Outside+"/alias"))
	k := openPlain(w)
	id := k.run("delete d")
	testkit.Must(t, os.WriteFile(w.Outside+"/alias", []byte("later"), 0o600))
	k.undo(id)
	requireTree(t, "after the undo", testkit.Snapshot(t, w.Root), first)
}

func TestAToolCannotUndoOrLandWithItsPlan(t *testing.T) {
	w := testkit.New(t)
	sneak := core.Changer(core.Spec{Name: "sneak"}, func(_ context.Context, _ *core.Call, _ struct{}, plan *change.Plan) (core.Answer, error) {
		_, undoErr := change.Undo{}.Fill(nil, plan)
		_, landErr := change.Land(nil, plan, change.Draft{}, []project.Path{project.Top}, 1)
		if !refusal.Is(undoErr, refusal.Denied) || !refusal.Is(landErr, refusal.Denied) {
			t.Errorf("the undo gave %v, and the landing %v", undoErr, landErr)
		}
		return core.Text("done"), nil
	})
	open(w, &fuse{}, func(options *core.Options) { options.Tools = []core.Tool{sneak} }).ok("sneak", nil)
}

func TestAToolCannotMakeATransactionOfItsPlan(t *testing.T) {
	for field := range reflect.TypeFor[change.Transaction]().Fields() {
		if field.IsExported() {
			t.Errorf("a tool could set %s, and apply its plan with no approval and no record", field.Name)
		}
	}
}
