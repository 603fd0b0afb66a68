package git

import (
	"cmp"
	"context"
	"strings"
	"unicode"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/safegit"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
)

const (
	branchRefs     = "refs/heads/"
	maxBranchBytes = 200
)

// branch is where a commit goes.
type branch struct {
	name  string
	isNew bool
}

func (b branch) String() string {
	if b.isNew {
		return "the new branch " + quote.Name(b.name)
	}
	return quote.Name(b.name)
}

func (r *repo) chooseBranch(ctx context.Context, current, asked string) (branch, error) {
	switch {
	case asked == "" && current == detached:
		return branch{}, refusal.New(refusal.Conflict, "no branch is checked out, so the commit could get lost; name a new one with branch")
	case asked == "" || asked == current && current != detached:
		return branch{name: current}, nil
	case !isBranchName(asked):
		return branch{}, refusal.New(refusal.InvalidArgument, "branch is not a name that git takes; use one like fix-login or feature/search")
	}
	listed, err := r.OnRefs("for-each-ref", "--format=%(refname:lstrip=2)").Output(ctx)
	// A name that differs in case alone is the same file on many disks, and one ref cannot lie inside another.
	// A tag or remote branch of that name would be mistaken for the branch.
	folder := strings.ToLower(asked) + "/"
	for name := range strings.FieldsSeq(listed) {
		if other := strings.ToLower(name) + "/"; strings.HasPrefix(folder, other) || strings.HasPrefix(other, folder) {
			return branch{}, refusal.New(refusal.Exists, "the name %s is in use, and branch only makes a new one; "+
				"choose another, or leave branch out for the current one", quote.Name(name))
		}
	}
	return branch{name: asked, isNew: true}, err
}

// isBranchName has the rules of git check-ref-format --branch, and refuses what would pass for another ref.
func isBranchName(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return false
		}
	}
	unfit := func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(` ~^:?*[\`, r) }
	malformed := strings.ContainsFunc(name, unfit) || strings.Contains(name, "..") || strings.Contains(name, "@{") ||
		name[0] == '-' || strings.HasSuffix(name, ".")
	misleading := name == "@" || strings.EqualFold(name, head) || strings.HasPrefix(name, "refs/") || name == detached
	return len(name) <= maxBranchBytes && !malformed && !misleading
}

func (r *repo) checkNoOperation(ctx context.Context) error {
	names := r.operationsInProgress()
	if r.Reftable {
		// There these two marks are refs, and not files.
		marks := []string{"CHERRY_PICK_HEAD", "REVERT_HEAD"}
		listed, err := r.OnRefs("cat-file", "--batch-check=found").WithInput(marks, "\n").Output(ctx)
		if err != nil {
			return err
		}
		if strings.Contains(listed, "found") {
			names = append(names, "cherry-pick or revert")
		}
	}
	if len(names) > 0 {
		return refusal.New(refusal.Conflict, "a %s is in progress, so nothing was committed; ask the owner to finish or abort it", names[0])
	}
	return nil
}

// checkLocks refuses before the first step what git would refuse at a later one.
func (r *repo) checkLocks(b branch) error {
	for _, lock := range []struct {
		folder safegit.Folder
		name   string
	}{
		{r.GitDir, "index.lock"}, {r.GitDir, "HEAD.lock"},
		{r.CommonDir, branchRefs + b.name + ".lock"}, {r.CommonDir, "reftable/tables.list.lock"},
	} {
		if lock.folder.Has(project.Path(lock.name)) {
			return refusal.New(refusal.Busy, "another git holds %s, so nothing was committed; try again shortly. "+
				"If none is running, the owner can delete that file from the git folder", quote.Name(lock.name))
		}
	}
	return nil
}

// moveBranch moves a branch only from the commit's parent, or makes one that does not exist and switches to it.
func (r *repo) moveBranch(ctx context.Context, c *pendingCommit) error {
	run := func(arguments ...string) error {
		return r.UpdateBranch(c.committer.name, c.committer.email, arguments...).Stream(ctx, nil)
	}
	ref, from := branchRefs+c.branch.name, c.parent
	if c.branch.isNew {
		from = ""
	}
	if err := run("update-ref", "--create-reflog", "-m", "commit: "+c.subject(), ref, c.id, from); err != nil {
		moved := refusal.New(refusal.Conflict,
			"the branch could not be moved, as when it has gained a commit meanwhile; the files are staged and not committed, so try again")
		return cmp.Or[error](r.checkLocks(c.branch), moved)
	}
	if !c.branch.isNew {
		return nil
	}
	if err := run("symbolic-ref", "-m", "commit: moving to "+c.branch.name, head, ref); err != nil {
		return refusal.New(refusal.Failed, "the commit is on %s, but git could not switch to it; ask the owner to run git switch", c.branch)
	}
	return nil
}
