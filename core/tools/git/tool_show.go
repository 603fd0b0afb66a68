package git

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/lib/ctxio"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
)

type showArgs struct {
	Ref      string `arg:"ref" help:"Commit; default HEAD."`
	Path     string `arg:"path"`
	Stat     bool   `arg:"stat" help:"Only count lines per file."`
	Offset   int    `arg:"offset"`
	Encoding string `arg:"encoding"`
}

func (a showArgs) parse(call *core.Call) (project.Path, refRange, error) {
	path, ref, err := parseTarget(call, a.Path, a.Ref, a.Offset)
	return path, ref, cmp.Or(err, ref.checkSingle())
}

func (r *repo) show(ctx context.Context, args showArgs, ref refRange) (core.Answer, error) {
	commit, err := r.resolveCommit(ctx, ref)
	if err != nil {
		return core.Answer{}, err
	}
	if r.scope == project.Top {
		return r.showCommit(ctx, args, commit)
	}
	switch entry, err := r.entryAt(ctx, commit, r.scope); {
	case err != nil:
		return core.Answer{}, err
	case entry.mode == modeFolder:
		return r.showFolder(ctx, args, commit)
	case entry.mode == modeSubmodule:
		return core.Text("Subproject commit " + entry.id + "\n"), nil
	default:
		return r.showFile(ctx, args, entry.id)
	}
}

func (r *repo) showCommit(ctx context.Context, args showArgs, commit string) (core.Answer, error) {
	differences, err := r.compare(ctx, project.Top, "diff-tree", "-r", "--root", "--no-commit-id", "--diff-merges=first-parent", commit)
	if err != nil {
		return core.Answer{}, err
	}
	// The message of a commit to another part of a larger repository is not the project's to show.
	if len(differences) == 0 && r.prefix != project.Top {
		return core.Text("commit " + commit + "\n").Note("this commit changes none of the project's files; git_log lists those that do"), nil
	}
	header, err := r.logCommand("--max-count=1", commit, "--").Output(ctx)
	if err != nil {
		return core.Answer{}, err
	}
	if strings.Contains(header, "\nMerge: ") {
		r.note("this is a merge, compared with its first parent")
	}
	if len(differences) > 0 {
		header += "\n"
	}
	return r.patchPage(ctx, header, differences, args.Stat, args.Offset)
}

func (r *repo) showFolder(ctx context.Context, args showArgs, commit string) (core.Answer, error) {
	entries, err := r.listTree(ctx, commit, "/", r.scope)
	if err != nil {
		return core.Answer{}, err
	}
	var lines bytes.Buffer
	marks := map[string]string{modeFolder: "/", modeSubmodule: "/", modeLink: "@"}
	for _, entry := range entries {
		_, name := entry.path.Split()
		lines.WriteString(quote.Name(name) + cmp.Or(marks[entry.mode], "\t"+strconv.FormatInt(entry.size, 10)) + "\n")
	}
	return r.page("", args.Offset, copying(&lines))
}

func (r *repo) showFile(ctx context.Context, args showArgs, id string) (core.Answer, error) {
	return r.page(digestOf(id, args.Encoding), args.Offset, func(w io.Writer) error {
		document, err := r.openText(ctx, id, args.Encoding)
		if err != nil {
			return err
		}
		decoded, err := document.Unmasked() // The page masks it.
		if err == nil {
			_, err = io.Copy(w, ctxio.Reader(ctx, decoded))
		}
		return err
	})
}
