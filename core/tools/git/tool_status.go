package git

import (
	"context"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
)

type statusArgs struct {
	Path   string `arg:"path"`
	Offset int    `arg:"offset"`
}

func (a statusArgs) parse(call *core.Call) (project.Path, refRange, error) {
	return parseTarget(call, a.Path, "", a.Offset)
}

func (r *repo) status(ctx context.Context, args statusArgs, _ refRange) (core.Answer, error) {
	status, err := r.readStatus(ctx)
	if err != nil {
		return core.Answer{}, err
	}
	if len(status.entries) == 0 {
		r.noteNothing("nothing has changed")
	}
	for _, operation := range r.operationsInProgress() {
		r.note("a %s is in progress", operation)
	}
	lines := "## " + status.branchLine() + "\n" + shortStatus(status.entries)
	return r.page("", args.Offset, copying(strings.NewReader(lines)))
}

func (s treeStatus) branchLine() string {
	line := quote.Name(s.branch["head"])
	switch {
	case s.headID() == "":
		return "No commits yet on " + line
	case line == detached:
		return "HEAD (no branch) at " + s.headID()
	case s.branch["upstream"] == "":
		return line
	}
	line += "..." + quote.Name(s.branch["upstream"])
	ahead, behind, known := strings.Cut(strings.TrimPrefix(s.branch["ab"], "+"), " -")
	switch {
	case !known:
		return line + " [gone]"
	case ahead != "0" && behind != "0":
		return line + " [ahead " + ahead + ", behind " + behind + "]"
	case ahead != "0":
		return line + " [ahead " + ahead + "]"
	case behind != "0":
		return line + " [behind " + behind + "]"
	}
	return line
}

// shortStatus lists entries as git status --short does. Git could pair a hidden file
// with a visible one as a rename, so renames are paired here, and only if the content is the same.
func shortStatus(entries []*entry) string {
	// gone has the places in entries of the staged deletions that are not paired yet, by content.
	gone := map[string][]int{}
	for i, e := range entries {
		if e.staged == deleted && !e.conflict {
			gone[e.head.id] = append(gone[e.head.id], i)
		}
	}
	lines := make([]string, len(entries))
	var paired []int
	for i, e := range entries {
		staged, name := e.staged, e.path.String()
		if e.isUntracked() && e.isRepository() {
			name += "/"
		}
		if from := gone[e.index.id]; staged == added && !e.conflict && len(from) > 0 {
			staged, name = renamed, entries[from[0]].path.String()+" -> "+name
			gone[e.index.id], paired = from[1:], append(paired, from[0])
		}
		lines[i] = strings.ReplaceAll(string([]byte{staged, e.unstaged}), string(unchanged), " ") + " " + name + "\n"
	}
	for _, i := range paired {
		lines[i] = ""
	}
	return strings.Join(lines, "")
}
