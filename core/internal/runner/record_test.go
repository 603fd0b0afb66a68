package runner

import (
	"testing"

	"github.com/hostkeep/hostkeep/core/refusal"
)

func TestTheOwnerIsToldThatNothingLanded(t *testing.T) {
	record := Record{Name: "build"}
	record.Refuse(refusal.New(refusal.TooLarge, "the files are over %d bytes; the owner can raise the limit", 7))
	want := "build has run, but nothing that it wrote has landed: the files are over 7 bytes. You can raise the limit"
	if got := record.ending().ForOwner(); got != want {
		t.Errorf("got %q", got)
	}
}
