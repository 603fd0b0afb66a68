package packs_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/doctor"
	"github.com/hostkeep/hostkeep/internal/packs"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

const modest = head + `hosts: [example.com]
widget: {title: W, page: w.html, commands: {c: {run: [ls]}}}
tasks:
  t: {run: [print, "${p}"], params: {p: {type: string, pattern: a+}}, env: {A: b}, reads: [/opt/a], writes: [build], network: false}
`

func edited(old, with string) files {
	return files{"pack.yaml": strings.Replace(modest, old, with, 1), "w.html": ""}
}

var gains = map[string]files{
	"reaches https://*.example.com": edited("[example.com]", `[example.com, "*.example.com"]`),
	"task u runs":                   edited("tasks:", "tasks:\n  u: {run: [ls]}"),
	"task t runs erase":             edited("print", "erase"),
	"widget command c runs ls -a":   edited("[ls]", "[ls, -a]"),
	"is any string":                 edited(", pattern: a+", ""),
	"options too":                   edited("a+", "a+, allow_options: true"),
	"with A=c":                      edited("A: b", "A: c"),
	"reads /opt":                    edited("/opt/a", "/opt"),
	"writes anywhere":               edited("build", "."),
	"the whole network":             edited("false", "true"),
}

func TestNoWayInGainsAPermissionUntilItIsAccepted(t *testing.T) {
	for name, way := range ways {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			testkit.Must(t, ways["folder"](r, edited("", ""), accept))
			before := r.stored()
			for shown, greedy := range gains {
				contains(t, way(r, greedy, packs.Acceptance{}), "approval_required")
				lines := strings.Split(r.answer(approval.Deny), "\n")
				lines = slices.DeleteFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "New: ") })
				if len(lines) != 1 || !strings.Contains(lines[0], shown) || !maps.Equal(r.stored(), before) {
					t.Fatalf("%s: the owner saw %q as new, or it was stored", shown, lines)
				}
			}
			greedy := gains["the whole network"]
			contains(t, way(r, greedy, packs.Acceptance{}), "approval_required")
			r.answer(approval.Once)
			// The answer is to that pack, and not to whatever lies in its place by now.
			contains(t, way(r, with(greedy, "w.html", "<script>"), packs.Acceptance{}), "approval_required")
			testkit.Must(t, way(r, greedy, packs.Acceptance{}))
			if !r.find("kit").Pack.Tasks["t"].Network {
				t.Error("the accepted pack is not installed")
			}
		})
	}
}

func TestOnlyAGainIsAskedForAndWhatWasGivenUpIsOne(t *testing.T) {
	r := newRig(t)
	refused(t, ways["folder"](r, edited("", ""), packs.Acceptance{}), refusal.ApprovalRequired)
	if _, err := r.Keeper.Packs().Find("kit"); !refusal.Is(err, refusal.NotFound) {
		t.Fatalf("a first install needed no answer: %v", err)
	}
	testkit.Must(t, ways["folder"](r, edited("", ""), accept))
	r.folder(r.Base, edited("reads: [/opt/a], ", ""))
	testkit.Must(t, r.Keeper.Packs().Update(t.Context(), "kit", "", packs.Acceptance{}))
	r.folder(r.Base, edited("", ""))
	refused(t, r.Keeper.Packs().Update(t.Context(), "kit", "", packs.Acceptance{}), refusal.ApprovalRequired)
}

func TestAClientCanSubmitAPackAndNeverAcceptOne(t *testing.T) {
	r := newRig(t)
	r.install(plain)
	r.folder(r.Root, with(with(kit(plain), "notes.md", ""), "server.key", testkit.Secret))
	r.Refused(refusal.InvalidArgument, "pack_install", m{"path": "kit", "accept_permissions": true})
	r.Refused(refusal.InvalidPath, "pack_install", m{"path": "../kit"})
	// It gains nothing, and the project's approval is auto.
	r.Refused(refusal.ApprovalRequired, "pack_install", m{"path": "kit"})
	if request, _ := r.waiting(); len(request.Choices()) != 2 {
		t.Error("installs can be granted ahead")
	}
	r.answer(approval.Once)
	r.OK("pack_install", m{"path": "kit"})
	if got := slices.Sorted(maps.Keys(r.find("kit").Pack.Files())); !slices.Equal(got, []string{"notes.md", "pack.yaml"}) {
		t.Errorf("it holds %q", got)
	}
	for _, scopes := range [][]core.Scope{{core.ScopeRead, core.ScopeWrite, core.ScopeTasks}, {packs.Scope}} {
		if r.As(core.Client{Name: "other", Scopes: scopes}).Offers("pack_install") {
			t.Errorf("%v are enough to submit a pack", scopes)
		}
	}
}

func TestAnUpdateKeepsToItsPackAndGoesForward(t *testing.T) {
	r := newRig(t)
	testkit.Must(t, ways["url"](r, kit(strings.Replace(plain, "1.0.0", "1.10.0", 1)), accept))
	testkit.Must(t, r.Keeper.Packs().Disable(t.Context(), "kit"))
	update := func(old, with string) error {
		r.served = zipped(t, "", kit(strings.Replace(plain, old, with, 1)))
		return r.Keeper.Packs().Update(t.Context(), "kit", "", accept)
	}
	contains(t, update("1.0.0", "1.9.0"), "1.10.0 is installed")
	contains(t, update("kit", "other"), "that is pack other")
	testkit.Must(t, update("1.0.0", "2.0.0"))
	if found := r.find("kit"); found.Pack.Version != "2.0.0" || found.State != packs.Disabled {
		t.Errorf("it is %s and %s", found.Pack.Version, found.State)
	}
	if kept, _ := os.ReadDir(filepath.Join(r.State, "packs", "content")); len(kept) != 1 {
		t.Errorf("%d versions are stored", len(kept))
	}
	refused(t, r.installFrom("http://example.com/kit.zip", accept), refusal.AddressRefused)
}

