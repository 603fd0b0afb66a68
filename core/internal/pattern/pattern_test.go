package pattern_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/core/internal/pattern"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

func TestPatternsAgreeWithGit(t *testing.T) {
	git, repository := testkit.Program(t, "git"), t.TempDir()
	run := func(input string, args ...string) string {
		command := exec.CommandContext(t.Context(), git, append([]string{"-C", repository, "-c", "core.excludesFile=", "-c", "core.ignoreCase=false"}, args...)...)
		command.Stdin = strings.NewReader(input)
		output, _ := command.Output() // it exits with 1 when nothing is ignored
		return string(output)
	}
	run("", "init", "-q")
	random := rand.New(rand.NewPCG(2, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	join := func(most int, choices ...string) string {
		parts := make([]string, 1+random.IntN(most))
		for i := range parts {
			parts[i] = pick(choices...)
		}
		return strings.Join(parts, "/")
	}
	ignored := 0
	for range 150 {
		var lines, paths []string
		var list pattern.List
		for range 3 {
			line := pick("", "", "", "!") + pick("", "", "/") + join(3, "a", "b", "*", "**", "a*", "*.c", "?", "[ab]", "[!a]", "{a,b}", "[[:digit:]]", "a*c") + pick("", "", "/", " ")
			rule, err := pattern.Parse(line)
			testkit.Must(t, err)
			lines, list = append(lines, line), append(list, rule)
		}
		for range 40 {
			paths = append(paths, join(4, "a", "b", "ab", "a.c", "1", "{a,b}"))
		}
		testkit.Must(t, os.WriteFile(filepath.Join(repository, ".gitignore"), []byte(strings.Join(lines, "\n")), 0o600))
		byGit := strings.Fields(run(strings.Join(paths, "\n"), "check-ignore", "--stdin"))
		ignored += len(byGit)
		for _, path := range paths {
			if got := list.Covers(path, false); got != slices.Contains(byGit, path) {
				t.Fatalf("%q on %s: we say %v, and git the opposite", lines, path, got)
			}
		}
	}
	if ignored == 0 {
		t.Error("git ignored nothing, so nothing was compared")
	}
}

func FuzzPattern(f *testing.F) {
	f.Add("!/a/**/[b-c]*.go/", "a/x/b.go")
	f.Add(`\#[/]{`, "Ǆ\u200d")
	f.Fuzz(func(t *testing.T, line, path string) {
		if rule, err := pattern.Parse(line); err == nil && rule != nil {
			if list := (pattern.List{rule}); list.Matches(path, false) && !list.Matches(path, true) {
				t.Errorf("%q matches the file %q and not the folder", line, path)
			}
		}
		if strings.Count(hostpath.Fold(path), "/") != strings.Count(path, "/") {
			t.Errorf("folding %q changed its depth", path)
		}
	})
}
