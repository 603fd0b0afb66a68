package find

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/lookalike"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	defaultMatches = 200
	maxContext     = 100
	// hintTime bounds the second look that explains an empty answer.
	hintTime = time.Second
)

type searchArgs struct {
	Pattern        string `arg:"pattern,required" help:"RE2 regular expression."`
	Path           string `arg:"path" help:"File or folder."`
	Glob           string `arg:"glob" help:"Only these files, like *.{js,ts} or !*_test.go."`
	Literal        bool   `arg:"literal" help:"The pattern is plain text."`
	IgnoreCase     bool   `arg:"ignore_case"`
	Output         string `arg:"output" help:"lines (default), files or count."`
	Context        int    `arg:"context" help:"Lines around each match."`
	Limit          int    `arg:"limit" help:"Default 200 lines or 1000 files."`
	Documents      bool   `arg:"documents" help:"Also PDF, DOCX, PPTX and ODT. Lines are read_document's."`
	IncludeIgnored bool   `arg:"include_ignored"`
}

// output is what an answer has a line for.
type output string

const (
	eachLine  output = "lines"
	eachFile  output = "files"
	eachCount output = "count"
)

// query is what to look for and how much to say.
type query struct {
	*matcher
	output                 output
	context, limit, budget int
	// documents is nil if they are passed over.
	documents Documents
}

func newQuery(call *core.Call, args searchArgs) (q query, err error) {
	q = query{output: output(cmp.Or(args.Output, string(eachLine))), budget: call.Limits.AnswerBytes}
	usual := defaultFiles
	switch {
	case args.Context < 0 || args.Context > maxContext:
		return q, refusal.New(refusal.InvalidArgument, "context must be from 0 to %d; use read_file to see more", maxContext)
	case q.output == eachLine:
		q.context, usual = args.Context, defaultMatches
	case q.output != eachFile && q.output != eachCount:
		return q, refusal.New(refusal.InvalidArgument, "output must be lines, files or count")
	}
	if q.limit, err = limitOf(args.Limit, usual); err != nil {
		return q, err
	}
	q.matcher, err = newMatcher(patternArgs{args.Pattern, args.Literal, args.IgnoreCase}, call.Redactor())
	return q, err
}

func (f *finder) searchText(ctx context.Context, call *core.Call, args searchArgs) (core.Answer, error) {
	query, err := newQuery(call, args)
	if err != nil {
		return core.Answer{}, err
	}
	if args.Documents && f.documents == nil {
		return core.Answer{}, refusal.New(refusal.Unavailable, "documents are not read here; leave out documents")
	} else if args.Documents {
		query.documents = f.documents
	}
	scope, err := f.open(call, args.Path, "glob", cmp.Or(args.Glob, "*"), args.IncludeIgnored)
	if err != nil {
		return core.Answer{}, err
	}
	defer scope.place.Close()
	s, err := scope.search(ctx, query, timeLimit)
	if err != nil {
		return core.Answer{}, err
	}
	things := "files"
	if query.output == eachLine {
		things = "lines"
	}
	answer := s.report.annotate(core.Answer{Payload: []core.Block{core.Verbatim(s.payload.String())}}, things)
	if s.report.isEmpty() {
		answer = s.explain(ctx, answer, args.Glob != "")
	}
	return answer, nil
}

// search gathers one call's answer.
type search struct {
	scope   *scope
	query   query
	payload strings.Builder
	// paths are the files that match, if the output is those.
	paths  []project.Path
	report report
	// globMatched says that the glob matched some file.
	globMatched bool
}

// search looks for a query in the scope, for so long at most.
func (sc *scope) search(ctx context.Context, q query, limit time.Duration) (s *search, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err = sc.retry(func() (*report, error) {
		s = &search{scope: sc, query: q, report: report{readsDocuments: sc.readsDocuments}}
		pass := s.file
		if sc.place.Info.Kind == ports.Directory {
			pass = s.folder
		}
		err := pass(ctx)
		return &s.report, cmp.Or(ctx.Err(), err)
	})
	return s, err
}

// file searches a file that was asked for by name. If that fails before any match, the call is refused.
func (s *search) file(ctx context.Context) error {
	var found findings
	entry, scanner := s.scope.place.Entry(), s.newScanner()
	s.globMatched, scanner.named = true, true
	err := scanner.scan(ctx, entry, &found)
	if errors.Is(err, errPassedOver) && !s.scope.readsDocuments {
		return errNoDocuments
	} else if err != nil && len(found.ends) == 0 {
		return err
	} else if err != nil {
		found.report.skip(entry.Path, err)
	}
	s.take(&found)
	return nil
}

// take adds the next findings in path order, and reports whether there is room for more.
func (s *search) take(found *findings) bool {
	s.report.add(&found.report)
	s.paths = append(s.paths, found.paths...)
	lines, count := found.lines, len(found.ends)
	if room := s.query.limit - s.report.shown; count > room {
		lines, count, s.report.cut = nil, room, byLimit
		if room > 0 {
			lines = found.lines[:found.ends[room-1]]
		}
	}
	s.report.shown += count
	if room := s.query.budget - s.payload.Len(); len(lines) <= room {
		s.payload.Write(lines)
	} else {
		// Only a first line is ever cut short.
		if fitting := text.Cut(string(lines), room); s.payload.Len() == 0 || strings.HasSuffix(fitting, "\n") {
			s.payload.WriteString(fitting)
		}
		s.report.cut = byBudget
	}
	return s.report.cut == notCut
}

// explain names what may have kept a search from finding anything.
func (s *search) explain(ctx context.Context, answer core.Answer, hasGlob bool) core.Answer {
	written := s.query.written
	if hasGlob && !s.globMatched {
		return answer.Note("glob matches no file, so nothing was searched; write it like *.{js,ts}, src/ or src/**/*.go")
	}
	if strings.Contains(written.text, "\n") || !written.literal && strings.Contains(written.text, `\n`) {
		answer = answer.Note("a pattern matches within one line, so a line break in it matches nothing; search for one line, with context")
	}
	if !lookalike.IsASCII(written.text) {
		answer = answer.Note("letters outside ASCII match only in UTF-8 and UTF-16 files; for another encoding put . in their place")
	}
	if !strings.ContainsFunc(written.text, func(r rune) bool { return unicode.Is(unicode.Zs, r) }) {
		return answer
	}
	loose := query{matcher: s.query.withAnySpace(), output: eachFile, limit: 1, budget: s.query.budget, documents: s.query.documents}
	again, err := s.scope.search(ctx, loose, hintTime)
	if err == nil && len(again.paths) > 0 {
		answer = answer.Note(`%s has it with another kind of space, such as U+00A0 or U+202F; \p{Zs} matches any`, again.paths[0])
	}
	return answer
}
