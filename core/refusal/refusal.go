// Package refusal is the vocabulary in which Hostkeep says no.
package refusal

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Code is the stable first word of a refusal, and its outcome in the journal.
type Code string

// The codes. docs/tools.md says when each is given.
const (
	InvalidArgument    Code = "invalid_argument"
	InvalidPath        Code = "invalid_path"
	UnknownProject     Code = "unknown_project"
	Unavailable        Code = "unavailable"
	NotFound           Code = "not_found"
	Exists             Code = "exists"
	NotAFile           Code = "not_a_file"
	NotText            Code = "not_text"
	LinkRefused        Code = "link_refused"
	ReadOnly           Code = "read_only"
	Protected          Code = "protected"
	Hidden             Code = "hidden"
	NoMatch            Code = "no_match"
	Ambiguous          Code = "ambiguous"
	Conflict           Code = "conflict"
	TooLarge           Code = "too_large"
	Timeout            Code = "timeout"
	Busy               Code = "busy"
	ApprovalRequired   Code = "approval_required"
	Denied             Code = "denied"
	JournalUnavailable Code = "journal_unavailable"
	AddressRefused     Code = "address_refused"
	Failed             Code = "failed"
)

// Error is a refusal, worded for the client.
type Error struct {
	Code Code
	// Message says what happened and what to do.
	Message string
	Facts   []Fact

	// format and args are what New was given, for [Error.ForOwner].
	format string
	args   []any
}

// Fact is a "key: value" line that a later call needs.
type Fact struct{ Key, Value string }

// New words a refusal. By convention the format reads "what happened; what to do".
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), format: format, args: args}
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

// With returns the refusal with one more fact.
func (e *Error) With(key, value string) *Error {
	extended := *e
	extended.Facts = append(slices.Clip(e.Facts), Fact{key, value})
	return &extended
}

// WithPrefix returns the refusal with words before its message, such as the step of a call in which it arose.
func (e *Error) WithPrefix(format string, args ...any) *Error {
	extended := *e
	extended.Message = fmt.Sprintf(format, args...) + e.Message
	if e.format != "" {
		extended.format, extended.args = format+e.format, slices.Concat(args, e.args)
	}
	return &extended
}

// Is reports whether err is a refusal with one of the codes.
func Is(err error, codes ...Code) bool {
	refused, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(codes, refused.Code)
}

// From turns any error into what a client may be told. Of an unforeseen error
// only the innermost cause is kept, since the layers around it name paths on
// the machine.
func From(err error) *Error {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return New(Timeout, "the call ran out of time; ask for less")
	case errors.Is(err, context.Canceled):
		return New(Failed, "the call was cancelled")
	}
	return New(Failed, "%v; if it happens again, tell the owner", innermost(err))
}

func innermost(err error) error {
	for {
		inner := errors.Unwrap(err)
		if joined, ok := err.(interface{ Unwrap() []error }); ok && len(joined.Unwrap()) > 0 {
			inner = joined.Unwrap()[0]
		}
		if inner == nil {
			return err
		}
		err = inner
	}
}
