package tasks_test

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/review"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

func writes(paths ...string) m { return m{"writes": paths} }

// drafted is a small project with the task t, and with jobs.
func drafted(t *testing.T, task m, more ...m) (w *testkit.World, s *testkit.Session, first map[string]string) {
	w = testkit.New(t)
	for _, path := range []string{"src/a", "src/b", "docs/c", "keys/tls.key", "keys/note", ".github/workflows/ci.yml"} {
		w.Put(path, "first\n")
	}
	w.Put(".gitignore", "*.o\n")
	configureDrafted(w, task, more...)
	return w, w.OpenWithDrafts(), testkit.Snapshot(t, w.Root)
}

func configureDrafted(w *testkit.World, task m, more ...m) {
	demo := m{"tasks": m{"t": task}}
	for _, settings := range more {
		maps.Copy(demo, settings)
	}
	w.Configure(m{"modules": m{"jobs": true}, "approval_wait": "1ms"}, demo)
}

func with(tree map[string]string, pathsAndContents ...string) map[string]string {
	tree = maps.Clone(tree)
	for i := 0; i < len(pathsAndContents); i += 2 {
		tree[pathsAndContents[i]] = pathsAndContents[i+1]
	}
	return tree
}

var runT = m{"task": "t"}

// pausing is a task that does its work, and then waits for the test.
func pausing(t *testing.T, work string, more ...m) (task m, resume func()) {
	signals := t.TempDir()
	task = sh(work+"; echo paused; until [ -e "+signals+"/go ]; do sleep 0.02; done", append(more, m{"reads": []string{signals}})...)
	return task, func() { testkit.Must(t, os.WriteFile(filepath.Join(signals, "go"), nil, 0o644)) }
}

func startPaused(t *testing.T, s *testkit.Session) (job m) {
	job = m{"job": s.OK("start_job", runT).Fact("job")}
	testkit.Eventually(t, "the task pauses", func() bool { return strings.Contains(s.OK("job_output", job).Payload(), "paused") })
	return job
}

func finished(s *testkit.Session, job m) testkit.Reply {
	return s.OK("job_output", m{"job": job["job"], "wait_seconds": 50})
}

func TestOnlyWhatLiesInATasksWritesLands(t *testing.T) {
	w, s, first := drafted(t, sh("set -e; touch 0.o; for f in src/a docs/c new; do echo x > $f; done; rm src/b; : >> .gitignore; exit 3", writes("src")), m{"write": false})
	reply := s.OK("run_task", runT)
	testkit.Contains(t, reply.Text(), "exit_code: 3", "changed src/a\n", "deleted src/b\n", "writes do not cover it: docs/c, new, 0.o")
	want := with(first, "src/a", "x\n")
	delete(want, "src/b")
	wantTree(t, w, want)
	testkit.Contains(t, s.OK("list_changes", nil).Text(), "task t")
	if !slices.ContainsFunc(w.Records(), func(r audit.Record) bool { return r.Event == "task_change" && r.Ref == reply.Fact("change") }) {
		t.Error("the change is not on record")
	}
	s.OK("undo_change", m{"change": reply.Fact("change")})
	wantTree(t, w, first)
}

func TestAFileThatIsLeftAsItWasIsNoChange(t *testing.T) {
	_, s, _ := drafted(t, sh(": >> src/a; touch src/b; sed -i s/x/y/ docs/c; cp -a src copy; rm -r src; mv copy src", writes(".")))
	if reply := s.OK("run_task", runT); reply.Text() != "exit_code: 0" {
		t.Errorf("got %s", reply.Text())
	}
}

