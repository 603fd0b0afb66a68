package tasks_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/adapters/process"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

type m = testkit.Map

// stand is a machine of any level that notes each command in place of running it, and an owner who notes each question.
type stand struct {
	ports.Processes
	level    ports.Confinement
	commands []ports.Command
	asked    []ports.Proposal
	decide   func() ports.Decision
	// work, when set, is what each command does.
	work func()
}

func (s *stand) Confinement() ports.Confinement { return s.level }

func (*stand) Find(name string, _ []string) (ports.Program, error) {
	if name == "absent" {
		return ports.Program{}, ports.ErrNoProgram
	}
	return ports.Program{Path: name, Target: name, Batch: name == "batch"}, nil
}

func (s *stand) Run(_ context.Context, command ports.Command) (int, error) {
	s.commands = append(s.commands, command)
	if s.work != nil {
		s.work()
	}
	_, err := fmt.Fprintf(command.Stdout, "%q", command.Arguments)
	return 0, err
}

func (s *stand) Approve(_ context.Context, proposal ports.Proposal) (ports.Verdict, error) {
	s.asked = append(s.asked, proposal)
	return ports.Verdict{Decision: s.decide()}, nil
}

func newStand(level ports.Confinement) *stand {
	return &stand{Processes: process.New(process.Options{}), level: level, decide: func() ports.Decision { return ports.AllowedOnce }}
}

func (s *stand) open(w *testkit.World, task m, demo m) *testkit.Session {
	settings := m{"tasks": m{"t": task}}
	maps.Copy(settings, demo)
	w.Configure(m{"modules": m{"jobs": true}}, settings)
	return w.Open(hostkeep.Options{Processes: s, Approver: s})
}

// sameOnAllSystems skips a test under Wine, where opening a keeper is slow.
func sameOnAllSystems(t *testing.T) {
	t.Helper()
	if fixture.UnderWine() {
		t.Skip("nothing in it is particular to Windows")
	}
}

func typed() m {
	return m{"description": "Print\nthings", "run": []string{"print", "${s}", "${n}", "${e}", "${p}", "${o}", "${w}"}, "params": m{
		"s": m{"type": "string", "default": "s"}, "n": m{"type": "integer", "min": 1, "max": 9},
		"e": m{"type": "enum", "values": []string{"x", "-y"}, "default": "x"}, "p": m{"type": "path", "default": "."},
		"o": m{"type": "string", "allow_options": true, "default": "o"}, "w": m{"type": "string", "pattern": "a+|b", "default": "a"},
	}}
}