func TestABuiltInPackIsNeitherTrustedNorReplacedNorRemoved(t *testing.T) {
	r := newRig(t, m{"packs": []string{"go-project"}})
	if r.Offers("run_task") {
		t.Error("it starts enabled")
	}
	refused(t, r.Keeper.Packs().Enable(t.Context(), "go-project", packs.Acceptance{}), refusal.ApprovalRequired)
	contains(t, r.answer(approval.Once), "New: task test runs go test")
	testkit.Must(t, r.Keeper.Packs().Enable(t.Context(), "go-project", packs.Acceptance{}))
	r.Refused(refusal.ApprovalRequired, "run_task", m{"task": "go-project/vet"})

	impostor := strings.Replace(plain, "kit", "go-project", 1)
	refused(t, r.installFrom(r.file("kit.zip", zipped(t, "", kit(impostor))), accept), refusal.Exists)
	refused(t, r.Keeper.Packs().Remove(t.Context(), "go-project"), refusal.Protected)

	// So the index stands after an update of Hostkeep in which the pack asks for more.
	r.rewrite("index.json", "go test", "go list")
	if state := r.find("go-project").State; state != packs.Unaccepted || r.Offers("run_task") {
		t.Errorf("with a new command it is %s", state)
	}
}

func (r *rig) rewrite(pattern, old, with string) {
	found, _ := filepath.Glob(filepath.Join(r.State, "packs", pattern))
	content, err := os.ReadFile(found[0])
	testkit.Must(r.t, err)
	testkit.Must(r.t, os.WriteFile(found[0], []byte(strings.Replace(string(content), old, with, 1)), 0o600))
}

func TestADamagedPackDoesNothingAndCanBeInstalledAgain(t *testing.T) {
	r := newRig(t)
	all := with(kit(plain), "a.md", "")
	testkit.Must(t, ways["folder"](r, all, accept))
	r.rewrite("content/*", "a.md", "b.md")
	if r.reopen(nil); r.find("kit").State != packs.Damaged || r.Offers("run_task") {
		t.Fatalf("it is %s", r.find("kit").State)
	}
	testkit.Must(t, r.Keeper.Packs().Update(t.Context(), "kit", "", packs.Acceptance{}))
	if !r.Offers("run_task") {
		t.Error("it is not back")
	}
}

// failing is a store whose disk is full after so many writes.
type failing struct {
	ports.Store
	left int
}

func (f *failing) Put(key string, value []byte) error {
	if f.left--; f.left < 0 {
		return errors.New("disk full")
	}
	return f.Store.Put(key, value)
}

func TestAnInstallThatFailsMidwayLeavesTheOldVersion(t *testing.T) {
	r := newRig(t)
	r.install(plain)
	newer, err := packs.New("kit", packs.Files{"pack.yaml": []byte(strings.Replace(plain, "1.0.0", "2.0.0", 1))})
	testkit.Must(t, err)
	on := func() bool { return true }
	for writes, want := range []string{"1.0.0", "1.0.0", "2.0.0"} {
		library := packs.NewLibrary(packs.Options{On: on, Store: &failing{r.Keeper.Store(), writes}, Engine: r.Keeper.Engine()})
		result := r.Keeper.Perform(t.Context(), r.Client, core.Actor(core.Spec{Name: "install"}, func(_ context.Context, call *core.Call, _ struct{}) (core.Action, error) {
			commit, err := library.Plan(call, packs.Candidate{Pack: newer})
			return core.Action{Run: commit}, err
		}), nil)
		pack, err := packs.NewLibrary(packs.Options{On: on, Store: r.Keeper.Store()}).Get("kit")
		if err != nil || pack.Version != want || (result.Refusal == "") != (want == "2.0.0") {
			t.Fatalf("with room for %d writes: %+v, %v, %v", writes, pack, err, result)
		}
	}
}

func TestAPlanIsVoidOnceThePackHasChanged(t *testing.T) {
	r := newRig(t)
	r.install(plain)
	err := r.installFrom(r.folder(r.Base, kit(plain)), packs.Acceptance{Show: func([]string) {
		testkit.Must(t, r.Keeper.Packs().Remove(t.Context(), "kit"))
	}})
	refused(t, err, refusal.Conflict)
}

func TestWithTheModuleOffNothingOfPacksIsReachable(t *testing.T) {
	r := newRig(t)
	r.install(plain)
	r.Configure(nil, m{"packs": []string{"kit"}})
	r.Session = r.Open(r.wiring)
	if r.Offers("pack_install") || r.Offers("run_task") {
		t.Error("something is offered")
	}
	ctx, k := t.Context(), r.Keeper
	_, listing := k.Packs().List()
	_, getting := k.Packs().Get("kit")
	for i, err := range []error{
		listing, getting,
		r.installFrom(packURL, accept), k.Packs().Update(ctx, "kit", "", accept), k.Packs().Enable(ctx, "kit", accept),
		k.Packs().Disable(ctx, "kit"), k.Packs().Remove(ctx, "kit"), r.restore(r.backupOf(kit(plain)), accept),
	} {
		if !errors.Is(err, packs.ErrOff) {
			t.Errorf("step %d: %v", i, err)
		}
	}
	contains(t, doctor.Examine(ctx, config.Source{}).Findings, "demo: packs are off")
}
