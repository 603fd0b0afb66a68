package git

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/internal/lib/text"
)

var errFull = errors.New("no room for more output")

// window keeps what is written after some lines, and stops the writer once it has more than room.
type window struct {
	skip, room int
	kept       strings.Builder
}

func (w *window) Write(p []byte) (int, error) {
	rest := p
	for w.skip > 0 {
		var ended bool
		if _, rest, ended = bytes.Cut(rest, []byte{'\n'}); !ended {
			return len(p), nil
		}
		w.skip--
	}
	w.kept.Write(rest)
	if w.kept.Len() > w.room {
		return len(p), errFull
	}
	return len(p), nil
}

const (
	// readAheadBytes is how much of a long text is kept for its next pages.
	readAheadBytes = 16 << 20
	lineCutNote    = "this line is longer than limits.answer_bytes and was cut"
)

// digestOf is equal only for equal values, which must hold no pointer.
func digestOf(values ...any) string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%#v", values)
	return hex.EncodeToString(digest.Sum(nil))
}

// stretch is masked text from one of its lines on.
type stretch struct {
	// key names all that the text depends on, so it is never out of date.
	key  string
	line int
	text string
	// cut says that the text goes on.
	cut bool
}

// from moves on to a later line, and reports whether the stretch has a whole page there.
func (t stretch) from(line, budget int) (stretch, bool) {
	for ; t.line < line && t.text != ""; t.line++ {
		_, t.text, _ = strings.Cut(t.text, "\n")
	}
	return t, t.line == line && (!t.cut || len(t.text) > budget)
}

// read returns a page or more of what produce writes. From the second page of a text that has a key on, it reads ahead.
func (s *session) read(key string, offset int, produce func(io.Writer) error) (stretch, error) {
	budget := s.call.Limits.AnswerBytes
	shown := window{skip: offset - 1, room: budget}
	if key != "" && offset > 1 {
		key = digestOf(key, s.repository.common, s.call.Redactor().IsOff())
		if kept := s.ahead.Load(); kept != nil && kept.key == key {
			if page, enough := kept.from(offset, budget); enough {
				return s.keep(page), nil
			}
		}
		shown.room = max(budget, readAheadBytes)
	}
	err := s.masked(s.Starter.Redact(&shown), &shown, produce)
	if err != nil && !errors.Is(err, errFull) {
		return stretch{}, err
	}
	page := stretch{key, offset, shown.kept.String(), err != nil}
	if key != "" && offset > 1 {
		return s.keep(page), s.repository.checkUnmoved()
	}
	return page, nil
}

// keep holds on to a stretch until its last page has been asked for, or another text's.
func (s *session) keep(page stretch) stretch {
	if len(page.text) > s.call.Limits.AnswerBytes {
		s.ahead.Store(&page)
	} else {
		s.ahead.Store(nil)
	}
	return page
}

// page answers with as much of what produce writes as fits, from the line at offset on.
func (s *session) page(key string, offset int, produce func(io.Writer) error) (core.Answer, error) {
	offset = max(offset, 1)
	page, err := s.read(key, offset, produce)
	if err != nil {
		return core.Answer{}, err
	}
	budget := s.call.Limits.AnswerBytes
	raw := page.text[:min(len(page.text), budget+utf8.UTFMax)]
	valid := text.Valid(raw)
	payload := text.Cut(valid, budget)
	answer := core.Answer{Payload: []core.Block{core.Verbatim(payload)}}
	if page.cut || len(raw) < len(page.text) || len(payload) < len(valid) {
		answer = answer.With("next_offset", strconv.Itoa(offset+max(strings.Count(payload, "\n"), 1)))
		if !strings.HasSuffix(payload, "\n") {
			s.note(lineCutNote)
		}
	}
	if payload == "" && offset > 1 {
		s.note("there are fewer than %d lines", offset)
	}
	if !utf8.ValidString(text.Cut(raw, budget)) {
		s.note("some bytes are not valid UTF-8 and show as U+FFFD; git_show with path and encoding reads such a file")
	}
	return answer, nil
}

// masked has produce write to the masking writer, or straight to plain if the project shows its secrets.
func (s *session) masked(masking io.WriteCloser, plain io.Writer, produce func(io.Writer) error) error {
	if s.call.Redactor().IsOff() {
		return produce(plain)
	}
	if err := produce(masking); err != nil {
		return err
	}
	return masking.Close()
}

func (s *session) pageOf(offset int, text string) (core.Answer, error) {
	return s.page("", offset, func(w io.Writer) error {
		_, err := io.Copy(w, strings.NewReader(text))
		return err
	})
}
