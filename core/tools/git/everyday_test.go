package git_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

// agrees compares a tool's payload with what plain git prints.
func (w *world) agrees(s *testkit.Session, tool string, given args, plain string) {
	w.T.Helper()
	same(w.T, s.OK(tool, given).Payload(), w.git(append([]string{"-c", "core.quotePath=false"}, strings.Fields(plain)...)...))
}

func TestAnswersAreThoseOfPlainGit(t *testing.T) {
	atEachLevel(t, func(t *testing.T, w *world) {
		w.git("init", "-q")
		for _, name := range []string{"a.txt", "gone.txt", "src/old.go", "src/kept.go", "grows"} {
			w.Put(name, strings.Repeat(name+"\n", 9))
		}
		w.Put("image.bin", "\x00\x01")
		w.commit("first")
		w.git("branch", "base")
		w.git("branch", "-u", "base")
		w.Put("a.txt", "second\n")
		w.commit("second\n\nwith a body")
		w.git("tag", "-am", "release", "v1")
		w.git("mv", "src/old.go", "src/neü.go")
		w.Put("a.txt", "staged\n")
		w.git("add", "a.txt")
		w.Put("a.txt", "edited\n")
		w.Put("image.bin", "\x00\x02")
		w.Put("planned.txt", "soon\n")
		w.git("add", "-N", "planned.txt")
		testkit.Must(t, os.Remove(w.Path("gone.txt")))
		testkit.Must(t, os.Remove(w.Path("grows")))
		w.Put("grows/into/folder.txt", "new\n")
		testkit.Must(t, os.Chmod(w.Path("src/kept.go"), 0o755))

		s := w.open()
		w.agrees(s, "git_status", nil, "status -sb -uall")
		w.agrees(s, "git_status", args{"path": "src"}, "status -sb src")
		w.agrees(s, "git_diff", nil, "diff")
		w.agrees(s, "git_diff", args{"staged": true}, "diff --staged")
		w.agrees(s, "git_diff", args{"ref": "base"}, "diff base")
		w.agrees(s, "git_diff", args{"ref": "HEAD", "path": "src"}, "diff HEAD src")
		w.agrees(s, "git_diff", args{"ref": "base..v1"}, "diff base..v1")
		w.agrees(s, "git_log", args{"ref": "@{upstream}.."}, "log --decorate --date=iso base..")
		w.agrees(s, "git_log", args{"path": "src"}, "log --decorate --date=iso src")
		w.agrees(s, "git_show", args{"ref": "v1"}, "show --decorate --date=iso HEAD")
		w.agrees(s, "git_show", args{"ref": "HEAD@{1}"}, "show --decorate --date=iso base")
		w.agrees(s, "git_show", args{"path": "a.txt"}, "show HEAD:a.txt")
	})
}

func TestLineEndsFollowTheOwnersSettingsAndAttributes(t *testing.T) {
	for name, setUp := range map[string]func(*world){
		"global": func(w *world) { w.git("config", "--global", "core.autocrlf", "true") },
		"local":  func(w *world) { w.git("config", "core.autocrlf", "input") },
		"included for this folder": func(w *world) {
			w.write(filepath.Join(w.Home, "work.inc"), "[core]\nautocrlf = true\n")
			w.git("config", "--global", "includeIf.gitdir:demo/.path", "work.inc")
		},
		"included by the repository": func(w *world) {
			w.Put(".git/more", "[core]\nautocrlf\n")
			w.git("config", "include.path", "more")
		},
		"system": func(w *world) {
			w.T.Setenv("GIT_CONFIG_NOSYSTEM", "0")
			w.T.Setenv("GIT_CONFIG_SYSTEM", filepath.Join(w.Home, "system"))
			w.git("config", "--system", "core.autocrlf", "true")
		},
		"attributes": func(w *world) { w.Put(".gitattributes", "*.txt text eol=crlf\n") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.git("init", "-q")
			setUp(w)
			w.Put("edited.txt", "one\r\ntwo\r\n")
			w.Put("touched.txt", "one\r\n")
			w.commit("first")
			w.Put("edited.txt", "one\r\nthree\r\n")
			w.touch("touched.txt")
			s := w.open()
			same(t, s.OK("git_status", nil).Payload(), "## main\n M edited.txt\n")
			has(t, s.OK("git_diff", nil).Payload(), "@@\n one\n-two\n+three\n")
			same(t, w.git("show", s.OK("git_checkpoint", nil).Fact("checkpoint")+":edited.txt"), "one\nthree\n")
		})
	}
}

func (w *world) touch(path string) {
	testkit.Must(w.T, os.Chtimes(w.Path(path), time.Time{}, time.Now().Add(-time.Hour)))
}

