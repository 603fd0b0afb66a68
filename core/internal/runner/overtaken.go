package runner

import (
	"context"
	"io/fs"
	"slices"
	"time"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/ports"
)

// overtakenSearch bounds the walk, which is only for a note.
const overtakenSearch = 5 * time.Second

// isOvertaken reports whether the real project has changed since a run on a draft of it started. Logs
// and build output change all the time, so ignored and scratch files do not count.
func (r *Runner) isOvertaken(record Record) (changed bool) {
	projects := r.starter.Projects()
	at := slices.IndexFunc(projects, func(p *project.Project) bool { return p.Name() == record.Project })
	if !record.OnDraft || at < 0 {
		return false
	}
	top, err := projects[at].Locate(project.Top)
	if err != nil {
		return false
	}
	defer top.Close()
	// A folder's time shows what was deleted in it.
	visit := func(entry project.Entry) error {
		if projects[at].InScratch(entry.Path, entry.Kind) {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && info.Touched.After(record.Started) {
			changed = true
			return fs.SkipAll
		}
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), overtakenSearch)
	defer cancel()
	if visit(top.Entry()) == nil {
		_ = top.Walk(ctx, project.Walk{
			Ahead: true, Describe: true, Visit: visit,
			Ignored: func(project.Path, ports.Kind) {}, Unreadable: func(project.Path, error) {},
		})
	}
	return changed
}
