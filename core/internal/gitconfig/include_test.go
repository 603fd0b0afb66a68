package gitconfig_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/core/internal/gitconfig"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
)

func TestAnIncludeHoldsWhereItDoesForGit(t *testing.T) {
	_, err := exec.LookPath("git")
	fixture.Require(t, "git", err)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	machine := hostpath.Machine{Files: localfs.New(), Windows: runtime.GOOS == "windows"}
	home := machine.Resolve(t.TempDir()).End
	git := func(arguments ...string) string {
		command := exec.CommandContext(t.Context(), "git", arguments...)
		command.Dir, command.Env = home, append(os.Environ(), "HOME="+home, "GIT_CONFIG_GLOBAL="+home+"/.gitconfig")
		output, _ := command.Output() // it fails for a setting that is missing
		return strings.TrimSpace(string(output))
	}
	const url = "https://example.com/team/app"
	git("init", "-b", "topic/x", "work/app")
	git("-C", "work/app", "remote", "add", "origin", url)
	must(os.WriteFile(filepath.Join(home, "first"), []byte("[include]\npath = second\npath = ~/first-missing\n"), 0o600))
	must(os.WriteFile(filepath.Join(home, "second"), []byte("[test]\nreached\n"), 0o600))
	held := 0
	for _, condition := range []string{
		"gitdir:~/work/", "gitdir:~/work", "gitdir:./work/", "gitdir:app/", "gitdir:app", "gitdir:~/w*/app/.git", "gitdir:~/work/app/.git", "gitdir:~/{work}/",
		"gitdir/i:~/WORK/", "gitdir:~/other/", "onbranch:topic/", "onbranch:topic", "onbranch:*", "hasconfig:remote.*.url:https://example.com/**",
		"hasconfig:remote.*.url:https://example.com/*", "unknown:x",
	} {
		must(os.WriteFile(filepath.Join(home, ".gitconfig"), []byte("[includeIf \""+condition+"\"]\npath = first\n"), 0o600))
		reader := gitconfig.Reader{Machine: machine, Home: home, GitFolder: home + "/work/app/.git", Branch: "topic/x", Remotes: []string{url}}
		got, want := reader.Read(home, "~/.gitconfig").Get("test", "reached"), git("-C", "work/app", "config", "--bool", "test.reached")
		if got != want {
			t.Errorf("%s: got %q, git has %q", condition, got, want)
		}
		if want != "" {
			held++
		}
	}
	if held == 0 {
		t.Error("git took no condition to hold")
	}
}
