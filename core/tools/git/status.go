package git

import (
	"context"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

// Letters of git status.
const (
	unchanged = '.'
	untracked = '?'
	added     = 'A'
	deleted   = 'D'
	modified  = 'M'
	renamed   = 'R'
	// changedInside is for a submodule whose own files have changed.
	changedInside = 'm'
)

// entry is a visible path that differs between HEAD, the index and the work tree.
type entry struct {
	path             project.Path
	staged, unstaged byte
	// In a conflict, index is our side.
	head, index version
	conflict    bool
	// work is set by [session.stage].
	work version
	// workMode is git's mode for what is in the work tree; kind is what the project found there.
	workMode string
	kind     ports.Kind
	// filter is the clean filter that plain git would have run.
	filter string
	// pointer is what Git LFS would store for the file, and wholeID names the file as a checkpoint stores it.
	pointer, wholeID string
}

// isRepository is true of a submodule, and of a repository that is not tracked.
func (e *entry) isRepository() bool { return e.workMode == modeSubmodule }

func (e *entry) isUntracked() bool { return e.staged == untracked }

// treeStatus is the state of the work tree.
type treeStatus struct {
	// headers are git's "branch." lines, without that word.
	headers map[string]string
	entries []*entry
}

func (v treeStatus) headID() string { return strings.TrimPrefix(v.headers["oid"], "(initial)") }

// readStatus reads the owner's own index, since a copy would lose the time by
// which git notices a file that changed in the second it was staged.
func (s *session) readStatus(ctx context.Context, within project.Path) (treeStatus, error) {
	arguments := []string{"status", "--porcelain=v2", "-z", "--branch", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty"}
	listed, err := s.output(ctx, s.onWorkTree(append(arguments, s.pathspec(".", within)...)...))
	if err != nil {
		return treeStatus{}, err
	}
	found := treeStatus{headers: map[string]string{}}
	files := finder{project: s.call.Project}
	defer files.close()
	for record := range records(listed) {
		if header, ok := strings.CutPrefix(record, "# branch."); ok {
			key, value, _ := strings.Cut(header, " ")
			found.headers[key] = value
			continue
		}
		e, printed := parseEntry(record)
		var visible bool
		if e.path, visible = s.visible(printed, e.head.mode, e.index.mode, e.workMode); visible && confirm(&files, &e) {
			found.entries = append(found.entries, &e)
		}
		if err := ctx.Err(); err != nil {
			return treeStatus{}, err
		}
	}
	if found.entries, err = s.allowForFilters(ctx, found.entries); err != nil {
		return treeStatus{}, err
	}
	found.entries, err = s.addSubmodules(ctx, within, found.entries)
	return found, err
}

// parseEntry reads a line of porcelain version 2. One that it does not know has no path.
func parseEntry(record string) (e entry, printed string) {
	if name, ok := strings.CutPrefix(record, "? "); ok {
		e = entry{staged: untracked, unstaged: untracked, head: absent, index: absent, workMode: modeFile}
		if name, ok = strings.CutSuffix(name, "/"); ok {
			e.workMode = modeSubmodule
		}
		return e, name
	}
	if f := strings.SplitN(record, " ", 9); f[0] == "1" && len(f) == 9 && len(f[1]) == 2 {
		return entry{staged: f[1][0], unstaged: f[1][1], head: version{f[3], f[6]}, index: version{f[4], f[7]}, workMode: f[5]}, f[8]
	}
	if f := strings.SplitN(record, " ", 11); f[0] == "u" && len(f) == 11 && len(f[1]) == 2 {
		// The other side is here so that its kind of file is judged too.
		return entry{staged: f[1][0], unstaged: f[1][1], conflict: true, head: version{f[5], f[9]}, index: version{f[4], f[8]}, workMode: f[6]}, f[10]
	}
	return e, ""
}

// confirm looks through the project's handles at what git saw by path, and
// reports whether the entry stands. Git enters junctions, and takes any alias for the file.
func confirm(files *finder, e *entry) bool {
	if e.workMode == modeAbsent || e.unstaged == unchanged {
		return true
	}
	found, err := files.find(e.path)
	if refusal.Is(err, refusal.Hidden) {
		return false
	}
	e.kind = found.Kind
	if e.kind != ports.Absent {
		return true
	}
	e.workMode = modeAbsent
	if !e.conflict {
		e.unstaged = deleted
	}
	return e.staged != untracked
}

type statusArgs struct {
	Path   string `arg:"path"`
	Offset int    `arg:"offset"`
}

func (a statusArgs) check(call *core.Call) (selection, error) {
	return choose(call, "", a.Path, a.Offset)
}

func (s *session) status(ctx context.Context, args statusArgs, chosen selection) (core.Answer, error) {
	found, err := s.readStatus(ctx, chosen.path)
	if err != nil {
		return core.Answer{}, err
	}
	if len(found.entries) == 0 {
		s.noteNothing(chosen.path, "nothing has changed")
	}
	for _, operation := range s.operations() {
		s.note("a %s is in progress", operation)
	}
	return s.pageOf(args.Offset, "## "+found.branchLine()+"\n"+shortLines(found.entries))
}

func (v treeStatus) branchLine() string {
	line := quote.Name(v.headers["head"])
	switch {
	case v.headID() == "":
		return "No commits yet on " + line
	case line == detached:
		return "HEAD (no branch) at " + v.headID()
	case v.headers["upstream"] == "":
		return line
	}
	var distance []string
	ahead, behind, known := strings.Cut(v.headers["ab"], " ")
	if !known {
		distance = append(distance, "gone")
	}
	if known && ahead != "+0" {
		distance = append(distance, "ahead "+strings.TrimPrefix(ahead, "+"))
	}
	if known && behind != "-0" {
		distance = append(distance, "behind "+strings.TrimPrefix(behind, "-"))
	}
	line += "..." + quote.Name(v.headers["upstream"])
	if len(distance) > 0 {
		line += " [" + strings.Join(distance, ", ") + "]"
	}
	return line
}

// shortLines pairs renames itself, among visible files alone, and so only those whose content is the same.
func shortLines(entries []*entry) string {
	gone := map[string][]int{}
	for i, e := range entries {
		if e.staged == deleted && !e.conflict {
			gone[e.head.id] = append(gone[e.head.id], i)
		}
	}
	lines := make([]string, len(entries))
	var paired []int
	for i, e := range entries {
		name := e.path.String()
		if e.staged == untracked && e.isRepository() {
			name += "/"
		}
		staged := e.staged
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

func pathsOf(entries []*entry, chosen func(*entry) bool) (paths []project.Path) {
	for _, e := range entries {
		if chosen(e) {
			paths = append(paths, e.path)
		}
	}
	return paths
}
