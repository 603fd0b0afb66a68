package git

import (
	"cmp"
	"context"
	"encoding/hex"
	"strings"
	"unicode"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
)

const (
	head        = "HEAD"
	maxRefBytes = 1024
)

// refRange is a ref argument: nothing, one commit (to), or a range.
type refRange struct {
	from, to string
	// dots is "..", "..." or empty.
	dots string
}

func parseRange(ref string) (refRange, error) {
	parsed := refRange{to: ref}
	for _, dots := range []string{"...", ".."} {
		if from, to, found := strings.Cut(ref, dots); found {
			parsed = refRange{cmp.Or(from, head), cmp.Or(to, head), dots}
			break
		}
	}
	malformed := len(ref) > maxRefBytes || strings.Contains(parsed.to, "..") || strings.ContainsFunc(ref, unicode.IsControl)
	isOption := strings.HasPrefix(parsed.from, "-") || strings.HasPrefix(parsed.to, "-")
	// A colon reaches into a tree or the index, and ^{/ searches the messages of commits outside the project.
	if malformed || isOption || strings.Contains(ref, ":") || strings.Contains(ref, "^{/") {
		return refRange{}, refusal.New(refusal.InvalidArgument, "ref must name a commit, like HEAD~2, main, v1.0 or a hash; name a file with path")
	}
	return parsed, nil
}

// checkSingle is for a tool that takes no range.
func (refs refRange) checkSingle() error {
	if refs.dots != "" {
		return refusal.New(refusal.InvalidArgument, "ref must be one commit here; give a range to git_log or git_diff")
	}
	return nil
}

// resolve turns both ends into the ids of commits, so that no later command is given
// a client's text. A lone HEAD that has no commit yet gives an empty id.
func (r *repo) resolve(ctx context.Context, refs refRange) (refRange, error) {
	refs.to = cmp.Or(refs.to, head)
	names, asked := []*string{&refs.to}, []string{refs.to + "^{commit}"}
	if refs.dots != "" {
		names, asked = append(names, &refs.from), append(asked, refs.from+"^{commit}")
	}
	listed, err := r.OnRefs("cat-file", "--batch-check=%(objectname)").WithInput(asked, "\n").Output(ctx)
	// Git gives up, instead of answering, at a missing upstream or a short reflog.
	if err != nil && (ctx.Err() != nil || !strings.Contains(refs.from+" "+refs.to, "@{")) {
		return refRange{}, err
	}
	for _, name := range names {
		var id string
		id, listed, _ = strings.Cut(listed, "\n")
		switch _, err := hex.DecodeString(id); {
		case err == nil && id != "":
			*name = id
		case *name == head && refs.dots == "":
			*name = ""
		case r.mount != project.Top:
			return refRange{}, refusal.New(refusal.NotFound,
				"%q does not name one commit in the submodule %s; git_log with this path lists them", *name, r.mount)
		default:
			return refRange{}, refusal.New(refusal.NotFound, "%q does not name one commit in this repository; git_log lists them", *name)
		}
	}
	return refs, nil
}

// resolveCommit is resolve for one commit that must exist.
func (r *repo) resolveCommit(ctx context.Context, ref refRange) (string, error) {
	ref, err := r.resolve(ctx, ref)
	if err == nil && ref.to == "" {
		err = errNoCommits()
	}
	return ref.to, err
}

func errNoCommits() error {
	return refusal.New(refusal.NotFound, "this branch has no commits yet; git_status shows its files")
}

// operationMarks are the entries of a git folder that show an operation which the owner has begun and not finished.
var operationMarks = []struct {
	entry     project.Path
	operation string
}{
	{"MERGE_HEAD", "merge"}, {"rebase-merge", "rebase"}, {"rebase-apply", "rebase or git am"}, {"CHERRY_PICK_HEAD", "cherry-pick"},
	{"REVERT_HEAD", "revert"}, {"sequencer", "series of cherry-picks or reverts"}, {"BISECT_LOG", "bisection"},
}

func (r *repo) operationsInProgress() (names []string) {
	for _, mark := range operationMarks {
		if r.GitDir.Has(mark.entry) {
			names = append(names, mark.operation)
		}
	}
	return names
}
