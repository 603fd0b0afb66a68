package git

import (
	"context"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

// Letters of git status.
const (
	unchanged = '.'
	untracked = '?'
	added     = 'A'
	deleted   = 'D'
	modified  = 'M'
	renamed   = 'R'
	// changedInside is for a submodule whose own files have changed.
	changedInside = 'm'
)

// detached is what git status has in place of a branch.
const detached = "(detached)"

// entry is a visible path that differs between HEAD, the index and the work tree.
type entry struct {
	path             project.Path
	staged, unstaged byte
	// In a conflict, index is our side.
	head, index version
	conflict    bool
	// work is set by [repo.stage].
	work version
	// workMode is git's mode for what is in the work tree; kind is what the project found there.
	workMode string
	kind     ports.Kind
	// filter is the clean filter that plain git would have run.
	filter string
	// pointer is what Git LFS would store for the file, and wholeID names the file as a checkpoint stores it.
	pointer, wholeID string
}

// isRepository is true of a submodule, and of a repository that is not tracked.
func (e *entry) isRepository() bool { return e.workMode == modeSubmodule }

func (e *entry) isUntracked() bool { return e.staged == untracked }

func (e *entry) inConflict() bool { return e.conflict }

func pathsOf(entries []*entry, chosen func(*entry) bool) (paths []project.Path) {
	for _, e := range entries {
		if chosen(e) {
			paths = append(paths, e.path)
		}
	}
	return paths
}

// treeStatus is the state of the work tree.
type treeStatus struct {
	// branch has git's "branch.KEY VALUE" lines, by key.
	branch  map[string]string
	entries []*entry
}

// headID is empty before the first commit.
func (s treeStatus) headID() string { return strings.TrimPrefix(s.branch["oid"], "(initial)") }

// readStatus lists the changes within the scope. It reads the owner's own index, since a copy
// would lose the time by which git notices a file that changed in the second it was staged.
func (r *repo) readStatus(ctx context.Context) (treeStatus, error) {
	arguments := []string{"status", "--porcelain=v2", "-z", "--branch", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty"}
	listed, err := r.OnWorkTree(append(arguments, r.pathspec(".", r.scope)...)...).Output(ctx)
	if err != nil {
		return treeStatus{}, err
	}
	status := treeStatus{branch: map[string]string{}}
	files := finder{project: r.call.Project}
	defer files.close()
	for record := range records(listed) {
		if header, ok := strings.CutPrefix(record, "# branch."); ok {
			key, value, _ := strings.Cut(header, " ")
			status.branch[key] = value
			continue
		}
		e, printed := parseEntry(record)
		var visible bool
		e.path, visible = r.visible(printed, e.head.mode, e.index.mode, e.workMode)
		if visible && e.confirm(&files) {
			status.entries = append(status.entries, &e)
		}
		if err := ctx.Err(); err != nil {
			return treeStatus{}, err
		}
	}
	if status.entries, err = r.correctForFilters(ctx, status.entries); err != nil {
		return treeStatus{}, err
	}
	status.entries, err = r.addSubmodules(ctx, status.entries)
	return status, err
}

// parseEntry reads a line of porcelain version 2. One that it does not know has no path.
func parseEntry(record string) (e entry, printed string) {
	if name, ok := strings.CutPrefix(record, "? "); ok {
		e = entry{staged: untracked, unstaged: untracked, head: absent, index: absent, workMode: modeFile}
		if name, ok = strings.CutSuffix(name, "/"); ok {
			e.workMode = modeSubmodule
		}
		return e, name
	}
	if f := strings.SplitN(record, " ", 9); f[0] == "1" && len(f) == 9 && len(f[1]) == 2 {
		return entry{staged: f[1][0], unstaged: f[1][1], head: version{f[3], f[6]}, index: version{f[4], f[7]}, workMode: f[5]}, f[8]
	}
	if f := strings.SplitN(record, " ", 11); f[0] == "u" && len(f) == 11 && len(f[1]) == 2 {
		// The other side is kept as head, so that the path must be visible as its kind of file too.
		ours, theirs := version{f[4], f[8]}, version{f[5], f[9]}
		return entry{staged: f[1][0], unstaged: f[1][1], conflict: true, head: theirs, index: ours, workMode: f[6]}, f[10]
	}
	return e, ""
}

// confirm corrects what git saw by path with what the project finds by handle, and reports whether the entry is to be kept.
// The two can differ, since git enters junctions and takes any alias of a file for that file.
func (e *entry) confirm(files *finder) bool {
	if e.workMode == modeAbsent || e.unstaged == unchanged {
		return true
	}
	found, err := files.find(e.path)
	if refusal.Is(err, refusal.Hidden) {
		return false
	}
	e.kind = found.Kind
	if e.kind != ports.Absent {
		return true
	}
	e.workMode = modeAbsent
	if !e.conflict {
		e.unstaged = deleted
	}
	return !e.isUntracked()
}

// finder looks paths up in the project, and keeps the last folder open for the next path.
type finder struct {
	project *project.Project
	folder  project.Path
	place   *project.Place
}

// find returns an entry that is valid until the next call.
func (f *finder) find(path project.Path) (project.Entry, error) {
	folder, name := path.Split()
	if f.place != nil && f.folder == folder && f.place.Info.Kind != ports.Absent {
		if found, err := f.place.Sibling(name); err == nil {
			return found, nil
		}
	}
	f.close()
	place, err := f.project.Locate(path)
	if err != nil {
		return project.Entry{}, err
	}
	f.folder, f.place = folder, place
	return place.Entry(), nil
}

func (f *finder) close() {
	if f.place != nil {
		f.place.Close()
		f.place = nil
	}
}
