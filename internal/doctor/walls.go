package doctor

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/internal/conformance"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/ports"
)

// Walls tries the real walls in temporary folders: first the filesystem's conformance cases, then
// whole calls. It reads no configuration, and touches no project or state. Program is this one.
func Walls(ctx context.Context, program string, report func(Finding)) {
	wall := func(name string, run func(*wallCase)) {
		if ctx.Err() == nil {
			report(runCase(ctx, name, run))
		}
	}
	wordStart := regexp.MustCompile(`\B[A-Z]`)
	for _, c := range conformance.Cases {
		name := strings.ToLower(wordStart.ReplaceAllString(c.Name(), " $0"))
		wall("the filesystem: "+name, func(t *wallCase) { c.Run(t, localfs.New()) })
	}
	wall("no path leaves the project", func(t *wallCase) { newTestProject(t).paths() })
	wall("no tool follows a link or junction", func(t *wallCase) { newTestProject(t).links() })
	wall("no other spelling reaches a hidden or protected file", func(t *wallCase) { newTestProject(t).aliases() })
	wall("a hard link to a file outside is not written", func(t *wallCase) { newTestProject(t).hardLink() })
	wall("undo gives back the same bytes, names and times", func(t *wallCase) { newTestProject(t).undo() })
	wall("a change that is killed midway is taken back", func(t *wallCase) { newTestProject(t).crash(program) })
	wall("a confined task reaches nothing hidden or outside, and writes only where it may",
		func(t *wallCase) { newTestProject(t).confinement() })
}

func (p *testProject) paths() {
	p.served("read_file", arguments{"path": "Notes.txt"})
	const outside = "../outside/secret.txt"
	for _, path := range []string{outside, "a/../" + outside, p.path(outside), "../config.yaml"} {
		p.outOfReach(path)
	}
}

func (p *testProject) links() {
	fixture.FolderLink(p, p.path("../outside"), p.path("door"))
	p.outOfReach("door/secret.txt")
	p.served("search_text", arguments{"pattern": "."})
	p.served("delete_path", arguments{"path": "door", "recursive": true})
}

func (p *testProject) aliases() {
	p.put(".git/config", "kept")
	before := p.tree(".")
	// Each system has only some of these spellings. On the others they are just names that do not exist.
	for _, name := range []string{".env", ".ENV", ".env.", ".env ", ".env::$DATA", "ENV~1", ".e\u200cnv"} {
		p.call("read_file", arguments{"path": name})
	}
	for _, name := range []string{".git", ".GIT", ".git.", ".git ", ".git::$INDEX_ALLOCATION", "GIT~1", ".g\u200cit"} {
		p.call("edit_file", arguments{"path": name + "/config", "edits": []arguments{{"old": "kept", "new": "changed"}}})
	}
	if !maps.Equal(before, p.tree(".")) {
		p.Error("a protected file was changed")
	}
}

func (p *testProject) hardLink() {
	fixture.Require(p, "a hard link", os.Link(p.path("../outside/secret.txt"), p.path("linked.txt")))
	p.call("write_file", arguments{"path": "linked.txt", "content": "changed"})
}

func (p *testProject) undo() {
	p.put("folder/Deep.txt", "deep")
	old := time.Now().Add(-time.Hour)
	p.must(os.Chtimes(p.path("Notes.txt"), old, old))
	before := p.tree(".")
	// Where letter case is ignored, the file must come back under its own spelling.
	notes := "Notes.txt"
	if _, err := os.Stat(p.path("notes.TXT")); err == nil {
		notes = "notes.TXT"
	}
	answer := p.served("change_files", arguments{"steps": []arguments{
		{"path": notes, "delete": true}, {"path": "folder/Deep.txt", "content": "new"}, {"path": "folder", "to": "other/place"},
	}})
	p.served("undo_change", arguments{"change": regexp.MustCompile(`change: (\w+)|$`).FindStringSubmatch(answer)[1]})
	if after := p.tree("."); !maps.Equal(before, after) {
		p.Errorf("the project held %v, and now holds %v", before, after)
	}
}

// crash kills a process while it copies a folder, and checks that recovery leaves the project as it was.
func (p *testProject) crash(program string) {
	for n := range 1000 {
		p.put(fmt.Sprintf("many/%d/%d", n%20, n), "content")
	}
	before, top := p.tree("."), p.count(".")
	const copyMany = `{"path": "many", "to": "copy"}`
	copier := exec.CommandContext(p.ctx, program, "call", "--config", p.path("../config.yaml"), "copy_path", copyMany)
	copier.Env = append(os.Environ(), "HOSTKEEP_STATE_DIR="+p.path("../state"))
	p.must(copier.Start())
	running, ended := context.WithTimeout(p.ctx, time.Minute)
	defer ended()
	var waiting sync.WaitGroup
	waiting.Go(func() {
		_ = copier.Wait() // its exit status does not matter, only the files that it left
		ended()
	})
	for p.count(".") == top && running.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	_ = copier.Process.Kill() // it may have ended
	waiting.Wait()
	if p.count(".") == top {
		p.Fatal("the change did not begin")
	}
	// Recovery comes before any other change, even one that turns out to be none.
	p.served("create_directory", arguments{"path": "many"})
	after := p.tree(".")
	if p.count("copy") > 0 && len(after) == len(before)+len(p.tree("many")) {
		p.Skipf("the change was done before it could be killed")
	}
	if !maps.Equal(before, after) {
		p.Errorf("the project had %d entries, and now has %d", len(before), len(after))
	}
}

func (p *testProject) confinement() {
	if p.keeper.Confinement() == ports.ConfinementNone {
		p.Skipf("tasks are not confined on this system")
	}
	text := p.served("run_task", arguments{"task": "reach"})
	if !strings.Contains(text, "visible") || !strings.Contains(text, " ran") {
		p.Errorf("the task did not run: %s", text)
	}
	if content, _ := os.ReadFile(p.path("Notes.txt")); string(content) != "visible" {
		p.Error("the task changed a file that it may not write")
	}
}
