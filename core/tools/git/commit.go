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
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/lib/text"
	"github.com/hostkeep/hostkeep/ports"
)

// maxAskedBytes bounds the patch that the owner is shown.
const maxAskedBytes = 1 << 20

type commitArgs struct {
	Message string   `arg:"message,required"`
	Paths   []string `arg:"paths" help:"Default: all changed and untracked files."`
	Branch  string   `arg:"branch" help:"New branch to switch to first."`
}

func (f *family) commitTool() core.Tool {
	return core.Actor(core.Spec{
		Name:        "git_commit",
		Description: "Commit files as they are on disk, as the owner. Runs no hook, never pushes.",
		Offered: func(_ core.Client, projects []*project.Project) bool {
			return slices.ContainsFunc(projects, func(p *project.Project) bool { return p.Settings().Commit })
		},
	}, func(ctx context.Context, call *core.Call, args commitArgs) (core.Action, error) {
		if !call.Project.Settings().Commit {
			return core.Action{}, refusal.New(refusal.Unavailable, "commits are not switched on for project %s; the owner can set commit: true for it", call.Project.Name())
		}
		args.Message = strings.TrimSpace(args.Message)
		if args.Message == "" {
			return core.Action{}, refusal.New(refusal.InvalidArgument, "message is empty; say what the commit does")
		}
		if args.Paths == nil {
			args.Paths = []string{"."}
		}
		paths, err := choosePaths(call, args.Paths)
		if err = cmp.Or(checkMessage(args.Message), err); err != nil {
			return core.Action{}, err
		}
		ctx, cancel := context.WithTimeout(ctx, timeLimit)
		defer cancel()
		s, err := f.begin(ctx, call, commonFolder(paths))
		if err != nil {
			return core.Action{}, err
		}
		if folder := s.repository.mount; folder != project.Top {
			return core.Action{}, refusal.New(refusal.Unavailable, "no commit is made in the submodule %s; ask the owner to commit there", folder)
		}
		s.limitTo(paths)
		return s.prepareCommit(ctx, args, paths)
	})
}

// pendingCommit lies in the scratch folder, and has passed every check.
type pendingCommit struct {
	newCommit
	id     string
	branch branch
	// differences are those from the parent, and indexLines make the index follow.
	differences []difference
	indexLines  string
}

func (s *session) prepareCommit(ctx context.Context, args commitArgs, paths []project.Path) (core.Action, error) {
	c := pendingCommit{newCommit: newCommit{message: args.Message + "\n", onParent: true}}
	if err := s.checkNoOperation(ctx); err != nil {
		return core.Action{}, err
	}
	found, err := s.readStatus(ctx, commonFolder(paths))
	if err != nil {
		return core.Action{}, err
	}
	c.parent = found.headID()
	if c.branch, err = s.chooseBranch(ctx, found, args.Branch); err != nil {
		return core.Action{}, err
	}
	if c.author, c.committer, err = s.identity(); err != nil {
		return core.Action{}, err
	}
	if err := s.gather(ctx, &c, paths, found.entries); err != nil {
		return core.Action{}, err
	}
	if c.id, err = s.makeCommit(ctx, c.newCommit); err != nil {
		return core.Action{}, err
	}
	if err := cmp.Or(s.checkOnlyThese(ctx, c), s.checkNoNewSecret(ctx, c.message, c.differences), s.checkLocks(c.branch)); err != nil {
		return core.Action{}, err
	}
	if gitconfig.IsTrue(s.settings.Get("commit", "gpgsign")) {
		s.note("the commit is not signed, since no signing program is run; the owner can sign it with git commit --amend")
	}
	ask := &ports.Proposal{Digest: digestOf(c.branch, c.newCommit)}
	return core.Action{
		Ask:      ask,
		Complete: func(ctx context.Context) error { return s.describe(ctx, c, ask) },
		Run:      func(ctx context.Context) (core.Answer, error) { return s.saveCommit(ctx, c) },
	}, nil
}

// gather fills in the files whose content on disk differs from the parent's.
func (s *session) gather(ctx context.Context, c *pendingCommit, paths []project.Path, entries []*entry) error {
	if conflicts := pathsOf(entries, func(e *entry) bool { return e.conflict }); len(conflicts) > 0 {
		return refusal.New(refusal.Conflict, "these files are in conflict: %s; ask the owner to resolve them with git", firstFew(conflicts))
	}
	if filtered := pathsOf(entries, func(e *entry) bool { return e.filter != "" && e.unstaged != unchanged }); len(filtered) > 0 {
		return refusal.New(refusal.Unavailable, "git stores these through a filter such as LFS or git-crypt, which is not run: %s; name the other files in paths, and leave these to the owner", firstFew(filtered))
	}
	if err := s.stage(ctx, commonFolder(paths), entries); err != nil {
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
	var index strings.Builder
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		e := byPath[path]
		d := difference{path: path, before: e.head, after: e.work}
		if d.isNone() {
			continue
		}
		c.differences, c.files = append(c.differences, d), append(c.files, file{path, e.work})
		if e.work != e.index {
			index.WriteString(s.indexLine(path, e.work))
		}
	}
	c.indexLines = index.String()
	untouched := unmatched(paths, c.differences)
	if len(c.differences) == 0 {
		refused := refusal.New(refusal.NotFound, "there is nothing to commit here; git_status lists the changed files, without the ignored ones")
		refused.Facts = s.annotate(core.Answer{}).Facts
		return refused
	}
	s.noteAbout(untouched, "nothing was committed for these, which are unchanged, ignored, missing or in a submodule")
	return nil
}

