package run_test

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/adapters/process"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

type m = testkit.Map

var on = m{"modules": m{"commands": true}, "approval_wait": "1ms"}

func open(t *testing.T, demo m) (*testkit.World, *testkit.Session) {
	w := testkit.New(t)
	w.Put("src/a", "first\n")
	w.Put(".env", testkit.Secret)
	w.Configure(on, demo)
	return w, w.OpenWithDrafts()
}

func sh(script string) m { return m{"command": []string{"sh", "-c", script}} }

func keep(script string) m { return m{"command": []string{"sh", "-c", script}, "keep": true} }

func TestACommandNeverRunsUnconfined(t *testing.T) {
	w := testkit.New(t)
	if w.Open().Offers("run_command") {
		t.Error("it is on by default")
	}
	w.Configure(on, nil)
	for _, level := range []ports.Confinement{ports.ConfinementPartial, ports.ConfinementNone} {
		s := w.Open(hostkeep.Options{Processes: process.New(process.Options{Folder: t.TempDir(), Ceiling: level})})
		if reply := s.Call("run_command", sh("touch ran")); s.Offers("run_command") || reply.Refusal == "" || len(testkit.Snapshot(t, w.Root)) > 0 {
			t.Errorf("at %s: %s", level, reply.Text())
		}
	}
}

func TestACommandSeesNoSecretAndKeepsNothing(t *testing.T) {
	w, s := open(t, m{"task_defaults": m{"env": m{"GREETING": "hello"}}})
	first := testkit.Snapshot(t, w.Root)
	args := sh(`echo $GREETING '${x}' > a; cat a ../.env ../../outside/secret.txt; exit 3`)
	args["directory"] = "src"
	reply := s.OK("run_command", args)
	testkit.Contains(t, reply.Text(), "hello ${x}\n", "exit_code: 3", "thrown away, as keep was not set: src/a")
	if strings.Contains(reply.Text(), testkit.Secret) || !maps.Equal(first, testkit.Snapshot(t, w.Root)) {
		t.Errorf("got %s", reply.Text())
	}
}

func TestACommandsProgramBringsItsLibrariesAndNotItsSettings(t *testing.T) {
	w := testkit.New(t)
	w.Put("../tools/.runtime/lib/needed", "a library\n")
	w.Put("../tools/.cloud/settings", testkit.Secret)
	for _, name := range []string{"runtime", "cloud"} {
		program := "../tools/." + name + "/bin/" + name
		w.Put(program, "#!/bin/sh\necho started; cat ../tools/.runtime/lib/needed ../tools/.cloud/settings")
		testkit.Must(t, os.Chmod(w.Path(program), 0o755))
		t.Setenv("PATH", filepath.Dir(w.Path(program))+":"+os.Getenv("PATH"))
	}
	w.Configure(on, nil)
	s := w.OpenWithDrafts()
	testkit.Contains(t, s.OK("run_command", m{"command": []string{"runtime"}}).Text(), "a library")
	if got := s.OK("run_command", m{"command": []string{"cloud"}}).Text(); !strings.HasPrefix(got, "started") || strings.Contains(got, testkit.Secret) {
		t.Errorf("got %s", got)
	}
}

func TestALinkInTheProjectDoesNotChooseWhatACommandReads(t *testing.T) {
	w := testkit.New(t)
	w.Put("../private/lib/notes", testkit.Secret)
	w.Put("../private/bin/x", "#!/bin/sh\ncat ../private/lib/notes")
	testkit.Must(t, os.Chmod(w.Path("../private/bin/x"), 0o755))
	// The owner has linked the project's own tool into their PATH.
	testkit.Must(t, os.Symlink(w.Path("cli"), filepath.Join(w.Outside, "tool")))
	t.Setenv("PATH", w.Outside+":"+os.Getenv("PATH"))
	w.Configure(on, nil)
	s := w.OpenWithDrafts()
	s.OK("run_command", keep("ln -s ../private/bin/x cli"))
	s.Refused(refusal.NotFound, "run_command", m{"command": []string{"tool"}})
}