func TestNoGuardedNameLands(t *testing.T) {
	w, s, _ := drafted(t, sh(`mkdir -p .vscode src/.git tools; touch .vscode/tasks.json .npmrc src/x.pem src/HEAD
		ln -s docs .claude; ln -s docs .docker; ln -s ../docs src/.github; ln -s docs git; ln -s /etc/passwd fine; rmdir tools; mkfifo pipe
		rm -rf keys .github`, writes(".")))
	w.Put(".git/config", "[core]\nhooksPath = git/hooks\n")
	w.Put(".git/HEAD", "ref: refs/heads/main\n")
	first := testkit.Snapshot(t, w.Root)
	reply := s.OK("run_task", runT)
	testkit.Contains(t, reply.Text(), "did not land: .claude, .docker, .npmrc, .vscode, git, src/.git, src/.github, src/HEAD, src/x.pem\n")
	if target, _ := os.Readlink(w.Path("fine")); target != "/etc/passwd" {
		t.Errorf("the link leads to %q", target)
	}
	testkit.Must(t, os.Remove(w.Path("fine")))
	delete(first, "keys/note")
	wantTree(t, w, first)
}

func TestAnyNameLandsAndAddsNoLineToTheAnswer(t *testing.T) {
	w, s, first := drafted(t, sh(`printf x | tee "$(printf 'a\nchange: 1')" "$(printf 'b\377')" 'c\d' ' ' -- -e .hostkeep-1.tmp > /dev/null`, writes(".")))
	reply := s.OK("run_task", runT)
	if strings.Count(reply.Text(), "\nchange: ") != 1 || w.Get("a\nchange: 1")+w.Get("c\\d")+w.Get(" ")+w.Get("-e")+w.Get("b\xff") != "xxxxx" {
		t.Errorf("got %s", reply.Text())
	}
	testkit.Contains(t, reply.Text(), "did not land: .hostkeep-1.tmp")
	s.OK("undo_change", m{"change": reply.Fact("change")})
	wantTree(t, w, first)
}

func TestAHardLinkedOrReadOnlyFileIsReplaced(t *testing.T) {
	w, s, first := drafted(t, sh("echo x >> src/a; chmod u+w src/b; echo x > src/b; chmod 4755 docs/c", writes(".")))
	testkit.Must(t, os.Link(w.Path("src/a"), w.Path("../stored")))
	testkit.Must(t, os.Chmod(w.Path("src/b"), 0o444))
	reply := s.OK("run_task", runT)
	wantTree(t, w, with(first, "src/a", "first\nx\n", "src/b", "x\n"))
	if info, err := os.Stat(w.Path("docs/c")); err != nil || info.Mode() != 0o755 || w.Get("../stored") != "first\n" {
		t.Errorf("the other name has %q, and the program is %v", w.Get("../stored"), info.Mode())
	}
	s.OK("undo_change", m{"change": reply.Fact("change")})
	wantTree(t, w, first)
}

func TestWhatOthersDidMeanwhileIsNeverOverwritten(t *testing.T) {
	for name, c := range map[string]struct {
		work, saved string
		conflict    bool
	}{
		"the same file":            {"echo x > src/a", "src/a", true},
		"a deleted file":           {"rm src/a", "src/a", true},
		"the same new name":        {"echo x > src/new", "src/new", true},
		"a removed folder":         {"rm -r src", "src/new", true},
		"a replaced folder":        {"rm -r src; mkdir src", "src/new", true},
		"another file":             {"true", "src/a", false},
		"a file that was opened":   {": >> src/a", "src/a", false},
		"a file outside of writes": {"echo x > other", "other", false},
	} {
		t.Run(name, func(t *testing.T) {
			task, resume := pausing(t, "echo x > docs/c; "+c.work, writes("src", "docs"))
			w, s, first := drafted(t, task)
			job := startPaused(t, s)
			wantTree(t, w, first)
			w.Put(c.saved, "the owner's")
			testkit.Eventually(t, "the job says that it is behind", func() bool {
				w.Put(c.saved, "the owner's")
				return strings.Contains(s.OK("job_output", job).Text(), "files have changed since it started")
			})
			resume()
			want, reply := with(first, c.saved, "the owner's"), finished(s, job)
			if c.conflict {
				testkit.Contains(t, reply.Text(), "conflict: ", "someone else has changed "+c.saved)
			} else {
				want["docs/c"] = "x\n"
			}
			wantTree(t, w, want)
		})
	}
}

