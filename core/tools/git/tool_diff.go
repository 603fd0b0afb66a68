package git

import (
	"cmp"
	"context"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/objects"
)

type diffArgs struct {
	Ref    string `arg:"ref" help:"Commit or range."`
	Path   string `arg:"path"`
	Staged bool   `arg:"staged"`
	Stat   bool   `arg:"stat" help:"Only count lines per file."`
	Offset int    `arg:"offset"`
}

func (a diffArgs) parse(call *core.Call) (project.Path, refRange, error) {
	path, refs, err := parseTarget(call, a.Path, a.Ref, a.Offset)
	if err == nil && a.Staged && refs.dots != "" {
		err = refusal.New(refusal.InvalidArgument, "staged compares the index with one commit; give ref no range, or leave staged out")
	}
	return path, refs, err
}

func (r *repo) diff(ctx context.Context, args diffArgs, refs refRange) (_ core.Answer, err error) {
	if args.Ref != "" || args.Staged {
		if refs, err = r.resolve(ctx, refs); err != nil {
			return core.Answer{}, err
		}
		// Before the first commit, everything is new.
		refs.to = cmp.Or(refs.to, r.Format.ID(objects.Tree, ""))
	}
	var differences []difference
	var others []project.Path
	switch {
	case refs.dots == "...":
		differences, err = r.compare(ctx, r.scope, "diff-tree", "-r", "--merge-base", refs.from, refs.to)
	case refs.dots == "..":
		differences, err = r.compare(ctx, r.scope, "diff-tree", "-r", refs.from, refs.to)
	case args.Staged:
		differences, err = r.compareStaged(ctx, refs.to)
	default:
		differences, others, err = r.compareWorkTree(ctx, refs.to)
	}
	if err != nil {
		return core.Answer{}, err
	}
	r.noteAbout(others, "untracked, and so not in the patch")
	if len(differences) == 0 {
		r.noteNothing("there are no differences")
	}
	return r.patchPage(ctx, "", differences, args.Stat, args.Offset)
}

// compareStaged is compareIndex without the files that are in conflict.
func (r *repo) compareStaged(ctx context.Context, base string) (differences []difference, err error) {
	all, err := r.compareIndex(ctx, base)
	var conflicts []project.Path
	for _, d := range all {
		if d.conflict {
			conflicts = append(conflicts, d.path)
		} else {
			differences = append(differences, d)
		}
	}
	r.noteSkipped(conflicts, "left out, since they are in conflict")
	return differences, err
}
