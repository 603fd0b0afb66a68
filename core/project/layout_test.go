package project_test

import (
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

func link(w *testkit.World, path, target string) {
	w.T.Helper()
	testkit.Must(w.T, os.MkdirAll(filepath.Dir(w.Path(path)), 0o755))
	fixture.Symlink(w.T, filepath.FromSlash(target), w.Path(path))
}

// expectWrites writes each path, and expects the code that it is listed under.
func expectWrites(t *testing.T, s *testkit.Session, paths map[refusal.Code][]string) {
	t.Helper()
	for code, paths := range paths {
		for _, path := range paths {
			if got := s.Call("write_file", testkit.Map{"path": path, "content": "x"}); got.Refusal != code {
				t.Errorf("%s: want %q, got %s", path, code, got.Text())
			}
		}
	}
}

func TestALinkExtendsItsRuleToItsTarget(t *testing.T) {
	w := testkit.New(t)
	w.Configure(nil, testkit.Map{"hide": []string{"!shared/open"}})
	for _, path := range []string{"real/local", "keys/a", "shared/open", "meta/workflows/ci.yml", "docs/a"} {
		w.Put(path, testkit.Secret)
	}
	for path, target := range map[string]string{
		".env": "config/local", "config": "real", ".aws": w.Path("keys"), ".env.open": "shared/open", ".env.loop": ".env.loop", ".env.top": ".",
		".mcp.json": "not/there/yet.json", ".github": "meta", ".husky/pre-commit": "../scripts/check", "box/there": "../docs", ".envrc": w.Outside,
	} {
		link(w, path, target)
	}
	s := w.Open()
	if found := s.OK("search_text", testkit.Map{"pattern": "."}).Payload(); found != "docs/a:1:"+testkit.Secret+"\nmeta/workflows/ci.yml:1:"+testkit.Secret+"\nshared/open:1:"+testkit.Secret+"\n" {
		t.Errorf("found %q", found)
	}
	expectWrites(t, s, map[refusal.Code][]string{
		refusal.Hidden:    {"real/local", "REAL/Local", "keys/new"},
		refusal.Protected: {"not/there/yet.json", "meta/workflows/new.yml", "meta/hooks/start.json", "scripts/check"},
		"":                {"real/other", "meta/README.md", "scripts/build", "docs/a", "shared/open"},
	})
	// Each of these would take the target out of its rule, or put another in.
	s.Refused(refusal.Hidden, "delete_path", testkit.Map{"path": "config"})
	s.Refused(refusal.Protected, "delete_path", testkit.Map{"path": ".github"})
	s.Refused(refusal.Protected, "move_path", testkit.Map{"path": "box", "to": "not"})
	s.Refused(refusal.Hidden, "move_path", testkit.Map{"path": "real", "to": "unreal"})
}

func TestALinkCountsFromTheNextCall(t *testing.T) {
	w := testkit.New(t)
	w.Put("a", "")
	w.Put("b", "")
	s := w.Open()
	// The second pause lets the listing of the top be remembered.
	for _, pause := range []time.Duration{0, 60 * time.Millisecond} {
		for _, step := range [][2]string{{"a", "b"}, {"b", "a"}} {
			s.OK("read_file", testkit.Map{"path": step[1]})
			time.Sleep(pause)
			s.OK("read_file", testkit.Map{"path": step[0]})
			link(w, ".env", step[0])
			s.Refused(refusal.Hidden, "read_file", testkit.Map{"path": step[0]})
			testkit.Must(t, os.Remove(w.Path(".env")))
		}
	}
}

// stale is a volume such as a network drive, where a folder's times need not show a change.
type stale struct{ ports.Folder }

func (stale) OpenRoot(path string) (ports.Folder, error) {
	folder, err := hostkeep.FileSystem().OpenRoot(path)
	return stale{folder}, err
}

func (stale) TimesEveryChange() bool { return false }

func (stale) Describe() (ports.Info, error) {
	return ports.Info{ID: ports.ID{Index: 1}, Modified: time.Unix(1, 1), Touched: time.Unix(1, 1)}, nil
}

func TestALinkCountsOnAVolumeWhoseTimesCannotBeTrusted(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in does not read the links of Windows")
	}
	w := testkit.New(t)
	w.Put("local", testkit.Secret)
	// A disk with no links skips the test here. It could not inside the bubble.
	link(w, "spare", "local")
	synctest.Test(t, func(t *testing.T) {
		p, err := project.New(stale{}, project.Settings{Root: w.Root})
		testkit.Must(t, err)
		for range 3 {
			p.Refresh()
			testkit.Must(t, p.CheckVisible("local", ports.RegularFile))
			time.Sleep(time.Minute)
		}
		testkit.Must(t, os.Rename(w.Path("spare"), w.Path(".env")))
		p.Refresh()
		if err := p.CheckVisible("local", ports.RegularFile); !refusal.Is(err, refusal.Hidden) {
			t.Errorf("got %v", err)
		}
	})
}