func TestTheOwnersIgnoreListsHold(t *testing.T) {
	atEachLevel(t, func(t *testing.T, w *world) {
		w.history()
		w.write(filepath.Join(w.Home, ".config/git/ignore"), "*.swp\n")
		w.Put(".git/info/exclude", "*.log\n")
		w.Put("a.swp", "")
		w.Put("a.log", "")
		s := w.open()
		same(t, s.OK("git_status", nil).Payload(), "## main\n M a.txt\n")

		w.Put(".git/own-ignore", "*.tmp")
		w.git("config", "core.excludesFile", ".git/own-ignore")
		w.Put("a.tmp", "")
		same(t, w.git("ls-tree", "--name-only", s.OK("git_checkpoint", nil).Fact("checkpoint")), "a.swp\na.txt\n")
	})
}

func TestLargeFileStorageWorksWithoutItsProgram(t *testing.T) {
	testkit.Program(t, "git-lfs")
	w := newWorld(t)
	w.git("init", "-q")
	w.git("lfs", "install")
	w.git("lfs", "track", "*.bin")
	w.Put("touched.bin", "\x00same")
	w.Put("edited.bin", "\x00before")
	w.commit("first")
	w.touch("touched.bin")
	w.Put("edited.bin", "\x00after")
	s := w.open()
	same(t, s.OK("git_status", nil).Payload(), "## main\n M edited.bin\n")
	w.agrees(s, "git_diff", nil, "diff")

	ref := s.OK("git_checkpoint", nil).Fact("checkpoint")
	same(t, s.OK("git_diff", args{"ref": ref}).Payload(), "")
	w.Put("edited.bin", "lost")
	w.Put("touched.bin", "lost")
	w.git("restore", "--overlay", "--source="+ref, "--", ".")
	same(t, w.Get("edited.bin")+w.Get("touched.bin"), "\x00after\x00same")
}

func TestABranchWithNoCommits(t *testing.T) {
	w := newWorld(t)
	w.git("init", "-q")
	w.Put("a.txt", "first\n")
	s := w.open()
	same(t, s.OK("git_status", nil).Payload(), "## No commits yet on main\n?? a.txt\n")
	has(t, s.OK("git_log", nil).Fact("note"), "no commits yet")
	has(t, s.OK("git_diff", nil).Fact("note"), "untracked", "a.txt")
	has(t, s.OK("git_log", args{"ref": "HEAD"}).Fact("note"), "no commits yet")
	s.Refused(refusal.NotFound, "git_show", nil)
	has(t, s.Refused(refusal.NotFound, "git_blame", args{"path": "a.txt"}).Text(), "no commits yet")
	same(t, w.git("show", s.OK("git_checkpoint", nil).Fact("checkpoint")+":a.txt"), "first\n")
	w.git("add", "a.txt")
	w.agrees(s, "git_diff", args{"staged": true}, "diff --staged")
}

func TestMergesAndADetachedHead(t *testing.T) {
	w := newWorld(t)
	w.history()
	w.commit("ours")
	w.git("checkout", "-q", "--detach", "HEAD~1")
	s := w.open()
	has(t, s.OK("git_status", nil).Text(), "## HEAD (no branch) at "+w.id("HEAD"), "nothing has changed")
	w.Put("a.txt", "theirs\n")
	w.Put(".env", "theirs\n")
	w.commit("theirs")
	w.git("branch", "side")
	w.git("checkout", "-q", "main")
	w.agrees(s, "git_diff", args{"ref": "main...side"}, "diff main...side a.txt")
	_, _ = w.try(w.Root, "merge", "side")

	conflicted := everything(s)
	has(t, conflicted, "UU a.txt", "a merge is in progress", "+<<<<<<< HEAD\n version 3\n+=======", "in conflict: a.txt")
	lacks(t, conflicted, ".env", secret)
	has(t, w.git("show", s.OK("git_checkpoint", nil).Fact("checkpoint")+":a.txt"), "=======")
	w.Put("a.txt", "settled\n")
	w.commit("merge")
	has(t, s.OK("git_show", nil).Text(), "Merge: ", "-version 3\n+settled", "first parent")
}

func TestAShallowClone(t *testing.T) {
	w := newWorld(t)
	w.history()
	origin := filepath.Join(w.Base, "origin")
	testkit.Must(t, os.Rename(w.Root, origin))
	w.gitIn(w.Base, "clone", "-q", "--no-local", "--depth=1", origin, w.Root)
	s := w.open()
	has(t, s.OK("git_status", nil).Payload(), "## main...origin/main\n")
	has(t, s.OK("git_log", nil).Text(), "step 2", "shallow")
	has(t, s.OK("git_show", nil).Payload(), "+version 2")
	s.Refused(refusal.NotFound, "git_show", args{"ref": "HEAD~1"})
	s.OK("git_checkpoint", nil)
	w.git("fsck", "--strict")
}

