package git

import (
	"cmp"
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/safegit"
)

const (
	defaultCommits = 20
	maxSearchBytes = 4 << 10
	noCommitsNote  = "this branch has no commits yet"
)

type logArgs struct {
	Ref     string `arg:"ref" help:"Commit or range; default HEAD."`
	Path    string `arg:"path"`
	Search  string `arg:"search" help:"Only commits that add or remove this exact text."`
	Oneline bool   `arg:"oneline"`
	Limit   int    `arg:"limit" help:"Most commits; default 20."`
	Offset  int    `arg:"offset"`
}

func (a logArgs) parse(call *core.Call) (project.Path, refRange, error) {
	if len(a.Search) > maxSearchBytes || strings.ContainsRune(a.Search, 0) {
		return "", refRange{}, refusal.New(refusal.InvalidArgument, "search must be text of at most %d bytes; shorten it", maxSearchBytes)
	}
	return parseTarget(call, a.Path, a.Ref, a.Limit, a.Offset)
}

func (r *repo) logCommand(arguments ...string) *safegit.Command {
	return r.OnRefs(append([]string{"log", "--decorate=short", "--date=iso", "--no-notes"}, arguments...)...)
}

func (r *repo) log(ctx context.Context, args logArgs, refs refRange) (core.Answer, error) {
	// The usual call takes a single run of git, in which a branch with no commits has an empty log.
	revisions := []string{"--ignore-missing", head + "^{commit}"}
	if args.Ref != "" || args.Search != "" {
		resolved, err := r.resolve(ctx, refs)
		if err != nil || resolved.to == "" {
			return core.Text("").Note(noCommitsNote), err
		}
		revisions = []string{resolved.from + resolved.dots + resolved.to}
	}
	history := append(revisions, r.pathspec(r.prefix, r.scope)...)
	r.noteIfShallow()
	// Git reads the count as 32 bits.
	limit := min(cmp.Or(args.Limit, defaultCommits), 1<<30)
	// Messages are indented, so none can pass for the start of a commit.
	format, commitStart := "--format=medium", "\ncommit "
	if args.Oneline {
		format, commitStart = "--format=%h %as %an: %s", "\n"
	}
	command := r.logCommand(append([]string{format, "--max-count=" + strconv.Itoa(limit)}, history...)...)
	if args.Search != "" {
		ids, err := r.search(ctx, args.Search, limit, history)
		if err != nil {
			return core.Answer{}, err
		}
		if len(ids) == 0 {
			r.noteNothing("no commit adds or removes that text; letter case counts, and merges and messages are not searched")
			return core.Text(""), nil
		}
		command = r.logCommand(format, "--no-walk=unsorted", "--stdin").WithInput(ids, "\n")
	}
	answer, err := r.page("", args.Offset, func(w io.Writer) error { return command.Stream(ctx, w) })
	if err != nil {
		return answer, err
	}
	switch shown := answer.Payload[0].Text; {
	case shown == "" && args.Offset <= 1:
		if resolved, err := r.resolve(ctx, refs); err != nil || resolved.to == "" {
			return core.Text("").Note(noCommitsNote), err
		}
		r.noteNothing("no commit matches")
	case shown != "" && strings.Count("\n"+strings.TrimSuffix(shown, "\n"), commitStart) == limit:
		r.note("the limit of %d was reached; there may be older commits", limit)
	}
	return answer, nil
}
