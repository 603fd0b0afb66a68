package excerpt_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hostkeep/hostkeep/internal/lib/excerpt"
)

func TestAnExcerptKeepsBothEndsWithinItsLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var all strings.Builder
		for range random.IntN(400) {
			all.WriteString([]string{"é", "😀", "abc", "\n", "word word"}[random.IntN(5)])
		}
		whole, limit := all.String(), 200+random.IntN(600)
		writer := excerpt.New(limit)
		for part := range slices.Chunk([]byte(whole), 1+random.IntN(1500)) {
			_, _ = writer.Write(part)
		}
		text, omitted := writer.Text()
		if len(whole) <= limit {
			if text != whole || omitted != 0 {
				t.Fatalf("%q became %q", whole, text)
			}
			continue
		}
		head, tail, cut := strings.Cut(text, fmt.Sprintf("\n[%d bytes left out]\n", omitted))
		if !cut || len(text) > limit || !utf8.ValidString(text) || head == "" || tail == "" ||
			!strings.HasPrefix(whole, head) || !strings.HasSuffix(whole, tail) {
			t.Fatalf("limit %d: %q became %q", limit, whole, text)
		}
	}
}
