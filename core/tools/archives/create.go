package archives

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/archive"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/internal/lib/ctxio"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

type createArgs struct {
	Paths     []string `arg:"paths,required" help:"Files and folders."`
	To        string   `arg:"to,required" help:"Ends in .zip, .tar, .tar.gz or .tar.zst."`
	Overwrite bool     `arg:"overwrite"`
}

func createArchive() core.Tool {
	return core.SlowChanger(core.Spec{
		Name:        "create_archive",
		Description: "Pack files and folders into an archive, under their project paths.",
		Hints:       core.Hints{Destructive: true},
	}, prepareArchive)
}

// prepareArchive packs into a private file, once, so that a log which grows
// while the owner decides does not change what they were asked about.
func prepareArchive(ctx context.Context, call *core.Call, args createArgs) (core.Fill, error) {
	if len(args.Paths) == 0 {
		return nil, refusal.New(refusal.InvalidArgument, "paths is empty; name at least one file or folder")
	}
	to, err := destination(call, args.To)
	if err != nil {
		return nil, err
	}
	scratch, err := call.Scratch()
	if err != nil {
		return nil, err
	}
	p := &packer{to: to, room: archive.Allowance{Limit: call.Limits.UnpackedBytes}, packed: map[project.Path]bool{}}
	if err := p.pack(ctx, call, args.Paths, scratch); err != nil {
		return nil, err
	}
	content, err := change.Stored(scratch)
	if err != nil {
		return nil, err
	}
	answer := core.Answer{}.With("files", strconv.Itoa(p.files)).
		With("size", strconv.FormatInt(content.Size, 10)).With("sha256", content.SHA256)
	if p.left != (change.LeftOut{}) {
		answer = answer.Note("left out: %s", p.left)
	}
	return func(plan *change.Plan) (core.Answer, error) {
		plan.Summary = fmt.Sprintf("pack %s into %s", quote.Name(text.Cut(strings.Join(args.Paths, ", "), 200)), to)
		target, err := plan.File(to, args.Overwrite)
		if err != nil {
			return core.Answer{}, err
		}
		return answer, target.Put(content, 0o666)
	}, nil
}

// destination returns the archive's path in the spelling that a walk reports, so that the archive
// is not packed into itself. It refuses a path that cannot be written before the long work starts.
func destination(call *core.Call, written string) (project.Path, error) {
	to, err := call.Path(written)
	if err != nil {
		return to, err
	}
	if err := call.Project.CheckWritable(to, ports.RegularFile); err != nil {
		return to, err
	}
	place, err := call.Project.Locate(to)
	if err != nil {
		return to, err
	}
	defer place.Close()
	return place.Path, nil
}

// packer writes the files and folders of a project into an archive.
type packer struct {
	to     project.Path
	writer writer
	room   archive.Allowance
	// packed keeps paths that overlap from giving an entry twice.
	packed map[project.Path]bool
	files  int
	left   change.LeftOut
}

func (p *packer) pack(ctx context.Context, call *core.Call, paths []string, into io.Writer) (err error) {
	buffered := bufio.NewWriterSize(into, 64<<10)
	if p.writer, err = newWriter(p.to, buffered); err != nil {
		return err
	}
	for _, written := range paths {
		if err = p.packTree(ctx, call, written); err != nil {
			break
		}
	}
	return errors.Join(err, p.writer.Close(), buffered.Flush())
}

func (p *packer) packTree(ctx context.Context, call *core.Call, written string) error {
	path, err := call.Tree(written)
	if err != nil {
		return err
	}
	place, err := call.Project.Find(path)
	if err != nil {
		return err
	}
	defer place.Close()
	if p.packed[place.Path] {
		return nil
	}
	if place.Path == p.to {
		return refusal.New(refusal.InvalidArgument, "%s cannot be packed into itself; choose another name in `to`", p.to)
	}
	if err := p.packEntry(ctx, place.Entry()); err != nil || place.Info.Kind != ports.Directory {
		return err
	}
	return place.Walk(ctx, project.Walk{
		Visit: func(entry project.Entry) error {
			if p.packed[entry.Path] || entry.Path == p.to {
				return fs.SkipDir
			}
			return p.packEntry(ctx, entry)
		},
		Hidden: func(project.Path, ports.Kind) error {
			p.left.Hidden++
			return nil
		},
	})
}

func (p *packer) packEntry(ctx context.Context, entry project.Entry) error {
	p.packed[entry.Path] = true
	switch {
	case entry.Path == project.Top:
	case entry.Kind == ports.Link:
		p.left.Links++
	case entry.Kind == ports.Special:
		p.left.Special++
	case entry.Kind == ports.RegularFile:
		return p.packFile(ctx, entry)
	default:
		info, err := entry.Info()
		if err != nil {
			return err
		}
		info.Kind, info.Size = ports.Directory, 0
		_, err = p.begin(entry.Path, info)
		return err
	}
	return nil
}

// packFile takes a file that is still growing as far as it went when it was opened.
func (p *packer) packFile(ctx context.Context, entry project.Entry) error {
	file, err := entry.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	info := file.Info()
	into, err := p.begin(entry.Path, info)
	if err != nil {
		return err
	}
	p.files++
	_, err = io.CopyN(into, ctxio.Reader(ctx, io.NewSectionReader(file, 0, info.Size)), info.Size)
	if errors.Is(err, io.EOF) {
		return refusal.New(refusal.Conflict, "%s shrank while it was packed, so nothing was done; try again", entry.Path)
	}
	return project.Explain(entry.Path, err)
}

func (p *packer) begin(path project.Path, info ports.Info) (io.Writer, error) {
	if err := p.room.Spend(string(path), info.Size); err != nil {
		return nil, err
	}
	// Windows reports every file as writable by all, which it should not become where it is unpacked.
	info.Mode &^= 0o022
	return p.writer.begin(path, info)
}