func TestADraftLandsUnderTheRulesOfThatMoment(t *testing.T) {
	task, resume := pausing(t, "for f in src/a src/b docs/c; do echo x > $f; done", writes("."))
	w, s, first := drafted(t, task)
	job := startPaused(t, s)
	task["writes"] = []string{"src"}
	configureDrafted(w, task, m{"protect": []string{"b"}})
	resume()
	finished(s, job)
	wantTree(t, w, with(first, "src/a", "x\n"))
}

func draftsLeft(t *testing.T, w *testkit.World) (left bool) {
	for path := range testkit.Snapshot(t, w.State) {
		left = left || strings.HasSuffix(path, "/only-in-the-draft")
	}
	return left
}

func TestNothingLandsOfARunThatWasEnded(t *testing.T) {
	task, _ := pausing(t, "touch only-in-the-draft", writes("."))
	w, s, first := drafted(t, task)
	s.OK("stop_job", startPaused(t, s))
	if draftsLeft(t, w) {
		t.Error("the draft outlasted its job")
	}

	call := exec.Command(testkit.Binary(t), "call", "run_task", `{"task": "t"}`)
	testkit.Must(t, call.Start())
	testkit.Eventually(t, "the task has written", func() bool {
		found, _ := filepath.Glob(filepath.Join(w.State, "tasks/private/runs/*/*/only-in-the-draft"))
		return len(found) > 0
	})
	testkit.Must(t, call.Process.Kill())
	_ = call.Wait()

	task["timeout"] = "300ms"
	configureDrafted(w, task)
	testkit.Eventually(t, "the drafts are cleared away", func() bool {
		w.Open().Refused(refusal.Timeout, "run_task", runT)
		return !draftsLeft(t, w)
	})
	wantTree(t, w, first)
}

func TestPackagesLandWholeInScratchAndAreNotUndone(t *testing.T) {
	install := `mkdir -p deps/p/.vscode deps/p/.git deps/.bin pkg/cache; touch deps/p/ca.pem deps/p/.env pkg/cache/x pkg/y
		ln -s ../p/ca.pem deps/.bin/p; rm deps/old; echo x > src/a`
	w, s, _ := drafted(t, sh(install, writes(".")), m{"scratch": []string{"deps", "**/cache"}})
	w.Put("deps/old", "never copied")
	reply := s.OK("run_task", runT)
	testkit.Contains(t, reply.Text(), "changed src/a\n", "created pkg/y\n", "as they are: 8", "did not land: deps/p/.env, deps/p/.git")
	want := with(testkit.Snapshot(t, w.Root), "src/a", "first\n")
	delete(want, "pkg/y")
	s.OK("undo_change", m{"change": reply.Fact("change")})
	wantTree(t, w, want)
	if !exists(w.Path("deps/p/.vscode"))() || !exists(w.Path("deps/.bin/p"))() || exists(w.Path("deps/old"))() {
		t.Errorf("got %q", want)
	}
	for path, content := range testkit.Snapshot(t, w.State) {
		if strings.Contains(content, "never copied") {
			t.Errorf("%s keeps a scratch file", path)
		}
	}
}

func TestALargeDraftIsGoneByTheTimeHostkeepEnds(t *testing.T) {
	w, _, _ := drafted(t, sh("mkdir deps; cd deps; touch only-in-the-draft $(seq 1000)", writes(".")), m{"scratch": []string{"deps"}})
	if out, err := exec.Command(testkit.Binary(t), "call", "run_task", `{"task": "t"}`).CombinedOutput(); err != nil || draftsLeft(t, w) {
		t.Errorf("the draft is left, or %v: %s", err, out)
	}
	w.Get("deps/1000")
}

func TestAScratchFolderThatWritesNamesIsWrittenInPlace(t *testing.T) {
	task, resume := pausing(t, "touch dist/out", writes("dist"))
	w, s, _ := drafted(t, task, m{"scratch": []string{"dist"}})
	job := startPaused(t, s)
	if !exists(w.Path("dist/out"))() {
		t.Error("the output is not there yet")
	}
	resume()
	if reply := finished(s, job); reply.Fact("change") != "" {
		t.Errorf("got %s", reply.Text())
	}
}

