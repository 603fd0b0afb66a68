package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/pattern"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// parseScratch anchors each folder at the top, so that "build" does not take in src/build.
func parseScratch(syntax Syntax, folders []string) (list pattern.List, err error) {
	for _, written := range folders {
		glob := strings.Trim(strings.TrimPrefix(written, "./"), "/")
		names := strings.Split(glob, "/")
		if syntax == Windows {
			glob = hostpath.Fold(glob)
		}
		rule, err := pattern.Parse("/" + glob + "/")
		namesNothing := strings.Trim(names[len(names)-1], "*?.") == ""
		if err != nil || namesNothing || slices.Contains(names, "..") || strings.ContainsAny(written[:1], "/~!") {
			return nil, fmt.Errorf("%q is not a folder inside the project, like node_modules or **/__pycache__", written)
		}
		list = append(list, rule)
	}
	return list, nil
}

// InScratch reports whether an entry of that kind at path is one of the project's scratch folders, or lies in one.
func (p *Project) InScratch(path Path, kind ports.Kind) bool {
	if len(p.scratch) == 0 || path == Top {
		return false
	}
	if p.settings.Syntax == Windows {
		path = Path(hostpath.Fold(string(path)))
	}
	return p.scratch.Covers(string(path), kind == ports.Directory)
}

// ForRun returns the project as it stands for a task or command that may change these
// files and folders. They take the place of the write setting, and inside the scratch folders
// the default patterns hold only for .git and .env files. Since that lowers walls, the result
// reaches the folder through the caller's own filesystem, which no call hands to a tool.
func (p *Project) ForRun(files ports.FileSystem, writes []Path) *Project {
	run := &Project{settings: p.settings, machine: p.machine, scratch: p.scratch, spellings: p.spellings}
	run.settings.Write, run.machine.Files = slices.Clone(writes), files
	r := *p.rules.Load()
	r.Machine = run.machine
	r.InScratch = func(folder string) bool { return p.InScratch(Path(folder), ports.Directory) }
	run.setRules(r)
	return run
}

func (p *Project) isForRun() bool { return p.rules.Load().InScratch != nil }
