package files

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/lib/ctxio"
	"github.com/hostkeep/hostkeep/ports"
)

type listArgs struct {
	Path   string `arg:"path" help:"Default: the project's top."`
	Depth  int    `arg:"depth" help:"Levels to show. Default 1."`
	Offset int    `arg:"offset" help:"First entry, from 1."`
	Limit  int    `arg:"limit" help:"Most entries."`
}

func listDirectory() core.Tool {
	return core.Reader(core.Spec{
		Name:        "list_directory",
		Description: "List a folder, sorted: name/ is a folder, name<TAB>bytes a file, name@<TAB>path a link and the path to use for it.",
	}, list)
}

func list(ctx context.Context, call *core.Call, args listArgs) (core.Answer, error) {
	path, err := call.Path(args.Path)
	err = cmp.Or(err, notNegative("depth", args.Depth), notNegative("offset", args.Offset), notNegative("limit", args.Limit))
	if err != nil {
		return core.Answer{}, err
	}
	place, err := call.Project.Find(path)
	if err != nil {
		return core.Answer{}, err
	}
	defer place.Close()

	lines := core.Lines{Budget: call.Limits.AnswerBytes}
	first, position, next, unreadable := max(args.Offset, 1), 0, 0, 0
	err = place.Walk(ctx, project.Walk{
		Unreadable: func(project.Path, error) { unreadable++ },
		Visit: func(entry project.Entry) error {
			name := entry.Path.Below(place.Path)
			position++
			if position >= first {
				if args.Limit > 0 && position-first >= args.Limit || !lines.Add(name.String(), mark(call.Project, entry)) {
					next = position
					return fs.SkipAll
				}
			}
			if strings.Count(string(name), "/")+1 >= args.Depth {
				return fs.SkipDir
			}
			return nil
		},
	})
	answer := lines.Answer()
	switch {
	case next > 0:
		answer = answer.With("next_offset", strconv.Itoa(next))
	case position == 0:
		answer = answer.Note("the folder is empty")
	case position < first:
		answer = answer.Note("offset is past the last entry, %d", position)
	}
	if unreadable > 0 {
		answer = answer.Note("folders that could not be opened: %d", unreadable)
	}
	return answer, err
}

// mark is what follows an entry's name. A pipe or device has none, nor has a file that has just gone.
func mark(p *project.Project, entry project.Entry) string {
	switch entry.Kind {
	case ports.Directory:
		return "/"
	case ports.Link:
		if target, _, visible := p.Resolve(entry.Path); visible {
			return "@\t" + target.String()
		}
		return "@"
	case ports.RegularFile:
		if info, err := entry.Info(); err == nil {
			return "\t" + strconv.FormatInt(info.Size, 10)
		}
	}
	return ""
}

type infoArgs struct {
	Path string `arg:"path,required"`
	Hash bool   `arg:"hash" help:"Add the file's sha256."`
}

func fileInfo() core.Tool {
	return core.Reader(core.Spec{
		Name:        "file_info",
		Description: "Get a path's type, size, time of last change, and whether it may be written.",
	}, describe)
}

func describe(ctx context.Context, call *core.Call, args infoArgs) (core.Answer, error) {
	path, err := call.Path(args.Path)
	if err != nil {
		return core.Answer{}, err
	}
	place, err := call.Project.Find(path)
	if err != nil {
		return core.Answer{}, err
	}
	defer place.Close()
	info := place.Info
	types := [...]string{ports.RegularFile: "file", ports.Directory: "directory", ports.Link: "link", ports.Special: "special"}
	answer := core.Answer{}.With("type", types[info.Kind])
	if info.Kind == ports.RegularFile {
		answer = answer.With("size", strconv.FormatInt(info.Size, 10))
	}
	if info.Kind == ports.Link {
		answer = withTarget(answer, call.Project, place.Path)
	}
	if !info.Modified.IsZero() {
		answer = answer.With("modified", info.Modified.UTC().Format(time.RFC3339))
	}
	answer = answer.With("writable", strconv.FormatBool(call.Client.Has(core.ScopeWrite) && isWritable(call.Project, place)))
	if !args.Hash || info.Kind != ports.RegularFile {
		return answer, nil
	}
	file, err := place.Entry().Open()
	if err != nil {
		return core.Answer{}, err
	}
	defer file.Close()
	content, err := change.Measure(ctxio.Reader(ctx, io.NewSectionReader(file, 0, file.Info().Size)))
	return answer.With("sha256", content.SHA256), err
}

func withTarget(answer core.Answer, p *project.Project, link project.Path) core.Answer {
	if target, _, visible := p.Resolve(link); visible {
		return answer.With("target", target.String())
	}
	return answer.Note("it leads to nothing that is visible in this project")
}

// isWritable says whether write_file could replace a file, or put a new one into a folder.
func isWritable(p *project.Project, place *project.Place) bool {
	switch info := place.Info; info.Kind {
	case ports.Directory:
		return p.CheckWritable(place.Path.Join("new"), ports.RegularFile) == nil
	case ports.RegularFile:
		return info.HardLinks <= 1 && info.Mode&0o200 != 0 && p.CheckWritable(place.Path, info.Kind) == nil
	}
	return false
}
