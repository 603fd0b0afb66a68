package change

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/ports"
)

// stagedAt returns the path of a place operation's entry, if that has its staging name.
func (r *rollback) stagedAt(o operation) (project.Path, error) {
	for _, path := range slices.Compact([]project.Path{o.From, o.Staged}) {
		if info, err := r.disk.lookup(path); err != nil || info.Kind != ports.Absent {
			return path, err
		}
	}
	return project.Top, nil
}

// sweep removes the staged entries. They are all that a rollback ever deletes.
func (r *rollback) sweep() error {
	missed := false
	for i, o := range r.operations {
		if o.Verb != place {
			continue
		}
		staged, err := r.stagedAt(o)
		if err == nil && staged != project.Top {
			err = r.disk.removeAll(staged)
		}
		if err != nil {
			return err
		}
		missed = missed || staged == project.Top && i >= r.done
	}
	if r.crashed && (missed || r.parks) {
		return r.sweepStrays()
	}
	return nil
}

// sweepStrays looks everywhere for the change's hidden entries, whose folder
// someone may have renamed. No client could move or delete it with those inside.
func (r *rollback) sweepStrays() error {
	parked := map[string]string{}
	for _, o := range r.operations {
		if o.Verb == park {
			_, name := o.To.Split()
			_, parked[name] = o.From.Split()
		}
	}
	strays, err := r.findStrays()
	if err != nil {
		return err
	}
	for _, path := range strays {
		folder, name := path.Split()
		if former, isParked := parked[name]; isParked {
			err = r.putBack(path, folder.Join(former))
		} else {
			err = r.disk.removeAll(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// findStrays returns those inside others first.
func (r *rollback) findStrays() (strays []project.Path, err error) {
	top, err := dirtree.New(r.disk.files, r.Root).Locate(project.Top)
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
	slices.Reverse(strays)
	return strays, err
}
