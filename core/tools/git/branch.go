package git

import (
	"cmp"
	"context"
	"strings"
	"unicode"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	branchRefs = "refs/heads/"
	// detached is what git status has in place of a branch.
	detached       = "(detached)"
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

func (s *session) chooseBranch(ctx context.Context, found treeStatus, asked string) (branch, error) {
	current := found.headers["head"]
	switch {
	case asked == "" && current == detached:
		return branch{}, refusal.New(refusal.Conflict, "no branch is checked out, so the commit could get lost; name a new one with branch")
	case asked == "" || asked == current && current != detached:
		return branch{name: current}, nil
	case !isBranchName(asked):
		return branch{}, refusal.New(refusal.InvalidArgument, "branch is not a name that git takes; use one like fix-login or feature/search")
	}
	listed, err := s.output(ctx, s.onRepository("for-each-ref", "--format=%(refname:lstrip=2)"))
	// One that differs in case alone is the same file on many disks, and a tag or remote branch of that name would be mistaken for it.
	folder := strings.ToLower(asked) + "/"
	for name := range strings.FieldsSeq(listed) {
		if other := strings.ToLower(name) + "/"; other == folder || strings.HasPrefix(folder, other) || strings.HasPrefix(other, folder) {
			return branch{}, refusal.New(refusal.Exists, "the name %s is in use, and branch only makes a new one; choose another, or leave branch out for the current one", quote.Name(name))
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
	return len(name) <= maxBranchBytes && !strings.ContainsFunc(name, unfit) && !strings.Contains(name, "..") && !strings.Contains(name, "@{") &&
		name[0] != '-' && !strings.HasSuffix(name, ".") && name != "@" && !strings.EqualFold(name, head) && !strings.HasPrefix(name, "refs/") && name != detached
}

// operations names what the owner's git has begun and not finished.
func (s *session) operations() (names []string) {
	own := s.repository.tree(s.repository.own)
	for _, operation := range []struct {
		mark project.Path
		name string
	}{
		{"MERGE_HEAD", "merge"}, {"rebase-merge", "rebase"}, {"rebase-apply", "rebase or git am"}, {"CHERRY_PICK_HEAD", "cherry-pick"},
		{"REVERT_HEAD", "revert"}, {"sequencer", "series of cherry-picks or reverts"}, {"BISECT_LOG", "bisection"},
	} {
		if own.KindAt(operation.mark) != ports.Absent {
			names = append(names, operation.name)
		}
	}
	return names
}

func (s *session) checkNoOperation(ctx context.Context) error {
	names := s.operations()
	if s.format.refs == "reftable" {
		// There these two are not files.
		listed, err := s.feed(ctx, s.onRepository("cat-file", "--batch-check=found"), "CHERRY_PICK_HEAD\nREVERT_HEAD\n")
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
func (s *session) checkLocks(b branch) error {
	r := s.repository
	for _, lock := range []struct{ folder, name string }{
		{r.own, "index.lock"}, {r.own, "HEAD.lock"}, {r.common, branchRefs + b.name + ".lock"}, {r.common, "reftable/tables.list.lock"},
	} {
		if r.tree(lock.folder).KindAt(project.Path(lock.name)) != ports.Absent {
			return refusal.New(refusal.Busy, "another git holds %s, so nothing was committed; try again shortly. If none is running, the owner can delete that file from the git folder", quote.Name(lock.name))
		}
	}
	return nil
}

// moveBranch moves a branch only from the commit's parent, or makes one that does not exist.
func (s *session) moveBranch(ctx context.Context, c pendingCommit) error {
	run := func(arguments ...string) error {
		command := s.writing(s.onRepository(arguments...), s.repository.own, s.repository.common)
		command.Env = append(command.Env, "GIT_COMMITTER_NAME="+c.committer.name, "GIT_COMMITTER_EMAIL="+c.committer.email)
		return s.stream(ctx, command, nil)
	}
	ref, from := branchRefs+c.branch.name, c.parent
	if c.branch.isNew {
		from = ""
	}
	subject, _, _ := strings.Cut(c.message, "\n")
	if err := run("update-ref", "--create-reflog", "-m", "commit: "+subject, ref, c.id, from); err != nil {
		return cmp.Or[error](s.checkLocks(c.branch), refusal.New(refusal.Conflict, "the branch could not be moved, as when it has gained a commit meanwhile; the files are staged and not committed, so try again"))
	}
	if c.branch.isNew && run("symbolic-ref", "-m", "commit: moving to "+c.branch.name, head, ref) != nil {
		return refusal.New(refusal.Failed, "the commit is on %s, but git could not switch to it; ask the owner to run git switch", c.branch)
	}
	return nil
}
