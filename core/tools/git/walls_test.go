package git_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

// trap returns a program that leaves a mark under its name and fails.
func (w *world) trap(name string) string {
	program := filepath.Join(w.Base, "traps", name)
	w.write(program, "#!/bin/sh\n: > '"+program+".ran'\nexit 1\n")
	return program
}

func (w *world) sprung() (names []string) {
	marks, _ := filepath.Glob(filepath.Join(w.Base, "traps", "*.ran"))
	for _, mark := range marks {
		names = append(names, strings.TrimSuffix(filepath.Base(mark), ".ran"))
	}
	return names
}

// springs shows that none of the traps has run yet, and that each does for its command of plain git.
func (w *world) springs(commands map[string]string) {
	w.T.Helper()
	if ran := w.sprung(); len(ran) > 0 {
		w.T.Fatalf("Hostkeep ran %v", ran)
	}
	for name, command := range commands {
		if output, _ := w.try(w.Root, strings.Fields(command)...); !slices.Contains(w.sprung(), name) {
			w.T.Errorf("%s does not run for git %s:\n%s", name, command, output)
		}
	}
}

func TestNoProgramThatARepositoryNamesRuns(t *testing.T) {
	needsUnix(t)
	for _, file := range []string{"config", "included", "config.worktree"} {
		t.Run(file, func(t *testing.T) {
			w := newWorld(t)
			for _, name := range []string{"b.text", "c.driver", "d.clean", "e.process"} {
				w.Put(name, "before\n")
			}
			w.history()
			signature := "\ngpgsig -----BEGIN PGP SIGNATURE-----\n -----END PGP SIGNATURE-----\n\n"
			w.Put(".git/signed", strings.Replace(w.git("cat-file", "commit", "HEAD"), "\n\n", signature, 1))
			w.git("update-ref", "HEAD", strings.TrimSpace(w.git("hash-object", "-w", "-t", "commit", ".git/signed")))
			for _, name := range []string{"b.text", "c.driver", "d.clean", "e.process"} {
				w.Put(name, "after!\n")
			}
			w.Put(".gitattributes", "*.text diff=text\n*.driver diff=driver\n")
			w.Put(".git/info/attributes", "*.clean filter=clean\n*.process filter=process\n")
			w.git("config", "include.path", "included")
			w.git("config", "extensions.worktreeConfig", "true")
			w.git("config", "log.showSignature", "true")
			w.git("config", "commit.gpgSign", "true")
			commands := map[string]string{
				"core.fsmonitor": "status", "diff.external": "diff a.txt", "diff.text.textconv": "diff --no-ext-diff b.text",
				"diff.driver.command": "diff c.driver", "filter.clean.clean": "diff d.clean", "filter.process.process": "diff e.process",
				"gpg.program": "log", "filter.clean.smudge": "cat-file --filters HEAD:d.clean",
				// With no terminal, this is the one command that starts the pager.
				"core.pager": "-c filter.process.process= grep -O version",
			}
			if file == "config.worktree" {
				delete(commands, "core.pager") // Git 2.56 does not start a pager that is named there.
			}
			for key := range commands {
				w.git("config", "--file", ".git/"+file, key, w.trap(key))
			}
			for hook, command := range map[string]string{"reference-transaction": "update-ref refs/x HEAD", "post-index-change": "add .gitattributes", "pre-commit": "commit -m x"} {
				w.write(w.Path(".git/hooks/"+hook), "#!/bin/sh\n"+w.trap(hook)+"\n")
				commands[hook] = "-c filter.process.process= " + command
			}
			s := w.committing()
			has(t, everything(s), "+version 3", "+after!")
			s.OK("git_checkpoint", nil)
			s.OK("git_blame", args{"path": "b.text"})
			s.OK("git_log", args{"search": "before"})
			s.OK("undo_change", args{"change": s.OK("git_restore", paths(".")).Fact("change")})
			w.Put("new.txt", "new\n")
			has(t, s.OK("git_commit", args{"message": "m", "paths": []string{"new.txt"}, "branch": "topic"}).Text(), "not signed")
			w.springs(commands)
		})
	}
}

