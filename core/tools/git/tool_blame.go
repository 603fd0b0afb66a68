package git

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/objects"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
)

// shortID is how much of a commit's id is shown where there are many.
const shortID = 10

type blameArgs struct {
	Path   string `arg:"path,required"`
	Offset int    `arg:"offset" help:"First line."`
	Limit  int    `arg:"limit" help:"Most lines."`
	Ref    string `arg:"ref" help:"Commit; default the file on disk."`
}

func (a blameArgs) parse(call *core.Call) (project.Path, refRange, error) {
	path, ref, err := parseTarget(call, a.Path, a.Ref, a.Offset, a.Limit)
	if err == nil && path == project.Top {
		err = refusal.New(refusal.NotAFile, "git_blame takes one file; give its path")
	}
	return path, ref, cmp.Or(err, ref.checkSingle())
}

// origin is the commit that last changed a line.
type origin struct {
	id, author string
	when       time.Time
}

// blamedLine is a line that is being traced back through history.
type blamedLine struct {
	// number is its line number in the version of the file that the trace has reached.
	number int
	// origin is nil for a line that is not committed.
	origin *origin
}

func (r *repo) blame(ctx context.Context, args blameArgs, ref refRange) (core.Answer, error) {
	commit, blamed, err := r.fileToBlame(ctx, ref)
	if err == nil {
		err = r.flushObjects()
	}
	if err != nil {
		return core.Answer{}, err
	}
	first := max(args.Offset, 1)
	page, err := r.readLines(ctx, blamed, first, args.Limit)
	if err != nil {
		return core.Answer{}, err
	}
	texts := slices.Collect(strings.Lines(page.Text))
	if len(texts) == 0 {
		return core.Text("").Note("there are fewer than %d lines", first), nil
	}
	lines := make([]*blamedLine, len(texts))
	for i := range lines {
		lines[i] = &blamedLine{number: first + i}
	}
	if err := r.trace(ctx, commit, blamed, lines); err != nil {
		return core.Answer{}, err
	}
	r.noteIfShallow()
	out := core.Lines{Budget: r.call.Limits.AnswerBytes}
	for i, line := range lines {
		who := "not committed"
		if o := line.origin; o != nil {
			who = fmt.Sprintf("%s %s %s", o.id[:shortID], o.when.Format(time.DateOnly), quote.Name(o.author))
		}
		if !out.Add(strconv.Itoa(first+i), " ", who, "\t", strings.TrimRight(texts[i], "\r\n")) {
			page.Next = first + i
			break
		}
	}
	answer := out.Answer()
	if page.Next > 0 {
		answer = answer.With("next_offset", strconv.Itoa(page.Next))
	}
	if page.LineCut {
		r.note(lineCutNote)
	}
	return answer, nil
}

// fileToBlame returns the commit that ref names, and the file in it. With no ref it returns HEAD
// and the file as it is on disk, so that lines have the numbers that read_file gives them.
func (r *repo) fileToBlame(ctx context.Context, ref refRange) (commit string, _ file, err error) {
	var status treeStatus
	if ref.to == "" {
		status, err = r.readStatus(ctx)
		commit = status.headID()
	} else {
		commit, err = r.resolveCommit(ctx, ref)
	}
	if err != nil || commit == "" {
		return "", file{}, cmp.Or(err, errNoCommits())
	}
	blamed, err := r.entryAt(ctx, commit, r.scope)
	if err != nil {
		return "", file{}, err
	}
	if !blamed.isBlob() {
		return "", file{}, refusal.New(refusal.NotAFile, "%s is a folder; git_blame takes one file", r.scope)
	}
	err = r.stage(ctx, status.entries)
	for _, e := range status.entries {
		if e.path == r.scope && e.work.isBlob() && e.work.mode != modeLink {
			blamed.version = e.work
		}
	}
	return commit, blamed.file, err
}

// readLines reads some lines of a stored file, masked as read_file would mask them.
func (r *repo) readLines(ctx context.Context, f file, offset, limit int) (text.Page, error) {
	document, err := r.openText(ctx, f.id, "")
	if refusal.Is(err, refusal.NotText) || err == nil && (document.Encoding != nil || document.Gzipped) {
		return text.Page{}, refusal.New(refusal.NotText,
			"git takes %s for binary, so it has no lines; git_log with this path lists its commits", f.path)
	} else if err != nil {
		return text.Page{}, err
	}
	return document.Page(ctx, r.call.Redactor(), offset, limit, r.call.Limits.AnswerBytes)
}

