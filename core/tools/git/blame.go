package git

import (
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
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/lib/text"
)

// shortID is how much of a commit's id is shown where there are many.
const shortID = 10

type blameArgs struct {
	Path   string `arg:"path,required"`
	Offset int    `arg:"offset" help:"First line."`
	Limit  int    `arg:"limit" help:"Most lines."`
	Ref    string `arg:"ref" help:"Commit; default the file on disk."`
}

func (a blameArgs) check(call *core.Call) (chosen selection, err error) {
	if chosen, err = choose(call, "", a.Path, a.Offset, a.Limit); err != nil {
		return chosen, err
	}
	if chosen.path == project.Top {
		return chosen, refusal.New(refusal.NotAFile, "git_blame takes one file; give its path")
	}
	chosen.refs, err = parseCommit(a.Ref)
	return chosen, err
}

// origin is the commit that last changed a line.
type origin struct {
	id, author string
	when       time.Time
}

// blamedLine is one line on its way back through history.
type blamedLine struct {
	// number is its place in the version of the file at hand.
	number int
	// origin is nil for a line that is not committed.
	origin *origin
}

func (s *session) blame(ctx context.Context, args blameArgs, chosen selection) (core.Answer, error) {
	commit, err := s.resolveCommit(ctx, chosen.refs)
	if err != nil {
		return core.Answer{}, err
	}
	entry, err := s.entryAt(ctx, commit, chosen.path)
	if err != nil {
		return core.Answer{}, err
	}
	if !entry.isBlob() {
		return core.Answer{}, refusal.New(refusal.NotAFile, "%s is a folder; git_blame takes one file", entry.path)
	}
	shown := entry.file
	if args.Ref == "" {
		if shown, err = s.onDisk(ctx, shown); err != nil {
			return core.Answer{}, err
		}
	}
	start, err := s.blameStart(ctx, commit, shown)
	if err != nil {
		return core.Answer{}, err
	}
	first := max(args.Offset, 1)
	page, err := s.blobPage(ctx, shown, first, args.Limit)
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
	if err := s.trace(ctx, start, shown.path, lines); err != nil {
		return core.Answer{}, err
	}
	s.noteIfShallow()
	out := core.Lines{Budget: s.call.Limits.AnswerBytes}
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
		s.note(lineCutNote)
	}
	return answer, nil
}

// onDisk returns the file as it is in the work tree, so that lines have the numbers that read_file gives them.
func (s *session) onDisk(ctx context.Context, committed file) (file, error) {
	found, err := s.readStatus(ctx, committed.path)
	if err == nil {
		err = s.stage(ctx, committed.path, found.entries)
	}
	for _, e := range found.entries {
		if e.path == committed.path && e.work.isBlob() && e.work.mode != modeLink {
			committed.version = e.work
		}
	}
	return committed, err
}

// blameStart makes a commit that adds nothing to its parent's history but this version of a file.
// The lines that git blames on it are those that the parent lacks.
func (s *session) blameStart(ctx context.Context, parent string, f file) (string, error) {
	return s.makeCommit(ctx, newCommit{parent: parent, files: []file{f}})
}

// blobPage reads some lines of a stored file, masked as read_file would mask them.
func (s *session) blobPage(ctx context.Context, f file, offset, limit int) (text.Page, error) {
	blobs, err := s.readBlobs(ctx, []string{f.id})
	if err != nil {
		return text.Page{}, err
	}
	document, err := text.Open(blobs[f.id], blobs[f.id].Size(), "")
	if refusal.Is(err, refusal.NotText) || err == nil && (document.Encoding != nil || document.Gzipped) {
		return text.Page{}, refusal.New(refusal.NotText, "git takes %s for binary, so it has no lines; git_log with this path lists its commits", f.path)
	} else if err != nil {
		return text.Page{}, err
	}
	return document.Page(ctx, s.call.Redactor(), offset, limit, s.call.Limits.AnswerBytes)
}

