package tasks

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/internal/wall"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/ports"
)

// staysHidden follows the mark on a name that was hidden, which its pattern would no longer match. Every project hides such names.
const staysHidden = ".hidden"

// setAside renames the protected entries that a task has made, so that no editor or other
// tool acts on them. They cannot be prevented, since the kernel cannot refuse a new name by pattern.
type setAside struct {
	files ports.FileSystem
	// tree has no walls, since a hidden folder that is new can hold a repository like any other.
	tree dirtree.Tree
	in   *project.Project
	// folders are where the task could write. Known is true of what was there before.
	folders []project.Path
	known   func(project.Path, ports.Info) bool
	// mark is added to each name.
	mark string

	// moved were renamed, and stuck could not be renamed or looked into.
	moved, stuck []project.Path
	// settled need no second look, and reclaimed had their permissions put back.
	settled, reclaimed map[project.Path]bool
}

// run goes on until nothing new turns up, since a folder that was renamed or unlocked may hold more.
func (s *setAside) run(ctx context.Context) error {
	s.settled, s.reclaimed = map[project.Path]bool{}, map[project.Path]bool{}
	for {
		suspects, closed, err := s.search(ctx)
		again := err != nil && s.reclaim(project.Top)
		for _, path := range closed {
			switch {
			case slices.Contains(s.stuck, path):
			case s.reclaim(path):
				again = true
			default:
				s.stuck = append(s.stuck, path)
			}
		}
		for _, suspect := range suspects {
			// A new protected folder is searched too, renamed or not: under any name it is a repository as long as it has its HEAD.
			if s.move(suspect) && suspect.Kind == ports.Directory {
				again = true
			}
		}
		if !again || ctx.Err() != nil {
			return err
		}
	}
}

// search finds the protected entries that may be new, and the folders that cannot be entered.
func (s *setAside) search(ctx context.Context) (suspects []project.Entry, closed []project.Path, err error) {
	top, err := s.tree.Locate(project.Top)
	if err != nil {
		return nil, nil, err
	}
	defer top.Close()
	err = top.Walk(ctx, project.Walk{
		Ahead:      slices.Contains(s.folders, project.Top),
		Unreadable: func(path project.Path, _ error) { closed = append(closed, path) },
		Visit: func(entry project.Entry) error {
			path := entry.Path
			switch inside := slices.ContainsFunc(s.folders, path.Within); {
			case !inside && !above(path, s.folders), inside && entry.Kind == ports.Directory && s.known(path, ports.Info{}):
				return fs.SkipDir
			// A path that is protected only because a link or git's settings lead to it may be the owner's own.
			case inside && !s.settled[path] && s.in.WhyProtected(path, entry.Kind) > wall.ByLayout:
				suspects = append(suspects, entry)
				return fs.SkipDir
			}
			return nil
		},
	})
	return suspects, closed, err
}

// move renames a suspect if it is new, and reports whether it was.
func (s *setAside) move(suspect project.Entry) bool {
	path, suffix := suspect.Path, s.mark
	if s.in.WhyHidden(path, suspect.Kind) != wall.NoReason {
		suffix += staysHidden
	}
	renamed, err := s.rename(path, suffix)
	if holder, _ := path.Split(); err != nil && s.reclaim(holder) {
		renamed, err = s.rename(path, suffix)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false
	case err != nil:
		s.settled[path], s.stuck = true, append(s.stuck, path)
		return true
	case renamed:
		s.settled[path+project.Path(suffix)], s.moved = true, append(s.moved, path)
	}
	return renamed
}

func (s *setAside) rename(path project.Path, suffix string) (renamed bool, err error) {
	holder, name := path.Split()
	err = s.tree.In(holder, func(folder ports.Folder) error {
		info, err := folder.Lookup(name)
		if err != nil || s.known(path, info) {
			return err
		}
		renamed = true
		return folder.Rename(name, folder, name+suffix, false)
	})
	return renamed, err
}

// reclaim restores the permissions that a task took away on the way to a folder. It tries once, and reports success.
func (s *setAside) reclaim(folder project.Path) bool {
	files, able := s.files.(ports.Reclaimer)
	if !able || s.reclaimed[folder] {
		return false
	}
	s.reclaimed[folder] = true
	for _, step := range append([]project.Path{project.Top}, slices.Collect(folder.Descent())...) {
		if slices.ContainsFunc(s.folders, step.Within) && files.Reclaim(s.in.Root(), step.Names()) != nil {
			return false
		}
	}
	return true
}
