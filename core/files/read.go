package files

import (
	"cmp"
	"context"
	"strconv"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/internal/filetype"
	"github.com/hostkeep/hostkeep/core/internal/photo"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
)

type readArgs struct {
	Path        string `arg:"path,required"`
	Offset      int    `arg:"offset" help:"First line, from 1. Negative: the last lines."`
	Limit       int    `arg:"limit" help:"Most lines."`
	Column      int    `arg:"column" help:"Go on in a long line, from next_column."`
	LineNumbers bool   `arg:"line_numbers"`
	Encoding    string `arg:"encoding" help:"If not UTF-8 or UTF-16, e.g. windows-1252."`
}

func readFile() core.Tool {
	return core.Reader(core.Spec{
		Name:        "read_file",
		Description: "Read a text file (also gzipped) or an image. A long file comes in pages: go on from next_offset.",
	}, read)
}

func read(ctx context.Context, call *core.Call, args readArgs) (core.Answer, error) {
	path, err := call.Path(args.Path)
	if err = cmp.Or(err, notNegative("limit", args.Limit), notNegative("column", args.Column)); err != nil {
		return core.Answer{}, err
	}
	file, err := call.Project.Open(path)
	if err != nil {
		return core.Answer{}, err
	}
	defer file.Close()
	kind := filetype.Of(file.Info().Name, file)
	if kind == filetype.Picture {
		return readImage(ctx, file)
	}
	// With an encoding, the client asks for the bytes as text, whatever they are.
	if err := kind.NotText(call.Offers); err != nil && args.Encoding == "" {
		return core.Answer{}, err
	}
	page, err := readPage(ctx, call, file, args, call.Limits.AnswerBytes)
	if err != nil {
		return core.Answer{}, err
	}
	answer := withPageFacts(core.Answer{Payload: []core.Block{core.Verbatim(page.Text)}}, page)
	if kind == filetype.Notebook && call.Offers("read_document") {
		answer = answer.Note("read_document gives a notebook's cells without their JSON and pictures")
	}
	if page.Text == "" && args.Offset > 1 {
		answer = answer.Note("the file has fewer than %d lines", args.Offset)
	}
	return answer, nil
}

func readPage(ctx context.Context, call *core.Call, file *project.File, args readArgs, budget int) (text.Page, error) {
	document, err := text.Open(file, file.Info().Size, args.Encoding)
	if err != nil {
		return text.Page{}, err
	}
	want := text.Range{Offset: cmp.Or(args.Offset, 1), Column: args.Column, Limit: args.Limit, Numbered: args.LineNumbers}
	return document.Read(ctx, call.Redactor(), want, budget)
}

func withPageFacts(answer core.Answer, page text.Page) core.Answer {
	if page.SHA256 != "" {
		answer = answer.With("sha256", page.SHA256)
	}
	if page.Next != 0 {
		answer = answer.With("next_offset", strconv.Itoa(page.Next))
	}
	if page.LineCut {
		answer = answer.With("next_column", strconv.Itoa(page.Rest.Column))
		answer = answer.Note("this line is longer than an answer; it goes on at offset %d, column %d", page.Rest.Offset, page.Rest.Column)
	}
	if page.Garbled {
		answer = answer.Note("the file is not valid UTF-8, so some bytes show as U+FFFD; pass encoding, such as windows-1252, before relying on this text")
	}
	return answer
}

func readImage(ctx context.Context, file *project.File) (core.Answer, error) {
	fitted, err := photo.Fit(ctx, file, file.Info().Size)
	if !fitted.Remade {
		block := core.Block{Image: fitted.Bytes, MediaType: filetype.MediaType(file)}
		return core.Answer{Payload: []core.Block{block}}.With("sha256", change.Bytes(fitted.Bytes).SHA256), err
	}
	answer := core.Answer{Payload: []core.Block{{Image: fitted.Bytes, MediaType: "image/jpeg"}}}
	now, was := fitted.Size, fitted.Original
	return answer.Note("this is an upright copy of %d by %d pixels; the image has %d by %d", now.X, now.Y, was.X, was.Y), err
}

type readManyArgs struct {
	Paths []string `arg:"paths,required"`
}

func readFiles() core.Tool {
	return core.Reader(core.Spec{
		Name:        "read_files",
		Description: "Read several text files in one call. One that fails does not fail the rest.",
	}, readMany)
}

// readMany reads the files in order until the answer is full, and says where it stopped.
func readMany(ctx context.Context, call *core.Call, args readManyArgs) (core.Answer, error) {
	if len(args.Paths) == 0 {
		return core.Answer{}, refusal.New(refusal.InvalidArgument, "paths is empty; name at least one file")
	}
	var answer core.Answer
	room := call.Limits.AnswerBytes
	for i, written := range args.Paths {
		name := quote.Name(text.Cut(written, 300))
		block := "==> " + name + " <==\n"
		page, err := readStart(ctx, call, written, max(room-len(block), 0))
		if ctx.Err() != nil {
			return core.Answer{}, ctx.Err()
		} else if err != nil {
			page.Text = refusal.From(err).Error() + "\n"
		}
		block += page.Text
		if i > 0 && (len(block) > room || page.LineCut) {
			return answer.Note("limits.answer_bytes was reached; ask again for %s and the %d after it", name, len(args.Paths)-i-1), nil
		}
		answer.Payload = append(answer.Payload, core.Verbatim(block))
		noted := len(answer.Facts)
		if page.LineCut {
			answer = answer.Note("%s was cut; go on with read_file at column %d", name, page.Rest.Column)
		} else if page.Next != 0 {
			answer = answer.Note("%s was cut; go on with read_file at offset %d", name, page.Next)
		}
		if page.Garbled {
			answer = answer.Note("%s is not valid UTF-8; use read_file with encoding", name)
		}
		// The notes count too, or those on many files would crowd out the one that says where to go on.
		room -= len(block)
		for _, note := range answer.Facts[noted:] {
			room -= len("note: \n") + len(note.Value)
		}
	}
	return answer, nil
}

// readStart returns as much of a text file as fits the budget.
func readStart(ctx context.Context, call *core.Call, written string, budget int) (text.Page, error) {
	path, err := call.Path(written)
	if err != nil {
		return text.Page{}, err
	}
	file, err := call.Project.Open(path)
	if err != nil {
		return text.Page{}, err
	}
	defer file.Close()
	if err := filetype.Of(file.Info().Name, file).NotText(call.Offers); err != nil {
		return text.Page{}, err
	}
	return readPage(ctx, call, file, readArgs{}, budget)
}
