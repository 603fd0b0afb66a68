package git

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/internal/editing"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/safegit"
	"github.com/hostkeep/hostkeep/internal/core/text"
)

var restoreSpec = core.Spec{
	Name:        "git_restore",
	Description: "Put files back as they were in a commit, as one change that can be undone. Untracked files stay.",
	Hints:       core.Hints{Destructive: true, Idempotent: true},
}

type restoreArgs struct {
	Paths []string `arg:"paths,required" help:"Files or folders; . for all."`
	Ref   string   `arg:"ref" help:"Commit or checkpoint; default HEAD."`
}

// restore makes all its runs of git before the project is locked. The files are then written as an ordinary change.
func (f *family) restore(ctx context.Context, call *core.Call, args restoreArgs) (core.Fill, error) {
	ref, err := parseRange(args.Ref)
	if err = cmp.Or(err, ref.checkSingle()); err != nil {
		return nil, err
	}
	paths, err := parsePaths(call, args.Paths)
	if err != nil {
		return nil, err
	}
	r, err := f.openFor(ctx, call, paths)
	if err != nil {
		return nil, err
	}
	commit, err := r.resolveCommit(ctx, ref)
	if err != nil {
		return nil, err
	}
	differences, err := r.toRestore(ctx, commit, paths)
	if err != nil {
		return nil, err
	}
	contents, err := r.checkOut(ctx, differences)
	if err = cmp.Or(err, r.CheckUnmoved()); err != nil {
		return nil, err
	}
	differences = slices.DeleteFunc(differences, func(d difference) bool { return d.after.exists() && contents[d.path].Open == nil })
	if len(differences) == 0 && !r.incomplete {
		r.note("the files are already as they were in that commit")
	}
	answer := r.listChanges(differences).With("files", strconv.Itoa(len(differences)))
	return func(plan *change.Plan) (core.Answer, error) {
		return answer.Notes(r.notes), planRestore(plan, commit, differences, contents)
	}, nil
}

// toRestore lists the differences from the work tree to the commit.
func (r *repo) toRestore(ctx context.Context, commit string, paths []project.Path) (wanted []difference, err error) {
	differences, others, err := r.compareWorkTree(ctx, commit)
	if err != nil {
		return nil, err
	}
	if err := r.checkInCommit(ctx, commit, unmatched(paths, differences)); err != nil {
		return nil, err
	}
	r.noteAbout(others, "untracked and not in that commit, so they stay")
	var skipped []project.Path
	for _, d := range differences {
		if d.before.mode == modeLink || d.before.mode == modeSubmodule || d.after.mode == modeSubmodule {
			skipped = append(skipped, d.path)
		} else {
			wanted = append(wanted, difference{path: d.path, before: d.after, after: d.before})
		}
	}
	r.noteSkipped(skipped, "not restored, since they are links or submodules")
	return wanted, nil
}

func (r *repo) checkInCommit(ctx context.Context, commit string, paths []project.Path) error {
	// This many fit on a command line on every system.
	const atOnce = 50
	for some := range slices.Chunk(paths, atOnce) {
		entries, err := r.listTree(ctx, commit, "", some...)
		if err != nil {
			return err
		}
		for _, path := range some {
			if !slices.ContainsFunc(entries, func(entry treeEntry) bool { return entry.path.Within(path) }) {
				return r.notInCommit(path)
			}
		}
	}
	return nil
}

