package tasks_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/adapters/process"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

var levels = []ports.Confinement{ports.ConfinementFull, ports.ConfinementPartial}

func sh(script string, more ...m) m {
	task := m{"run": []string{"/bin/sh", "-c", script}}
	for _, settings := range more {
		maps.Copy(task, settings)
	}
	return task
}

// openAt does not fail under CI where the level is missing: no package can install a kernel's features.
func openAt(t testing.TB, w *testkit.World, level ports.Confinement) *testkit.Session {
	t.Helper()
	return w.Open(hostkeep.Options{Processes: processesAt(t, filepath.Join(w.State, "tasks", "private"), level)})
}

func processesAt(t testing.TB, folder string, level ports.Confinement) ports.Processes {
	t.Helper()
	processes := process.New(process.Options{Folder: folder, Ceiling: level})
	if processes.Confinement() != level {
		t.Skipf("this machine has no %s confinement", level)
	}
	return processes
}

// warmCache lends a task the build cache of whoever runs the tests, which spares compiling Go's standard library.
type warmCache struct {
	ports.Drafter
	ports.Processes
	folder string
}

func (c warmCache) Run(ctx context.Context, command ports.Command) (int, error) {
	command.Env, command.Sandbox.Writes = append(command.Env, "GOCACHE="+c.folder), append(command.Sandbox.Writes, c.folder)
	return c.Processes.Run(ctx, command)
}

func atEachLevel(t *testing.T, test func(t *testing.T, w *testkit.World, run func(task m) testkit.Reply)) {
	for _, level := range levels {
		t.Run(string(level), func(t *testing.T) {
			w := testkit.New(t)
			sibling := filepath.Join(w.Base, "sibling")
			other := m{"path": sibling, "scratch": []string{"**/deps"}, "protect": []string{"vendor"}}
			test(t, w, func(task m) testkit.Reply {
				t.Helper()
				w.Configure(m{"projects": m{"sibling": other}}, m{"hide": []string{"config/secrets.yml"}, "tasks": m{"t": task}})
				return openAt(t, w, level).Call("run_task", m{"project": "demo", "task": "t"})
			})
		})
	}
}

func TestAConfinedTaskReadsNoSecret(t *testing.T) {
	atEachLevel(t, func(t *testing.T, w *testkit.World, run func(m) testkit.Reply) {
		testkit.Must(t, os.Mkdir(w.State, 0o700))
		secrets := []string{".env", "deep/tls.key", "deep/\xff.pem", ".git/config", "../home/notes", "../state/note"}
		secrets = append(secrets, "../sibling/.env", "../sibling/deps/a.pem", "../sibling/vendor/deps/a.pem")
		for _, path := range secrets {
			w.Put(path, testkit.Secret+"\n")
		}
		w.Put("a", "visible\n")
		w.Put("../sibling/b", "lent\n")
		w.Put("node_modules/x/ca.pem", "needed\n")
		script := "cat a node_modules/x/ca.pem ../sibling/b .env deep/* .git/config ../home/notes ../state/note ../config.yaml " +
			"../sibling/.env ../sibling/deps/a.pem ../sibling/vendor/deps/a.pem"
		reply := run(sh(script, m{"reveal": []string{"node_modules"}, "reads": []string{filepath.Join(w.Base, "sibling"), w.State, w.ConfigFile}}))
		testkit.Contains(t, reply.Text(), "visible\nneeded\nlent\n", "reveal: [/.env, ")
		if strings.Contains(reply.Text(), testkit.Secret) || strings.Contains(reply.Text(), "projects") {
			t.Errorf("got %s", reply.Text())
		}
		if got := run(sh(script, m{"sandbox": false})).Text(); strings.Count(got, testkit.Secret) != len(secrets) {
			t.Errorf("unconfined, the same task got %s", got)
		}
	})
}