func TestASubmodulesProgramsDoNotRun(t *testing.T) {
	needsUnix(t)
	w := newWorld(t)
	w.history()
	w.otherRepository()
	w.git("submodule", "add", "-q", w.Outside, "sub")
	w.commit("add a submodule")
	w.gitIn(w.Path("sub"), "commit", "-q", "--allow-empty", "-m", secret)
	w.git("config", "diff.submodule", "diff")
	w.git("config", "status.submoduleSummary", "true")
	w.gitIn(w.Path("sub"), "config", "core.fsmonitor", w.trap("monitor"))
	s := w.open()
	told := everything(s)
	has(t, told, " M sub\n", "+Subproject commit", "of their own: sub")
	lacks(t, told, secret)
	has(t, w.git("ls-tree", s.OK("git_checkpoint", nil).Fact("checkpoint")), "160000 commit")
	w.springs(map[string]string{"monitor": "status"})
}

func TestAPartialCloneFetchesNothing(t *testing.T) {
	needsUnix(t)
	w := newWorld(t)
	w.history()
	w.git("config", "uploadpack.allowFilter", "true")
	origin := filepath.Join(w.Base, "origin")
	testkit.Must(t, os.Rename(w.Root, origin))
	w.gitIn(w.Base, "clone", "-q", "--filter=blob:none", "file://"+origin, w.Root)
	w.git("config", "remote.origin.uploadpack", w.trap("upload"))
	w.git("config", "remote.helper.promisor", "true")
	w.git("config", "remote.helper.url", "ext::"+w.trap("helper"))
	w.git("config", "protocol.ext.allow", "always")
	s := w.open()
	has(t, s.OK("git_log", nil).Payload(), "step 1")
	same(t, s.OK("git_show", args{"path": "a.txt"}).Payload(), "version 2\n")
	has(t, s.Refused(refusal.Unavailable, "git_show", nil).Text(), "partial clone")
	s.Refused(refusal.Unavailable, "git_show", args{"ref": "HEAD~1", "path": "a.txt"})
	s.OK("git_checkpoint", nil)
	w.springs(map[string]string{"upload": "show HEAD", "helper": "show HEAD"})
}

