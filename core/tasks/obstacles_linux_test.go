package tasks_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

func TestAPlainFailureSaysNothingOfTheSandbox(t *testing.T) {
	atEachLevel(t, func(t *testing.T, w *testkit.World, run func(m) testkit.Reply) {
		w.Put(".env", testkit.Secret)
		if got := run(sh("ls -a; cat absent " + w.Home + "/.ssh/config; no-such-program; exit 1")).Text(); strings.Contains(got, "note:") {
			t.Errorf("got %s", got)
		}
	})
}

func TestTheSettingThatANoteNamesAdmitsWhatWasMissing(t *testing.T) {
	atEachLevel(t, func(t *testing.T, w *testkit.World, run func(m) testkit.Reply) {
		install := func(path, content string) {
			w.Put(path, content)
			testkit.Must(t, os.Chmod(w.Path(path), 0o755))
		}
		link := func(target, path string) {
			testkit.Must(t, os.MkdirAll(filepath.Dir(w.Path(path)), 0o755))
			testkit.Must(t, os.Symlink(filepath.Join(w.Home, target), w.Path(path)))
		}
		w.Put(".env", "A=1\n")
		install("../home/go/tool", "#!/bin/sh\n")
		install("../home/.local/lib/kit/bin/kit.sh", "#!/bin/sh\n")
		link(".local/lib/kit/bin/kit.sh", "../home/.local/bin/kit")
		install("../home/envs/shop/bin/python", "#!/bin/sh\n")
		link("envs/shop/bin/python", ".venv/bin/python")
		install(".venv/bin/pytest", "#!"+w.Path(".venv/bin/python")+"\n")
		t.Setenv("PATH", w.Home+"/.local/bin:"+w.Home+"/go:"+os.Getenv("PATH"))

		for _, c := range []struct {
			task       m
			key, value string
		}{
			{sh("grep -q A .env"), "reveal", "/.env"},
			{sh("kit"), "reads", "~/.local/lib/kit, ~/.local/bin/kit"},
			{sh("env tool"), "reads", "~/go/tool"},
			{sh(".venv/bin/python"), "reads", "~/envs/shop"},
			{m{"run": []string{".venv/bin/python"}}, "reads", "~/envs/shop"},
			{m{"run": []string{".venv/bin/pytest"}}, "reads", "~/envs/shop"},
		} {
			testkit.Contains(t, run(c.task).Text(), c.key+": ["+c.value+"]")
			c.task[c.key] = strings.Split(c.value, ", ")
			if reply := run(c.task); reply.Fact("exit_code") != "0" {
				t.Errorf("%v gave %s", c.task, reply.Text())
			}
		}
	})
}

func TestARunOnTheRealFilesIsToldWhichFolderItNeeds(t *testing.T) {
	atEachLevel(t, func(t *testing.T, w *testkit.World, run func(m) testkit.Reply) {
		w.Put("out/kept", "")
		testkit.Contains(t, run(sh("touch out/new", m{"live": true})).Text(), "writes: [out] to task t")
	})
}

func TestNoWritesAreAdvisedThatThePartialLevelCannotGive(t *testing.T) {
	w := testkit.New(t)
	w.Put(".env", "")
	w.Put("notes.txt", "")
	w.Put("coverage/old", "")
	w.Configure(nil, m{"tasks": m{
		"remove": sh("rm -r coverage", m{"writes": []string{"coverage"}}), "make": sh("touch report"), "edit": sh("echo | tee notes.txt"),
	}})
	s := openAt(t, w, ports.ConfinementPartial)
	for task, want := range map[string]string{"remove": "cannot make or remove coverage", "make": "cannot make or remove report", "edit": "writes: [.]"} {
		testkit.Contains(t, s.OK("run_task", m{"task": task}).Text(), want)
	}
}

func TestNoReadLeadsThroughALinkInAProject(t *testing.T) {
	atEachLevel(t, func(t *testing.T, w *testkit.World, run func(m) testkit.Reply) {
		w.Put("../home/keys/id", testkit.Secret)
		alias := filepath.Join(w.Outside, "python")
		testkit.Must(t, os.Symlink(w.Path("chosen"), alias))
		testkit.Must(t, os.Symlink(filepath.Join(w.Home, "keys"), w.Path("chosen")))
		testkit.Contains(t, run(sh("cat "+w.Home+"/keys/id", m{"reads": []string{alias}})).Text(), "through a link")
	})
}
