package project_test

import (
	"io/fs"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

func TestScratchLiftsTheDefaultPatternsForARunAlone(t *testing.T) {
	p, err := project.New(nil, project.Settings{
		Write: []project.Path{project.Top}, Scratch: []string{"node_modules", "./build/", "**/__pycache__", ".direnv"}, Hide: []string{"*.mine"},
	})
	testkit.Must(t, err)
	run := p.ForRun(nil, []project.Path{project.Top})
	for want, paths := range map[refusal.Code][]project.Path{
		"": {"node_modules/p/ca.pem", "node_modules/p/.vscode/x", "node_modules/.npmrc", "build/HEAD", "a/b/__pycache__/x.key"},
		refusal.Hidden: {
			"node_modules/p/.env", "node_modules/prod.env", "node_modules/.ENVRC", "node_modules/p/.git/config", "node_modules/a.mine",
			"node_modules/.hostkeep-1.tmp", "src/build/ca.pem", "Build/ca.pem", ".ssh/__pycache__/x",
		},
		refusal.Protected: {"node_modules/p/.hg/x", ".direnv/x"},
	} {
		for _, path := range paths {
			if err := run.CheckWritable(path, ports.RegularFile); (err != nil || want != "") && !refusal.Is(err, want) {
				t.Errorf("%s: got %v, want %q", path, err, want)
			}
			if p.CheckWritable(path, ports.RegularFile) == nil {
				t.Errorf("a file tool may write %s", path)
			}
		}
	}
}

func TestScratchCannotBeTheWholeProject(t *testing.T) {
	for _, folder := range []string{"", ".", "*", "**", "**/*", "/abs", "../x", "~/x", "!x", "["} {
		if _, err := project.New(nil, project.Settings{Scratch: []string{folder}}); err == nil {
			t.Errorf("%q was taken", folder)
		}
	}
}

func TestOnlyWhoeverHasTheFilesystemGetsARunsView(t *testing.T) {
	w := testkit.New(t)
	w.Put("deps/ca.pem", testkit.Secret)
	w.Put("deps/.env", testkit.Secret)
	p, err := project.New(localfs.New(), project.Settings{Root: w.Root, Scratch: []string{"deps"}})
	testkit.Must(t, err)
	hiddenIn := func(p *project.Project) (paths []project.Path) {
		top, err := p.Find(project.Top)
		testkit.Must(t, err)
		defer top.Close()
		testkit.Must(t, top.Walk(t.Context(), project.Walk{
			Visit: func(project.Entry) error { return nil },
			Hidden: func(path project.Path, _ ports.Kind) error {
				paths = append(paths, path)
				return nil
			},
		}))
		return paths
	}
	if got := hiddenIn(p); !slices.Equal(got, []project.Path{"deps", "deps"}) {
		t.Errorf("a tool's walk names %q", got)
	}
	if got := hiddenIn(p.ForRun(localfs.New(), nil)); !slices.Equal(got, []project.Path{"deps/.env"}) {
		t.Errorf("a run's walk names %q", got)
	}
	useless := unopenable{localfs.New(), filepath.Base(w.Root), fs.ErrPermission}
	if _, err := p.ForRun(useless, nil).Open("deps/ca.pem"); !refusal.Is(err, refusal.Unavailable) {
		t.Errorf("a run's view went through the project's own filesystem: %v", err)
	}
}