// trace finds the origins of some lines of f in the history of a commit. Git would follow a rename
// from any file, a hidden one too. So it follows none, and traceRename follows those from visible files.
func (r *repo) trace(ctx context.Context, commit string, f file, lines []*blamedLine) error {
	path := r.inRepository(f.path)
	child, err := r.addChild(commit, file{path, f.version})
	if err != nil {
		return err
	}
	byNumber := map[int]*blamedLine{}
	first, last := lines[0].number, lines[0].number
	for _, line := range lines {
		byNumber[line.number] = line
		first, last = min(first, line.number), max(last, line.number)
	}
	lineRange := fmt.Sprintf("-L%d,%d", first, last)
	listed, err := r.OnObjects("blame", "--incremental", "--no-follow", lineRange, child, "--", string(path)).Output(ctx)
	if err != nil {
		return err
	}
	byCommit := map[string][]*blamedLine{}
	for _, h := range parseBlame(listed) {
		for i := range h.count {
			if line := byNumber[h.now+i]; line != nil && h.id != child {
				line.number, line.origin = h.then+i, h.origin
				byCommit[h.id] = append(byCommit[h.id], line)
			}
		}
	}
	additions, err := r.findAdditions(ctx, slices.Sorted(maps.Keys(byCommit)), string(path))
	if err != nil {
		return err
	}
	for _, a := range additions {
		// Some of a merge's lines may have been traced into its other parent already.
		left := slices.DeleteFunc(slices.Clone(byCommit[a.commit]), func(line *blamedLine) bool { return line.origin.id != a.commit })
		if err := r.traceRename(ctx, a, f.path, left); err != nil {
			return err
		}
	}
	return nil
}

// addChild makes a temporary commit on parent that holds one file, whose path is the repository's.
// That lets git blame any content: the lines that it blames on the child are those that the parent lacks.
func (r *repo) addChild(parent string, f file) (string, error) {
	tree, err := r.addTree("", []file{f})
	if err != nil {
		return "", err
	}
	child, err := r.addBytes(objects.Commit, fmt.Appendf(nil, "tree %s\nparent %s\n%s\n", tree, parent, r.signatures(hostkeep, hostkeep)))
	return child, cmp.Or(err, r.flushObjects())
}

// addition is a commit that has a path, and one of its parents that lacks it.
type addition struct{ commit, parent string }

// findAdditions looks for the repository's path in the first two parents of each commit.
func (r *repo) findAdditions(ctx context.Context, commits []string, path string) (found []addition, err error) {
	// Git reads the questions as lines.
	if strings.ContainsAny(path, "\r\n") || len(commits) == 0 {
		return nil, nil
	}
	var asked []string
	for _, commit := range commits {
		asked = append(asked, commit+"^1", commit+"^1:"+path, commit+"^2", commit+"^2:"+path)
	}
	listed, err := r.OnObjects("cat-file", "--batch-check=%(objectname)", "--buffer").WithInput(asked, "\n").Output(ctx)
	answers := strings.Split(listed, "\n")
	for i := 0; i+1 < min(len(answers), len(asked)); i += 2 {
		if parent := answers[i]; !strings.HasSuffix(parent, " missing") && strings.HasSuffix(answers[i+1], " missing") {
			found = append(found, addition{commits[i/4], parent})
		}
	}
	return found, err
}

// traceRename goes on in the parent, if the file has another visible name there.
func (r *repo) traceRename(ctx context.Context, a addition, path project.Path, lines []*blamedLine) error {
	differences, err := r.compare(ctx, r.mount, "diff-tree", "-r", a.parent, a.commit)
	// Only the added file and the deleted ones can make up the rename.
	differences = slices.DeleteFunc(differences, func(d difference) bool { return d.after.exists() && d.path != path })
	at := slices.IndexFunc(differences, func(d difference) bool { return d.path == path })
	if err != nil || at < 0 || len(differences) == 1 || len(lines) == 0 {
		return err
	}
	var listed strings.Builder
	err = r.patch(ctx, &listed, differences, "--name-status", "-z", "--diff-filter=R")
	fields := strings.Split(listed.String(), "\x00") // the status, the old name and the new one
	if err != nil || len(fields) < 3 {
		return err
	}
	return r.trace(ctx, a.parent, file{project.Path(fields[1]), differences[at].after}, lines)
}

// blameHunk is count lines with one origin.
type blameHunk struct {
	*origin
	// then is the first line's number in that commit, and now its number in the file that was asked about.
	then, now, count int
}

// parseBlame reads the output of git blame --incremental.
func parseBlame(listed string) (hunks []blameHunk) {
	origins := map[string]*origin{}
	var h blameHunk
	for line := range strings.Lines(listed) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		switch {
		case h.origin == nil:
			if _, err := fmt.Sscan(value, &h.then, &h.now, &h.count); err != nil || len(key) < shortID {
				return hunks
			}
			if origins[key] == nil {
				origins[key] = &origin{id: key}
			}
			h.origin = origins[key]
		case key == "author":
			h.author = value
		case key == "author-time":
			seconds, _ := strconv.ParseInt(value, 10, 64) // Git prints a number.
			h.when = time.Unix(seconds, 0).UTC()
		case key == "author-tz":
			if zone, err := time.Parse("-0700", value); err == nil {
				h.when = h.when.In(zone.Location())
			}
		case key == "filename":
			hunks = append(hunks, h)
			h = blameHunk{}
		}
	}
	return hunks
}
