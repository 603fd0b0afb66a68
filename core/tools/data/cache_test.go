package data

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/core/tools/data/internal/table"
)

func TestTheCacheHoldsTheLatestFilesThatFit(t *testing.T) {
	read := func(rows int) *table.File {
		content := "n\n" + strings.Repeat("1\n", rows)
		file, err := table.Read(t.Context(), strings.NewReader(content), int64(len(content)), table.Options{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return file
	}
	kept := &cache{capacity: read(1000).Bytes() * 2}
	has := func(content uint64) bool { return kept.get(cacheKey{content: content}) != nil }
	for content := range uint64(3) {
		kept.put(cacheKey{content: content}, read(1000))
	}
	kept.put(cacheKey{content: 3}, read(10000))
	if got := fmt.Sprint(has(0), has(1), has(2), has(3)); got != "false true true false" {
		t.Errorf("kept: %s", got)
	}
}