// trace finds the origins of lines from a [session.blameStart] on. Git would follow a rename from
// any file, a hidden one too. So it follows none, and the search goes on from here for visible ones.
func (s *session) trace(ctx context.Context, start string, path project.Path, lines []*blamedLine) error {
	byNumber := map[int]*blamedLine{}
	first, last := lines[0].number, lines[0].number
	for _, line := range lines {
		byNumber[line.number] = line
		first, last = min(first, line.number), max(last, line.number)
	}
	listed, err := s.output(ctx, s.onObjects("blame", "--incremental", "--no-follow", fmt.Sprintf("-L%d,%d", first, last), start, "--", string(s.repository.inRepository(path))))
	if err != nil {
		return err
	}
	byCommit := map[string][]*blamedLine{}
	for _, h := range parseBlame(listed) {
		for i := range h.count {
			if line := byNumber[h.now+i]; line != nil && h.id != start {
				line.number, line.origin = h.then+i, h.origin
				byCommit[h.id] = append(byCommit[h.id], line)
			}
		}
	}
	arrivals, err := s.arrivals(ctx, slices.Sorted(maps.Keys(byCommit)), path)
	if err != nil {
		return err
	}
	for _, a := range arrivals {
		// A merge's other parent may have taken some of them.
		left := slices.DeleteFunc(slices.Clone(byCommit[a.commit]), func(line *blamedLine) bool { return line.origin.id != a.commit })
		if err := s.traceRename(ctx, a, path, left); err != nil {
			return err
		}
	}
	return nil
}

// arrival is a commit that has a path, and one of its parents that lacks it.
type arrival struct{ commit, parent string }

// arrivals looks at the first two parents of each commit.
func (s *session) arrivals(ctx context.Context, commits []string, path project.Path) (found []arrival, err error) {
	full := string(s.repository.inRepository(path))
	// Git reads the questions as lines.
	if strings.ContainsAny(full, "\r\n") || len(commits) == 0 {
		return nil, nil
	}
	var asked strings.Builder
	for _, commit := range commits {
		fmt.Fprintf(&asked, "%[1]s^1\n%[1]s^1:%[2]s\n%[1]s^2\n%[1]s^2:%[2]s\n", commit, full)
	}
	listed, err := s.feed(ctx, s.onObjects("cat-file", "--batch-check=%(objectname)", "--buffer"), asked.String())
	answers := strings.Split(listed, "\n")
	for i := 0; i+1 < min(len(answers), 4*len(commits)); i += 2 {
		if parent := answers[i]; !strings.HasSuffix(parent, " missing") && strings.HasSuffix(answers[i+1], " missing") {
			found = append(found, arrival{commits[i/4], parent})
		}
	}
	return found, err
}

// traceRename goes on in the parent, if the file has another visible name there.
func (s *session) traceRename(ctx context.Context, a arrival, path project.Path, lines []*blamedLine) error {
	differences, err := s.compare(ctx, s.repository.mount, "diff-tree", "-r", a.parent, a.commit)
	differences = slices.DeleteFunc(differences, func(d difference) bool { return d.after.exists() && d.path != path })
	at := slices.IndexFunc(differences, func(d difference) bool { return d.path == path })
	if err != nil || at < 0 || len(differences) == 1 || len(lines) == 0 {
		return err
	}
	var listed strings.Builder
	err = s.patch(ctx, &listed, differences, "--name-status", "-z", "--diff-filter=R")
	fields := strings.Split(listed.String(), "\x00")
	if err != nil || len(fields) < 3 {
		return err
	}
	earlier := project.Path(fields[1])
	start, err := s.blameStart(ctx, a.parent, file{earlier, differences[at].after})
	if err != nil {
		return err
	}
	return s.trace(ctx, start, earlier, lines)
}

// blameHunk is some lines with one origin. The first is number then in that commit, and number now in the file that was asked about.
type blameHunk struct {
	*origin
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
			seconds, _ := strconv.ParseInt(value, 10, 64) // git prints a number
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
