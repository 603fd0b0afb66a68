package text_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/internal/core/text"
)

func TestEditsAmongRepeatedLinesStandOut(t *testing.T) {
	got := text.Diff("f", "a\n}\n\nb\n}\n\nc", "A\n}\n\nB\n}\n\nc\n")
	want := "--- a/f\n+++ b/f\n@@ -1,7 +1,7 @@\n-a\n+A\n }\n \n-b\n+B\n }\n \n-c\n\\ No newline at end of file\n+c\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

// With no unique line there is one hunk, which holds both sides whole once their first and last lines differ.
func TestADiffHoldsBothSides(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	file := func(edge string) string {
		lines := []string{edge}
		for range random.IntN(150) {
			line := []string{"", "-- x", "++ x", `\`, "@@"}[random.IntN(5)]
			lines = append(lines, line, line)
		}
		return strings.Join(append(lines, edge), "\n") + "\n"
	}
	for range 200 {
		before, after := file("old"), file("new")
		_, hunk, _ := strings.Cut(text.Diff("f", before, after), " @@\n")
		sides := map[byte]string{}
		for line := range strings.Lines(hunk) {
			for _, sign := range []byte("-+") {
				if line[0] == sign || line[0] == ' ' {
					sides[sign] += line[1:]
				}
			}
		}
		if sides['-'] != before || sides['+'] != after {
			t.Fatalf("from %q to %q:\n%s", before, after, hunk)
		}
	}
}