func TestAMissingFileInWritesIsNotMadeAFolder(t *testing.T) {
	for _, level := range levels {
		for _, live := range []bool{false, true} {
			w := testkit.New(t)
			script := "echo x > go.sum; echo x > build/out; echo x > gen/a.go; echo x > shop.egg-info/a"
			configureDrafted(w, sh(script, writes("go.sum", "build", "gen/a.go", "shop.egg-info/", "unused.lock"), m{"live": live}))
			s := openAt(t, w, level)
			reply := s.OK("run_task", runT)
			folders := map[string]string{"build": "/", "gen": "/", "shop.egg-info": "/"}
			wantTree(t, w, with(folders, "go.sum", "x\n", "build/out", "x\n", "gen/a.go", "x\n", "shop.egg-info/a", "x\n"))
			s.OK("undo_change", m{"change": reply.Fact("change")})
			wantTree(t, w, folders)
		}
	}
}

func modeOf(w *testkit.World, path string) fs.FileMode {
	info, err := os.Stat(w.Path(path))
	testkit.Must(w.T, err)
	return info.Mode().Perm()
}

func TestAFoldersModeLandsButOpensNoWayToWhatIsGuarded(t *testing.T) {
	w, s, _ := drafted(t, sh("chmod 777 src keys .github; chmod 700 docs", writes(".")))
	closed := modeOf(w, "keys")
	reply := s.OK("run_task", runT)
	testkit.Contains(t, reply.Text(), "changed docs, src\n", "did not land: .github, keys")
	if got := [...]fs.FileMode{modeOf(w, "src"), modeOf(w, "docs"), modeOf(w, "keys")}; got != [...]fs.FileMode{0o777, 0o700, closed} {
		t.Errorf("the modes are %v", got)
	}
	s.OK("move_path", m{"path": "src", "to": "moved"})
	s.OK("undo_change", m{"change": reply.Fact("change"), "and_later": true})
	if modeOf(w, "src") != closed || modeOf(w, "docs") != closed {
		t.Errorf("undo left %v and %v", modeOf(w, "src"), modeOf(w, "docs"))
	}
}

func TestAFolderThatIsMadeAgainWithAnotherModeIsShownAsThat(t *testing.T) {
	w, s, first := drafted(t, sh("chmod 700 src", writes(".")))
	before := modeOf(w, "src")
	deleted := s.OK("delete_path", m{"path": "src", "recursive": true}).Fact("change")
	s.OK("undo_change", m{"change": deleted})
	s.OK("run_task", runT)
	run, err := s.Keeper.History().Run(history.Filter{})
	testkit.Must(t, err)
	diff, err := review.Compare(t.Context(), s.Keeper.History(), run, review.Brief)
	testkit.Must(t, err)
	s.OK("undo_change", m{"change": deleted, "and_later": true})
	wantTree(t, w, first)
	if diff.Count != 1 || modeOf(w, "src") != before {
		t.Errorf("%d entries differed, and undo left %v", diff.Count, modeOf(w, "src"))
	}
}

// stubbornFiles refuses to set the mode of the folder src.
type stubbornFiles struct{ ports.FileSystem }

type stubbornFolder struct{ ports.Folder }

func (s stubbornFiles) OpenRoot(path string) (ports.Folder, error) {
	folder, err := s.FileSystem.OpenRoot(path)
	return stubbornFolder{folder}, err
}

func (s stubbornFolder) OpenFolder(name string) (ports.Folder, error) {
	folder, err := s.Folder.OpenFolder(name)
	if err == nil && name == "src" {
		folder = stubbornFolder{folder}
	}
	return folder, err
}

func (stubbornFolder) SetMode(fs.FileMode) error { return fs.ErrPermission }

func TestFoldersModesLandTogetherOrNotAtAll(t *testing.T) {
	w, _, _ := drafted(t, sh("chmod 700 docs src", writes(".")))
	first := modeOf(w, "docs")
	if reply := w.Open(hostkeep.Options{Files: stubbornFiles{localfs.New()}}).Call("run_task", runT); reply.Refusal == "" || modeOf(w, "docs") != first {
		t.Errorf("docs is %v after %s", modeOf(w, "docs"), reply.Text())
	}
}

