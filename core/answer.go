package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/refusal"
)

// Answer is what a tool returns: a payload, then facts. The zero value is an empty answer.
type Answer struct {
	Payload []Block
	// Facts become "key: value" lines. They hold what a later call needs, and notes.
	Facts []refusal.Fact
}

// Block is text, or an image if MediaType is set.
type Block struct {
	Text      string
	Image     []byte
	MediaType string

	verbatim bool
}

// Text is an answer with one block of text.
func Text(payload string) Answer { return Answer{Payload: []Block{{Text: payload}}} }

// With returns the answer with one more fact.
func (a Answer) With(key, value string) Answer {
	a.Facts = append(slices.Clip(a.Facts), refusal.Fact{Key: key, Value: value})
	return a
}

// Note returns the answer with one more fact named "note".
func (a Answer) Note(format string, args ...any) Answer {
	return a.With("note", fmt.Sprintf(format, args...))
}

// Notes returns the answer with a fact named "note" for each of these.
func (a Answer) Notes(notes []string) Answer {
	for _, note := range notes {
		a = a.With("note", note)
	}
	return a
}

// fact returns the last fact of that name, or "".
func (a Answer) fact(key string) string {
	for _, fact := range slices.Backward(a.Facts) {
		if fact.Key == key {
			return fact.Value
		}
	}
	return ""
}

// Lines collects a payload line by line, within a budget.
type Lines struct {
	// Budget is the most bytes that the payload may have.
	Budget int
	text   strings.Builder
}

// Add appends the parts and a newline, or reports false if they do not fit.
// A first line always goes in, so that paging advances.
func (l *Lines) Add(parts ...string) bool {
	size := l.text.Len() + 1
	for _, part := range parts {
		size += len(part)
	}
	if size > l.Budget && l.text.Len() > 0 {
		return false
	}
	for _, part := range parts {
		l.text.WriteString(part)
	}
	l.text.WriteByte('\n')
	return true
}

// Answer returns the lines as a payload.
func (l *Lines) Answer() Answer { return Text(l.text.String()) }
