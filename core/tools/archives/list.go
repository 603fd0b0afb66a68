package archives

import (
	"context"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/archive"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

type listArgs struct {
	Path     string `arg:"path,required"`
	Offset   int    `arg:"offset" help:"First entry, from 1."`
	Encoding string `arg:"encoding" help:"Of names, if not UTF-8."`
}

func listArchive() core.Tool {
	return core.Reader(core.Spec{
		Name:        "list_archive",
		Description: "List a zip, tar, tar.gz or tar.zst: name/ is a folder, name@ a link, name<TAB>bytes a file.",
	}, list)
}

func list(ctx context.Context, call *core.Call, args listArgs) (core.Answer, error) {
	if args.Offset < 0 {
		return core.Answer{}, refusal.New(refusal.InvalidArgument, "offset cannot be negative; leave it out to start at the first entry")
	}
	from, err := newSource(call, args.Path, args.Encoding)
	if err != nil {
		return core.Answer{}, err
	}
	lines := core.Lines{Budget: call.Limits.AnswerBytes}
	passed, hidden, full := 0, 0, false
	for entry, failure := range from.entries(ctx) {
		switch {
		case failure != nil:
			err = failure
			continue
		case passed+1 < args.Offset:
		case from.hiddenPart(entry) != "":
			hidden++
		default:
			full = !lines.Add(describe(entry))
		}
		if full {
			break
		}
		passed++
	}
	answer := from.withEncodingNote(lines.Answer())
	if hidden > 0 {
		answer = answer.Note("left out: hidden entries (%d)", hidden)
	}
	switch nothing := passed < max(args.Offset, 1); {
	case err != nil && (nothing || ctx.Err() != nil):
		return core.Answer{}, err
	case err != nil: // The entries before the damage are worth showing.
		return answer.Note("the list stops here: %s", refusal.From(err).Message), nil
	case full:
		return answer.With("next_offset", strconv.Itoa(passed+1)), nil
	case nothing:
		return answer.Note("the archive has %d entries", passed), nil
	}
	return answer, nil
}

func describe(e archive.Entry) string {
	switch e.Kind {
	case ports.Directory:
		return quote.Name(strings.TrimSuffix(e.Name, "/")) + "/"
	case ports.Link:
		return quote.Name(e.Name) + "@"
	case ports.RegularFile:
		return quote.Name(e.Name) + "\t" + strconv.FormatInt(e.Size, 10)
	}
	return quote.Name(e.Name)
}