func TestHooksAreProtectedWhereverTheEnvironmentMovesGitsSettings(t *testing.T) {
	w := testkit.New(t)
	w.Put(".git/config", "")
	w.Put("global", "[core]\nhooksPath = one\n")
	w.Put("system", "[core]\nhooksPath = two\n")
	w.Put("xdg/git/config", "[core]\nhooksPath = three\n")
	t.Setenv("GIT_CONFIG_GLOBAL", w.Path("global"))
	t.Setenv("GIT_CONFIG_SYSTEM", w.Path("system"))
	t.Setenv("XDG_CONFIG_HOME", w.Path("xdg"))
	expectWrites(t, w.Open(), map[refusal.Code][]string{
		refusal.Protected: {"one/pre-commit", "two/pre-commit", "three/pre-commit", "global", "system", "xdg/git/config"},
		"":                {"four/pre-commit", "xdg/other"},
	})
}

func TestHooksAreProtectedWhateverAnIncludesCondition(t *testing.T) {
	w := testkit.New(t)
	w.Put(".git/config", strings.Repeat("[includeIf \"onbranch:other\"]\npath = ../loop.conf\n", 150)+"[include]\npath = ../last.conf\n")
	w.Put("loop.conf", "[include]\npath = loop.conf\npath = missing.conf\n[core]\nhooksPath = one\n")
	w.Put("last.conf", "[core]\nhooksPath = two\n")
	expectWrites(t, w.Open(), map[refusal.Code][]string{
		refusal.Protected: {"one/pre-commit", "two/pre-commit", "loop.conf", "missing.conf", "last.conf"},
		"":                {"three/pre-commit"},
	})
}

func TestWhatGitRunsIsProtectedWhereverItLies(t *testing.T) {
	git := testkit.Program(t, "git")
	w := testkit.New(t)
	run := func(folder string, arguments ...string) {
		t.Helper()
		if said, err := exec.CommandContext(t.Context(), git, append([]string{"-C", folder}, arguments...)...).CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v: %s", arguments, err, said)
		}
	}
	run(w.Base, "init", "-q")
	run(w.Base, "config", "core.hooksPath", "demo/outer")
	s := w.Open()
	expectWrites(t, s, map[refusal.Code][]string{refusal.Protected: {"outer/pre-commit"}, "": {"my hooks/pre-push"}})

	run(w.Root, "init", "-q")
	run(w.Root, "init", "-q", "--bare", "mirrors/shop")
	run(w.Root, "config", "core.hooksPath", "./my hooks/")
	run(w.Root, "config", "include.path", "../team.conf")
	run(w.Root, "config", "--global", "core.hooksPath", "everywhere")
	w.Put("team.conf", "[core]\n\thooksPath = .\n")
	link(w, ".git/hooks/post-merge", "../../scripts/merged")
	link(w, "my hooks/commit-msg", "../scripts/lint")
	expectWrites(t, s, map[refusal.Code][]string{
		refusal.Protected: {
			"my hooks/pre-push", "my hooks/new", "team.conf", "pre-commit", "everywhere/pre-commit", "scripts/merged", "scripts/lint",
			"mirrors/shop/hooks/update", "mirrors/shop/config",
		},
		"": {"scripts/build", "README.md", "src/hooks/use.js", "src/config", "mirrors/shop/description"},
	})
}

func TestARepositoryBelowTheTopHasTheSameProtection(t *testing.T) {
	w := testkit.New(t)
	w.Put("team/shop/.git/config", "[core]\nhooksPath = tools/git\n")
	w.Put("flat/.git/config", "[core]\nhooksPath = .\n")
	w.Put("staged/git/pre-commit", "")
	link(w, "team/shop/.git/hooks/pre-push", "../../scripts/push")
	link(w, "team/shop/.mcp.json", "servers.json")
	link(w, "team/shop/.husky/pre-commit", "../scripts/check")
	s := w.Open()
	s.Refused(refusal.Protected, "move_path", testkit.Map{"path": "staged", "to": "team/shop/tools"})
	expectWrites(t, s, map[refusal.Code][]string{
		refusal.Protected: {"team/shop/tools/git/pre-commit", "team/shop/scripts/push", "team/shop/scripts/check", "team/shop/servers.json", "flat/pre-commit"},
		"":                {"team/shop/tools/build", "team/tools/git/pre-commit", "flat/README.md"},
	})
}

// redirected is a machine with a stand-in for its /etc.
type redirected struct {
	ports.FileSystem
	top string
}

func (r redirected) OpenRoot(path string) (ports.Folder, error) {
	if path == "/etc" {
		path = r.top
	}
	return r.FileSystem.OpenRoot(path)
}