func TestOtherStorageFormats(t *testing.T) {
	for _, option := range []string{"--object-format=sha256", "--ref-format=reftable"} {
		t.Run(option, func(t *testing.T) {
			atEachLevel(t, func(t *testing.T, w *world) {
				if _, err := w.try(w.Outside, "init", option); err != nil {
					t.Skip("this git is too old for " + option)
				}
				w.history(option)
				s := w.open()
				has(t, s.OK("git_diff", args{"ref": "HEAD~1"}).Payload(), "-version 1\n+version 3")
				same(t, w.git("show", s.OK("git_checkpoint", nil).Fact("checkpoint")+":a.txt"), "version 3\n")
			})
		})
	}
}

func TestSplitAndSparseIndexes(t *testing.T) {
	for _, command := range []string{"update-index --split-index", "sparse-checkout set --cone --sparse-index src"} {
		t.Run(command, func(t *testing.T) {
			w := newWorld(t)
			w.Put("far/away.txt", "kept\n")
			w.history()
			w.git(strings.Fields(command)...)
			before := testkit.Snapshot(t, w.Path(".git"))
			s := w.open()
			same(t, s.OK("git_status", nil).Payload(), "## main\n M a.txt\n")
			has(t, everything(s), "-version 2\n+version 3")
			unchanged(t, before, testkit.Snapshot(t, w.Path(".git")))
			same(t, w.git("ls-tree", "-r", "--name-only", s.OK("git_checkpoint", nil).Fact("checkpoint")), "a.txt\nfar/away.txt\n")
		})
	}
}

func TestWorktreesAndSubmodulesAsProjects(t *testing.T) {
	for name, attach := range map[string]func(w *world, origin string){
		"worktree": func(w *world, origin string) { w.gitIn(origin, "worktree", "add", "-q", w.Root) },
		"submodule": func(w *world, origin string) {
			w.gitIn(w.Base, "init", "-q")
			w.gitIn(w.Base, "submodule", "add", "-q", origin, "demo")
		},
	} {
		t.Run(name, func(t *testing.T) {
			atEachLevel(t, func(t *testing.T, w *world) {
				w.history()
				origin := filepath.Join(w.Base, "origin")
				testkit.Must(t, os.Rename(w.Root, origin))
				attach(w, origin)
				w.Put("a.txt", "its own\n")
				s := w.open()
				w.agrees(s, "git_status", nil, "status -sb")
				has(t, s.OK("git_diff", args{"ref": "HEAD~1"}).Payload(), "-version 1\n+its own")
				same(t, w.git("show", s.OK("git_checkpoint", nil).Fact("checkpoint")+":a.txt"), "its own\n")
			})
		})
	}
}

func TestOddNamesStayWhole(t *testing.T) {
	needsUnix(t)
	w := newWorld(t)
	w.history()
	names := []string{"-n", `"q"`, `back\slash`, "line\nbreak", "tab\there", " spaced ", ":(top)x", "*"}
	for _, name := range names {
		w.Put(name, "odd\n")
	}
	s := w.open()
	has(t, s.OK("git_status", nil).Payload(), `?? "line\nbreak"`)
	ref := s.OK("git_checkpoint", nil).Fact("checkpoint")
	for _, name := range names {
		same(t, s.OK("git_show", args{"ref": ref, "path": name}).Payload(), "odd\n")
	}
	w.git("add", "-A")
	w.git("reset", "-q", ".env")
	w.agrees(s, "git_diff", args{"staged": true}, "diff --staged")
}

func TestFilesInHistoryAreReadAsText(t *testing.T) {
	w := newWorld(t)
	w.Put("src/wide.txt", "\xff\xfeh\x00i\x00")
	w.Put("src/latin.txt", "caf\xe9\n")
	w.Put("src/image.bin", "\x00\x01")
	w.Put("src/url.txt", "postgres://app:hunter2hunter2@localhost/app\n")
	w.Put("src/server.key", secret)
	w.history()
	s := w.open()
	same(t, s.OK("git_show", args{"path": "src/wide.txt"}).Payload(), "hi")
	has(t, s.OK("git_show", args{"path": "src/latin.txt"}).Fact("note"), "encoding")
	same(t, s.OK("git_show", args{"path": "src/latin.txt", "encoding": "latin1"}).Payload(), "café\n")
	redacted := s.OK("git_show", args{"path": "src/url.txt"}).Text()
	has(t, redacted, "credential")
	lacks(t, redacted, "hunter2")
	same(t, s.OK("git_show", args{"path": "src"}).Payload(), "image.bin\t2\nlatin.txt\t5\nurl.txt\t44\nwide.txt\t6\n")
	s.Refused(refusal.NotText, "git_show", args{"path": "src/image.bin"})
	s.Refused(refusal.NotFound, "git_show", args{"path": "src/none.txt"})
}

