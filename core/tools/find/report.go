package find

import (
	"context"
	"errors"
	"fmt"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/ports"
)

// cut says what ended an answer early.
type cut uint8

const (
	notCut cut = iota
	byLimit
	byBudget
	byTime
)

// tally counts paths, and keeps the first few.
type tally struct {
	count int
	first [3]project.Path
}

func (t *tally) add(path project.Path) {
	if t.count < len(t.first) {
		t.first[t.count] = path
	}
	t.count++
}

func (t *tally) named() []project.Path { return t.first[:min(t.count, len(t.first))] }

func (t *tally) merge(later *tally) {
	for _, path := range later.named() {
		t.add(path)
	}
	t.count += later.count - len(later.named())
}

func (t *tally) String() string {
	names := text.FirstFew(t.named(), len(t.first))
	if more := t.count - len(t.first); more > 0 {
		return fmt.Sprintf("%s and %d more", names, more)
	}
	return names
}

// report is what an answer must say besides its lines.
type report struct {
	shown int
	cut   cut

	// documents were not looked into, and scans have pages without text.
	documents, scans tally
	// readsDocuments says that the client could have them searched.
	readsDocuments bool

	ignored, links, skipped tally
	// binaries and crOnly count files, the second those whose lines end in CR alone. invalidUTF8 counts lines.
	binaries, crOnly, invalidUTF8 int
	// why is the cause of the first skip.
	why error
	// exhausted says that something was skipped for want of descriptors.
	exhausted bool
}

func (r *report) skip(path project.Path, why error) {
	if r.skipped.count == 0 {
		r.why = why
	}
	r.skipped.add(path)
	r.exhausted = r.exhausted || errors.Is(why, ports.ErrTooManyOpen)
}

// add takes in the counts of a later part of the walk.
func (r *report) add(later *report) {
	if r.skipped.count == 0 {
		r.why = later.why
	}
	r.ignored.merge(&later.ignored)
	r.links.merge(&later.links)
	r.skipped.merge(&later.skipped)
	r.documents.merge(&later.documents)
	r.scans.merge(&later.scans)
	r.binaries += later.binaries
	r.invalidUTF8 += later.invalidUTF8
	r.crOnly += later.crOnly
	r.exhausted = r.exhausted || later.exhausted
}

// finish takes the error that ended the work. Running out of time is no failure: the answer has what was found.
func (r *report) finish(err error) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if r.cut == notCut {
		r.cut = byTime
	}
	return nil
}

// isEmpty reports whether the work came to its end and found nothing.
func (r *report) isEmpty() bool { return r.shown == 0 && r.cut == notCut }

// annotate adds the notes to an answer that lists things, which is "files" or "lines".
func (r *report) annotate(answer core.Answer, things string) core.Answer {
	switch {
	case r.cut == byLimit:
		answer = answer.Note("these are the first %d %s, and there are more; narrow the pattern or path, or raise limit", r.shown, things)
	case r.cut == byBudget:
		answer = answer.Note("the answer was cut at limits.answer_bytes, and there are more %s; narrow the pattern or path", things)
	case r.cut == byTime:
		answer = answer.Note("the time ran out before everything was looked at, so there may be more %s; narrow the path, or simplify the pattern", things)
	case r.shown == 0:
		answer = answer.Note("no %s match", things)
	}
	return r.omissions(answer, "include_ignored takes them in")
}

// omissions says what was passed over. The advice is how to reach what is ignored.
func (r *report) omissions(answer core.Answer, advice string) core.Answer {
	if r.ignored.count > 0 {
		answer = answer.Note("left out by .gitignore: %s; %s", &r.ignored, advice)
	}
	if r.links.count > 0 {
		answer = answer.Note("links, which are not followed: %s; file_info gives the path to use", &r.links)
	}
	if r.documents.count > 0 {
		note := fmt.Sprintf("documents that were not searched: %d (%s)", r.documents.count, &r.documents)
		if r.readsDocuments {
			note += "; search_text looks into them with documents: true"
		}
		answer = answer.With("note", note)
	}
	if r.scans.count > 0 {
		answer = answer.Note("documents with pages that have no text to search, such as scans: %s; read_document shows them with image: true", &r.scans)
	}
	if r.binaries > 0 && r.isEmpty() {
		answer = answer.Note("binary files, which are not searched: %d", r.binaries)
	}
	if r.invalidUTF8 > 0 {
		answer = answer.Note("some lines are not valid UTF-8, so some bytes show as U+FFFD; use read_file with encoding before relying on them")
	}
	if r.crOnly > 0 {
		answer = answer.Note(`files that end their lines with CR alone, and so count as one line each: %d; match \r in place of ^ and $`, r.crOnly)
	}
	if r.skipped.count > 0 {
		answer = answer.Note("entries skipped, wholly or in part: %d; the first is %s (%s)", r.skipped.count, r.skipped.first[0], refusal.From(r.why).Message)
	}
	return answer
}
