package git_test

import (
	"os"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

func paths(names ...string) args { return args{"paths": names} }

func TestARestoreIsOneChangeThatCanBeUndone(t *testing.T) {
	atEachLevel(t, func(t *testing.T, w *world) {
		w.Put(".gitattributes", "*.bat eol=crlf\n")
		w.Put("src/run.bat", "one\r\n")
		w.Put("src/gone.go", "gone\n")
		w.history()
		w.Put("src/run.bat", "two\r\n")
		w.Put("src/added.go", "added\n")
		w.git("add", "src/added.go")
		w.Put("src/untracked.go", "stays\n")
		testkit.Must(t, os.Remove(w.Path("src/gone.go")))
		before, s := testkit.Snapshot(t, w.Root), w.open()

		reply := s.OK("git_restore", args{"paths": []string{"."}, "ref": "HEAD~1"})
		same(t, reply.Payload(), "M a.txt\nD src/added.go\nA src/gone.go\nM src/run.bat\n")
		has(t, reply.Fact("note"), "src/untracked.go")
		same(t, w.Get("a.txt")+w.Get("src/run.bat")+w.Get("src/gone.go")+w.Get(".env"), "version 1\none\r\ngone\n"+secret+"3\n")
		s.OK("undo_change", args{"change": reply.Fact("change")})
		unchanged(t, before, testkit.Snapshot(t, w.Root))
	})
}

func TestACheckpointIsRestored(t *testing.T) {
	w := newWorld(t)
	w.history()
	w.Put("untracked.txt", "saved\n")
	w.Put("other.txt", "saved\n")
	s := w.open()
	ref := s.OK("git_checkpoint", nil).Fact("checkpoint")
	for _, name := range []string{"a.txt", "untracked.txt", "other.txt"} {
		w.Put(name, "ruined\n")
	}
	given := args{"paths": []string{"a.txt", "untracked.txt"}, "ref": ref}
	s.OK("git_restore", given)
	same(t, w.Get("a.txt")+w.Get("untracked.txt")+w.Get("other.txt"), "version 3\nsaved\nruined\n")
	has(t, s.OK("git_restore", given).Fact("note"), "already")
}

func TestARestoreKeepsToTheWalls(t *testing.T) {
	w := newWorld(t)
	w.Put(".github/workflows/ci.yml", "old\n")
	w.Put("src/b.txt", "old\n")
	w.history()
	w.Put(".github/workflows/ci.yml", "new\n")
	before, s := testkit.Snapshot(t, w.Root), w.open()
	s.Refused(refusal.Protected, "git_restore", paths("."))
	s.Refused(refusal.Hidden, "git_restore", paths("a.txt", ".env"))
	s.Refused(refusal.NotFound, "git_restore", paths("a.txt", "typo.txt"))
	s.Refused(refusal.InvalidArgument, "git_restore", args{"paths": []string{"a.txt"}, "ref": "HEAD~1..HEAD"})
	w.Configure(nil, args{"write": []string{"src"}})
	w.open().Refused(refusal.ReadOnly, "git_restore", paths("a.txt"))
	unchanged(t, before, testkit.Snapshot(t, w.Root))

	testkit.Must(t, os.RemoveAll(w.Path("src")))
	w.Put("src", "untracked\n")
	has(t, s.Refused(refusal.InvalidPath, "git_restore", paths("src")).Text(), "in its way")
}

func TestARestoreBringsBackKindsAndModes(t *testing.T) {
	needsUnix(t)
	w := newWorld(t)
	w.write(w.Path("run.sh"), "#!/bin/sh\n")
	w.Put("was-a-folder/inner.txt", "inner\n")
	w.Put("was-a-file", "file\n")
	fixture.Symlink(t, "a.txt", w.Path("link"))
	w.history()
	testkit.Must(t, os.Chmod(w.Path("run.sh"), 0o644))
	w.git("rm", "-rqf", "was-a-folder", "was-a-file", "a.txt", "link")
	w.Put("was-a-folder", "file\n")
	w.Put("was-a-file/deep/inner.txt", "inner\n")
	fixture.Symlink(t, "../outside/secret.txt", w.Path("a.txt"))
	w.git("add", "-A")
	has(t, w.open().OK("git_restore", paths(".")).Fact("note"), "links", ": link")
	w.git("reset", "-q")
	same(t, w.git("status", "-s"), " M .env\n D link\n")
}

func TestARestoreNeverWritesAFiltersStoredForm(t *testing.T) {
	testkit.Program(t, "git-lfs")
	needsUnix(t)
	w := newWorld(t)
	w.git("init", "-q")
	w.git("lfs", "install")
	w.git("config", "filter.crypt.clean", "tr a-z n-za-m")
	w.Put(".gitattributes", "*.bin filter=lfs\n*.vault filter=crypt\n")
	w.Put("large.bin", "\x00before")
	w.Put("a.vault", "clear\n")
	w.commit("first")
	w.Put("large.bin", "\x00after")
	w.Put("a.vault", "edited\n")
	w.Put(".gitattributes", "")
	s := w.open()
	has(t, s.OK("git_restore", paths(".")).Text(), "not restored", "a.vault")
	same(t, w.Get("large.bin")+w.Get("a.vault"), "\x00beforeedited\n")
	testkit.Must(t, os.RemoveAll(w.Path(".git/lfs/objects")))
	w.Put("large.bin", "\x00after")
	if reply := s.OK("git_restore", paths("large.bin")); !strings.Contains(reply.Text(), "not fetched") || strings.Contains(reply.Text(), "already") {
		t.Error(reply.Text())
	}
}

func TestARestorePassesOverWhatASparseCheckoutLacks(t *testing.T) {
	w := newWorld(t)
	w.history()
	w.Put("far/away.txt", "added later\n")
	w.commit("step 3")
	w.git("sparse-checkout", "set", "--cone", "src")
	w.open().OK("git_restore", args{"paths": []string{"."}, "ref": "HEAD~1"})
	same(t, w.Get("a.txt"), "version 2\n")
}
