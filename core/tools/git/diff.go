package git

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/redact"
)

// difference is a visible path with two versions, of which one may be absent.
type difference struct {
	path          project.Path
	before, after version
	// conflict says that the index has several versions, and so after has none.
	conflict bool
}

func (d difference) isNone() bool {
	return d.before == d.after || !d.before.exists() && !d.after.exists()
}

// rawDiff are the options for a list of differences. It has no renames, which would pair hidden files with visible ones.
var rawDiff = []string{"--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=dirty"}

// compare lists what one of git's diff commands finds within a path.
func (r *repo) compare(ctx context.Context, within project.Path, command string, arguments ...string) ([]difference, error) {
	listed, err := r.OnRefs(slices.Concat([]string{command}, rawDiff, arguments, r.pathspec(r.prefix, within))...).Output(ctx)
	var differences []difference
	for pair := range slices.Chunk(strings.Split(listed, "\x00"), 2) {
		if d, visible := r.parseDifference(pair[0], pair[len(pair)-1]); visible {
			differences = append(differences, d)
		}
	}
	return differences, err
}

// parseDifference reads the two records that a raw diff has for one file.
func (r *repo) parseDifference(about, printed string) (d difference, visible bool) {
	f := strings.Fields(strings.TrimPrefix(about, ":"))
	if len(f) != 5 {
		return d, false
	}
	d = difference{before: version{f[0], f[2]}, after: version{f[1], f[3]}, conflict: f[4] == "U"}
	modes := f[:2]
	if d.conflict {
		// It may come with no mode at all.
		modes = []string{modeFolder, modeFile}
	}
	d.path, visible = r.visible(printed, modes...)
	return d, visible
}

// compareIndex lists the differences from a commit or tree to the index.
func (r *repo) compareIndex(ctx context.Context, base string) ([]difference, error) {
	return r.compare(ctx, r.scope, "diff-index", "--cached", "--ita-invisible-in-index", base)
}

// compareWorkTree lists the differences from a commit, or from the index if base is empty, to the work tree.
// It also returns the untracked files that base lacks.
func (r *repo) compareWorkTree(ctx context.Context, base string) (differences []difference, others []project.Path, _ error) {
	status, err := r.readStatus(ctx)
	if err != nil {
		return nil, nil, err
	}
	if base == "" {
		r.noteAbout(pathsOf(status.entries, (*entry).inConflict), "in conflict, and compared with our side")
	} else if differences, err = r.compareIndex(ctx, base); err != nil {
		return nil, nil, err
	}
	byPath := map[project.Path]difference{}
	for _, d := range differences {
		byPath[d.path] = d
	}
	var changed []*entry
	for _, e := range status.entries {
		// A checkpoint holds untracked files, and plain git would call each of them deleted.
		if e.isUntracked() && !byPath[e.path].before.exists() {
			others = append(others, e.path)
		} else if e.unstaged != unchanged {
			changed = append(changed, e)
		}
	}
	if err := r.stage(ctx, changed); err != nil {
		return nil, nil, err
	}
	for _, e := range changed {
		d, known := byPath[e.path]
		if !known {
			d = difference{path: e.path, before: e.index}
		}
		d.after = e.work
		// A checkpoint also holds a changed LFS file whole, which is no different from its pointer.
		if base != "" && d.before == (version{e.work.mode, e.wholeID}) {
			d.after = d.before
		}
		byPath[e.path] = d
	}
	differences = slices.SortedFunc(maps.Values(byPath), func(a, b difference) int { return cmp.Compare(a.path, b.path) })
	return slices.DeleteFunc(differences, difference.isNone), others, nil
}

// unmatched returns the paths that have none of the differences within them.
func unmatched(paths []project.Path, differences []difference) []project.Path {
	matched := map[project.Path]bool{project.Top: true}
	for _, d := range differences {
		for folder := range d.path.Descent() {
			matched[folder] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path project.Path) bool { return matched[path] })
}

// nameStatus lists differences as git diff --name-status does.
func nameStatus(differences []difference) string {
	var lines strings.Builder
	for _, d := range differences {
		letter := modified
		if !d.before.exists() {
			letter = added
		} else if !d.after.exists() {
			letter = deleted
		}
		fmt.Fprintf(&lines, "%c %s\n", letter, d.path)
	}
	return lines.String()
}

// patch has git compare two trees that hold these files and no others, so that no
// name, count or rename in its output can come from another file. Nothing is masked.
func (r *repo) patch(ctx context.Context, w io.Writer, differences []difference, options ...string) error {
	if len(differences) == 0 {
		return nil
	}
	before, after := map[project.Path]version{}, map[project.Path]version{}
	for _, d := range differences {
		before[d.path], after[d.path] = d.before, d.after
	}
	from, fromErr := r.addTree("", filesOf(before))
	to, toErr := r.addTree("", filesOf(after))
	if err := cmp.Or(fromErr, toErr, r.flushObjects()); err != nil {
		return err
	}
	command := r.OnObjects(slices.Concat([]string{"diff-tree", "-r", "--find-renames", "--abbrev"}, options, []string{from, to})...)
	// The project's attributes could keep a file's lines out of the patch.
	return command.WithoutCopiedAttributes().Stream(ctx, w)
}

// patchPage answers with a page of the header followed by the patch, or by its statistics.
func (r *repo) patchPage(ctx context.Context, header string, differences []difference, stat bool, offset int) (core.Answer, error) {
	options := []string{"--patch"}
	if stat {
		options = []string{"--stat=1000", "--stat-graph-width=10", "--summary"}
	}
	return r.page(digestOf(header, stat, differences), offset, func(w io.Writer) error {
		if _, err := io.WriteString(w, header); err != nil {
			return err
		}
		return r.masked(redact.NewPatchWriter(w), w, func(w io.Writer) error { return r.patch(ctx, w, differences, options...) })
	})
}