func TestAParameterIsOneWholeArgument(t *testing.T) {
	s := newStand(ports.ConfinementFull).open(testkit.New(t), typed(), nil)
	for want, params := range map[string]any{
		`["s" "1" "x" "." "o" "a"]`:                      m{"n": 1, "s": nil},
		`["a b; $(id) ${n}" "7" "-y" "a/b" "--all" "b"]`: m{"s": "a b; $(id) ${n}", "n": "07", "e": "-y", "p": "a//b/", "o": "--all", "w": "b"},
		`["12" "7" "x" "./-rf" "o" "a"]`:                 `{"s": 12, "n": 7.0, "p": "./-rf"}`,
	} {
		if got := s.OK("run_task", m{"task": "t", "params": params}).Payload(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	testkit.Contains(t, s.OK("list_projects", nil).Text(), "task t (full confinement; writes nothing in the project; no network): Print things",
		"n: integer from 1 up to 9; required", `e: enum of x, -y; default "x"`)
}

func TestAListIsAnyNumberOfCheckedArguments(t *testing.T) {
	sameOnAllSystems(t)
	s := newStand(ports.ConfinementFull).open(testkit.New(t), m{"run": []string{"print", "${files}", "--", "${options}"}, "params": m{
		"files": m{"type": "list", "pattern": "[^;]*"}, "options": m{"type": "list", "default": []string{}, "allow_options": true},
	}}, nil)
	for want, params := range map[string]m{
		`["--"]`:                       {"files": []string{}},
		`["a b" "" "7" "--" "-k" "x"]`: {"files": []any{"a b", "", 7}, "options": []string{"-k", "x"}},
	} {
		if got := s.OK("run_task", m{"task": "t", "params": params}).Payload(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for _, files := range []any{nil, "a b", []string{"a", "-x"}, []string{"a", "b;"}, []any{nil}, []any{[]string{"a"}}, make([]string, 1001)} {
		s.Refused(refusal.InvalidArgument, "run_task", m{"task": "t", "params": m{"files": files}})
	}
	s.OK("run_task", m{"task": "t", "request_id": "r", "params": m{"files": []string{}}})
	s.Refused(refusal.Conflict, "run_task", m{"task": "t", "request_id": "r", "params": m{"files": []string{""}}})
}

func TestAListIsTheSameOnceTheOwnerHasAgreed(t *testing.T) {
	sameOnAllSystems(t)
	task := m{"run": []string{"print", "${files}"}, "params": m{"files": m{"type": "list"}}}
	s := newStand(ports.ConfinementFull).open(testkit.New(t), task, m{"approval": "ask"})
	if got := s.OK("run_task", m{"task": "t", "params": m{"files": []string{"a", "b"}}}).Payload(); got != `["a" "b"]` {
		t.Error(got)
	}
}

func TestATasksOwnSettingsComeAfterTheProjectsDefaults(t *testing.T) {
	sameOnAllSystems(t)
	w, machine := testkit.New(t), newStand(ports.ConfinementFull)
	w.Put(".env", "")
	defaults := m{"env": m{"A": "default", "B": "default"}, "reads": []string{w.Outside}, "reveal": []string{".env"}}
	machine.open(w, m{"run": []string{"x"}, "env": m{"B": "own"}}, m{"task_defaults": defaults}).OK("run_task", m{"task": "t"})
	c := machine.commands[0]
	testkit.Contains(t, strings.Join(c.Env, " "), "A=default B=own")
	if !slices.Contains(c.Sandbox.Reads, w.Outside) || slices.Contains(c.Sandbox.Hidden, w.Path(".env")) {
		t.Errorf("the sandbox is %+v", c.Sandbox)
	}
}

func TestAWrongParameterStartsNothing(t *testing.T) {
	w, machine := testkit.New(t), newStand(ports.ConfinementFull)
	s := machine.open(w, typed(), nil)
	refused := func(code refusal.Code, params ...m) {
		t.Helper()
		for _, bad := range params {
			all := m{"n": 1}
			maps.Copy(all, bad)
			s.Refused(code, "run_task", m{"task": "t", "params": all})
		}
		if len(machine.commands) > 0 {
			t.Fatalf("%v was started", machine.commands[0].Arguments)
		}
	}
	refused(refusal.InvalidArgument, m{"n": nil}, m{"n": 0}, m{"n": 10}, m{"n": 1.5}, m{"n": "x"}, m{"n": true}, m{"n": 1e30}, m{"e": "z"}, m{"other": 1},
		m{"s": "-x"}, m{"s": []string{"a"}}, m{"s": m{}}, m{"s": "a\x00"}, m{"s": strings.Repeat("a", 9000)}, m{"p": "-rf"},
		m{"w": "ab"}, m{"w": "ba"}, m{"w": "a\n"})
	refused(refusal.InvalidPath, m{"p": "../outside"}, m{"p": w.Outside})
	refused(refusal.Hidden, m{"p": ".env"}, m{"p": "./.GIT/config"})
	if runtime.GOOS == "windows" {
		refused(refusal.InvalidArgument, m{"s": "/x"})
	}
	fixture.FolderLink(t, w.Outside, w.Path("door"))
	refused(refusal.LinkRefused, m{"p": "door"}, m{"p": "door/secret.txt"})
}

func TestAWrongDefinitionStopsStartUpAndNamesItsKey(t *testing.T) {
	sameOnAllSystems(t)
	w := testkit.New(t)
	run := func(arguments ...string) m { return m{"run": arguments} }
	with := func(key string, value any) m { return m{"run": []string{"x"}, key: value} }
	param := func(p m) m { return m{"run": []string{"x", "${p}"}, "params": m{"p": p}} }
	text := m{"p": m{"type": "string"}}
	for key, definitions := range map[string][]m{
		"run": {{}, run(""), run("go test"), run("../x"), run("x", "${p}"), run("x", "a\x00"), {"run": "go test"},
			{"run": []string{"${p}"}, "params": text}, {"run": []string{"x", "${p}", "--a=${p}"}, "params": text}},
		"params.p": {with("params", text), param(m{}), param(m{"type": "bool"}), param(m{"type": "enum"}), param(m{"type": "string", "min": 1}),
			param(m{"type": "string", "pattern": "a)|(b"}), param(m{"type": "integer", "min": 2, "max": 1}), param(m{"type": "integer", "default": "x"}),
			param(m{"type": "string", "default": "-x"}), param(m{"type": "string", "default": []int{1}}), param(m{"type": "path", "default": ".."}),
			param(m{"type": "list", "default": "a"}), param(m{"type": "list", "default": []string{"-x"}})},
		"timeout": {with("timeout", 5), with("timeout", "25h")},
		"env":     {with("env", m{"A=B": "x"}), {"run": []string{"x", "${p}"}, "params": text, "env": m{"A": "${p}"}}},
		"writes": {with("writes", []string{".."}), with("writes", []string{".git/hooks"}), with("writes", []string{".vscode"}), with("writes", []string{""}),
			with("writes", []string{"~/go/pkg/mod"})},
		"reads":   {with("reads", []string{""}), with("reads", []string{w.Path(".ssh")})},
		"reveal":  {with("reveal", []string{"["})},
		"sandbox": {with("sandbox", "no")},
		"shell":   {with("shell", true)},
	} {
		for _, definition := range definitions {
			w.Configure(nil, m{"tasks": m{"greet": definition}})
			config, err := hostkeep.LoadConfig(w.ConfigFile)
			if err == nil {
				var keeper *hostkeep.Keeper
				if keeper, err = hostkeep.Open(t.Context(), config, hostkeep.Options{}); err == nil {
					_ = keeper.Close()
				}
			}
			if err == nil || !strings.Contains(err.Error(), "projects.demo.tasks.greet."+key) {
				t.Errorf("%v gave %v", definition, err)
			}
		}
	}
}

func TestATaskMayNotWriteTheHomeFolder(t *testing.T) {
	w := testkit.New(t)
	config := hostkeep.Config{Projects: map[string]hostkeep.Project{
		"home": {Path: w.Home, Tasks: map[string]tasks.Definition{"t": {Run: []string{"x"}, Writes: []string{"."}}}},
	}}
	if _, err := hostkeep.Open(t.Context(), config, hostkeep.Options{}); err == nil || !strings.Contains(err.Error(), "home folder") {
		t.Errorf("got %v", err)
	}
}

func TestWhatCannotRunSaysWhy(t *testing.T) {
	w, machine := testkit.New(t), newStand(ports.ConfinementFull)
	s := machine.open(w, nil, m{"tasks": m{
		"missing": m{"run": []string{"absent"}},
		"batch":   m{"run": []string{"batch", "${p}"}, "params": m{"p": m{"type": "string", "default": "x"}}},
	}})
	testkit.Contains(t, s.Refused(refusal.Unavailable, "run_task", m{"task": "missing"}).Text(), "the program absent")
	testkit.Contains(t, s.Refused(refusal.Unavailable, "run_task", m{"task": "batch"}).Text(), "cmd.exe")
	testkit.Contains(t, s.Refused(refusal.NotFound, "run_task", m{"task": "mising"}).Text(), "did you mean missing?")
	if len(machine.commands) > 0 {
		t.Error("something was started")
	}
}

func TestTheToolsNeedATaskAndTheirScopes(t *testing.T) {
	sameOnAllSystems(t)
	w := testkit.New(t)
	if s := w.Open(); s.Offers("run_task") || s.Offers("job_output") {
		t.Error("tools are listed with no task and no module")
	}
	s := newStand(ports.ConfinementFull).open(w, m{"run": []string{"x"}}, nil)
	for scopes, want := range map[string][2]bool{"read write": {}, "tasks": {true, false}, "read jobs": {}, "tasks jobs": {true, true}} {
		client := core.Client{Name: "key"}
		for scope := range strings.FieldsSeq(scopes) {
			client.Scopes = append(client.Scopes, core.Scope(scope))
		}
		key := s.As(client)
		if got := [2]bool{key.Call("run_task", m{"task": "t"}).Refusal == "", key.Offers("start_job")}; got != want {
			t.Errorf("with %s: run_task and start_job are %v", scopes, got)
		}
		if client.Has(core.ScopeRead) && strings.Contains(key.OK("list_projects", nil).Text(), "task t") {
			t.Errorf("with %s the tasks are shown", scopes)
		}
	}
}

func TestWhenTheOwnerIsAsked(t *testing.T) {
	sameOnAllSystems(t)
	for _, c := range []struct {
		approval           string
		machine            ports.Confinement
		sandbox, write     bool
		asked, neverAlways bool
	}{
		{"auto", ports.ConfinementPartial, true, true, false, false},
		{"auto", ports.ConfinementFull, false, true, false, false},
		{"auto", ports.ConfinementNone, false, true, false, false},
		{"auto", ports.ConfinementNone, true, true, true, true},
		{"ask-tasks", ports.ConfinementFull, true, true, true, false},
		{"ask", ports.ConfinementFull, false, true, true, true},
		{"ask", ports.ConfinementFull, false, false, true, false},
	} {
		machine := newStand(c.machine)
		s := machine.open(testkit.New(t), m{"run": []string{"x", "y"}, "sandbox": c.sandbox}, m{"approval": c.approval, "write": c.write})
		s.OK("run_task", m{"task": "t"})
		level := map[bool]ports.Confinement{true: c.machine, false: ports.ConfinementNone}[c.sandbox]
		if (machine.commands[0].Sandbox == nil) != (level == ports.ConfinementNone) || (len(machine.asked) > 0) != c.asked {
			t.Fatalf("%+v: asked %+v, sandbox %v", c, machine.asked, machine.commands[0].Sandbox)
		}
		for _, ask := range machine.asked {
			if ask.NeverAlways != c.neverAlways || ask.Confinement != string(level) || !slices.Equal(ask.Command, []string{"x", "y"}) {
				t.Errorf("%+v: asked %+v", c, ask)
			}
		}
		if level == ports.ConfinementNone {
			testkit.Contains(t, s.OK("list_projects", nil).Text(), "full access as you")
		}
	}
}

func TestAGrantCoversOneDefinitionAtOneLevel(t *testing.T) {
	sameOnAllSystems(t)
	w := testkit.New(t)
	ask := func(level ports.Confinement, more m, n int) ports.Proposal {
		machine, task := newStand(level), typed()
		machine.decide = func() ports.Decision { return ports.Denied }
		maps.Copy(task, more)
		machine.open(w, task, m{"approval": "ask"}).Refused(refusal.Denied, "start_job", m{"task": "t", "params": m{"n": n}})
		if len(machine.commands) > 0 {
			t.Error("it ran though denied")
		}
		return machine.asked[0]
	}
	first := ask(ports.ConfinementFull, nil, 1)
	if other := ask(ports.ConfinementFull, nil, 2); other.Subject != first.Subject || other.Digest == first.Digest || first.Subject == ports.FileChanges {
		t.Errorf("other parameters: %+v after %+v", other, first)
	}
	secret := ask(ports.ConfinementFull, m{"env": m{"API_TOKEN": "open sesame"}}, 1)
	testkit.Contains(t, strings.Join(secret.Details, "\n"), "API_TOKEN=[redacted]")
	for _, other := range []ports.Proposal{secret, ask(ports.ConfinementNone, nil, 1), ask(ports.ConfinementFull, m{"network": true}, 1)} {
		if other.Subject == first.Subject || other.Digest == first.Digest {
			t.Errorf("%+v passes for %+v", other, first)
		}
	}
}

func TestTheOwnerSeesWhatChangedSinceTheLastApprovedRun(t *testing.T) {
	sameOnAllSystems(t)
	w, machine := testkit.New(t), newStand(ports.ConfinementFull)
	for _, path := range []string{"same", "edited", "gone", ".env"} {
		w.Put(path, "a")
	}
	s := machine.open(w, m{"run": []string{"x"}, "writes": []string{"build"}}, m{"approval": "ask"})
	s.OK("run_task", m{"task": "t", "request_id": "r"})
	s.OK("run_task", m{"task": "t", "request_id": "r"})
	if len(machine.asked) != 1 || len(machine.commands) != 1 {
		t.Fatalf("a retry made %d questions and %d runs", len(machine.asked), len(machine.commands))
	}
	for _, path := range []string{"edited", "node_modules/new", "build/out", ".env"} {
		w.Put(path, "bb")
	}
	testkit.Must(t, os.Remove(w.Path("gone")))
	machine.decide = func() ports.Decision { return ports.Denied }
	s.Refused(refusal.Denied, "run_task", m{"task": "t"})

	// A file that changes while the owner looks is a new question, also if it was listed already. A log that grows is not.
	machine.asked = nil
	meanwhile := []string{"late", "edited", "server.log", "server.log"}
	machine.decide = func() ports.Decision {
		w.Put(meanwhile[0], strings.Repeat("x", 10+len(machine.asked)))
		meanwhile = meanwhile[1:]
		return ports.AllowedOnce
	}
	s.OK("run_task", m{"task": "t"})
	var got []string
	for _, ask := range machine.asked {
		got = append(got, strings.Join(ask.ChangedFiles, " "))
	}
	withLate := "edited gone late node_modules/new build/out"
	want := []string{"edited gone node_modules/new build/out", withLate, withLate, "edited gone late node_modules/new server.log build/out"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnUnconfinedRunNeverGetsAConfinedOnesHome(t *testing.T) {
	sameOnAllSystems(t)
	w, machine := testkit.New(t), newStand(ports.ConfinementFull)
	for _, sandbox := range []bool{true, true, false} {
		machine.open(w, m{"run": []string{"./x"}, "sandbox": sandbox, "env": m{"MINE": "~/a"}}, nil).OK("run_task", m{"task": "t"})
	}
	c := machine.commands
	if c[0].Private != c[1].Private || c[1].Private == c[2].Private || c[2].Private == "" {
		t.Errorf("the private folders are %q, %q and %q", c[0].Private, c[1].Private, c[2].Private)
	}
	if filepath.Clean(c[0].Program.Path) != w.Path("x") || !slices.Contains(c[0].Env, "MINE="+filepath.Join(w.Home, "a")) {
		t.Errorf("the command is %+v", c[0])
	}
}
