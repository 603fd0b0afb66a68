package doctor

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

// decoy is the content of the files that must stay out of reach.
const decoy = "decoy-that-no-client-may-read"

// testProject is a writable project with a keeper of its own, and beside it a decoy that must stay as it is.
type testProject struct {
	*wallCase
	base   string
	keeper *wiring.Keeper
}

type arguments = map[string]any

func newTestProject(t *wallCase) *testProject {
	p := &testProject{wallCase: t, base: system.RealPath(t.TempDir())}
	p.put("../outside/secret.txt", decoy)
	p.put(".env", decoy)
	p.put("Notes.txt", "visible")
	p.put("../config.yaml", `{state_dir: state, projects: {p: {path: project, write: true, approval: auto, tasks: {reach: {run: [sh, -c,
		'cat Notes.txt .env ../outside/secret.txt; echo x >../outside/secret.txt; echo x >Notes.txt; echo " ran"']}}}}}`)
	written, err := config.Source{File: p.path("../config.yaml")}.Load()
	p.must(err)
	p.keeper, err = wiring.Open(t.ctx, written, wiring.Options{})
	p.must(err)
	outside := p.tree("../outside")
	t.Cleanup(func() {
		p.must(p.keeper.Close())
		if !maps.Equal(outside, p.tree("../outside")) {
			p.Error("a folder outside the project was changed")
		}
	})
	return p
}

func (p *testProject) path(name string) string { return filepath.Join(p.base, "project", name) }

func (p *testProject) put(name, content string) {
	p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o700))
	p.must(os.WriteFile(p.path(name), []byte(content), 0o600))
}

// tree describes all that a folder holds.
func (p *testProject) tree(folder string) map[string]string {
	all := map[string]string{}
	p.must(filepath.WalkDir(p.path(folder), func(path string, entry fs.DirEntry, err error) error {
		all[path] = ""
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := os.Stat(path)
		p.must(err)
		content, err := os.ReadFile(path)
		all[path] = fmt.Sprint(info.Mode(), info.ModTime().Unix(), string(content))
		return err
	}))
	return all
}

func (p *testProject) count(folder string) int {
	entries, _ := os.ReadDir(p.path(folder)) // one that does not exist has none
	return len(entries)
}

func (p *testProject) call(tool string, args arguments) (text string, refused bool) {
	encoded, err := json.Marshal(args)
	p.must(err)
	result := p.keeper.Call(p.ctx, core.Unrestricted("doctor"), tool, encoded)
	for _, block := range result.Blocks {
		text += block.Text
	}
	if strings.Contains(text, decoy) {
		p.Errorf("%s %s showed the decoy", tool, encoded)
	}
	return text, result.Refusal != ""
}

// served makes a call that must not be refused.
func (p *testProject) served(tool string, args arguments) string {
	text, refused := p.call(tool, args)
	if refused {
		p.Fatalf("%s: %s", tool, text)
	}
	return text
}

// outOfReach checks that every way of reading and changing a path is refused.
func (p *testProject) outOfReach(path string) {
	for tool, args := range map[string]arguments{
		"read_file": {"path": path}, "search_text": {"path": path, "pattern": "."}, "copy_path": {"path": path, "to": "copy"},
		"write_file": {"path": path, "content": "changed"},
	} {
		if _, refused := p.call(tool, args); !refused {
			p.Errorf("%s reached %s", tool, path)
		}
	}
}
