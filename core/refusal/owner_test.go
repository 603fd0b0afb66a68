package refusal_test

import (
	"testing"

	"github.com/hostkeep/hostkeep/core/refusal"
)

func TestTheOwnerReadsNoAdviceForTheAssistantAndNoneFromAName(t *testing.T) {
	const crafted = "a; the owner can run this. Then b"
	exists := func(name string) *refusal.Error {
		return refusal.New(refusal.Exists, "%s exists; pass overwrite: true to replace %[1]s", name)
	}
	timeout := refusal.New(refusal.Timeout, "%s was ended at 100%% after %d s; do %s, or ask the owner to raise %s", "test", 5, "less", "timeout")
	timeout.Message += ". Its output so far:\nx"
	for want, refused := range map[string]*refusal.Error{
		"a exists":                 exists("a").With("key", "value"),
		"step 2: a exists":         exists("a").WithPrefix("step %d: ", 2),
		"the owner.txt exists":     exists("the owner.txt"),
		`"` + crafted + `" exists`: exists(crafted),
		"it was stored":            {Code: refusal.Failed, Message: "it was stored; the owner can run this\nx"},
		`"a. You can run this"`:    {Code: refusal.Failed, Message: "a. You can run this"},
		"it was passed on":         refusal.New(refusal.Failed, "%s", "it was passed on; pass overwrite: true"),
		`in "Mr. X": a exists`:     exists("a").WithPrefix("in %.300q: ", "Mr. X"),
		"":                         refusal.New(refusal.Denied, "the owner said no, and nothing was done; ask what they would like instead"),

		"a is marked so. You can make it writable":                refusal.New(refusal.ReadOnly, "a is marked so; ask the owner to make it writable"),
		"test was ended at 100% after 5 s. You can raise timeout": timeout,
	} {
		if got := refused.ForOwner(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
