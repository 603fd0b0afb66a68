package refusal

import (
	"fmt"
	"strconv"
	"strings"
)

// ForOwner rewords the refusal for the owner. It keeps what happened and, of the advice, only what
// the owner can do, since the rest names tools and arguments. It is empty if what happened speaks of the owner.
//
// The parts are found in the format that [New] was given, never in its arguments,
// so that a file's name or a program's output cannot pass for advice.
func (e *Error) ForOwner() string {
	format := firstLine(e.format)
	cause, advice, _ := strings.Cut(format, "; ")
	if cause == "" || cause == "%s" {
		// The words were stored or passed on, so no advice in them can be told from a name.
		happened, _, _ := strings.Cut(e.Message, "; ")
		return quoteSentences(firstLine(happened))
	}
	if strings.Contains(cause, "the owner") {
		return ""
	}
	for _, lead := range []string{"ask the owner to ", "the owner can ", "the owner must "} {
		if _, remedy, found := strings.Cut(advice, lead); found {
			beforeRemedy := e.fill(strings.TrimSuffix(format, remedy))
			return e.fill(cause) + ". You can " + strings.TrimPrefix(e.fill(format), beforeRemedy)
		}
	}
	return e.fill(cause)
}

// fill formats a leading part of the refusal's format, with the arguments that this part uses.
func (e *Error) fill(part string) string {
	verbs := strings.Count(strings.ReplaceAll(part, "%%", ""), "%")
	args := make([]any, min(verbs, len(e.args)))
	for i := range args {
		args[i] = argument{e.args[i]}
	}
	return fmt.Sprintf(part, args...)
}

// argument formats a value as one line that cannot pass for a sentence of Hostkeep's.
type argument struct{ value any }

func (a argument) Format(out fmt.State, verb rune) {
	shown := fmt.Sprintf(fmt.FormatString(out, verb), a.value)
	if verb != 'q' {
		shown = quoteSentences(firstLine(shown))
	}
	fmt.Fprint(out, shown)
}

// quoteSentences quotes a value in which a sentence seems to end, so that what follows does not read as Hostkeep's words.
func quoteSentences(value string) string {
	for _, end := range []string{". ", "; ", "! ", "? "} {
		if strings.Contains(value, end) {
			return strconv.Quote(value)
		}
	}
	return value
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