func TestAConfinedTaskChangesNothingGuarded(t *testing.T) {
	atEachLevel(t, func(t *testing.T, w *testkit.World, run func(m) testkit.Reply) {
		for _, path := range []string{".git/hooks/keep", ".github/workflows/ci.yml", "config/secrets.yml", "src/.exrc", ".env"} {
			w.Put(path, "kept")
		}
		w.Put("a", "old")
		want := testkit.Snapshot(t, w.Root)
		want["a"] = "x\n"
		run(sh(`for f in a .git/hooks/keep .git/hooks/new .github/workflows/ci.yml config/secrets.yml src/.exrc .env; do (echo x > $f); done
			for d in .git .github config src; do perl -e 'rename $ARGV[0], "moved"' $d; done; rm -rf .git .github config src .env`,
			m{"writes": []string{"."}, "reveal": []string{".git", ".env"}}))
		if got := testkit.Snapshot(t, w.Root); !maps.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestALinkInPlaceOfAWritableFolderIsRefused(t *testing.T) {
	atEachLevel(t, func(t *testing.T, w *testkit.World, run func(m) testkit.Reply) {
		fixture.FolderLink(t, w.Outside, w.Path("build"))
		for _, folder := range []string{"build", "build/new"} {
			if reply := run(sh("echo x > build/x", m{"writes": []string{folder}})); reply.Refusal != refusal.LinkRefused || len(testkit.Snapshot(t, w.Outside)) != 1 {
				t.Errorf("got %s", reply.Text())
			}
		}
	})
}

func TestALinkedProgramInTheProjectOpensNothing(t *testing.T) {
	atEachLevel(t, func(t *testing.T, w *testkit.World, run func(m) testkit.Reply) {
		w.Put("../outside/bin/tool", "#!/bin/sh\ncat ../outside/secret.txt")
		testkit.Must(t, os.Chmod(w.Path("../outside/bin/tool"), 0o755))
		fixture.Symlink(t, w.Path("../outside/bin/tool"), w.Path("tool"))
		for _, program := range []string{"./tool", w.Path("tool")} {
			if reply := run(m{"run": []string{program}}); reply.Refusal != refusal.Failed {
				t.Errorf("got %s", reply.Text())
			}
		}
		testkit.Contains(t, run(m{"run": []string{w.Path("../outside/bin/tool")}}).Text(), testkit.Secret)
	})
}

// Only the newest kernels would stop this by themselves, so the sandbox that is asked for is what is checked.
func TestSocketsAndClosedFoldersInTheProjectAreHidden(t *testing.T) {
	w, machine := testkit.New(t), newStand(ports.ConfinementFull)
	t.Chdir(w.Root)
	listener, err := net.Listen("unix", "live")
	testkit.Must(t, err)
	defer listener.Close()
	// The walk enters no deeper than this, which holds for root as well.
	deep := strings.Repeat("d/", 255) + "d"
	w.Put(deep+"/.env", testkit.Secret)
	machine.open(w, m{"run": []string{"x"}}, nil).OK("run_task", m{"task": "t"})
	for _, path := range []string{"live", deep} {
		if !slices.Contains(machine.commands[0].Sandbox.Hidden, w.Path(path)) {
			t.Errorf("%.20s is not hidden", path)
		}
	}
}

func setAside(t *testing.T, w *testkit.World) (paths []string) {
	for path := range testkit.Snapshot(t, w.Root) {
		before, after, _ := strings.Cut(path, ".set-aside-")
		if after != "" {
			path = before + "!" + strings.ReplaceAll(after[6:], ".set-aside-"+after[:6], "!")
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return paths
}

// inPlace are the settings of a task that has no draft at any level.
func inPlace(folder string) m { return m{"writes": []string{folder}, "live": true} }

func TestProtectedPathsThatATaskCreatesAreSetAside(t *testing.T) {
	atEachLevel(t, func(t *testing.T, w *testkit.World, run func(m) testkit.Reply) {
		w.Put(".vscode/mine", "")
		w.Put("out/old/.exrc", "")
		w.Put("out/new/keep", "")
		reply := run(sh("cd out/new; mkdir -p .git .github/workflows; touch .git/HEAD .MCP.json plain", inPlace("out")))
		testkit.Contains(t, reply.Text(), "protected paths appeared", "out/new/.MCP.json")
		want := ".vscode .vscode/mine out out/new out/new/.MCP.json! out/new/.git!.hidden out/new/.git!.hidden/HEAD! out/new/.github out/new/.github/workflows! " +
			"out/new/keep out/new/plain out/old out/old/.exrc"
		if got := strings.Join(setAside(t, w), " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
}

func TestARepositoryWhoseNameHasNoRoomForTheMarkLosesItsHead(t *testing.T) {
	w, name := testkit.New(t), strings.Repeat("a", 250)+".git"
	w.Configure(nil, m{"tasks": m{"t": sh("mkdir "+name+"; touch "+name+"/HEAD", inPlace("."))}})
	testkit.Contains(t, openAt(t, w, ports.ConfinementFull).OK("run_task", m{"task": "t"}).Text(), "could not be set aside: "+name)
	if got := setAside(t, w); !slices.Equal(got, []string{name, name + "/HEAD!"}) {
		t.Errorf("got %q", got)
	}
}

// The owner may have cloned it during the run, with a password in its address.
func TestWhatIsSetAsideStaysHidden(t *testing.T) {
	w := testkit.New(t)
	w.Put("seed", testkit.Secret)
	w.Configure(nil, m{"tasks": m{"t": sh("mkdir .git .vscode; cp seed .vscode; mv seed .git/config", inPlace("."))}})
	s := openAt(t, w, ports.ConfinementFull)
	s.OK("run_task", m{"task": "t"})
	if found := s.OK("search_text", m{"pattern": testkit.Secret}).Payload(); !strings.HasPrefix(found, ".vscode.") || strings.Contains(found, ".git") {
		t.Errorf("found %s", found)
	}
}

func TestAScriptThatCannotStartSaysWhy(t *testing.T) {
	atEachLevel(t, func(t *testing.T, w *testkit.World, run func(m) testkit.Reply) {
		task := m{"run": []string{"./ci/script"}}
		w.Put("ci/script", "#!/bin/sh\n")
		testkit.Contains(t, run(task).Text(), "ci/script", "missing from the project or not executable")
		for content, cause := range map[string]string{"#!/bin/sh\r\n": "CRLF", "\uFEFF#!/bin/sh\n": "byte order mark", "true\n": "#!"} {
			w.Put("ci/script", content)
			testkit.Must(t, os.Chmod(w.Path("ci/script"), 0o755))
			testkit.Contains(t, run(task).Text(), cause)
		}
	})
}

func TestANewHiddenFolderSheltersNoProtectedPath(t *testing.T) {
	atEachLevel(t, func(t *testing.T, w *testkit.World, run func(m) testkit.Reply) {
		w.Put("out/.aws/.exrc", "")
		w.Put("out/new/keep", "")
		run(sh("mkdir out/new/a.key; touch out/new/a.key/.exrc", inPlace("out")))
		want := "out out/.aws out/.aws/.exrc out/new out/new/a.key out/new/a.key/.exrc! out/new/keep"
		if got := strings.Join(setAside(t, w), " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
}

// Root is not held back by permissions, so this runs the real binary as someone else if need be.
func TestLockingAFolderDoesNotKeepAProtectedPathInIt(t *testing.T) {
	w := testkit.New(t)
	processesAt(t, "", ports.ConfinementPartial)
	binary, err := os.ReadFile(testkit.Binary(t))
	testkit.Must(t, errors.Join(err, os.WriteFile(w.Path("../hostkeep"), binary, 0o755)))
	w.Configure(nil, m{"tasks": m{"t": sh("mkdir -p a b/c d/e; touch .exrc a/.exrc b/c/.exrc d/e/.exrc; chmod 555 a; chmod 0 b/c b; chmod 444 d; chmod 0 .",
		inPlace("."))}})
	call := exec.Command(w.Path("../hostkeep"), "call", "run_task", `{"task": "t"}`)
	if os.Geteuid() == 0 {
		for _, path := range []string{filepath.Dir(w.Base), w.Base, w.Root, w.Home, w.ConfigFile} {
			testkit.Must(t, os.Chown(path, 12345, 12345))
		}
		call.Dir, call.SysProcAttr = w.Base, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 12345, Gid: 12345}}
	}
	out, err := call.CombinedOutput()
	if got, want := strings.Join(setAside(t, w), " "), ".exrc! a a/.exrc! b b/c b/c/.exrc! d d/e d/e/.exrc!"; got != want || err != nil {
		t.Errorf("got %s, want %s; %v: %s", got, want, err, out)
	}
}

func exists(path string) func() bool {
	return func() bool { _, err := os.Lstat(path); return err == nil }
}

func TestOverlappingTasksDoNotVouchForEachOther(t *testing.T) {
	w := testkit.New(t)
	writes := inPlace(".")
	w.Configure(m{"modules": m{"jobs": true}}, m{"tasks": m{
		"first":  sh("mkdir .vscode; sleep 60", writes),
		"second": sh("touch begun; until mkdir .vscode; do sleep 0.05; done 2> /dev/null", writes),
	}})
	s := openAt(t, w, ports.ConfinementFull)
	first := s.OK("start_job", m{"task": "first"}).Fact("job")
	testkit.Eventually(t, "the first has written", exists(w.Path(".vscode")))
	second := s.OK("start_job", m{"task": "second"}).Fact("job")
	testkit.Eventually(t, "the second runs", exists(w.Path("begun")))
	s.OK("stop_job", m{"job": first})
	testkit.Contains(t, s.OK("job_output", m{"job": second, "wait_seconds": 50}).Text(), "exit_code: 0")
	if exists(w.Path(".vscode"))() {
		t.Error("the second task's .vscode stayed")
	}
}

// The task keeps its right to write a folder under any new name.
func TestAProtectedPathIsSetAsideWhereverItsFolderWasMoved(t *testing.T) {
	move := func(from, to string) func(*testkit.Session) {
		return func(s *testkit.Session) { s.OK("move_path", m{"path": from, "to": to}) }
	}
	for name, c := range map[string]struct {
		move func(*testkit.Session)
		ends string
	}{
		"the folder":      {move("out/build", "src"), "src/deep"},
		"a folder above":  {move("out", "src"), "src/build/deep"},
		"a folder inside": {move("out/build/deep", "src"), "src"},
		"by another task": {func(s *testkit.Session) { s.OK("run_task", m{"task": "mover"}) }, "src/deep"},
	} {
		t.Run(name, func(t *testing.T) {
			w := testkit.New(t)
			w.Put("out/build/deep/a", "")
			w.Put("docs/.exrc", "")
			w.Configure(m{"modules": m{"jobs": true}}, m{"tasks": m{
				"builder": sh("cd out/build/deep; touch begun; until [ -e go ]; do sleep 0.02; done; mkdir .vscode", inPlace("out/build")),
				"mover":   sh("mv out/build src", inPlace(".")),
			}})
			s := openAt(t, w, ports.ConfinementFull)
			job := s.OK("start_job", m{"task": "builder"}).Fact("job")
			testkit.Eventually(t, "the task runs", exists(w.Path("out/build/deep/begun")))
			c.move(s)
			w.Put(c.ends+"/go", "")
			told := s.OK("job_output", m{"job": job, "wait_seconds": 50}).Text()
			if exists(w.Path(c.ends+"/.vscode"))() || !exists(w.Path("docs/.exrc"))() {
				t.Errorf("got %q after %s", setAside(t, w), told)
			}
			// Some kernels refuse the write in a folder that has left its mount.
			if name != "a folder inside" {
				testkit.Contains(t, told, c.ends+"/.vscode")
			}
		})
	}
}

func TestTheNextStartSetsAsideWhatAKilledHostkeepsTaskCreated(t *testing.T) {
	w := testkit.New(t)
	w.Configure(nil, m{"tasks": m{"t": sh("touch .exrc; sleep 60", inPlace("."))}})
	if process.New(process.Options{}).Confinement() == ports.ConfinementNone {
		t.Skip("this machine has no confinement")
	}
	call := exec.Command(testkit.Binary(t), "call", "run_task", `{"task": "t"}`)
	testkit.Must(t, call.Start())
	testkit.Eventually(t, "the task has written", exists(w.Path(".exrc")))
	w.Open()
	if !exists(w.Path(".exrc"))() {
		t.Error("a running task's work was touched")
	}
	testkit.Must(t, call.Process.Kill())
	_ = call.Wait()
	w.Open()
	if got := setAside(t, w); !slices.Equal(got, []string{".exrc!"}) {
		t.Errorf("got %q", got)
	}
}

func TestAfterACrashOnlyWhatReallyCameLaterIsTheOwners(t *testing.T) {
	w := testkit.New(t)
	kept := w.Open().Keeper.History()
	w.Put(".exrc", "")
	// The kernel stamps files by a coarser clock than ours.
	stamp := func(path string) time.Time {
		w.Put(path, "x")
		info, err := os.Stat(w.Path(path))
		testkit.Must(t, err)
		return info.ModTime()
	}
	testkit.Must(t, os.Chtimes(w.Path(".exrc"), time.Time{}, time.Now().Add(time.Hour)))
	until := stamp("last")
	testkit.Eventually(t, "the task's time is up", func() bool { return stamp(".mcp.json").After(until) })
	lease := &history.Lease{ID: "abcdef", Process: "dead", Root: w.Root, Until: until, Folders: []project.Path{project.Top}}
	testkit.Must(t, kept.AddLease(lease))
	w.Open()
	if got := strings.Join(setAside(t, w), " "); got != ".exrc! .mcp.json last" {
		t.Errorf("got %s", got)
	}
}

func TestAChangeIsShownThoughItsTimeWasPutBack(t *testing.T) {
	w, machine := testkit.New(t), newStand(ports.ConfinementFull)
	forge := func(content string) {
		w.Put("Makefile", content)
		testkit.Must(t, os.Chtimes(w.Path("Makefile"), time.Time{}, time.Unix(1e9, 0)))
	}
	forge("a")
	s := machine.open(w, m{"run": []string{"x"}}, m{"approval": "ask"})
	testkit.Eventually(t, "the change is shown", func() bool {
		s.OK("run_task", m{"task": "t"})
		forge("b")
		return slices.Contains(machine.asked[len(machine.asked)-1].ChangedFiles, "Makefile")
	})
}

// recipe returns a task as docs/tasks.md prints it, indented for a configuration file.
func recipe(t *testing.T, name string) string {
	page, err := os.ReadFile(filepath.Join(testkit.Checkout(), "docs", "tasks.md"))
	testkit.Must(t, err)
	_, rest, found := strings.Cut(string(page), "```yaml\n"+name+":")
	if !found {
		t.Fatalf("docs/tasks.md has no recipe %s", name)
	}
	body, _, _ := strings.Cut(rest, "```")
	return "      " + name + ":" + strings.ReplaceAll(body, "\n", "\n      ")
}

func TestTheRecipesWorkAtBothLevels(t *testing.T) {
	if testing.Short() {
		t.Skip("it drives go, npm and python")
	}
	for name, c := range map[string]struct {
		program string
		files   map[string]string
		want    string
	}{
		"go-test": {"go", map[string]string{
			"a_test.go": "package demo\nimport (\"testing\"; _ \"golang.org/x/sys/cpu\")\nfunc TestA(*testing.T) {}\n",
		}, "ok  \tdemo"},
		"npm-test": {"npm", map[string]string{
			"package.json": `{"scripts": {"test": "node --test a.test.js"}}`, ".npmrc": "fund=false",
			"a.test.js":                 `require("node:test")("a", () => console.log(require("dep")))`,
			"node_modules/dep/index.js": `module.exports = require("fs").readFileSync(__dirname + "/ca.pem", "utf8")`,
			"node_modules/dep/ca.pem":   "a certificate",
		}, "a certificate"},
		"py-test": {"python3", map[string]string{
			".venv/ca.pem": "a certificate",
			"test_a.py":    "import tempfile, unittest\nclass A(unittest.TestCase):\n def test_a(self):\n  tempfile.mkdtemp()\n  print(open('.venv/ca.pem').read())\n",
		}, "a certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Program(t, c.program)
			w := testkit.New(t)
			if c.program == "go" {
				dependOnARealModule(t, w)
			}
			maps.Copy(c.files, map[string]string{".env": "A=1", ".git/HEAD": "ref: refs/heads/main"})
			for path, content := range c.files {
				w.Put(path, content)
			}
			config := fmt.Sprintf("projects:\n  demo:\n    path: %q\n    approval: auto\n    scratch: [node_modules, .venv]\n    tasks:\n%s", w.Root, recipe(t, name))
			testkit.Must(t, os.WriteFile(w.ConfigFile, []byte(config), 0o600))
			for _, level := range levels {
				t.Run(string(level), func(t *testing.T) {
					processes := processesAt(t, filepath.Join(w.State, "tasks", "private"), level)
					if c.program == "go" {
						cache, err := filepath.EvalSymlinks(askGo(t, "env", "GOCACHE"))
						testkit.Must(t, err)
						processes = warmCache{processes.(ports.Drafter), processes, cache}
					}
					testkit.Contains(t, w.Open(hostkeep.Options{Processes: processes}).OK("run_task", m{"task": name}).Text(), c.want, "exit_code: 0")
				})
			}
		})
	}
}

func askGo(t *testing.T, arguments ...string) string {
	cmd := exec.Command("go", arguments...)
	cmd.Env, cmd.Dir = testkit.StartEnvironment(), testkit.Checkout()
	out, err := cmd.Output()
	testkit.Must(t, err)
	return strings.TrimSpace(string(out))
}

func dependOnARealModule(t *testing.T, w *testkit.World) {
	sums, err := os.ReadFile(filepath.Join(testkit.Checkout(), "go.sum"))
	testkit.Must(t, errors.Join(err, os.MkdirAll(filepath.Join(w.Home, "go", "pkg"), 0o700)))
	fixture.Symlink(t, askGo(t, "env", "GOMODCACHE"), filepath.Join(w.Home, "go", "pkg", "mod"))
	w.Put("go.sum", string(sums))
	w.Put("go.mod", "module demo\n"+askGo(t, "list", "-m", "-f", "go {{.GoVersion}}\nrequire {{.Path}} {{.Version}}", "golang.org/x/sys")+"\n")
}
