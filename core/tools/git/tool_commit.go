package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/gitconfig"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/safegit"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

// maxAskedBytes bounds the patch that the owner is shown.
const maxAskedBytes = 1 << 20

var commitSpec = core.Spec{
	Name:        "git_commit",
	Description: "Commit files as they are on disk, as the owner. Runs no hook, never pushes.",
	Offered: func(_ core.Client, projects []*project.Project) bool {
		return slices.ContainsFunc(projects, func(p *project.Project) bool { return p.Settings().Commit })
	},
}

type commitArgs struct {
	Message string   `arg:"message,required"`
	Paths   []string `arg:"paths" help:"Default: all changed and untracked files."`
	Branch  string   `arg:"branch" help:"New branch to switch to first."`
}

// pendingCommit is a commit that lies in the scratch folder until the owner allows it.
type pendingCommit struct {
	newCommit
	id     string
	branch branch
	// differences are those from the parent, and indexLines make the index follow.
	differences []difference
	indexLines  []string
}

func (c *pendingCommit) subject() string {
	subject, _, _ := strings.Cut(c.message, "\n")
	return subject
}

func (f *family) commit(ctx context.Context, call *core.Call, args commitArgs) (core.Action, error) {
	if !call.Project.Settings().Commit {
		return core.Action{}, refusal.New(refusal.Unavailable,
			"commits are not switched on for project %s; the owner can set commit: true for it", call.Project.Name())
	}
	args.Message = strings.TrimSpace(args.Message)
	if args.Message == "" {
		return core.Action{}, refusal.New(refusal.InvalidArgument, "message is empty; say what the commit does")
	}
	if args.Paths == nil {
		args.Paths = []string{"."}
	}
	paths, err := parsePaths(call, args.Paths)
	if err = cmp.Or(checkMessage(args.Message), err); err != nil {
		return core.Action{}, err
	}
	r, err := f.openFor(ctx, call, paths)
	if err != nil {
		return core.Action{}, err
	}
	c, err := r.prepareCommit(ctx, args, paths)
	if err != nil {
		return core.Action{}, err
	}
	ask := &ports.Proposal{Digest: digestOf(c.branch, c.newCommit)}
	return core.Action{
		Ask:      ask,
		Complete: func(ctx context.Context) error { return r.describeCommit(ctx, c, ask) },
		Run:      func(ctx context.Context) (core.Answer, error) { return r.saveCommit(ctx, c) },
	}, nil
}

// prepareCommit makes and checks the whole commit before the owner is asked, so that what they see is what is saved.
func (r *repo) prepareCommit(ctx context.Context, args commitArgs, paths []project.Path) (*pendingCommit, error) {
	if r.mount != project.Top {
		return nil, refusal.New(refusal.Unavailable, "no commit is made in the submodule %s; ask the owner to commit there", r.mount)
	}
	if err := r.checkNoOperation(ctx); err != nil {
		return nil, err
	}
	status, err := r.readStatus(ctx)
	if err != nil {
		return nil, err
	}
	c := &pendingCommit{newCommit: newCommit{message: args.Message + "\n", parent: status.headID(), onParent: true}}
	if c.branch, err = r.chooseBranch(ctx, status.branch["head"], args.Branch); err != nil {
		return nil, err
	}
	c.author, c.committer = r.identity("author"), r.identity("committer")
	if slices.Contains([]string{c.author.name, c.author.email, c.committer.name, c.committer.email}, "") {
		return nil, refusal.New(refusal.Unavailable, "git does not know who the owner is; ask them to set user.name and user.email with git config")
	}
	if err := r.addChanges(ctx, c, status.entries); err != nil {
		return nil, err
	}
	r.noteAbout(unmatched(paths, c.differences), "nothing was committed for these, which are unchanged, ignored, missing or in a submodule")
	if c.id, err = r.makeCommit(ctx, c.newCommit); err != nil {
		return nil, err
	}
	if gitconfig.IsTrue(r.Settings.Get("commit", "gpgsign")) {
		r.note("the commit is not signed, since no signing program is run; the owner can sign it with git commit --amend")
	}
	return c, cmp.Or(r.checkNothingElseChanges(ctx, c), r.checkNoNewSecret(ctx, c), r.checkLocks(c.branch))
}

// identity is the owner's, as author or as committer. Unlike git, it makes up no missing part from the machine's name.
func (r *repo) identity(role string) person {
	tidy := strings.NewReplacer("<", "", ">", "", "\n", "", "\x00", "")
	get := func(part, otherwise string) string {
		variable := strings.ToUpper("git_" + role + "_" + part)
		value := cmp.Or(r.Getenv(variable), r.Settings.Get(role, part), r.Settings.Get("user", part), otherwise)
		return strings.TrimSpace(tidy.Replace(value))
	}
	return person{get("name", ""), get("email", r.Getenv("EMAIL"))}
}

