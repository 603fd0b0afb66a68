package find

import (
	"cmp"
	"context"
	"iter"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/internal/editing"
	"github.com/hostkeep/hostkeep/core/internal/lookalike"
	"github.com/hostkeep/hostkeep/core/internal/textedit"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
)

type replaceArgs struct {
	Pattern    string `arg:"pattern,required" help:"RE2 regular expression, within one line."`
	With       string `arg:"with,required" help:"$1 is a group, $$ a dollar."`
	Path       string `arg:"path" help:"File or folder."`
	Glob       string `arg:"glob"`
	Literal    bool   `arg:"literal" help:"Both are plain text."`
	IgnoreCase bool   `arg:"ignore_case"`
	DryRun     bool   `arg:"dry_run" help:"Only show the diff."`
}

// replaceText finds the files first, while other changes go on, and reads them again once the project is locked.
func (f *finder) replaceText(ctx context.Context, call *core.Call, args replaceArgs) (core.Fill, error) {
	matcher, err := newMatcher(patternArgs{args.Pattern, args.Literal, args.IgnoreCase}, call.Redactor())
	if err != nil {
		return nil, err
	}
	template, err := parseTemplate(args, matcher.engine)
	if err != nil {
		return nil, err
	}
	scope, err := f.open(call, args.Path, "glob", cmp.Or(args.Glob, "*"), false)
	if err != nil {
		return nil, err
	}
	defer scope.place.Close()
	s, err := scope.search(ctx, query{matcher: matcher, output: eachFile, limit: change.MaxSteps, budget: math.MaxInt}, timeLimit)
	switch {
	case err != nil:
		return nil, err
	case s.report.cut == byTime:
		return nil, refusal.New(refusal.Timeout,
			"the time ran out before every file was looked at, so nothing was replaced; narrow the path or the glob")
	case s.report.cut != notCut:
		return nil, refusal.New(refusal.TooLarge, "more than %d files match; narrow the path or the glob", change.MaxSteps)
	}
	notes := s.report.omissions(core.Answer{}, "name one as path to replace there too")
	if s.report.isEmpty() {
		refused := refusal.New(refusal.NoMatch, "no line matches, so nothing was replaced; try the pattern with search_text")
		refused.Facts = s.explain(ctx, notes, args.Glob != "").Facts
		return nil, refused
	}
	return func(plan *change.Plan) (core.Answer, error) {
		r := replacement{Session: &editing.Session{Call: call, Plan: plan, DryRun: args.DryRun}, matcher: matcher, template: template}
		for _, path := range s.paths {
			if err := r.file(ctx, path); err != nil {
				return core.Answer{}, editing.Reword(err, "nothing was replaced, because of the match in %s (a glob can leave it out): ", path)
			}
		}
		if r.files == 0 {
			r.Note("the replacement leaves every file as it is")
		}
		if r.accented > 0 {
			r.Note("matches that were left, since the last letter has an accent that is stored apart from it: %d", r.accented)
		}
		answer := r.Answer().With("files", strconv.Itoa(r.files)).With("matches", strconv.Itoa(r.matches))
		answer.Facts = append(answer.Facts, notes.Facts...)
		return answer, nil
	}, nil
}

// parseTemplate returns with as [regexp.Regexp.ExpandString] takes it. Left to itself, that
// would take $1x for a group named 1x, and put nothing for it or for any other $name.
func parseTemplate(args replaceArgs, engine *regexp.Regexp) (template string, err error) {
	if args.Literal {
		return strings.ReplaceAll(args.With, "$", "$$"), nil
	}
	return regexp.MustCompile(`\$(\$|\d+|\{\w+\}|\w*)`).ReplaceAllStringFunc(args.With, func(reference string) string {
		name := strings.Trim(reference, "${}")
		number, notNumber := strconv.Atoi(name)
		switch {
		case name == "":
			return "$$"
		case notNumber == nil && number <= engine.NumSubexp():
			return "${" + strconv.Itoa(number) + "}"
		case engine.SubexpIndex(name) >= 0:
			return "${" + name + "}"
		}
		err = refusal.New(refusal.InvalidArgument,
			"with has %.40s, but the pattern has no such group; write $$ for a dollar sign, or set literal", reference)
		return ""
	}), err
}

// replacement plans one file after another.
type replacement struct {
	*editing.Session
	matcher        *matcher
	template       string
	files, matches int
	// accented counts the matches that were left because they end inside a decomposed letter.
	accented int

	// notUTF8 says that the file at hand is not UTF-8, and fault why its matches cannot be replaced.
	notUTF8 bool
	fault   error
}

func (r *replacement) file(ctx context.Context, path project.Path) error {
	target, err := r.Plan.File(path, true)
	if err != nil {
		return err
	}
	file, err := r.Load(target, "")
	if err != nil {
		return err
	}
	r.notUTF8 = file.Foreign()
	if r.notUTF8 && !lookalike.IsASCII(r.template) {
		return refusal.New(refusal.NotText, "the file is not UTF-8, so text beyond ASCII needs edit_file with its encoding")
	}
	edited := textedit.New(file, r.Call.Redactor())
	err = edited.Splice(r.splices(ctx, edited.Text()), r.TextBytes())
	if err := cmp.Or(r.fault, err, ctx.Err()); err != nil {
		return err
	}
	revised, err := edited.Finish()
	if err != nil || !revised.Changed {
		return err
	}
	r.files++
	r.Did("edit %s", target.Path)
	r.ShowDiff(target.Path, revised)
	return r.Put(target, revised.Content)
}

// splices yields the replacement of each match in a masked text. A line break in one follows the line's own end.
func (r *replacement) splices(ctx context.Context, masked string) iter.Seq[textedit.Splice] {
	return func(yield func(textedit.Splice) bool) {
		cursor, crlf := r.matcher.prefilter.Cursor(), strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		cursor.Start([]byte(masked))
		for from := 0; from < len(masked) && ctx.Err() == nil; {
			at := cursor.Next(from)
			if at == len(masked) {
				return
			}
			start := from + strings.LastIndexByte(masked[from:at], '\n') + 1
			line, _, ended := strings.Cut(masked[start:], "\n")
			from = start + len(line) + 1
			line, usesCRLF := strings.CutSuffix(line, "\r")
			usesCRLF = usesCRLF || !ended && strings.HasSuffix(masked[:start], "\r\n")
			for _, span := range r.matcher.engine.FindAllStringSubmatchIndex(line, -1) {
				if r.notUTF8 && (mayCutLetter(line, span[0]) || mayCutLetter(line, span[1])) {
					r.fault = refusal.New(refusal.NotText,
						"the file is not UTF-8, and a match may be part of a two-byte letter; use edit_file with its encoding")
					return
				}
				if cutsAccent(line, span[1]) {
					r.accented++
					continue
				}
				with := string(r.matcher.engine.ExpandString(nil, r.template, line, span))
				if usesCRLF {
					with = crlf.Replace(with)
				}
				r.matches++
				if !yield(textedit.Splice{Start: start + span[0], End: start + span[1], With: with}) {
					return
				}
			}
		}
	}
}
