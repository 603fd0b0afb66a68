package change_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/review"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

// BenchmarkManyFiles copies a tree, deletes the copy, and undoes both, with a time for each.
func BenchmarkManyFiles(b *testing.B) {
	const files = 20_000
	w := testkit.New(b)
	for n := range files {
		w.Put(fmt.Sprintf("source/package%d/lib/f%d.txt", n%400, n), strings.Repeat(fmt.Sprintf("%09d\n", n), 100))
	}
	s := w.Open()
	timed := func(name, tool string, args testkit.Map) testkit.Map {
		began := b.Elapsed()
		id := s.OK(tool, args).Fact("change")
		b.ReportMetric(float64((b.Elapsed()-began).Microseconds())/files, name+"-µs/file")
		return testkit.Map{"change": id}
	}
	for b.Loop() {
		copied := timed("copy", "copy_path", testkit.Map{"path": "source", "to": "copy"})
		deleted := timed("delete", "delete_path", testkit.Map{"path": "copy", "recursive": true})
		timed("restore", "undo_change", deleted)
		timed("uncopy", "undo_change", copied)
	}
}

// BenchmarkManyKeptChanges has 20,000 changes in the store.
func BenchmarkManyKeptChanges(b *testing.B) {
	w := testkit.New(b)
	k := openPlain(w)
	for n := range 20_000 {
		k.run(fmt.Sprint("write f ", n))
	}
	b.Run("list", func(b *testing.B) {
		for b.Loop() {
			k.ok("list_changes", nil)
		}
	})
	for name, client := range map[string]string{"list for a client that has none": "other", "list for a key of the same name": "tester#key"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				testkit.Must(b, k.Call(b.Context(), core.Unrestricted(client), "list_changes", nil).Err())
			}
		})
	}
	b.Run("stretches", func(b *testing.B) {
		for b.Loop() {
			_, _, err := review.Stretches(k.History(), history.Filter{}, 20)
			testkit.Must(b, err)
		}
	})
	b.Run("review of all", func(b *testing.B) {
		stretches, _, err := review.Stretches(k.History(), history.Filter{}, 1)
		testkit.Must(b, err)
		for b.Loop() {
			_, err := review.Read(b.Context(), k.History(), stretches[0], review.Brief)
			testkit.Must(b, err)
		}
	})
	b.Run("first write", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			fresh := openPlain(w)
			b.StartTimer()
			fresh.run("write g x")
			fresh.close()
		}
	})
}
