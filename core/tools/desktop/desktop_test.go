package desktop_test

import (
	"bytes"
	"context"
	"image"
	"image/color"
	"image/png"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/desktop"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

type args = testkit.Map

type world struct {
	*testkit.World
	*testkit.Session
	screen *screen
	editor *pane
}

func newWorld(t *testing.T) *world {
	w := &world{World: testkit.New(t), screen: &screen{}}
	w.editor = w.screen.open("editor.exe", "notes - Editor")
	w.Configure(args{"approval_wait": "1ms"}, nil)
	w.Session = w.start()
	return w
}

func (w *world) start() *testkit.Session {
	s := w.Open()
	suspend := func(ctx context.Context) (func(), error) { return approval.Suspend(ctx, s.Keeper.Store()) }
	testkit.Must(w.T, s.Keeper.SetTools(desktop.Tools(desktop.Options{Desktop: w.screen, Engine: s.Keeper.Engine(), SuspendApprovals: suspend, Settle: time.Nanosecond})))
	return s
}

// calls has a call of each tool that takes a window, made with the id that a listing gives.
func (w *world) calls(p *pane) map[string]args {
	w.T.Helper()
	lines := strings.Split(w.Allowed("desktop_list", nil).Payload(), "\n")
	id, _, _ := strings.Cut(lines[slices.Index(w.screen.panes, p)], "\t")
	return map[string]args{
		"desktop_capture": {"window": id, "request_id": "capture" + id},
		"desktop_focus":   {"window": id, "request_id": "focus" + id},
		"desktop_type":    {"window": id, "request_id": "type" + id, "text": "é\r\n\t"},
		"desktop_press":   {"window": id, "request_id": "press" + id, "keys": []string{"Shift + Ctrl+V"}},
		"desktop_click":   {"window": id, "request_id": "click" + id, "x": 20, "y": 30, "right": true},
	}
}

func (w *world) wantNoInput() {
	w.T.Helper()
	for _, p := range w.screen.panes {
		if len(p.strokes)+len(p.clicks) > 0 {
			w.T.Errorf("%q got %v and %v", p.Title, p.strokes, p.clicks)
		}
	}
}

func decode(t *testing.T, picture []byte) image.Image {
	t.Helper()
	pixels, err := png.Decode(bytes.NewReader(picture))
	testkit.Must(t, err)
	return pixels
}

func TestDesktopIsOffByDefaultAndNeedsItsScope(t *testing.T) {
	w, options := testkit.New(t), hostkeep.Options{Desktop: &screen{}}
	off := w.Open(options)
	w.Configure(args{"modules": args{"desktop": true}}, nil)
	on := w.Open(options)
	others := on.As(core.Client{Name: "others", Scopes: []core.Scope{"read", "write", "tasks", "jobs", "host"}})
	for _, name := range strings.Fields("list capture focus type press click") {
		if tool := "desktop_" + name; off.Offers(tool) || others.Offers(tool) || !on.As(core.Client{Name: "one", Scopes: []core.Scope{"desktop"}}).Offers(tool) {
			t.Errorf("%s is not listed for just the scope desktop with the module on", tool)
		}
	}
	others.Refused(refusal.Denied, "desktop_list", nil)

	config, err := hostkeep.LoadConfig(w.ConfigFile)
	testkit.Must(t, err)
	if runtime.GOOS != "windows" {
		if _, err := hostkeep.Open(t.Context(), config, hostkeep.Options{}); err == nil || !strings.Contains(err.Error(), "modules.desktop: it works only on Windows") {
			t.Errorf("with no desktop: %v", err)
		}
	}
}

func TestEveryCallIsAskedForAndARetrySendsNothing(t *testing.T) {
	w := newWorld(t)
	calls := w.calls(w.editor)
	calls["desktop_list"] = args{"request_id": "list"}
	for tool, call := range calls {
		id, shown := w.Asked(tool, call)
		if !strings.Contains(shown.Summary, "outside the project walls") || !strings.Contains(shown.Details[0], "notes - Editor") {
			t.Errorf("for %s the owner saw %q and %q", tool, shown.Summary, shown.Details)
		}
		if w.Keeper.Approvals().Decide(id, approval.Hour) == nil || w.Keeper.Approvals().Decide(id, approval.Always) == nil {
			t.Errorf("%s could be granted", tool)
		}
	}
	w.wantNoInput()
	restarted := w.start()
	for _, tool := range slices.Sorted(maps.Keys(calls)) {
		first, again := w.Allowed(tool, calls[tool]), restarted.OK(tool, calls[tool])
		if first.Refusal != "" || again.Payload() != first.Payload() || !strings.Contains(again.Fact("note"), "made before") {
			t.Errorf("%s gave %q, then %q", tool, first.Text(), again.Text())
		}
		calls[tool]["request_id"] = "new"
		w.Asked(tool, calls[tool])
	}
	strokes := []ports.Stroke{{Key: "v", Ctrl: true, Shift: true}, {Character: 'é'}, {Key: "enter"}, {Key: "tab"}}
	if !slices.Equal(w.editor.strokes, strokes) || !slices.Equal(w.editor.clicks, []ports.Click{{At: image.Pt(20, 30), Right: true}}) {
		t.Errorf("the window got %v and %v", w.editor.strokes, w.editor.clicks)
	}
}

func TestTheOwnerSeesTheInputAndWhereItGoes(t *testing.T) {
	w := newWorld(t)
	calls := w.calls(w.editor)
	if _, shown := w.Asked("desktop_type", calls["desktop_type"]); shown.Input != "é\r\n\t" {
		t.Errorf("the text is shown as %q", shown.Input)
	}
	if _, shown := w.Asked("desktop_press", calls["desktop_press"]); !slices.Contains(shown.Details, "Keys: ctrl+shift+v") || !strings.Contains(shown.Details[3], "clipboard") {
		t.Errorf("the keys are shown as %q", shown.Details)
	}
	_, shown := w.Asked("desktop_click", calls["desktop_click"])
	if picture, mark := decode(t, shown.Picture), (color.RGBA{R: 255, B: 255, A: 255}); picture.At(20, 150) != mark || picture.At(250, 30) != mark || picture.At(20, 30) != w.editor.fill {
		t.Error("the picture does not mark the point")
	}
	for tool, change := range map[string]args{"desktop_type": {"text": "other"}, "desktop_press": {"keys": []string{"a"}}, "desktop_click": {"x": 21}} {
		id, _ := w.Asked(tool, calls[tool])
		testkit.Must(t, w.Keeper.Approvals().Decide(id, approval.Once))
		maps.Copy(calls[tool], change)
		w.Asked(tool, calls[tool])
	}
	w.wantNoInput()
}

func TestAWindowThatChangedGetsNoInput(t *testing.T) {
	w := newWorld(t)
	call := w.calls(w.editor)["desktop_type"]
	id, _ := w.Asked("desktop_type", call)
	testkit.Must(t, w.Keeper.Approvals().Decide(id, approval.Once))
	w.editor.Title = "passwords - Editor"
	w.Asked("desktop_type", call)

	w.screen.onFocus = func() { w.editor.Title = "Save changes?" }
	if reply := w.Allowed("desktop_type", call); reply.Refusal != refusal.Conflict {
		t.Errorf("after a change at the last moment: %s", reply.Text())
	}
	w.wantNoInput()
}

func TestInputStopsWhenAnotherWindowComesForward(t *testing.T) {
	w := newWorld(t)
	call, dialog := w.calls(w.editor)["desktop_type"], w.screen.open("other.exe", "Dialog")
	w.screen.onPress = func() {
		if len(w.editor.strokes) == 1 {
			w.screen.front = dialog
		}
	}
	first := w.Allowed("desktop_type", call)
	w.screen.onPress = nil
	for _, reply := range []testkit.Reply{first, w.Call("desktop_type", call)} {
		if reply.Refusal != refusal.Conflict || !strings.Contains(reply.Text(), "after 1 of 3") || len(w.editor.strokes) != 1 {
			t.Errorf("got %q, with %v sent", reply.Text(), w.editor.strokes)
		}
	}
}

func TestTheConsoleAndElevatedProgramsAreOutOfReach(t *testing.T) {
	w := newWorld(t)
	elevated := w.screen.open("regedit.exe", "Registry")
	elevated.Outranks = true
	for p, code := range map[*pane]refusal.Code{elevated: refusal.Denied, w.screen.open("rare.exe", "(2) Hostkeep — Rare Browser"): refusal.Protected} {
		for tool, call := range w.calls(p) {
			w.Refused(code, tool, call)
		}
	}
	for _, browser := range []*pane{w.screen.open("MSEdge.exe", "News"), w.screen.open("rare.exe", "Weather")} {
		for tool, call := range w.calls(browser) {
			if tool == "desktop_capture" || tool == "desktop_focus" {
				w.Asked(tool, call)
			} else {
				w.Refused(refusal.Protected, tool, call)
			}
		}
	}
	w.Asked("desktop_type", w.calls(w.screen.open("editor.exe", "Hostkeep.txt"))["desktop_type"])
}

func TestNothingCanBeAllowedWhileInputIsSent(t *testing.T) {
	w := newWorld(t)
	calls, console := w.calls(w.editor), w.start().Keeper.Approvals()
	allow, _ := w.Asked("desktop_click", calls["desktop_click"])
	deny, _ := w.Asked("desktop_type", calls["desktop_type"])
	var allowing, denying error
	w.screen.onPress = func() { allowing, denying = console.Decide(allow, approval.Once), console.Decide(deny, approval.Deny) }
	w.Allowed("desktop_press", calls["desktop_press"])
	if allowing == nil || refusal.From(allowing).Code != refusal.Busy || denying != nil {
		t.Errorf("during input, allowing gave %v and denying %v", allowing, denying)
	}
	testkit.Must(t, console.Decide(allow, approval.Once))
}

func TestTitlesAreRedactedAndCapturesLieInTheJobFolder(t *testing.T) {
	t.Setenv("SERVICE_TOKEN", "correct-horse-battery")
	w := newWorld(t)
	w.editor.Title = "curl correct-horse-battery\nforged line"
	if listing := w.Allowed("desktop_list", nil).Payload(); !strings.HasSuffix(listing, "\teditor.exe\t300x200\topen\t\"curl [redacted]\\nforged line\"\n") {
		t.Errorf("the listing is %q", listing)
	}
	block := w.Allowed("desktop_capture", w.calls(w.editor)["desktop_capture"]).Blocks[1]
	if picture := decode(t, block.Image); block.MediaType != "image/png" || picture.Bounds().Size() != w.editor.Size || picture.At(5, 5) != w.editor.fill {
		t.Errorf("got a %s of %v", block.MediaType, picture.Bounds())
	}
	testkit.Must(t, w.Keeper.Close())
	var holders []string
	for path, content := range testkit.Snapshot(t, w.State) {
		if content == string(block.Image) || strings.HasPrefix(path, "journal/") && strings.Contains(content, "curl") {
			holders = append(holders, path)
		}
	}
	if len(holders) != 1 || !strings.HasPrefix(holders[0], "jobs/") {
		t.Errorf("the picture or title lies in %q", holders)
	}
}

func TestBadRequestsAreRefusedBeforeTheOwnerIsAsked(t *testing.T) {
	w := newWorld(t)
	calls := w.calls(w.editor)
	refused := func(code refusal.Code, tool string, change args) {
		t.Helper()
		call := maps.Clone(calls[tool])
		maps.Copy(call, change)
		w.Refused(code, tool, call)
	}
	for _, change := range []args{{"text": ""}, {"text": "a\x1b"}, {"request_id": ""}} {
		refused(refusal.InvalidArgument, "desktop_type", change)
	}
	refused(refusal.TooLarge, "desktop_type", args{"text": strings.Repeat("x", 4001)})
	refused(refusal.NotFound, "desktop_focus", args{"window": "1"})
	for _, key := range []string{"", "ctrl", "ctrl+", "a+b", "win+r", "f13", "é"} {
		refused(refusal.InvalidArgument, "desktop_press", args{"keys": []string{key}})
	}
	for _, key := range []string{"alt+tab", "ctrl+escape", "ctrl+shift+escape", "ctrl+alt+t"} {
		refused(refusal.Protected, "desktop_press", args{"keys": []string{"a", key}})
	}
	refused(refusal.InvalidArgument, "desktop_press", args{"keys": []string{}})
	refused(refusal.InvalidArgument, "desktop_click", args{"x": 300})
	refused(refusal.InvalidArgument, "desktop_click", args{"y": -1})
	w.editor.Minimize()
	refused(refusal.Unavailable, "desktop_capture", nil)
	refused(refusal.Unavailable, "desktop_click", nil)
}