// addChanges gives the commit the files whose content on disk differs from the parent's.
func (r *repo) addChanges(ctx context.Context, c *pendingCommit, entries []*entry) error {
	if conflicts := pathsOf(entries, (*entry).inConflict); len(conflicts) > 0 {
		return refusal.New(refusal.Conflict, "these files are in conflict: %s; ask the owner to resolve them with git",
			text.FirstFew(conflicts, namedPaths))
	}
	if filtered := pathsOf(entries, func(e *entry) bool { return e.filter != "" && e.unstaged != unchanged }); len(filtered) > 0 {
		return refusal.New(refusal.Unavailable, "git stores these through a filter such as LFS or git-crypt, which is not run: %s; "+
			"name the other files in paths, and leave these to the owner", text.FirstFew(filtered, namedPaths))
	}
	if err := r.stage(ctx, entries); err != nil {
		return err
	}
	// After git rm --cached a file has two entries: first a staged deletion, then an untracked file.
	byPath := map[project.Path]*entry{}
	for _, e := range entries {
		if first, twice := byPath[e.path]; twice {
			first.work = e.work
		} else {
			byPath[e.path] = e
		}
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		e := byPath[path]
		d := difference{path: path, before: e.head, after: e.work}
		if d.isNone() {
			continue
		}
		c.differences, c.files = append(c.differences, d), append(c.files, file{path, e.work})
		if e.work != e.index {
			c.indexLines = append(c.indexLines, r.indexLine(path, e.work))
		}
	}
	if len(c.differences) == 0 {
		refused := refusal.New(refusal.NotFound, "there is nothing to commit here; git_status lists the changed files, without the ignored ones")
		refused.Facts = core.Answer{}.Notes(r.notes).Facts
		return refused
	}
	return nil
}

// checkNothingElseChanges refuses a commit in which a file and a folder of one name have pushed out something else.
func (r *repo) checkNothingElseChanges(ctx context.Context, c *pendingCommit) error {
	listed, err := r.OnObjects("diff-tree", "-r", "--root", "--no-commit-id", "--no-renames", "--ignore-submodules=none",
		"--name-only", "-z", c.id).Output(ctx)
	if err == nil && strings.Count(listed, "\x00") != len(c.differences) {
		return refusal.New(refusal.Conflict, "a file has taken the place of a folder, or a folder that of a file, "+
			"so this commit would remove more than it names; name both in paths, or leave it to the owner")
	}
	return err
}

// describeCommit shows the owner the whole commit, with nothing masked.
func (r *repo) describeCommit(ctx context.Context, c *pendingCommit, ask *ports.Proposal) error {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	patch := safegit.Buffer{Limit: maxAskedBytes}
	err := r.patch(ctx, &patch, c.differences, "--patch")
	ask.Summary = fmt.Sprintf("Commit to %s: %s (files: %d)", c.branch, quote.Name(text.Cut(c.subject(), 100)), len(c.differences))
	ask.Diff = text.Valid(text.Cut(patch.String(), maxAskedBytes))
	ask.Details = []string{
		quote.Name(fmt.Sprintf("Author: %s <%s>", c.author.name, c.author.email)),
		"No hook runs, and the commit is neither signed nor pushed.",
	}
	for line := range strings.Lines(c.message) {
		ask.Details = append(ask.Details, "Message: "+quote.Name(strings.TrimRight(line, "\r\n")))
	}
	if !errors.Is(err, safegit.ErrFull) {
		return err
	}
	ask.Details = append(ask.Details, "The diff is too long to show in full. These are its files:")
	ask.Details = append(ask.Details, detailLines(nameStatus(c.differences))...)
	return nil
}

// saveCommit takes the steps of git add and git commit in their order: the objects, the
// index, the branch. Git does each under its own lock, and after each the repository is whole.
func (r *repo) saveCommit(ctx context.Context, c *pendingCommit) (core.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	if err := r.StoreCommit(ctx, c.id, c.parent); err != nil {
		return core.Answer{}, err
	}
	if err := cmp.Or(r.checkNoOperation(ctx), r.checkLocks(c.branch), r.CheckUnmoved()); err != nil {
		return core.Answer{}, err
	}
	// A git that is stopped leaves its lock behind, so these short steps outlast a cancelled call.
	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), timeLimit)
	defer cancel()
	if err := r.UpdateIndex("-z", "--index-info").WithInput(c.indexLines, "\x00").Stream(ctx, nil); err != nil {
		return core.Answer{}, cmp.Or(r.checkLocks(c.branch), err)
	}
	if err := r.moveBranch(ctx, c); err != nil {
		return core.Answer{}, err
	}
	r.call.Concerns("", c.id)
	// This only saves the next status from reading the files again.
	_ = r.UpdateIndex("-q", "--ignore-submodules", "--unmerged", "--refresh").Stream(ctx, nil)

	answer := r.listChanges(c.differences).With("commit", c.id).With("branch", quote.Name(c.branch.name))
	return answer.With("files", strconv.Itoa(len(c.differences))).Notes(r.notes), nil
}
