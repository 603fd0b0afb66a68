package review_test

import (
	"slices"
	"testing"

	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/review"
	"github.com/hostkeep/hostkeep/ports"
)

func TestAFoldersNewModeIsShownBesideItsChangedFiles(t *testing.T) {
	link := &delta.State{Kind: ports.Link}
	diff, err := review.Collect(t.Context(), []delta.Step{
		{To: "new", After: delta.NewFolder(0o755)},
		{To: "new/link", After: link},
		{From: "old", To: "old", Before: delta.NewFolder(0o700), After: delta.NewFolder(0o777)},
		{To: "old/link", After: link},
	}, review.Brief)
	var headlines []string
	for _, file := range diff.Files {
		headlines = append(headlines, file.Headline)
	}
	want := []string{"create link new/link", "change the mode of folder old from 700 to 777", "create link old/link"}
	if !slices.Equal(headlines, want) || err != nil {
		t.Errorf("got %q, %v", headlines, err)
	}
}