func TestALongAnswerComesInPages(t *testing.T) {
	w := newWorld(t)
	w.Configure(args{"limits": args{"answer_bytes": 60_000}}, nil)
	w.history()
	var long strings.Builder
	for n := range 15_000 {
		fmt.Fprintf(&long, "line %d\n", n)
	}
	w.Put("a.txt", long.String())
	patches := 0
	s, joined, pages := w.Open(hostkeep.Options{Processes: meddler{w.processes(), "diff-tree", func() { patches++ }, func() {}}}), "", 0
	for offset := "1"; offset != ""; pages++ {
		reply := s.OK("git_diff", args{"offset": offset})
		joined, offset = joined+reply.Payload(), reply.Fact("next_offset")
	}
	same(t, joined, w.git("diff", "a.txt"))
	if pages != 3 || patches != 2 {
		t.Errorf("got %d pages from %d patches", pages, patches)
	}
	has(t, s.OK("git_diff", args{"offset": 10}).Payload(), "+line 9\n")
	w.Put("a.txt", strings.ReplaceAll(long.String(), "line", "LINE"))
	has(t, s.OK("git_diff", args{"offset": 10}).Payload(), "+LINE 9\n")
	has(t, s.OK("git_log", args{"limit": 1}).Fact("note"), "older commits")
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	w := newWorld(t)
	s := w.open()
	has(t, s.Refused(refusal.Unavailable, "git_status", nil).Text(), "not in a git repository")
	w.history()
	for _, ref := range []string{"nowhere", "HEAD~9", "@{upstream}", "HEAD@{9}", "main..nowhere"} {
		s.Refused(refusal.NotFound, "git_log", args{"ref": ref})
	}
	s.Refused(refusal.InvalidArgument, "git_log", args{"limit": -1})
	s.Refused(refusal.InvalidArgument, "git_show", args{"ref": "a..b"})
	s.Refused(refusal.InvalidArgument, "git_diff", args{"ref": "a..b", "staged": true})
	w.Put(".git/config", "[extensions]\nfromTheFuture = true\n")
	has(t, s.Refused(refusal.Unavailable, "git_status", nil).Text(), "extension")
	w.Put(".git/config", "[broken")
	has(t, s.Refused(refusal.Unavailable, "git_status", nil).Text(), "cannot be parsed")
	t.Setenv("PATH", w.Home)
	has(t, s.Refused(refusal.Unavailable, "git_status", nil).Text(), "git is not installed")
}

func TestAPathInAnotherLetterCaseIsTheSamePath(t *testing.T) {
	w := newWorld(t)
	w.Put("App/README.md", "one\n")
	if _, err := os.Stat(w.Path("app")); err != nil {
		t.Skip("this disk tells letter cases apart")
	}
	w.history()
	w.Put("App/README.md", "two\n")
	w.Configure(nil, args{"path": w.Path("app")})
	s := w.open()
	same(t, s.OK("git_status", nil).Payload(), "## main\n M README.md\n")
	has(t, s.OK("git_diff", args{"path": "readme.md"}).Payload(), "+two")
}

func TestStatusSaysHowFarABranchIsFromItsUpstream(t *testing.T) {
	w := newWorld(t)
	w.history()
	w.commit("step 3")
	w.git("branch", "base")
	w.git("branch", "-u", "base")
	s := w.open()
	for _, step := range []string{"status", "reset -q --hard HEAD~1", "commit -q --allow-empty -m apart", "branch -D base"} {
		w.git(strings.Fields(step)...)
		w.agrees(s, "git_status", nil, "status -sb")
	}
}

func TestReadingHistoryStartsGitAsSeldomAsItCan(t *testing.T) {
	w := newWorld(t)
	w.history()
	watched := spy{w.processes(), make(chan ports.Command, 100)}
	s := w.Open(hostkeep.Options{Processes: watched})
	s.OK("git_log", nil)
	s.OK("git_blame", args{"path": "a.txt"})
	close(watched.commands)
	var runs []string
	for command := range watched.commands {
		runs = append(runs, command.Arguments[0])
	}
	same(t, strings.Join(runs, " "), "config log status ls-tree cat-file blame")
}