func TestARepositoryCannotLeadToAnother(t *testing.T) {
	fresh := func(w *world) { w.git("init", "-q") }
	borrowHead := func(w *world) { w.Put(".git/refs/heads/main", w.gitIn(w.Outside, "rev-parse", "HEAD")) }
	replace := func(w *world, path, target string) {
		testkit.Must(w.T, os.RemoveAll(w.Path(path)))
		fixture.FolderLink(w.T, target, w.Path(path))
	}
	for name, lay := range map[string]func(w *world, other string){
		"a .git file": func(w *world, other string) { w.Put(".git", "gitdir: "+other+"\n") },
		"a .git link": func(w *world, other string) { replace(w, ".git", other) },
		"another's worktree": func(w *world, other string) {
			w.gitIn(w.Outside, "worktree", "add", "-q", "../theirs")
			w.Put(".git", "gitdir: "+other+"/worktrees/theirs\n")
		},
		"another's submodule": func(w *world, other string) {
			w.gitIn(w.Outside, "config", "core.worktree", w.Outside)
			w.Put(".git", "gitdir: "+other+"\n")
		},
		"a forged worktree": func(w *world, other string) {
			w.Put(".git", "gitdir: .hg/worktrees/w\n")
			w.Put(".hg/worktrees/w/HEAD", "ref: refs/heads/main\n")
			w.Put(".hg/worktrees/w/gitdir", w.Path(".git")+"\n")
			w.Put(".hg/worktrees/w/commondir", other+"\n")
		},
		"a git folder that clients can write": func(w *world, _ string) {
			w.git("clone", "-q", "--bare", w.Outside, "store")
			w.git("config", "--file", "store/config", "core.worktree", w.Root)
			w.Put(".git", "gitdir: store\n")
			w.Configure(nil, args{"protect": []string{"!store"}})
		},
		"commondir": func(w *world, other string) { fresh(w); w.Put(".git/commondir", other+"\n") },
		"alternates": func(w *world, other string) {
			fresh(w)
			borrowHead(w)
			w.Put(".git/objects/info/alternates", other+"/objects\n")
		},
		"linked objects": func(w *world, other string) {
			fresh(w)
			borrowHead(w)
			replace(w, ".git/objects", filepath.Join(other, "objects"))
		},
		"linked packs": func(w *world, other string) {
			fresh(w)
			borrowHead(w)
			w.gitIn(w.Outside, "repack", "-adq")
			replace(w, ".git/objects/pack", filepath.Join(other, "objects", "pack"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			lay(w, w.otherRepository())
			has(t, w.git("log"), secret)
			before, s := testkit.Snapshot(t, w.Outside), w.open()
			for _, tool := range []string{"git_log", "git_checkpoint"} {
				lacks(t, s.Refused(refusal.Unavailable, tool, nil).Text(), w.Base)
			}
			unchanged(t, before, testkit.Snapshot(t, w.Outside))
		})
	}
}

func TestSettingsCannotNameOtherFiles(t *testing.T) {
	w := newWorld(t)
	w.history()
	w.write(filepath.Join(w.Outside, "a.txt"), secret)
	w.write(filepath.Join(w.Outside, "mailmap"), secret+" <owner@example.com>\n")
	w.git("config", "core.worktree", w.Outside)
	w.git("config", "mailmap.file", filepath.Join(w.Outside, "mailmap"))
	has(t, w.git("diff", "--", ":/a.txt"), secret)
	has(t, w.git("log"), secret)
	told := everything(w.open())
	has(t, told, "+version 3")
	lacks(t, told, secret, "secret.txt")

	s := w.open()
	for _, file := range []string{".env", "~/.aws/credentials"} {
		w.git("config", "core.excludesFile", file)
		has(t, s.Refused(refusal.Unavailable, "git_status", nil).Text(), "core.excludesFile")
	}
}

func TestARepositoryThatAnyoneCouldPlantAboveIsPassedOver(t *testing.T) {
	needsUnix(t)
	w := newWorld(t)
	w.gitIn(w.Base, "init", "-q")
	s := w.open()
	s.OK("git_status", nil)
	s.Refused(refusal.NotFound, "git_checkpoint", nil)
	testkit.Must(t, os.Chmod(w.Base, 0o777))
	s.Refused(refusal.Unavailable, "git_checkpoint", nil)
}

func TestHiddenFilesNeverAppear(t *testing.T) {
	w := newWorld(t)
	w.Configure(nil, args{"hide": []string{"customers/"}})
	w.Put("customers/list.txt", secret)
	w.Put("deep/SERVER.PEM", "alike\n"+secret)
	w.Put("was.key", strings.Repeat("moved out\n", 9))
	w.Put("plain.txt", strings.Repeat("moved in\n", 9))
	w.history()
	w.git("mv", "was.key", "public.txt")
	w.git("mv", "plain.txt", "now.key")
	w.Put("only/new.p12", secret)
	w.Put("customers/list.txt", secret+"!")
	has(t, w.git("status", "-s"), "was.key -> public.txt", "only/", "customers/")
	s := w.open()
	told := everything(s)
	has(t, told, "A  public.txt", "D  plain.txt", "2 files changed")
	w.git("stash", "-qu")
	w.git("replace", w.id("HEAD:a.txt"), w.id("HEAD:.env"))
	has(t, w.git("show", "HEAD:a.txt"), secret)
	told += s.OK("git_show", args{"path": "a.txt"}).Text() + s.OK("git_show", args{"path": "deep"}).Text() + s.OK("git_show", args{"ref": "stash^3"}).Text()
	lacks(t, told, secret, ".env", ".key", "PEM", "customers", "only")

	for _, tool := range []string{"git_show", "git_diff", "git_log"} {
		for _, ref := range []string{"HEAD:.env", ":.env", ":0:.env", ":/step", "HEAD^{/step}", "--all", "HEAD..--all", "HEAD\nHEAD", "a..b..c"} {
			s.Refused(refusal.InvalidArgument, tool, args{"ref": ref})
		}
		for _, path := range []string{".env", ".ENV", "./.env/", "customers", "customers/list.txt", ".git/config"} {
			s.Refused(refusal.Hidden, tool, args{"ref": "HEAD~1", "path": path})
		}
	}
	w.git("tag", "blob", "HEAD:.env")
	for _, ref := range []string{w.id("HEAD:.env"), w.id("HEAD:customers"), "HEAD^{tree}", "blob"} {
		s.Refused(refusal.NotFound, "git_show", args{"ref": ref})
	}
	for _, path := range []string{".en*", ":(top).env", ":!a.txt"} {
		lacks(t, s.Call("git_diff", args{"ref": "HEAD~1", "path": path}).Text()+s.Call("git_log", args{"path": path}).Text(), secret, "step")
	}
}

func TestAProjectInsideALargerRepositorySeesOnlyItself(t *testing.T) {
	atEachLevel(t, func(t *testing.T, w *world) {
		w.gitIn(w.Base, "init", "-q")
		w.write(filepath.Join(w.Base, ".gitignore"), "/state\n/home\n*.log\n")
		w.write(filepath.Join(w.Base, ".gitattributes"), "*.txt text\n")
		w.write(filepath.Join(w.Base, "demo-twin", "a.txt"), secret)
		w.write(filepath.Join(w.Outside, "moving.txt"), "comes in\n")
		w.Put("a.txt", "version 1\n")
		w.commitIn(w.Base, "first")
		w.write(filepath.Join(w.Outside, "secret.txt"), secret+"!")
		w.commitIn(w.Base, "about "+secret)
		w.gitIn(w.Base, "mv", "outside/moving.txt", "demo/arrived.txt")
		w.write(filepath.Join(w.Outside, "untracked.txt"), secret)
		w.Put("a.txt", "version 2\r\n")
		w.Put("build.log", "")
		s := w.open()
		told := everything(s)
		has(t, told, "## main\n M a.txt\nA  arrived.txt\n", "+++ b/a.txt", "+version 2\n", "changes none of the project's files")
		lacks(t, told, secret, "outside", "demo", "moving", "build.log", w.Base)
		same(t, s.OK("git_show", args{"path": "a.txt"}).Payload(), "version 1\n")
		s.Refused(refusal.InvalidPath, "git_show", args{"path": "../outside/secret.txt"})
		s.Refused(refusal.NotFound, "git_show", args{"path": "outside/secret.txt"})
		same(t, w.gitIn(w.Base, "ls-tree", "-r", "--name-only", s.OK("git_checkpoint", nil).Fact("checkpoint")), "demo/a.txt\ndemo/arrived.txt\n")
	})
}

func TestLinksInTheWorkTreeAreNotFollowed(t *testing.T) {
	needsUnix(t)
	w := newWorld(t)
	w.Put("folder/secret.txt", "ours\n")
	w.history()
	testkit.Must(t, os.RemoveAll(w.Path("folder")))
	testkit.Must(t, os.Remove(w.Path("a.txt")))
	fixture.Symlink(t, "../outside", w.Path("folder"))
	fixture.Symlink(t, "../outside/secret.txt", w.Path("a.txt"))
	s := w.open()
	ref := s.OK("git_checkpoint", nil).Fact("checkpoint")
	told := everything(s) + w.git("show", "--diff-filter=d", ref)
	has(t, told, " T a.txt", " D folder/secret.txt", "new file mode 120000")
	lacks(t, told, secret)
	s.Refused(refusal.LinkRefused, "git_show", args{"ref": ref, "path": "a.txt"})
	s.Refused(refusal.NotFound, "git_show", args{"ref": ref, "path": "folder/secret.txt"})
}

// meddler acts just before and after each run of one git command, as the luckiest race would.
type meddler struct {
	ports.Processes
	command       string
	before, after func()
}

func (m meddler) Run(ctx context.Context, command ports.Command) (int, error) {
	if command.Arguments[0] == m.command {
		m.before()
		defer m.after()
	}
	return m.Processes.Run(ctx, command)
}

func (w *world) swap(a, b string) {
	for _, move := range [][2]string{{a, a + ".swap"}, {b, a}, {a + ".swap", b}} {
		testkit.Must(w.T, os.Rename(move[0], move[1]))
	}
}

func TestWhatGitSawByPathIsConfirmedByHandle(t *testing.T) {
	w := newWorld(t)
	w.Put("folder/secret.txt", "ours\n")
	w.history()
	w.write(filepath.Join(w.Outside, "name-from-outside"), secret)
	swap := func() { w.swap(w.Path("folder"), w.Outside) }
	swap()
	has(t, w.git("status", "-s")+w.git("diff", "folder"), "name-from-outside", secret)
	swap()
	s := w.Open(hostkeep.Options{Processes: meddler{w.processes(), "status", swap, swap}})
	lacks(t, everything(s)+w.git("show", "--diff-filter=d", s.OK("git_checkpoint", nil).Fact("checkpoint")), secret, "name-from-outside")
}

func TestAnAnswerIsVoidIfTheProjectWasReplacedMeanwhile(t *testing.T) {
	for command, given := range map[string]args{"log": nil, "cat-file": {"ref": "HEAD"}} {
		t.Run(command, func(t *testing.T) {
			w := newWorld(t)
			w.history()
			w.otherRepository()
			s := w.Open(hostkeep.Options{Processes: meddler{w.processes(), command, func() { w.swap(w.Root, w.Outside) }, func() {}}})
			s.Refused(refusal.Conflict, "git_log", given)
		})
	}
}

// A task that may write the project can do this to a .git that it made itself.
func TestConfinedGitFollowsNoLinkThatIsSwappedInAndOut(t *testing.T) {
	needsUnix(t)
	atEachLevel(t, func(t *testing.T, w *world) {
		w.history()
		fixture.Symlink(t, w.otherRepository(), w.Path("door"))
		swap := func() { w.swap(w.Path(".git"), w.Path("door")) }
		s := w.Open(hostkeep.Options{Processes: meddler{meddler{w.processes(), "cat-file", swap, swap}, "log", swap, swap}})
		// Unconfined, this is the gap that the docs list, which shows that the swap works.
		for _, given := range []args{nil, {"ref": "HEAD"}} {
			if told := s.Call("git_log", given).Text(); strings.Contains(told, secret) != (w.level == ports.ConfinementNone) {
				t.Errorf("%v: got %s", given, told)
			}
		}
	})
}

// spy keeps the commands that were run.
type spy struct {
	ports.Processes
	commands chan ports.Command
}

func (s spy) Run(ctx context.Context, command ports.Command) (int, error) {
	s.commands <- command
	return s.Processes.Run(ctx, command)
}

func TestGitIsConfinedWhereTheMachineAllows(t *testing.T) {
	w := newWorld(t)
	if w.level = ports.ConfinementFull; w.processes().Confinement() == ports.ConfinementNone {
		t.Skip("this machine cannot confine")
	}
	w.history()
	watched := spy{w.processes(), make(chan ports.Command, 100)}
	w.Open(hostkeep.Options{Processes: watched}).OK("git_diff", nil)
	close(watched.commands)
	var open []string
	for command := range watched.commands {
		if box := command.Sandbox; box == nil {
			open = append(open, strings.Join(command.Arguments, " "))
		} else if box.Network || len(box.Writes) != 1 || !strings.HasPrefix(box.Writes[0], w.State) {
			t.Errorf("git %s may write %v", command.Arguments[0], box.Writes)
		}
	}
	same(t, strings.Join(open, ", "), "config --list --show-origin --name-only --no-includes -z")
}

// onMac is a machine whose git may be Apple's stub.
type onMac struct{ spy }

func (m onMac) Host() ports.Host {
	host := m.spy.Host()
	host.System = "darwin"
	return host
}

func TestApplesStubIsStartedOnceAndStatusTakesOneRun(t *testing.T) {
	const stub = "/usr/bin/git"
	if _, err := os.Stat(stub); err != nil {
		t.Skip("there is no git to stand for the stub")
	}
	w := newWorld(t)
	w.history()
	t.Setenv("PATH", filepath.Dir(stub))
	watched := spy{w.processes(), make(chan ports.Command, 100)}
	s := w.Open(hostkeep.Options{Processes: onMac{watched}})
	s.OK("git_status", nil)
	s.OK("git_status", nil)
	close(watched.commands)
	var runs []string
	for command := range watched.commands {
		if (command.Program.Path == stub) != (len(runs) == 0) {
			t.Errorf("%v was given to %s", command.Arguments, command.Program.Path)
		}
		runs = append(runs, command.Arguments[0])
	}
	same(t, strings.Join(runs, " "), "--exec-path config status status")
}

func TestALinkAmongObjectsThatWereCheckedBeforeIsFound(t *testing.T) {
	needsUnix(t)
	w := newWorld(t)
	w.history()
	w.Put(".git/objects/info/commit-graphs/empty", "")
	s := w.open()
	for _, folder := range []string{w.id("HEAD")[:2], "info/commit-graphs"} {
		// A folder is remembered once it has been seen unchanged for a moment.
		s.OK("git_status", nil)
		time.Sleep(100 * time.Millisecond)
		s.OK("git_status", nil)
		link := w.Path(".git/objects/" + folder + "/link")
		fixture.Symlink(t, w.Outside, link)
		s.Refused(refusal.Unavailable, "git_status", nil)
		testkit.Must(t, os.Remove(link))
	}
}
