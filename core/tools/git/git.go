// Package git is the git tools. They use the installed git, and show only the files that the project shows:
//
//   - Every path that git prints passes one check, [repo.visible], before anything is done with it.
//   - From the work tree git supplies only names. Contents are read through the project's handles, and given to git as copies.
//   - A patch is made between two trees that hold nothing but visible files, and is masked like a file.
//
// There are three layers. Read them in this order:
//
//  1. Running git safely: the package internal/safegit, which sees to it that git runs nothing that a repository names.
//  2. Reading a repository: repo.go and visible.go; then refs.go, tree.go and blobs.go for history; status.go, filters.go
//     and submodules.go for the work tree; stage.go and newobjects.go for what git add would store; diff.go for patches.
//  3. The tools: arguments.go, notes.go and page.go, which they share, and the files named tool_*.go.
package git

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/safegit"
	"github.com/hostkeep/hostkeep/ports"
)

// timeLimit bounds all the runs of git in one step of a call.
const timeLimit = 2 * time.Minute

// Options are what the tools work with.
type Options struct {
	Starter *programs.Starter
	Files   ports.FileSystem
	// StoreFolder is where the keeper's store keeps each group as a folder,
	// with links resolved. Git needs its scratch space by path.
	StoreFolder string
}

// family is what the tools share between calls.
type family struct {
	opener  *safegit.Opener
	starter *programs.Starter
	// readAhead is the rest of the last text that was read in pages.
	readAhead atomic.Pointer[textPart]
}

// Tools returns git_status, git_diff, git_log, git_show, git_blame, git_checkpoint, git_restore and git_commit.
func Tools(options Options) []core.Tool {
	f := &family{opener: safegit.NewOpener(options.Starter, options.Files, options.StoreFolder), starter: options.Starter}
	return []core.Tool{
		reader(f, "git_status", "The branch, and changed files as in git status --short.", (*repo).status),
		reader(f, "git_diff", "Unstaged changes as a patch; or staged ones, those since ref, or those in a range A..B.", (*repo).diff),
		reader(f, "git_log", "Commits, newest first.", (*repo).log),
		reader(f, "git_show", "A commit with its patch; with path, that file as it was in the commit.", (*repo).show),
		reader(f, "git_blame", "Each line of a file with the commit that last changed it.", (*repo).blame),
		core.Actor(checkpointSpec, timeLimited(f.checkpoint)),
		core.SlowChanger(restoreSpec, timeLimited(f.restore)),
		core.Actor(commitSpec, timeLimited(f.commit)),
	}
}

// A request is the arguments of a tool that only reads.
type request interface {
	// parse checks them before any process starts.
	parse(call *core.Call) (project.Path, refRange, error)
}

func reader[A request](f *family, name, description string, read func(*repo, context.Context, A, refRange) (core.Answer, error)) core.Tool {
	run := func(ctx context.Context, call *core.Call, args A) (core.Answer, error) {
		path, refs, err := args.parse(call)
		if err != nil {
			return core.Answer{}, err
		}
		r, err := f.open(ctx, call, path)
		if err != nil {
			return core.Answer{}, err
		}
		answer, err := read(r, ctx, args, refs)
		if err != nil {
			return core.Answer{}, err
		}
		return answer.Notes(r.notes), r.CheckUnmoved()
	}
	return core.Reader(core.Spec{Name: name, Description: description}, timeLimited(run))
}

func timeLimited[A, R any](run func(context.Context, *core.Call, A) (R, error)) func(context.Context, *core.Call, A) (R, error) {
	return func(ctx context.Context, call *core.Call, args A) (R, error) {
		ctx, cancel := context.WithTimeout(ctx, timeLimit)
		defer cancel()
		return run(ctx, call, args)
	}
}
