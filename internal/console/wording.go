package console

import (
	"cmp"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/refusal"
)

// outcomeWords says each outcome of the journal in the owner's words.
var outcomeWords = map[refusal.Code]string{
	audit.OK:                   "done",
	audit.Interrupted:          "Hostkeep stopped while it ran",
	refusal.InvalidArgument:    "the call was malformed",
	refusal.InvalidPath:        "the path is outside the project, or not valid",
	refusal.UnknownProject:     "no such project for this client",
	refusal.Unavailable:        "something that it needs is not available",
	refusal.NotFound:           "what it named does not exist",
	refusal.Exists:             "that name exists already",
	refusal.NotAFile:           "what it named is not a file",
	refusal.NotText:            "the file is not text",
	refusal.LinkRefused:        "the path goes through a link",
	refusal.ReadOnly:           "that place is read-only",
	refusal.Protected:          "the path is protected",
	refusal.Hidden:             "the path is hidden, as secrets are",
	refusal.NoMatch:            "the text to edit was not found",
	refusal.Ambiguous:          "the text to edit occurs more than once",
	refusal.Conflict:           "things had changed meanwhile",
	refusal.TooLarge:           "it was over a limit",
	refusal.Timeout:            "it ran out of time",
	refusal.Busy:               "too much was going on at once",
	refusal.ApprovalRequired:   "it waited for your answer",
	refusal.Denied:             "it was not allowed",
	refusal.JournalUnavailable: "the record could not be written",
	refusal.AddressRefused:     "the address is not one that you listed",
	refusal.Failed:             "it failed, or was cancelled",
}

// DescribeOutcome says in the owner's words how a call ended.
func DescribeOutcome(outcome string) string {
	return cmp.Or(outcomeWords[refusal.Code(outcome)], strings.ReplaceAll(outcome, "_", " "))
}

// Explain says in the owner's words why a call was refused.
func Explain(result core.Result) string {
	return cmp.Or(refusal.From(result.Err()).ForOwner(), DescribeOutcome(string(result.Refusal)))
}

// refusalOf is the refusal of a dispatcher's call in the owner's words, or nil.
func refusalOf(result core.Result) error {
	if result.Refusal == "" {
		return nil
	}
	return refusal.New(result.Refusal, "%s", Explain(result))
}
