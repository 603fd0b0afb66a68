package textedit

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hostkeep/hostkeep/core/refusal"
)

// Edit puts New in the place of Old, which must occur once unless All is set.
// Line feeds in an Old without carriage returns match either line end, and New's
// then follow the place where it goes. No byte outside a match changes.
type Edit struct {
	Old string `arg:"old,required" help:"Exact text; must occur once."`
	New string `arg:"new,required"`
	All bool   `arg:"all" help:"Replace every occurrence."`
}

// Replace makes the edits in order, each in the text that those before it left,
// and refuses a result over limit bytes. It says how many it made.
func (r *Revision) Replace(ctx context.Context, edits []Edit, limit int) (made int, err error) {
	foreign := r.file.Foreign()
	for batch := len(edits); made < len(edits); batch *= 2 {
		var near candidates
		near, batch = findCandidates(r.text, edits[made:min(made+batch, len(edits))])
		for _, edit := range edits[made : made+batch] {
			if err := cmp.Or(ctx.Err(), edit.check(foreign)); err != nil {
				return made, err
			}
			splices, err := r.find(edit, near)
			if err != nil {
				return made, err
			}
			near = near.after(splices)
			if err := r.Splice(splices, limit); err != nil {
				return made, err
			}
			made++
			if batch > fewEdits && near.coverTooMuch(r.text) {
				break
			}
		}
	}
	return made, nil
}

func (e Edit) check(foreign bool) error {
	switch {
	case e.Old == "":
		return refusal.New(refusal.InvalidArgument, "old is empty; quote the text to replace, or use write_file for a whole file")
	case foreign && strings.ContainsFunc(e.Old+e.New, func(r rune) bool { return r >= utf8.RuneSelf }):
		return refusal.New(refusal.NotText, "the file is not UTF-8, so text beyond ASCII needs the encoding argument, such as windows-1252")
	}
	return nil
}

// find returns what an edit would do, unless it matches nowhere or too often.
func (r *Revision) find(edit Edit, near candidates) (iter.Seq[Splice], error) {
	var found []Splice
	for splice := range r.matches(edit, near, 1) {
		if edit.All {
			return r.matches(edit, near, len(edit.Old)), nil
		} else if len(found) > 0 {
			return nil, ambiguous(string(edit.searched(r.text)), edit.Old)
		}
		found = append(found, splice)
	}
	if len(found) == 0 {
		return nil, noMatch(string(edit.searched(r.text)), edit.Old)
	}
	return slices.Values(found), nil
}

// adapts reports whether line feeds in Old match either line end.
func (e Edit) adapts() bool { return !strings.Contains(e.Old, "\r") }

// searched is the text that Old is looked for in.
func (e Edit) searched(text []byte) []byte {
	if e.adapts() && bytes.Contains(text, []byte("\r\n")) {
		return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	return text
}

// matches yields what the edit would do at each match. The next may start stride bytes after one.
func (r *Revision) matches(edit Edit, near candidates, stride int) iter.Seq[Splice] {
	old := []byte(edit.Old)
	withCRLF := strings.ReplaceAll(strings.ReplaceAll(edit.New, "\r\n", "\n"), "\n", "\r\n")
	followsEnds := edit.adapts() && withCRLF != edit.New
	return func(yield func(Splice) bool) {
		ends := lineEnds{content: r.text}
		// With CRLF a match can be twice as long as old.
		for window := range near.windows(r.text, 2*len(old)) {
			plain := edit.searched(r.text[window.Start:window.End])
			paired := len(plain) < window.End-window.Start
			ends.at = window.Start
			for at := bytes.Index(plain, old); at >= 0; at = bytes.Index(plain, old) {
				ends.advance(at, paired)
				splice := Splice{Start: ends.at, With: edit.New}
				if followsEnds && ends.isCRLF() {
					splice.With = withCRLF
				}
				past := ends
				past.advance(len(old), paired)
				splice.End = past.at
				if !yield(splice) {
					return
				}
				ends.advance(stride, paired)
				plain = plain[at+stride:]
			}
		}
	}
}

// TooLargeToWrite is the refusal of a file past the limit on writes.
func TooLargeToWrite() error {
	return refusal.New(refusal.TooLarge, "the file would be larger than limits.write_bytes allows; split it, or ask the owner to raise that setting")
}

// lineEnds follows a position in the real content while the search runs on a copy with plain line feeds.
type lineEnds struct {
	content []byte
	at      int
	// crlf holds until lineEnd, so that many matches in one long line look for its end once.
	crlf    bool
	lineEnd int
}

// advance moves on by count bytes of the copy.
func (l *lineEnds) advance(count int, pairsCountOnce bool) {
	for pairsCountOnce {
		pair := bytes.Index(l.content[l.at:min(l.at+count+1, len(l.content))], []byte("\r\n"))
		if pair < 0 {
			break
		}
		l.at, count = l.at+pair+2, count-pair-1
	}
	l.at += count
}

// isCRLF reports how the current line ends, or the line before if it is the last and has no end.
func (l *lineEnds) isCRLF() bool {
	if l.at >= l.lineEnd {
		found := bytes.IndexByte(l.content[l.at:], '\n')
		feed := l.at + found
		l.lineEnd = feed + 1
		if found < 0 {
			feed, l.lineEnd = bytes.LastIndexByte(l.content, '\n'), len(l.content)
		}
		l.crlf = feed > 0 && l.content[feed-1] == '\r'
	}
	return l.crlf
}

// ambiguous is the refusal of an old text that matches more than once.
func ambiguous(content, old string) error {
	const listed = 10
	var lines []string
	for from, line := 0, 1; len(lines) <= listed; {
		at := strings.Index(content[from:], old)
		if at < 0 {
			break
		}
		lines = append(lines, strconv.Itoa(line+strings.Count(content[from:from+at], "\n")))
		line += strings.Count(content[from:from+at+1], "\n")
		from += at + 1
	}
	if len(lines) > listed {
		lines[listed] = "more"
	}
	return refusal.New(refusal.Ambiguous, "the old text matches at lines %s; add a neighbouring line so that it matches once, or pass all: true", strings.Join(lines, ", "))
}