func TestHooksThatTheSystemsSettingsNameAreProtected(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("/etc is a folder only on Linux")
	}
	w := testkit.New(t)
	w.Put("etc/gitconfig", "[core]\nhooksPath = "+w.Path("company")+"\nhooksPath = local\n")
	s := w.Open(hostkeep.Options{Files: redirected{hostkeep.FileSystem(), w.Path("etc")}})
	expectWrites(t, s, map[refusal.Code][]string{refusal.Protected: {"company/pre-commit"}, "": {"local/a"}})
	w.Put(".git/config", "")
	expectWrites(t, s, map[refusal.Code][]string{refusal.Protected: {"local/pre-commit"}})
}

// flaky fails one operation: the one that brings its countdown to zero.
type flaky struct {
	ports.Folder
	countdown *int
	err       error
}

func attempt[T any](f flaky, do func(string) (T, error), name string) (none T, _ error) {
	if *f.countdown--; *f.countdown == 0 {
		return none, f.err
	}
	return do(name)
}

func (f flaky) wrap(folder ports.Folder, err error) (ports.Folder, error) {
	return flaky{folder, f.countdown, f.err}, err
}

func (f flaky) OpenRoot(path string) (ports.Folder, error) {
	return f.wrap(attempt(f, hostkeep.FileSystem().OpenRoot, path))
}

func (f flaky) OpenFolder(name string) (ports.Folder, error) {
	return f.wrap(attempt(f, f.Folder.OpenFolder, name))
}
func (f flaky) Lookup(name string) (ports.Info, error)   { return attempt(f, f.Folder.Lookup, name) }
func (f flaky) OpenFile(name string) (ports.File, error) { return attempt(f, f.Folder.OpenFile, name) }
func (f flaky) ReadLink(name string) ([]byte, error)     { return attempt(f, f.Folder.ReadLink, name) }

func (f flaky) List() ([]ports.Entry, error) {
	return attempt(f, func(string) ([]ports.Entry, error) { return f.Folder.List() }, "")
}

func TestNoFailureToLookOpensAWall(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in does not read the links of Windows")
	}
	w := testkit.New(t)
	w.Put(".git/config", "[include]\npath = more\n")
	w.Put(".git/more", "[core]\nhooksPath = run\n")
	w.Put("inner/.git/config", "[core]\nhooksPath = run\n")
	w.Put("mirror/HEAD", "")
	link(w, ".env", "local")
	link(w, ".husky/pre-commit", "../check")
	countdown := 0
	p, err := project.New(flaky{countdown: &countdown, err: ports.ErrTooManyOpen}, project.Settings{Root: w.Root, Write: []project.Path{project.Top}})
	testkit.Must(t, err)
	for _, path := range []project.Path{"local", "check", "run/pre-commit", "inner/run/pre-commit", "mirror/config"} {
		// It ends when a check gets through all its operations without the failure.
		for failing := 1; failing == 1 || countdown <= 0; failing++ {
			p.Refresh()
			countdown = failing
			if p.CheckWritable(path, ports.RegularFile) == nil {
				t.Fatalf("%s may be written if operation %d fails", path, failing)
			}
		}
	}
	p.Refresh()
	countdown = 2 // the listing of the top
	if _, err := p.Locate("local"); !refusal.Is(err, refusal.Unavailable) {
		t.Errorf("got %v", err)
	}
	p.Refresh()
	testkit.Must(t, p.CheckWritable("free", ports.RegularFile))
}

// unopenable is a machine on which the folders of one name give an error.
type unopenable struct {
	ports.FileSystem
	name string
	err  error
}

func (u unopenable) OpenRoot(path string) (ports.Folder, error) {
	if filepath.Base(path) == u.name {
		return nil, u.err
	}
	return u.FileSystem.OpenRoot(path)
}

func TestOnlyALastingFailureThatBearsOnAWallStopsWork(t *testing.T) {
	w := testkit.New(t)
	w.Put(".git/config", "")
	w.Put(".claude/settings.json", "")
	link(w, ".aws", "../mount/aws")
	for files, want := range map[unopenable]refusal.Code{
		{hostkeep.FileSystem(), "mount", io.ErrUnexpectedEOF}:   "",
		{hostkeep.FileSystem(), ".claude", fs.ErrPermission}:    "",
		{hostkeep.FileSystem(), ".claude", io.ErrUnexpectedEOF}: refusal.Unavailable,
		{hostkeep.FileSystem(), ".git", fs.ErrPermission}:       refusal.Unavailable,
	} {
		p, err := project.New(files, project.Settings{Root: w.Root, Write: []project.Path{project.Top}})
		testkit.Must(t, err)
		if err := p.CheckWritable("a", ports.RegularFile); (err != nil || want != "") && !refusal.Is(err, want) {
			t.Errorf("%s with %v: got %v, want %q", files.name, files.err, err, want)
		}
	}
}