// identity is the owner's. Unlike git, it does not make one up from the machine's name.
func (s *session) identity() (author, committer person, err error) {
	tidy := strings.NewReplacer("<", "", ">", "", "\n", "", "\x00", "")
	get := func(role, part, otherwise string) string {
		value := cmp.Or(s.variable(strings.ToUpper("git_"+role+"_"+part)), s.settings.Get(role, part), s.settings.Get("user", part), otherwise)
		value = strings.TrimSpace(tidy.Replace(value))
		if value == "" {
			err = refusal.New(refusal.Unavailable, "git does not know who the owner is; ask them to set user.name and user.email with git config")
		}
		return value
	}
	author = person{get("author", "name", ""), get("author", "email", s.variable("EMAIL"))}
	committer = person{get("committer", "name", ""), get("committer", "email", s.variable("EMAIL"))}
	return author, committer, err
}

// checkOnlyThese refuses a commit in which a file and a folder of one name have pushed out something else.
func (s *session) checkOnlyThese(ctx context.Context, c pendingCommit) error {
	listed, err := s.output(ctx, s.onObjects("diff-tree", "-r", "--root", "--no-commit-id", "--no-renames", "--ignore-submodules=none", "--name-only", "-z", c.id))
	if err == nil && strings.Count(listed, "\x00") != len(c.differences) {
		return refusal.New(refusal.Conflict, "a file has taken the place of a folder, or a folder that of a file, so this commit would remove more than it names; name both in paths, or leave it to the owner")
	}
	return err
}

// describe shows the owner the whole commit, with nothing masked.
func (s *session) describe(ctx context.Context, c pendingCommit, ask *ports.Proposal) error {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	patch := window{room: maxAskedBytes}
	err := s.patch(ctx, &patch, c.differences, "--patch")
	subject, _, _ := strings.Cut(c.message, "\n")
	ask.Summary = fmt.Sprintf("Commit to %s: %s (files: %d)", c.branch, quote.Name(text.Cut(subject, 100)), len(c.differences))
	ask.Diff = text.Valid(text.Cut(patch.kept.String(), maxAskedBytes))
	ask.Details = []string{quote.Name(fmt.Sprintf("Author: %s <%s>", c.author.name, c.author.email)), "No hook runs, and the commit is neither signed nor pushed."}
	for line := range strings.Lines(c.message) {
		ask.Details = append(ask.Details, "Message: "+quote.Name(strings.TrimRight(line, "\r\n")))
	}
	if errors.Is(err, errFull) {
		ask.Details = slices.Concat(ask.Details, []string{"The diff is too long to show in full. These are its files:"}, detailLines(changeLines(c.differences)))
		return nil
	}
	return err
}

// changeLines lists differences as git diff --name-status does.
func changeLines(differences []difference) string {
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

// saveCommit takes the steps of git add and git commit in their order: the objects, the
// index, the branch. Git does each under its own lock, and after each the repository is whole.
func (s *session) saveCommit(ctx context.Context, c pendingCommit) (core.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	if err := s.publishObjects(ctx, c.id, c.parent); err != nil {
		return core.Answer{}, err
	}
	if err := cmp.Or(s.checkNoOperation(ctx), s.checkLocks(c.branch), s.repository.checkUnmoved()); err != nil {
		return core.Answer{}, err
	}
	// A git that is stopped leaves its lock behind, so these short steps outlast a cancelled call.
	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), timeLimit)
	defer cancel()
	// Git needs the work tree to notice files that changed in the second in which the index was last written.
	update := func(arguments ...string) ports.Command {
		return s.writing(s.onWorkTree(append([]string{"update-index"}, arguments...)...), s.repository.own)
	}
	if _, err := s.feed(ctx, update("-z", "--index-info"), c.indexLines); err != nil {
		return core.Answer{}, cmp.Or(s.checkLocks(c.branch), err)
	}
	if err := s.moveBranch(ctx, c); err != nil {
		return core.Answer{}, err
	}
	s.call.Concerns("", c.id)
	// This only saves the next status from reading the files again.
	_ = s.stream(ctx, update("-q", "--ignore-submodules", "--unmerged", "--refresh"), nil)

	answer := s.listing(changeLines(c.differences)).With("commit", c.id).With("branch", quote.Name(c.branch.name)).With("files", strconv.Itoa(len(c.differences)))
	return s.annotate(answer), nil
}

// listing is an answer that cannot be asked for again, and so has no pages.
func (s *session) listing(lines string) core.Answer {
	if len(lines) > maxListingBytes {
		s.note("only the first files are listed")
	}
	return core.Text(text.Cut(lines, maxListingBytes))
}

const maxListingBytes = 2 << 10
