package browser_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/packs"
	"github.com/hostkeep/hostkeep/internal/test/browser"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

// passDeadlines moves every request's deadline into the past.
func (s *scene) passDeadlines() {
	s.T.Helper()
	store := s.client.Keeper.Store()
	unlock, err := store.Lock(s.T.Context(), "locks/approvals", ports.Exclusive)
	testkit.Must(s.T, err)
	defer unlock()
	stored, err := store.Get("approvals/ledger.json")
	testkit.Must(s.T, err)
	past := fmt.Sprintf(`"lapses":%q`, time.Now().Add(-time.Minute).UTC().Format(time.RFC3339))
	testkit.Must(s.T, store.Put("approvals/ledger.json", regexp.MustCompile(`"lapses":"[^"]*"`).ReplaceAll(stored, []byte(past))))
}

// wait makes a call that stays until it is answered or cancelled.
func (s *scene) wait(tool, arguments string) (cancel func()) {
	s.T.Helper()
	client := s.client.Client
	client.ApprovalWait = time.Minute
	ctx, cancel := context.WithCancel(s.T.Context())
	go s.client.Keeper.Call(ctx, client, tool, []byte(arguments))
	s.See(".card:not(.closed) .progress", "The call is waiting")
	return cancel
}

func (s *scene) reload() {
	s.T.Helper()
	address := browser.Eval[string](s.Page, "location.href")
	s.Go("about:blank")
	s.Go(address)
}

func TestWhatCameOfARequest(t *testing.T) {
	chromium := browser.Start(t)
	const waiting = ".card:not(.closed)"

	t.Run("it shows its deadline, and stays readable once it has lapsed", func(t *testing.T) {
		s := newScene(t, chromium, args{})
		card := s.ask("write_file", write("a", "never written\n"))
		// The number is 9 on a machine that is half a minute late.
		s.See(card+" .progress", "Lapses in ")
		s.See(card+" .progress", " minutes. The call has stopped waiting")
		s.passDeadlines()
		s.See(".empty", "1 request lapsed without an answer")
		s.reload()
		s.See(".earlier li", "If you still want it, ask claude to try again")
		s.Click(".earlier button", "Show")
		s.See(".earlier .added", "never written")
	})

	t.Run("a late answer is not done until the call comes again", func(t *testing.T) {
		s := newScene(t, chromium, args{})
		s.ask("write_file", write("never", "1"))
		s.answer(s.ask("write_file", write("a", "1")), "Allow for an hour", "Not done yet")
		s.client.OK("write_file", write("a", "1"))
		s.See(".card .result", "You can take it back under Changes")
		s.passDeadlines()
		s.reload()
		s.See(".earlier li:first-child", "Write a")
		s.See(".earlier li:first-child .pill", "Done")
		s.See(".earlier li:last-child", "was not sent again in time")
	})

	t.Run("a call that fails, changes or is cancelled says so", func(t *testing.T) {
		s := newScene(t, chromium, args{"tasks": args{"fail": args{"run": []string{"/bin/false"}, "sandbox": false}}})
		s.Put("a", "one")
		s.wait("edit_file", `{"path": "a", "edits": [{"old": "one", "new": "two"}]}`)
		testkit.Must(t, os.Remove(s.Path("a")))
		s.press(waiting, "Allow once")
		s.See(".result", "It did not succeed: a does not exist.")

		s.wait("run_task", `{"task": "fail"}`)
		s.press(waiting, "Allow once")
		s.See(".result", "Exit code 1")

		s.Put("b", "first")
		cancel := s.wait("write_file", `{"path": "b", "content": "theirs"}`)
		s.Put("b", "second")
		s.press(waiting, "Allow once")
		s.See(".result", "no longer what you had been shown")
		s.See(waiting+" .removed", "second")
		cancel()
		s.Point(2, 2)
		s.See(".earlier .pill", "Cancelled")
		s.Until(`document.title === "Hostkeep"`)
	})

	t.Run("after a late denial the next try is asked, with a reminder", func(t *testing.T) {
		s := newScene(t, chromium, args{})
		s.answer(s.ask("write_file", write("a", "1")), "Deny", "If it is sent again, you are asked again")
		s.See(s.ask("write_file", write("a", "1")), "You denied the same call")
	})

	t.Run("a write that changes only the encoding says so", func(t *testing.T) {
		s := newScene(t, chromium, args{})
		s.Put("a", "\ufeffsame\n")
		s.See(s.ask("write_file", write("a", "same\n")), "from UTF-8 with a byte order mark to text with no byte order mark")
		s.Put("b", "\xff\xfex\x00")
		s.See(s.ask("write_file", write("b", "y")), "from UTF-16LE")
	})

	t.Run("a command is allowed to run, and then for what it wrote", func(t *testing.T) {
		s := newScene(t, chromium, args{})
		s.Configure(args{"approval_wait": "1ms", "modules": args{"commands": true}}, args{"approval": "ask"})
		s.client = s.Open().As(core.Unrestricted("claude"))
		if !s.client.Offers("run_command") {
			t.Skip("commands need full confinement")
		}
		call := args{"command": []string{"/bin/sh", "-c", "echo made > out; ln -s out link"}, "keep": true}
		card := s.ask("run_command", call)
		s.See(card+" .covers", "every command of this client")
		s.answer(card, "Allow all drafts", "All drafts allowed")
		card = s.ask("run_command", call)
		s.See(card+" h2", "Keep what a command wrote")
		s.See(card+" .confinement", "Ran on a draft")
		s.See(card+" .added", "made")
		s.See(card+" h3", "link, which points to out")
		s.answer(card, "Allow once", "Allowed once")
		s.client.OK("run_command", call)
		s.Click(card+" a", "Changes")
		s.See(".steps li", "Ran /bin/sh -c echo made > out; ln -s out link Exit code 0")
		s.Click("nav a", "Access")
		s.See(".grants", "Run any task or command on a draft")
	})

	t.Run("a pack that is accepted late is not installed yet", func(t *testing.T) {
		s := newScene(t, chromium, args{})
		s.Configure(args{"approval_wait": "1ms", "modules": args{"packs": true}}, nil)
		manager := s.Open().Keeper.Packs()
		if err := manager.Enable(t.Context(), "go-project", packs.Acceptance{}); !refusal.Is(err, refusal.ApprovalRequired) {
			t.Fatal(err)
		}
		s.answer(".card", "Accept", "Not installed yet")
		s.See(".result", "run the command again")
		testkit.Must(t, manager.Enable(t.Context(), "go-project", packs.Acceptance{}))
		s.See(".result .pill", "Installed")
	})

	t.Run("a typo in the configuration does not stop the console", func(t *testing.T) {
		s := &scene{World: testkit.New(t)}
		s.configure(args{})
		s.client.Refused(refusal.ApprovalRequired, "write_file", write("a", "1"))
		t.Setenv("HOSTKEEP_STATE_DIR", "")
		stateDir := "state_dir: " + filepath.Base(s.State) + "\n"
		for config, fault := range map[string]string{"projcts: {}": "projcts", "projects: [": "not YAML", "projects: {demo: {write: true}}": "path"} {
			testkit.Must(t, os.WriteFile(s.ConfigFile, []byte(stateDir+config), 0o600))
			s.startConsole(t, chromium)
			s.See(".warnings", fault)
			s.See(".card", "Write a")
		}
	})
}
