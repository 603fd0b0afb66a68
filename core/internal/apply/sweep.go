package apply

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/ports"
)

// stagedAt returns the path of a Place operation's entry if that has its staging name, or else [project.Top].
func (r *rollback) stagedAt(o delta.Operation) (project.Path, error) {
	for _, path := range slices.Compact([]project.Path{o.From, o.Staged}) {
		if info, err := r.disk.Lookup(path); err != nil || info.Kind != ports.Absent {
			return path, err
		}
	}
	return project.Top, nil
}

// sweep removes the staged entries. They are all that a rollback ever deletes.
func (r *rollback) sweep() error {
	missed := false
	for i, o := range r.With(delta.Place) {
		staged, err := r.stagedAt(o)
		if err == nil && staged != project.Top {
			err = r.disk.RemoveAll(staged)
		}
		if err != nil {
			return err
		}
		missed = missed || staged == project.Top && i >= r.Done
	}
	if r.crashed && (missed || r.parks) {
		return r.sweepStrays()
	}
	return nil
}

// sweepStrays looks everywhere for the change's hidden entries, in case someone has renamed
// their folder. As long as they are inside it, no client could move or delete that folder.
func (r *rollback) sweepStrays() error {
	formerNames := map[string]string{}
	for _, o := range r.With(delta.Park) {
		_, name := o.To.Split()
		_, formerNames[name] = o.From.Split()
	}
	strays, err := r.findStrays()
	if err != nil {
		return err
	}
	for _, path := range slices.Backward(strays) {
		folder, name := path.Split()
		if former, parked := formerNames[name]; parked {
			err = r.unpark(path, folder.Join(former))
		} else {
			err = r.disk.RemoveAll(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// findStrays returns the paths that have one of the change's staging names, each folder before what it holds.
func (r *rollback) findStrays() (strays []project.Path, err error) {
	top, err := dirtree.New(r.history.Files, r.Root).Locate(project.Top)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	prefix, _, _ := strings.Cut(project.StagingName(r.ID+"-*"), "*")
	err = top.Walk(context.Background(), project.Walk{
		Unreadable: func(project.Path, error) {},
		Visit: func(entry project.Entry) error {
			if strings.HasPrefix(entry.Name, prefix) {
				strays = append(strays, entry.Path)
			}
			if entry.Kind == ports.Directory && entry.Name == ".git" {
				return fs.SkipDir
			}
			return nil
		},
	})
	return strays, err
}
