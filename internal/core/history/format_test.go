package history_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/review"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

// An earlier Hostkeep wrote testdata/format2 in /tmp/demo: one change that replaced a, moved b to d/b and deleted c.
func TestFormat2IsFoundByItsNameAndShown(t *testing.T) {
	w := testkit.New(t)
	kept := w.Open().Keeper.History()
	testkit.Must(t, os.CopyFS(filepath.Join(w.State, "changes", "done"), os.DirFS("testdata/format2")))
	run, err := kept.Run(history.Filter{ClientName: "cli", Project: "demo", Roots: []string{"/tmp/demo"}})
	testkit.Must(t, err)
	diff, err := review.Compare(t.Context(), kept, run, review.Bounds{Files: 9, PatchBytes: 99, TotalBytes: 999})
	testkit.Must(t, err)
	var shown string
	for _, file := range diff.Files {
		_, lines, _ := strings.Cut(file.Patch, "@@\n")
		shown += file.Headline + "\n" + lines
	}
	if want := "change a (4 bytes)\n-one\n+new\ndelete c (6 bytes)\n-three\nmove b to d/b\n"; shown != want {
		t.Errorf("shown as %q", shown)
	}
}
