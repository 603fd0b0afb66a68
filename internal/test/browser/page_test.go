package browser_test

import (
	"bufio"
	"context"
	"fmt"
	"image"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/keys"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/test/browser"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

type args = testkit.Map

// spawn runs the real binary until the test ends.
func spawn(t *testing.T, arguments ...string) (in io.Writer, out *bufio.Reader, process *os.Process) {
	t.Helper()
	command := exec.CommandContext(t.Context(), testkit.Binary(t), arguments...)
	command.Stderr = t.Output()
	stdin, err := command.StdinPipe()
	testkit.Must(t, err)
	stdout, err := command.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
	return stdin, bufio.NewReader(stdout), command.Process
}

// scene is an owner at `hostkeep console`, which has no configuration file, and a client in this process whose calls do not wait.
type scene struct {
	*testkit.World
	*browser.Page
	client  *testkit.Session
	link    string
	console *os.Process
}

func newScene(t *testing.T, chromium *browser.Browser, demo args) *scene {
	t.Helper()
	s := &scene{World: testkit.New(t)}
	s.configure(demo)
	t.Setenv("HOSTKEEP_CONFIG", "")
	s.startConsole(t, chromium)
	s.See(".empty", "Nothing is waiting")
	return s
}

func (s *scene) startConsole(t *testing.T, chromium *browser.Browser) {
	t.Helper()
	_, out, process := spawn(t, "console")
	line, err := out.ReadString('\n')
	testkit.Must(t, err)
	s.link, s.console = strings.TrimSpace(line), process
	s.Page = chromium.Open(t, s.link)
	t.Cleanup(s.wantNoErrors)
}

func (s *scene) wantNoErrors() {
	for _, message := range s.Errors() {
		// The browser logs each refusal that the page expects, and each try at a console that has stopped.
		if !strings.HasPrefix(message, "Failed to load resource") {
			s.T.Errorf("the page reported: %s", message)
		}
	}
}

func (s *scene) configure(demo args) {
	if demo["approval"] == nil {
		demo["approval"] = "ask"
	}
	s.Configure(args{"approval_wait": "1ms"}, demo)
	s.client = s.Open().As(core.Unrestricted("claude"))
}

// ask makes a call that must wait for the owner, and returns the selector of its card.
func (s *scene) ask(tool string, arguments args) string {
	s.T.Helper()
	card := fmt.Sprintf(`.card[data-id=%q]`, s.client.Refused(refusal.ApprovalRequired, tool, arguments).Fact("approval"))
	s.See(card, "")
	return card
}

// settled runs act on a page whose buttons take every press at once, so that it need not wait until they have settled.
func (s *scene) settled(act func()) {
	s.T.Helper()
	browser.Eval[bool](s.Page, `{
		const end = () => document.querySelectorAll(".settling").forEach((e) => e.classList.remove("settling"));
		window.settler = new MutationObserver(end);
		settler.observe(document.body, {subtree: true, childList: true, attributeFilter: ["class"]});
		!end();
	}`)
	act()
	browser.Eval[bool](s.Page, `!settler.disconnect()`)
}

// press clicks again if the button moved away just as the mouse came down.
func (s *scene) press(within, label string) {
	s.T.Helper()
	s.settled(func() {
		for taken := false; !taken; taken = browser.Eval[bool](s.Page, "taken") {
			browser.Eval[bool](s.Page, `taken = !!addEventListener("click", (e) => taken = !!e.target.closest("button"), {capture: true, once: true})`)
			s.Click(within+" button", label)
		}
	})
}

func (s *scene) answer(card, label, outcome string) {
	s.T.Helper()
	s.press(card, label)
	s.See(card+" .result", outcome)
}

func (s *scene) want(path, content string) {
	s.T.Helper()
	if got := s.Get(path); got != content {
		s.T.Errorf("%s holds %q, want %q", path, got, content)
	}
}

func write(path, content string) args { return args{"path": path, "content": content} }

func echoTask(word string) args {
	return args{"tasks": args{"say": args{"run": []string{"/bin/echo", word}, "sandbox": false}}}
}

// oneWindow is a desktop that can only be looked at.
type oneWindow struct{ ports.Desktop }

func (oneWindow) Windows() ([]ports.Window, error) {
	return []ports.Window{{Title: "Sketch", Program: "paint.exe", Size: image.Pt(200, 100)}}, nil
}

func (oneWindow) Capture(context.Context, ports.WindowID) (*image.RGBA, error) {
	return image.NewRGBA(image.Rect(0, 0, 200, 100)), nil
}

func TestTheOwnerInABrowser(t *testing.T) {
	chromium := browser.Start(t)

	t.Run("allow once reaches a stdio client that waits in another process", func(t *testing.T) {
		s := newScene(t, chromium, args{})
		in, out, _ := spawn(t, "stdio", "--write", "--client", "editor", s.Root)
		fmt.Fprintln(in, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"owner","version":"1"}}}`)
		_, err := out.ReadString('\n')
		testkit.Must(t, err)
		fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
		fmt.Fprintln(in, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"write_file","arguments":{"path":"a","content":"hello\n"}}}`)
		s.See(".card .client", "editor")
		s.See(".card .added", "hello")
		s.answer(".card", "Allow once", "Allowed once")
		if reply, _ := out.ReadString('\n'); !strings.Contains(reply, "change: ") {
			t.Errorf("the client got %s", reply)
		}
		s.want("a", "hello\n")

		s.Click("nav a", "Changes")
		s.Click(".stretch", "editor")
		s.takeBack(".steps", "Undo", "Undo")
		s.See(".past", "Write a")
		if left := testkit.Snapshot(t, s.Root); len(left) > 0 {
			t.Errorf("undo in a folder that is in no configuration left %v", left)
		}
	})

	t.Run("changes", func(t *testing.T) { testChanges(t, chromium) })

	t.Run("deny, by keyboard", func(t *testing.T) {
		s := newScene(t, chromium, args{})
		s.Put("a", "old")
		s.ask("write_file", write("a", "new"))
		s.settled(func() { s.Type("j\t\t\t\t\r") })
		s.See(".pill", "Not done")
		s.ask("write_file", write("a", "new"))
		s.want("a", "old")
		s.Type("3")
		s.See(".event", "You denied: write_file")
	})

	for label, outcome := range map[string]string{"Allow for an hour": "Ends in", "Always allow": "Always"} {
		t.Run(label+" covers files, no task, and ends with Revoke", func(t *testing.T) {
			s := newScene(t, chromium, echoTask("hi"))
			s.answer(s.ask("write_file", write("a", "1")), label, "llowed")
			s.client.OK("write_file", write("b", "2"))
			s.ask("run_task", args{"task": "say"})
			s.Click("nav a", "Access")
			s.See(".grants .pill", outcome)
			s.press(".grants", "Revoke")
			s.See(".gone", "Change files")
			s.Point(2, 2)
			s.See(".grants .notice", "None")
			s.client.Refused(refusal.ApprovalRequired, "write_file", write("c", "3"))
		})
	}

	t.Run("a file that changed after its diff was shown is asked again", func(t *testing.T) {
		s := newScene(t, chromium, args{})
		s.Put("a", "first\n")
		card := s.ask("write_file", write("a", "theirs\n"))
		s.Put("a", "the owner's\n")
		s.answer(card, "Allow once", "ask claude to try again")
		card = s.ask("write_file", write("a", "theirs\n"))
		s.want("a", "the owner's\n")
		s.See(card+" .removed", "the owner's")
		s.answer(card, "Allow once", "Allowed once")
		s.client.OK("write_file", write("a", "theirs\n"))
	})

	t.Run("a request outside the projects shows its input or window, and offers no grant", func(t *testing.T) {
		s := newScene(t, chromium, args{})
		s.Configure(args{"approval_wait": "1ms", "modules": args{"host": true, "desktop": true}}, nil)
		s.client = s.Open(hostkeep.Options{Desktop: oneWindow{}})
		call := args{"program": "/bin/cat", "input": "<b>one</b>\ntwo", "request_id": "1"}
		card := s.ask("host_run", call)
		s.See(card+" .input", "<b>one</b>U+000A")
		s.See(card+" .confinement", "Full access as you")
		s.Until("!" + browser.Element("button", "Always allow") + " && !" + browser.Element("button", "Allow for an hour"))
		s.answer(card, "Allow once", "Allowed once")
		s.client.OK("host_run", call)

		window, _, _ := strings.Cut(s.client.Allowed("desktop_list", nil).Payload(), "\t")
		card = s.ask("desktop_click", args{"window": window, "x": 20, "y": 30, "request_id": "2"})
		s.Until(fmt.Sprintf(`document.querySelector(%q).getContext("2d").getImageData(20, 90, 1, 1).data.join() === "255,0,255,255"`, card+" .picture"))
	})

	t.Run("a changed task definition is asked again", func(t *testing.T) {
		s := newScene(t, chromium, echoTask("one two"))
		card := s.ask("run_task", args{"task": "say"})
		s.See(card+" .command code", "one two")
		s.See(card+" .confinement", "Full access as you")
		s.Until("!" + browser.Element("button", "Always allow"))
		s.answer(card, "Allow for an hour", "Allowed")
		s.client.OK("run_task", args{"task": "say"})
		s.Put("Makefile", "new")
		s.configure(echoTask("three"))
		card = s.ask("run_task", args{"task": "say"})
		s.See(card+" .command code", "three")
		s.See(card+" .changed", "Makefile")
	})

	t.Run("a link lets one browser in, and the page says when the console has stopped", func(t *testing.T) {
		s := newScene(t, chromium, args{})
		s.ask("write_file", write("private-name", "x"))
		second := chromium.Open(t, s.link)
		second.See(".empty", "This link has been used")
		second.Until(`!document.body.innerText.includes("private-name")`)
		s.Until(`location.hash === "" && document.cookie === ""`)
		address, _, _ := strings.Cut(s.link, "#")
		s.Go(address)
		s.See(".card", "private-name")
		testkit.Must(t, s.console.Signal(os.Interrupt))
		s.See(".empty", "The console has stopped")
	})

	t.Run("markup and invisible characters are shown as text", func(t *testing.T) {
		s := newScene(t, chromium, args{})
		const name = `<img src=x onerror=document.title=1>`
		card := s.ask("write_file", write(name, "<b id=injected>bold</b>\nif admin\u202e\u200b {\none\rtwo\n++ b/other\ncrlf\r\n"))
		s.See(card+" h2", name)
		for _, line := range []string{"<b id=injected>bold</b>", "if adminU+202E U+200B {", "oneU+000Dtwo", "++ b/other", "crlfCR"} {
			s.See(card+" .added", line)
		}
		s.Until(`document.querySelector(".card img, #injected") === null && document.title === "(1) Hostkeep"`)
		s.See(s.ask("write_file", write("long", strings.Repeat("x\n", 2000)+"tail\n"))+" .more", "501 more lines")
		s.press(".diff", "Show more")
		s.See(".added", "tail")
	})

	t.Run("an arrival takes no focus, moves nothing and ignores a hasty press", func(t *testing.T) {
		s := newScene(t, chromium, args{})
		s.Resize(1100, 1400)
		first := s.ask("write_file", write("a", "1"))
		s.answer(first, "Deny", "Denied")
		state := fmt.Sprintf(`JSON.stringify([document.querySelector(%q).getBoundingClientRect(), document.activeElement.dataset.id])`, first)
		before := browser.Eval[string](s.Page, state)
		// The press comes in the very instant in which the card appears, however slow the machine.
		browser.Eval[bool](s.Page, `!new MutationObserver(([m]) => m.addedNodes[0]?.querySelector("button.primary").click()).observe(document.querySelector(".cards"), {childList: true})`)
		second := s.ask("write_file", write("b", "2"))
		s.See(first+".gone", "")
		if after := browser.Eval[string](s.Page, state); after != before {
			t.Errorf("under the pointer, %s became %s", before, after)
		}
		s.client.Refused(refusal.ApprovalRequired, "write_file", write("b", "2"))
		s.Point(2, 2)
		s.See(".rows", "Write a")
		s.See(second, "Allow once")
		s.Until(`!document.querySelector(".settling")`)
	})

	t.Run("revoking a key takes its requests along", func(t *testing.T) {
		s := newScene(t, chromium, args{})
		manager := s.client.Keeper.Keys()
		key, _, err := manager.Create(t.Context(), keys.Spec{Name: "laptop"})
		testkit.Must(t, err)
		s.client = s.client.As(core.Unrestricted(key.ClientName()))
		s.ask("write_file", write("a", "1"))
		s.Click("nav a", "Access")
		s.See(".keylist", "laptop")
		s.press(".keylist", "Revoke")
		s.press(".keylist", "Revoke for good?")
		s.Point(2, 2)
		s.See(".keylist .notice", "None")
		s.Until(`document.title === "Hostkeep"`)
		s.Click("nav a", "Requests")
		s.See(".earlier .pill", "Withdrawn")
		if left, err := manager.List(); len(left) > 0 || err != nil {
			t.Errorf("keys = %v, %v", left, err)
		}
	})
}
