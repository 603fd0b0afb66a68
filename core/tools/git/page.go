package git

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/safegit"
	"github.com/hostkeep/hostkeep/internal/core/text"
)

const (
	// readAheadBytes is how much of a long text is kept for its next pages.
	readAheadBytes = 16 << 20
	lineCutNote    = "this line is longer than limits.answer_bytes and was cut"
)

// A producer writes a text from its start. It stops at the writer's first error.
type producer func(io.Writer) error

func copying(from io.Reader) producer {
	return func(w io.Writer) error {
		_, err := io.Copy(w, from)
		return err
	}
}

// masked has produce write through masking to plain, or straight to plain if the project shows its secrets.
func (r *repo) masked(masking io.WriteCloser, plain io.Writer, produce producer) error {
	if r.call.Redactor().IsOff() {
		return produce(plain)
	}
	if err := produce(masking); err != nil {
		return err
	}
	return masking.Close()
}

// page answers with as much of a text as fits, masked, from the line at offset on. With a key,
// which must change whenever the text does, the later pages of a long text take no new run of git.
func (r *repo) page(key string, offset int, produce producer) (core.Answer, error) {
	offset = max(offset, 1)
	part, err := r.readPart(key, offset, produce)
	if err != nil {
		return core.Answer{}, err
	}
	budget := r.call.Limits.AnswerBytes
	raw := part.text[:min(len(part.text), budget+utf8.UTFMax)]
	valid := text.Valid(raw)
	payload := text.Cut(valid, budget)
	answer := core.Answer{Payload: []core.Block{core.Verbatim(payload)}}
	if part.goesOn || len(raw) < len(part.text) || len(payload) < len(valid) {
		answer = answer.With("next_offset", strconv.Itoa(offset+max(strings.Count(payload, "\n"), 1)))
		if !strings.HasSuffix(payload, "\n") {
			r.note(lineCutNote)
		}
	}
	if payload == "" && offset > 1 {
		r.note("there are fewer than %d lines", offset)
	}
	if !utf8.ValidString(text.Cut(raw, budget)) {
		r.note("some bytes are not valid UTF-8 and show as U+FFFD; git_show with path and encoding reads such a file")
	}
	return answer, nil
}

// textPart is a masked text from one of its lines on.
type textPart struct {
	key  string
	line int
	text string
	// goesOn says that the whole text has more after this.
	goesOn bool
}

// from moves on to a later line, and reports whether the part has a whole page there.
func (t textPart) from(line, pageBytes int) (textPart, bool) {
	for ; t.line < line && t.text != ""; t.line++ {
		_, t.text, _ = strings.Cut(t.text, "\n")
	}
	return t, t.line == line && (!t.goesOn || len(t.text) > pageBytes)
}

// readPart returns at least a page. It reads ahead only from the second page on, since most clients stop at the first.
func (r *repo) readPart(key string, line int, produce producer) (textPart, error) {
	pageBytes := r.call.Limits.AnswerBytes
	read := func(limit int) (textPart, error) {
		kept := safegit.Buffer{SkipLines: line - 1, Limit: limit}
		err := r.masked(r.starter.Redact(&kept), &kept, produce)
		if errors.Is(err, safegit.ErrFull) {
			return textPart{key, line, kept.String(), true}, nil
		}
		return textPart{key, line, kept.String(), false}, err
	}
	if key == "" || line == 1 {
		return read(pageBytes)
	}
	key = digestOf(key, r.CommonDir.Path(), r.call.Redactor().IsOff())
	var part textPart
	var enough bool
	if ahead := r.readAhead.Load(); ahead != nil && ahead.key == key {
		part, enough = ahead.from(line, pageBytes)
	}
	if !enough {
		var err error
		part, err = read(max(pageBytes, readAheadBytes))
		if err = cmp.Or(err, r.CheckUnmoved()); err != nil {
			return textPart{}, err
		}
	}
	if len(part.text) > pageBytes {
		r.readAhead.Store(&part)
	} else {
		r.readAhead.Store(nil) // This is the last page.
	}
	return part, nil
}

// digestOf is equal only for equal values, which must hold no pointer. The names of their types and fields count too.
func digestOf(values ...any) string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%#v", values)
	return hex.EncodeToString(digest.Sum(nil))
}