// checkOut has git write the after versions into the scratch folder, with the line ends that
// the work tree should have. It returns the content of those that need no filter program.
func (r *repo) checkOut(ctx context.Context, differences []difference) (map[project.Path]change.Content, error) {
	var paths []project.Path
	var indexLines, names, ids []string
	for _, d := range differences {
		if d.after.exists() {
			paths, names = append(paths, d.path), append(names, string(r.inRepository(d.path)))
			ids, indexLines = append(ids, d.after.id), append(indexLines, r.indexLine(d.path, d.after))
		}
	}
	if len(paths) == 0 {
		return nil, nil
	}
	if err := r.checkTotalSize(ctx, ids); err != nil {
		return nil, err
	}
	if err := r.updateIndexCopy(ctx, indexLines, "--index-info"); err != nil {
		return nil, err
	}
	listed, err := r.OnRefs("checkout-index", "--temp", "-z", "--stdin").WithIndexCopy().WithInput(names, "\x00").Output(ctx)
	if err != nil {
		return nil, err
	}
	checkedOut := map[string]project.Path{}
	for record := range records(listed) {
		temporary, name, _ := strings.Cut(record, "\t")
		checkedOut[name] = safegit.ScratchWorkTree.Join(temporary)
	}
	// The attributes that are being restored count as well as today's.
	filters, err := r.filtersOf(ctx, paths, true)
	if err != nil {
		return nil, err
	}
	contents := map[project.Path]change.Content{}
	var skipped []project.Path
	for i, path := range paths {
		switch content, found, err := r.smudge(ctx, checkedOut[names[i]], filters[path]); {
		case err != nil:
			return nil, err
		case found:
			contents[path] = content
		default:
			skipped = append(skipped, path)
		}
	}
	r.noteSkipped(skipped, "not restored, since they need their filter, or content that Git LFS has not fetched")
	return contents, nil
}

func (r *repo) checkTotalSize(ctx context.Context, ids []string) error {
	listed, err := r.OnObjects("cat-file", "--batch-check=%(objectsize)", "--buffer").WithInput(ids, "\n").Output(ctx)
	room := r.call.Limits.UnpackedBytes
	for line := range strings.Lines(listed) {
		size, err := strconv.ParseInt(strings.TrimSpace(line), 10, 64)
		if err != nil {
			return r.Failure("cat-file")
		}
		room -= size
		if room < 0 {
			return errTooMuch()
		}
	}
	return err
}

func planRestore(plan *change.Plan, commit string, differences []difference, contents map[project.Path]change.Content) error {
	if err := planDeletions(plan, differences, contents); err != nil {
		return err
	}
	var paths []project.Path
	for _, d := range differences {
		paths = append(paths, d.path)
		if !d.after.exists() {
			continue
		}
		target, err := plan.File(d.path, true)
		if refusal.Is(err, refusal.InvalidPath, refusal.NotAFile) {
			return editing.Reword(err, "%s cannot be restored, so move or delete what is in its way, or leave it out of paths: ", d.path)
		} else if err != nil {
			return err
		}
		mode := fs.FileMode(0o666)
		if d.after.mode == modeExecutable {
			mode = 0o777
		}
		if err := target.Put(contents[d.path], mode); err != nil {
			return err
		}
	}
	plan.Summary = fmt.Sprintf("restore %s from commit %s", text.FirstFew(paths, namedPaths), commit[:shortID])
	return nil
}

// planDeletions deletes the files that the commit lacks, those whose mode changes
// (a replaced file would keep its own), and folders that are in the place of a restored file.
func planDeletions(plan *change.Plan, differences []difference, restored map[project.Path]change.Content) error {
	folders := map[project.Path]bool{}
	for _, d := range differences {
		if !d.before.exists() || d.before.mode == d.after.mode {
			continue
		}
		// A sparse checkout lacks files that git counts as there.
		if _, err := plan.Delete(d.path, false); refusal.Is(err, refusal.NotFound) {
			continue
		} else if err != nil {
			return err
		}
		above, _ := d.path.Split()
		inTheWay := false
		for folder := range above.Descent() {
			_, becomesFile := restored[folder]
			inTheWay = inTheWay || becomesFile
			if inTheWay {
				folders[folder] = true
			}
		}
	}
	for _, folder := range slices.Backward(slices.Sorted(maps.Keys(folders))) {
		if _, err := plan.Delete(folder, false); refusal.Is(err, refusal.InvalidArgument) {
			return refusal.New(refusal.Conflict,
				"the folder %s is in the way of a file, and holds untracked files; move or delete them first", folder)
		} else if err != nil {
			return err
		}
	}
	return nil
}
