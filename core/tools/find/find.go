// Package find has the tools that look through a whole folder: find_files, search_text and replace_text.
// [Tools] returns them. Read it in this order:
//
//   - find.go, search.go and replace.go: the tools
//   - scope.go: which files a call looks at; report.go: what it says of those that it passed over
//   - matcher.go and forms.go: the pattern, which internal/prefilter speeds up
//   - batch.go: searching many files at once, with the answer in path order
//   - file.go, scan.go and print.go: choosing how to read one file, going through its lines, and writing the matches
package find

import (
	"cmp"
	"context"
	"io/fs"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	defaultFiles = 1000
	// timeLimit leaves time to answer a client that gives up after a minute.
	timeLimit = 40 * time.Second
	// cacheBytes holds the listings and signatures of some 70,000 source files.
	cacheBytes = 64 << 20
)

// finder is what the tools share between calls.
type finder struct {
	cache     *statcache.Cache
	documents Documents
}

// Tools returns find_files, search_text and replace_text. With nil for documents, they look only into text.
func Tools(documents Documents) []core.Tool {
	f := &finder{cache: statcache.New(cacheBytes), documents: documents}
	return []core.Tool{
		core.Reader(core.Spec{
			Name:        "find_files",
			Description: "Find files by glob, sorted. Honours .gitignore.",
		}, f.findFiles),
		core.Reader(core.Spec{
			Name:        "search_text",
			Description: "Search text files (also gzipped) line by line. Answers path:line:text, sorted. Honours .gitignore.",
		}, f.searchText),
		core.SlowChanger(core.Spec{
			Name:        "replace_text",
			Description: "Replace every match that search_text finds, as one change, and get the diff.",
			Hints:       core.Hints{Destructive: true},
		}, f.replaceText),
	}
}

type findArgs struct {
	Pattern        string `arg:"pattern,required" help:"Like *.go (at any depth) or src/**/*.{js,ts}."`
	Path           string `arg:"path" help:"Folder to look in."`
	Limit          int    `arg:"limit" help:"Default 1000."`
	IncludeIgnored bool   `arg:"include_ignored"`
}

func (f *finder) findFiles(ctx context.Context, call *core.Call, args findArgs) (core.Answer, error) {
	limit, err := limitOf(args.Limit, defaultFiles)
	if err != nil {
		return core.Answer{}, err
	}
	scope, err := f.open(call, args.Path, "pattern", args.Pattern, args.IncludeIgnored)
	if err != nil {
		return core.Answer{}, err
	}
	defer scope.place.Close()

	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	var lines *core.Lines
	var found *report
	err = scope.retry(func() (*report, error) {
		lines, found = &core.Lines{Budget: call.Limits.AnswerBytes}, new(report)
		return found, scope.walk(ctx, found, func(entry project.Entry) error {
			switch {
			case entry.Kind == ports.Directory:
				return nil
			case found.shown == limit:
				found.cut = byLimit
			case !lines.Add(entry.Path.String()):
				found.cut = byBudget
			default:
				found.shown++
				return nil
			}
			return fs.SkipAll
		})
	})
	answer := found.annotate(lines.Answer(), "files")
	if found.isEmpty() && !strings.ContainsAny(args.Pattern, "*?.") && !strings.HasSuffix(args.Pattern, "/") {
		answer = answer.Note("a pattern is a file's whole name; *%[1]s* finds a part of one, and %[1]s/ what a folder holds", quote.Name(args.Pattern))
	}
	return answer, err
}

func limitOf(given, usual int) (int, error) {
	if given < 0 {
		return 0, refusal.New(refusal.InvalidArgument, "limit cannot be negative; leave it out for the default")
	}
	return cmp.Or(given, usual), nil
}
