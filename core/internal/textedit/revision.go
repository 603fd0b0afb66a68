// Package textedit applies a client's edits to a file's text without showing or damaging the secrets in it.
//
// Edits are matched against the masked text (revision.go). replace.go turns an
// old and a new text into splices, candidates.go makes that quick for many
// edits, and nomatch.go explains an edit that matches nowhere.
package textedit

import (
	"iter"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
)

// Revision is a file that a client is editing. The client's edits match and
// change the masked text, and each secret goes back where its mask then is.
type Revision struct {
	file     *text.Editable
	redactor redact.Redactor
	// before is the masked text as it was, and text as it is now.
	before string
	text   []byte
	// kept are in order. Removed are those that an edit took out with their masks.
	kept, removed []secret
}

// secret is the real value of the mask that starts at a position in the masked text.
type secret struct {
	at    int
	value string
}

func (s secret) end() int { return s.at + len(redact.Mask) }

// New starts editing a file.
func New(file *text.Editable, redactor redact.Redactor) *Revision {
	r := &Revision{file: file, redactor: redactor}
	spans := redactor.Find(file.Text)
	shift := 0
	for _, span := range spans {
		r.kept = append(r.kept, secret{span.Start + shift, file.Text[span.Start:span.End]})
		shift += len(redact.Mask) - (span.End - span.Start)
	}
	r.before = redact.Apply(file.Text, spans)
	r.text = []byte(r.before)
	return r
}

// Text is the masked text, with the edits so far.
func (r *Revision) Text() string { return string(r.text) }

// Splice puts With in the place of a part of [Revision.Text].
type Splice struct {
	Start, End int
	With       string
}

// Splice makes changes that are in order and do not overlap, all or none, and refuses a result over limit bytes.
// A mask that a splice only repeats, at its start or its end, keeps its secret.
func (r *Revision) Splice(splices iter.Seq[Splice], limit int) error {
	// Only the text from the first splice to the last is written anew, into out.
	var out []byte
	var kept, removed []secret
	ahead, first, copied := r.kept, -1, 0
	keepUpTo := func(end int) {
		for ; len(ahead) > 0 && ahead[0].end() <= end; ahead = ahead[1:] {
			kept = append(kept, secret{ahead[0].at - copied + first + len(out), ahead[0].value})
		}
	}
	for splice := range splices {
		if len(ahead) > 0 && ahead[0].at < splice.End {
			splice = narrowed(splice, r.text, ahead)
		}
		if first < 0 {
			first, copied = splice.Start, splice.Start
		}
		keepUpTo(splice.Start)
		for ; len(ahead) > 0 && ahead[0].at < splice.End; ahead = ahead[1:] {
			if ahead[0].at < splice.Start || ahead[0].end() > splice.End {
				return refusal.New(refusal.InvalidArgument, "the edit would change a part of %s, which stands for a secret; match other text, or replace the whole of it", redact.Mask)
			}
			removed = append(removed, ahead[0])
		}
		out = append(append(out, r.text[copied:splice.Start]...), splice.With...)
		copied = splice.End
		if first+len(out) > limit {
			return TooLargeToWrite()
		}
	}
	if first < 0 {
		return nil
	}
	if first+len(out)+len(r.text)-copied > limit {
		return TooLargeToWrite()
	}
	keepUpTo(len(r.text))
	r.text, r.kept, r.removed = slices.Replace(r.text, first, copied, out...), kept, append(r.removed, removed...)
	return nil
}

// narrowed trims what a splice leaves unchanged from its two ends, without splitting a mask.
func narrowed(s Splice, text []byte, secrets []secret) Splice {
	start, end := s.Start, s.End
	for start < end && start-s.Start < len(s.With) && text[start] == s.With[start-s.Start] {
		start++
	}
	secrets = secrets[:countBefore(secrets, s.End)]
	for _, masked := range secrets {
		if masked.at < start && start < masked.end() {
			start = max(masked.at, s.Start)
		}
	}
	with := s.With[start-s.Start:]
	for start < end && s.End-end < len(with) && text[end-1] == with[len(with)-1-(s.End-end)] {
		end--
	}
	for _, masked := range secrets {
		if masked.at < end && end < masked.end() {
			end = min(masked.end(), s.End)
		}
	}
	return Splice{start, end, with[:len(with)-(s.End-end)]}
}

func countBefore(secrets []secret, place int) int {
	count, _ := slices.BinarySearchFunc(secrets, place, func(s secret, place int) int { return s.at - place })
	return count
}

// Result is the outcome of a [Revision].
type Result struct {
	// Changed is false, and the rest is empty, if the file stays as it is.
	Changed bool
	Content []byte
	// Before and After are masked, for a diff.
	Before, After string
}

// Finish puts the secrets back. It refuses edits that would bring one into view, or leave a mask in its place.
func (r *Revision) Finish() (Result, error) {
	restored, places := r.restore()
	if restored == r.file.Text {
		return Result{}, nil
	}
	if err := r.checkMasks(restored, r.removed); err != nil {
		return Result{}, err
	}
	redactor := r.redactor
	masked := redactor.Find(restored)
	if !covers(masked, places) {
		return Result{}, refusal.New(refusal.Denied, "the edit would bring the secret behind %s into view, by changing the text that marks it as one; "+
			"leave that text as it is, or replace the secret with it", redact.Mask)
	}
	content, err := r.file.Encode(restored)
	return Result{true, content, r.before, redact.Apply(restored, masked)}, err
}

// restore returns the text with its secrets, and where they lie in it.
func (r *Revision) restore() (restored string, places []redact.Span) {
	var out strings.Builder
	out.Grow(len(r.text))
	copied := 0
	for _, s := range r.kept {
		out.Write(r.text[copied:s.at])
		places = append(places, redact.Span{Start: out.Len(), End: out.Len() + len(s.value)})
		out.WriteString(s.value)
		copied = s.end()
	}
	out.Write(r.text[copied:])
	return out.String(), places
}

// covers reports whether each of the inner spans lies in one of the outer.
func covers(outer, inner []redact.Span) bool {
	for _, span := range inner {
		for len(outer) > 0 && outer[0].End < span.End {
			outer = outer[1:]
		}
		if len(outer) == 0 || outer[0].Start > span.Start {
			return false
		}
	}
	return true
}

// CheckOverwrite refuses to replace the whole file with a text that has a mask in the place of one of its secrets.
func CheckOverwrite(file *text.Editable, redactor redact.Redactor, with string) error {
	r := New(file, redactor)
	return r.checkMasks(with, r.kept)
}

// checkMasks refuses a text that has gained a mask and lost one of these secrets.
func (r *Revision) checkMasks(after string, secrets []secret) error {
	if len(secrets) == 0 || strings.Count(after, redact.Mask) <= strings.Count(r.file.Text, redact.Mask) {
		return nil
	}
	if slices.ContainsFunc(secrets, func(s secret) bool { return !strings.Contains(after, s.value) }) {
		return refusal.New(refusal.InvalidArgument, "%s stands for a secret in this file, which writing it would destroy; use edit_file, with one edit for each side of it", redact.Mask)
	}
	return nil
}
