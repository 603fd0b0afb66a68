package safegit

import (
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/core/internal/gitconfig"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
)

func TestPointersAreFollowedInEachSystemsSpelling(t *testing.T) {
	for _, c := range []struct {
		windows               bool
		folder, pointer, want string
	}{
		{false, "/a/b", "../.git/modules/b\n", "/a/.git/modules/b"},
		{false, "/a/b", "//c/./d/\r\n", "/c/d"},
		{false, "/a", "../../..", "/"},
		{false, "/a", `C:\b`, `/a/C:\b`},
		{true, "C:/a/b", `..\c`, "C:/a/c"},
		{true, "C:/a", "D:/b/.git\n", "D:/b/.git"},
		{true, "C:/a", `\\host\share\b`, "//host/share/b"},
		{true, "//host/share/a", "../../b", "//host/share/b"},
	} {
		if got := folderAt(hostpath.Machine{Windows: c.windows}, c.folder).resolve(c.pointer).path; got != c.want {
			t.Errorf("%q from %q is %q, want %q", c.pointer, c.folder, got, c.want)
		}
	}
}

func FuzzNoSettingAddsALineOfItsOwn(f *testing.F) {
	f.Add("[core]\nautocrlf = true\\n[core]\\nfsmonitor=x\n[branch \"a\\\"]\\\\\"]\nmerge = x\\\\\n[filter \"x\"]\nclean = y\n[core.x]eol")
	f.Fuzz(func(t *testing.T, listed string) {
		var config Config
		want := strings.Count(config.fileForGit(), "\n")
		config.Settings, _ = gitconfig.Parse(listed)
		for _, s := range config.Settings {
			if harmless(s) {
				want += 2
			}
		}
		written := config.fileForGit()
		if strings.Count(written, "\n") != want || strings.Contains(written, "\\\n") {
			t.Errorf("%q gives %q", listed, written)
		}
	})
}