func TestAWrongCommandSaysWhatToDo(t *testing.T) {
	_, s := open(t, nil)
	run := []string{"true"}
	for advice, args := range map[string]m{
		"as a list":       {"command": []string{}},
		"no shell":        {"command": []string{"ls -l"}},
		"by its path":     {"command": []string{"no-such-program"}},
		"is executable":   {"command": []string{"./missing"}},
		"NUL":             {"command": []string{"echo", "\x00"}},
		"bytes in all":    {"command": append(run, slices.Repeat([]string{strings.Repeat("x", 50<<10)}, 3)...)},
		"timeout_seconds": {"command": run, "timeout_seconds": -1},
		"list hosts":      {"command": run, "network": true},
		"hidden":          {"command": run, "directory": ".git"},
		"src/a":           {"command": run, "directory": "src/a"},
	} {
		if reply := s.Call("run_command", args); reply.Refusal == "" || !strings.Contains(reply.Text(), advice) {
			t.Errorf("want %q, got %.200s", advice, reply.Text())
		}
	}
}

func TestKeepObeysTheWriteSettingAndScope(t *testing.T) {
	w, s := open(t, m{"write": []string{"src"}})
	reply := s.OK("run_command", keep("echo x > src/a; touch other"))
	testkit.Contains(t, reply.Text(), "changed src/a", "write setting does not cover it: other")
	if len(testkit.Snapshot(t, w.Root)) != 3 || w.Get("src/a") != "x\n" {
		t.Errorf("got %q", testkit.Snapshot(t, w.Root))
	}
	testkit.Contains(t, s.OK("list_changes", nil).Text(), "command sh -c echo x")
	s.OK("undo_change", m{"change": reply.Fact("change")})
	s.As(core.Client{Name: "key", Scopes: []core.Scope{"commands"}}).Refused(refusal.ReadOnly, "run_command", keep("echo x > src/a"))
	if w.Get("src/a") != "first\n" {
		t.Errorf("got %q", w.Get("src/a"))
	}
}

// asking is a project in which commands may run, and their changes are asked for.
func asking(t *testing.T) (*testkit.World, *testkit.Session) {
	w, s := open(t, m{"approval": "ask", "scratch": []string{"deps"}})
	request, _ := s.Asked("run_command", sh("true"))
	s.Answer(request, approval.Hour)
	return w, s
}

// Each run of it writes something else.
const random = "head -c 12 /dev/urandom | base64 | tee src/a; mkdir -p deps; echo unshown > deps/p"

func TestTheOwnerApprovesTheVeryDraftThatLands(t *testing.T) {
	w, s := asking(t)
	output := s.Refused(refusal.ApprovalRequired, "run_command", keep(random)).Text()
	request, shown := s.Asked("run_command", keep(random))
	_, written, _ := strings.Cut(shown.Diff, "\n-first\n+")
	if len(written) != 17 || !strings.Contains(output, written) || !slices.Equal(shown.Command, []string{"sh", "-c", random}) || w.Get("src/a") != "first\n" {
		t.Fatalf("the client got %s\nand the owner %+v", output, shown)
	}
	testkit.Contains(t, strings.Join(shown.Details, "\n"), "scratch folders", ": 2")
	s.Answer(request, approval.Once)
	reply := w.Open().OK("run_command", keep(random))
	if w.Get("src/a") != written || w.Get("deps/p") != "unshown\n" || reply.Fact("change") == "" {
		t.Errorf("%q landed for %q: %s", w.Get("src/a"), written, reply.Text())
	}
	if _, again := s.Asked("run_command", keep(random)); strings.Contains(again.Diff, "+"+written) {
		t.Error("a later call did not run afresh")
	}
}

type denier struct{}

func (denier) Approve(context.Context, ports.Proposal) (ports.Verdict, error) {
	return ports.Verdict{Decision: ports.Denied}, nil
}

func TestAWaitingDraftIsDroppedWhenDeniedOrOvertaken(t *testing.T) {
	w, s := asking(t)
	args := keep(random)
	args["request_id"] = "denied"
	s.Asked("run_command", args)
	w.Open(hostkeep.Options{Approver: denier{}}).Refused(refusal.Denied, "run_command", args)
	s.Refused(refusal.Denied, "run_command", args)

	request, _ := s.Asked("run_command", keep(random))
	s.Answer(request, approval.Once)
	w.Put("src/a", "the owner's")
	s.Refused(refusal.Conflict, "run_command", keep(random))
	for path, content := range testkit.Snapshot(t, w.State) {
		if content == "unshown\n" {
			t.Errorf("%s is left of a draft", path)
		}
	}
	if w.Get("src/a") != "the owner's" || len(testkit.Snapshot(t, w.Root)) != 3 {
		t.Errorf("got %q", testkit.Snapshot(t, w.Root))
	}
}
