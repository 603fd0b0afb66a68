package git

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/ctxio"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/internal/lib/text"
	"github.com/hostkeep/hostkeep/ports"
)

// maxShownBytes bounds a file that is taken out of history.
const maxShownBytes = 256 << 20

type showArgs struct {
	Ref      string `arg:"ref" help:"Commit; default HEAD."`
	Path     string `arg:"path"`
	Stat     bool   `arg:"stat" help:"Only count lines per file."`
	Offset   int    `arg:"offset"`
	Encoding string `arg:"encoding"`
}

func (a showArgs) check(call *core.Call) (chosen selection, err error) {
	if chosen, err = choose(call, "", a.Path, a.Offset); err == nil {
		chosen.refs, err = parseCommit(a.Ref)
	}
	return chosen, err
}

func (s *session) show(ctx context.Context, args showArgs, chosen selection) (core.Answer, error) {
	commit, err := s.resolveCommit(ctx, chosen.refs)
	if err != nil {
		return core.Answer{}, err
	}
	if chosen.path != project.Top {
		return s.showPath(ctx, args, commit, chosen.path)
	}
	differences, err := s.compare(ctx, project.Top, "diff-tree", "-r", "--root", "--no-commit-id", "--diff-merges=first-parent", commit)
	if err != nil {
		return core.Answer{}, err
	}
	if len(differences) == 0 && s.repository.prefix != project.Top {
		return core.Text("commit " + commit + "\n").Note("this commit changes none of the project's files; git_log lists those that do"), nil
	}
	header, err := s.output(ctx, s.logCommand("--max-count=1", commit, "--"))
	if err != nil {
		return core.Answer{}, err
	}
	if strings.Contains(header, "\nMerge: ") {
		s.note("this is a merge, compared with its first parent")
	}
	if len(differences) > 0 {
		header += "\n"
	}
	return s.patchPage(ctx, header, differences, args.Stat, args.Offset)
}

// entryAt finds a path in a commit. It refuses a link, and a file that is too large to take out.
func (s *session) entryAt(ctx context.Context, commit string, path project.Path) (listed, error) {
	entries, err := s.list(ctx, commit, "", path)
	at := slices.IndexFunc(entries, func(entry listed) bool { return entry.path == path })
	switch {
	case err != nil:
		return listed{}, err
	case at < 0:
		return listed{}, s.notInCommit(path)
	case entries[at].mode == modeLink:
		return listed{}, s.call.Project.RefuseLink(path, path)
	case entries[at].size > maxShownBytes:
		return listed{}, refusal.New(refusal.TooLarge, "%s has more than %d bytes in that commit; ask the owner to take it out with git", path, maxShownBytes)
	}
	return entries[at], nil
}

func (s *session) notInCommit(path project.Path) error {
	above, _ := path.Split()
	for folder := range above.Descent() {
		if len(folder) > len(s.repository.mount) && s.hasRepositoryAt(folder) {
			return refusal.New(refusal.InvalidArgument, "%s lies in the submodule %s; give the paths inside that in a call of their own", path, folder)
		}
	}
	refused := refusal.New(refusal.NotFound, "%s is not in that commit; git_log with this path lists the commits that touch it", path)
	if err := s.checkOnDisk(path); err != nil {
		refused.Facts = core.Answer{}.Note("on disk, %s", refusal.From(err).Message).Facts
	}
	return cmp.Or[error](s.call.Project.CheckVisible(path, ports.RegularFile), refused)
}

func (s *session) showPath(ctx context.Context, args showArgs, commit string, path project.Path) (core.Answer, error) {
	switch entry, err := s.entryAt(ctx, commit, path); {
	case err != nil:
		return core.Answer{}, err
	case entry.mode == modeFolder:
		return s.showFolder(ctx, args, commit, path)
	case entry.mode == modeSubmodule:
		return core.Text("Subproject commit " + entry.id + "\n"), nil
	default:
		return s.page(digestOf(entry.id, args.Encoding), args.Offset, func(w io.Writer) error { return s.decode(ctx, w, entry, args.Encoding) })
	}
}

func (s *session) showFolder(ctx context.Context, args showArgs, commit string, folder project.Path) (core.Answer, error) {
	entries, err := s.list(ctx, commit, "/", folder)
	if err != nil {
		return core.Answer{}, err
	}
	var lines strings.Builder
	marks := map[string]string{modeFolder: "/", modeSubmodule: "/", modeLink: "@"}
	for _, entry := range entries {
		_, name := entry.path.Split()
		lines.WriteString(quote.Name(name) + cmp.Or(marks[entry.mode], "\t"+strconv.FormatInt(entry.size, 10)) + "\n")
	}
	return s.pageOf(args.Offset, lines.String())
}

// decode writes a stored file as UTF-8.
func (s *session) decode(ctx context.Context, w io.Writer, entry listed, encoding string) error {
	blobs, err := s.readBlobs(ctx, []string{entry.id})
	if err != nil {
		return err
	}
	document, err := text.Open(blobs[entry.id], entry.size, encoding)
	if err != nil {
		return err
	}
	decoded, err := document.Unmasked()
	if err == nil {
		_, err = io.Copy(w, ctxio.Reader(ctx, decoded))
	}
	return err
}
