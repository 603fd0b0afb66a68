package core

import (
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/core/refusal"
)

// Redactor masks the secrets in one text, unless the call's project shows them.
//
// The dispatcher masks every answer and refusal by itself. A tool needs this
// only where that is too late: when it searches a text, or answers with a part
// of one, which could start inside a key or end inside a token.
func (c *Call) Redactor() redact.Redactor {
	if c.Project != nil && c.Project.Settings().ShowSecrets {
		return redact.Off()
	}
	return redact.Redactor{}
}

// resultRedactor masks the call's whole result, unless that is for the owner.
func (c *Call) resultRedactor() redact.Redactor {
	if c.unlisted != nil {
		return redact.Off()
	}
	return c.Redactor()
}

// Verbatim is a block that the dispatcher does not mask: one that has been
// through [Call.Redactor] already, or a credential that the client is meant to get.
func Verbatim(text string) Block { return Block{Text: text, verbatim: true} }

// masked returns the answer with its secrets masked, and with a note if any mask shows in it.
func (a Answer) masked(redactor redact.Redactor) Answer {
	if redactor.IsOff() {
		return a
	}
	a = Answer{slices.Clone(a.Payload), maskedFacts(a.Facts, redactor)}
	hasMask := false
	for i, block := range a.Payload {
		if !block.verbatim {
			a.Payload[i].Text = redactor.Whole(block.Text)
		}
		hasMask = hasMask || strings.Contains(a.Payload[i].Text, redact.Mask)
	}
	if hasMask {
		return a.Note("private keys, tokens and other credentials show as %s", redact.Mask)
	}
	return a
}

func maskedRefusal(refused *refusal.Error, redactor redact.Redactor) *refusal.Error {
	masked := *refused
	masked.Message, masked.Facts = redactor.Whole(refused.Message), maskedFacts(refused.Facts, redactor)
	return &masked
}

func maskedFacts(facts []refusal.Fact, redactor redact.Redactor) []refusal.Fact {
	facts = slices.Clone(facts)
	for i, fact := range facts {
		facts[i].Value = redactor.Whole(fact.Value)
	}
	return facts
}