func TestALiveTaskSeesEditsAndHasRoomForCaches(t *testing.T) {
	task := sh("set -e; touch deps/cache; cat src/a; echo paused; until grep edited src/a; do sleep 0.02; done; ! touch src/new", m{"live": true})
	w, s, _ := drafted(t, task, m{"scratch": []string{"deps"}})
	job := startPaused(t, s)
	s.OK("write_file", m{"path": "src/a", "content": "edited\n"})
	if reply := finished(s, job); reply.Fact("exit_code") != "0" || exists(w.Path("deps/cache"))() {
		t.Errorf("got %s", reply.Text())
	}
}

func TestADraftThatWouldFillTheProjectsDiskIsRefused(t *testing.T) {
	w, s, first := drafted(t, sh("echo x > src/a; truncate -s 5G holes", writes(".")))
	testkit.Contains(t, s.Refused(refusal.TooLarge, "run_task", runT).Text(), "limits.unpacked_bytes")
	wantTree(t, w, first)
}

func TestAProjectWithAnotherUsersFileIsWrittenInPlace(t *testing.T) {
	w, s, first := drafted(t, sh("echo x > src/a", writes("src")))
	if os.Chown(w.Path("src/b"), os.Geteuid()+1, -1) != nil {
		t.Skip("only root can give a file away")
	}
	reply := s.OK("run_task", runT)
	testkit.Contains(t, reply.Text(), "it ran on the real files", "src/b belongs to another user")
	s.OK("undo_change", m{"change": reply.Fact("change")})
	wantTree(t, w, first)
}

func TestAfterACrashWhatATaskWroteInPlaceCanBeUndone(t *testing.T) {
	w, _, first := drafted(t, sh("echo x > src/a; touch src/begun; sleep 60", inPlace("src")))
	call := exec.Command(testkit.Binary(t), "call", "run_task", `{"task": "t"}`)
	testkit.Must(t, call.Start())
	testkit.Eventually(t, "the task has written", exists(w.Path("src/begun")))
	testkit.Must(t, call.Process.Kill())
	_ = call.Wait()
	if out, err := exec.Command(testkit.Binary(t), "undo", "--since", time.Hour.String()).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
	wantTree(t, w, first)
}

func TestTheGrantForDraftsCoversOnlyRunsWithNoNetworkAndNoSecret(t *testing.T) {
	w := testkit.New(t)
	covered := m{"t": sh("true"), "writer": sh("true", writes("."), m{"env": m{"CI": "1"}})}
	asked := m{
		"network": sh("true", m{"network": true}), "reveal": sh("true", m{"reveal": []string{".env"}}), "reads": sh("true", m{"reads": []string{w.Outside}}),
		"token": sh("true", m{"env": m{"API_TOKEN": "1"}}), "password": sh("true", m{"env": m{"DB": "postgres://me:f7Yq29xx@db/shop"}}),
		"argument": m{"run": []string{"true", "postgres://me:f7Yq29xx@db/shop"}},
		"live":     sh("true", m{"live": true}), "open": sh("true", m{"sandbox": false}),
	}
	all := maps.Clone(covered)
	maps.Copy(all, asked)
	top := m{"modules": m{"commands": true}, "approval_wait": "1ms"}
	w.Configure(top, m{"approval": "ask", "tasks": all})
	s := w.OpenWithDrafts()
	request, _ := s.Asked("run_task", runT)
	s.Answer(request, approval.Drafts)
	for name := range covered {
		s.OK("run_task", m{"task": name})
	}
	s.OK("run_command", m{"command": []string{"true"}})
	for name := range asked {
		if _, shown := s.Asked("run_task", m{"task": name}); shown.Wider != "" {
			t.Errorf("the card of %s offers the grant", name)
		}
	}
	s.Asked("run_task", m{"task": "live"})
	w.Configure(top, m{"approval": "ask", "tasks": all, "task_defaults": m{"reads": []string{w.Outside}}})
	s.Asked("run_task", runT)
	s.Asked("run_command", m{"command": []string{"true"}})
}
