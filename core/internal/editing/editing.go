// Package editing is what the tools that change text have in common: loading a
// file from a plan within the limits, putting it back, and gathering the answer.
package editing

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/internal/textedit"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
)

// newFileMode is narrowed by the owner's umask.
const newFileMode fs.FileMode = 0o666

// Session is one call's work on a plan. With DryRun, the plan is filled in and then discarded.
type Session struct {
	Call   *core.Call
	Plan   *change.Plan
	DryRun bool
	// SHA256 is that of the file that was last put.
	SHA256 string

	// done has a few words for each step that changed something.
	done  []string
	notes []string
	// shown is the payload, and cut says that it is full.
	shown strings.Builder
	cut   bool
}

// Load reads a file's text as the plan so far leaves it.
func (s *Session) Load(target *change.Target, encoding string) (*text.Editable, error) {
	// A file somewhat over the limit is loaded, since an edit may bring it back under.
	if target.Size > 2*int64(s.Call.Limits.WriteBytes) {
		return nil, textedit.TooLargeToWrite()
	}
	raw, err := target.Read()
	if err != nil {
		return nil, err
	}
	return text.Decode(raw, encoding)
}

// TextBytes bounds a text while it is edited. That is loose, since a text can be
// longer in UTF-8 than in the file's own encoding. Put has the exact check.
func (s *Session) TextBytes() int {
	const mostGrowth = 3
	return mostGrowth * s.Call.Limits.WriteBytes
}

// Put plans a file's new bytes.
func (s *Session) Put(target *change.Target, data []byte) error {
	if len(data) > s.Call.Limits.WriteBytes {
		return textedit.TooLargeToWrite()
	}
	content := change.Bytes(data)
	s.SHA256 = content.SHA256
	return target.Put(content, newFileMode)
}

// Did adds a few words to the change's summary.
func (s *Session) Did(format string, args ...any) {
	s.done = append(s.done, fmt.Sprintf(format, args...))
}

// Note adds a remark to the answer.
func (s *Session) Note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

// ShowDone adds the words of the last call of Did to the payload.
func (s *Session) ShowDone() { s.show(s.done[len(s.done)-1] + "\n") }

// ShowDiff adds a file's diff to the payload, as far as that has room.
func (s *Session) ShowDiff(path project.Path, revised textedit.Result) {
	if revised.Before == revised.After {
		s.Note("only a secret differs in %s, so there is no diff", path)
	} else if !s.cut {
		s.show(text.Diff(path.String(), revised.Before, revised.After))
	}
}

func (s *Session) show(lines string) {
	if s.cut {
		return
	}
	fitting := text.Cut(lines, s.Call.Limits.AnswerBytes-s.shown.Len())
	s.shown.WriteString(fitting)
	s.cut = len(fitting) < len(lines)
}

// Answer sets the plan's summary, discards a dry run's plan, and returns the payload with the notes.
func (s *Session) Answer() (answer core.Answer) {
	const named = 3
	s.Plan.Summary = text.FirstFew(s.done, named)
	if s.shown.Len() > 0 {
		answer = core.Text(s.shown.String())
	}
	if s.DryRun {
		s.Plan.Discard()
		answer = answer.Note("dry run: nothing was changed")
	}
	if s.cut {
		answer = answer.Note("only the start of the diff is shown")
	}
	return answer.Notes(s.notes)
}

// Reword puts words before a refusal's message, to say which part of a call it is about.
// Any other error stays as it is, for the owner's log.
func Reword(err error, format string, args ...any) error {
	refused, isRefusal := errors.AsType[*refusal.Error](err)
	if !isRefusal {
		return err
	}
	return refused.WithPrefix(format, args...)
}
