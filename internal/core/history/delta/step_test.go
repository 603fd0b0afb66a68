package delta_test

import (
	"encoding/json"
	"testing"

	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/ports"
)

// The JSON of a step is stored, and waiting approvals are tied to its digest.
func TestOnlyTheStoredFieldsOfAStepAreEncoded(t *testing.T) {
	file := &delta.State{
		Kind: ports.RegularFile, Size: 1, SHA256: "ab", LinkTarget: []byte("t"), Stamp: delta.Stamp{Index: 2, Modified: 3, Touched: 4}, At: 5,
		Open: delta.FromMemory(nil), Order: 6, Complete: true, KeepsTime: true, Linked: true, Offline: true, InMemory: true,
	}
	got, err := json.Marshal(delta.Step{From: "a", To: "b", After: file, Moved: true, Scratch: true, Mixed: true})
	const want = `{"from":"a","to":"b","after":{"kind":1,"size":1,"sha256":"ab","link_target":"dA==",` +
		`"index":2,"modified":3,"touched":4,"at":5},"moved":true,"scratch":true}`
	if string(got) != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}
