package project_test

import (
	"testing"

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
