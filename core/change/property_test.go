package change_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

var seeds = flag.Int("seeds", 12, "how many random runs each property test tries")

func forSeeds(t *testing.T, test func(w *testkit.World, random *rand.Rand)) {
	count := *seeds
	if testing.Short() || fixture.UnderWine() {
		count = 2
	}
	for seed := range uint64(count) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(testkit.New(t), rand.New(rand.NewPCG(seed, 1))) })
	}
}

// randomRun makes changes of random steps, and returns their ids and the tree before each.
func randomRun(k *keeper, random *rand.Rand, tree model, changes int) (ids []string, before []model) {
	for len(ids) < changes {
		start := exactly(k.w)
		lines := tree.script(random, 1+random.IntN(6))
		k.w.T.Log(lines)
		id := k.run(lines...)
		requireTree(k.w.T, "after the script", testkit.Snapshot(k.w.T, k.w.Root), tree)
		if id != "" {
			ids, before = append(ids, id), append(before, start)
		}
	}
	return ids, before
}

func TestAnyRunOfChangesTakenBackGivesTheFirstTree(t *testing.T) {
	forSeeds(t, func(w *testkit.World, random *rand.Rand) {
		k := openPlain(w)
		ids, before := randomRun(k, random, plant(w), 8)
		last := exactly(w)
		for _, first := range []int{random.IntN(len(ids)), 0} {
			back := k.ok("undo_change", testkit.Map{"change": ids[first], "and_later": true})
			requireTree(w.T, fmt.Sprint("back to before change ", first), exactly(w), before[first])
			if again := k.ok("undo_change", testkit.Map{"change": ids[first], "and_later": true}); again != "" {
				w.T.Error("going back twice made a second change")
			}
			if back != "" {
				k.undo(back)
			}
			requireTree(w.T, "after the undo's undo", exactly(w), last)
		}
		for i, id := range slices.Backward(ids) {
			k.undo(id)
			requireTree(w.T, fmt.Sprint("step by step to before change ", i), exactly(w), before[i])
		}
	})
}

func TestTheNetDiffLeadsFromTheFirstTreeToTheLast(t *testing.T) {
	forSeeds(t, func(w *testkit.World, random *rand.Rand) {
		k, tree := openPlain(w), plant(w)
		first := maps.Clone(tree)
		randomRun(k, random, tree, 6)
		for name, content := range tree {
			if content != "/" {
				w.Put(name, "later work must not show")
			}
		}
		run, err := k.History().Run(history.Filter{})
		testkit.Must(w.T, err)
		requireTree(w.T, "with the diff applied", patched(first, k.diff(run...)), tree)
	})
}

// patched applies a diff. Its files are short, so each patch holds all that comes after the first lines.
func patched(first model, diff []delta.FileDiff) model {
	named, last := map[string]delta.FileDiff{}, model{}
	for _, file := range diff {
		if file.Before != nil {
			named[string(file.Before.Path)] = file
		}
		if file.After == nil {
			continue
		}
		content := "/"
		if file.Kind == ports.RegularFile {
			var lines []string
			if file.Before != nil {
				lines = slices.Collect(strings.Lines(first[string(file.Before.Path)]))
			}
			content = applyPatch(lines, file.Patch)
		}
		last[string(file.After.Path)] = content
	}
	var follow func(name string) string
	follow = func(name string) string {
		if file, has := named[name]; has {
			return string(file.After.Path)
		}
		if slash := strings.LastIndex(name, "/"); slash >= 0 {
			return follow(name[:slash]) + name[slash:]
		}
		return name
	}
	for name, content := range first {
		if _, has := named[name]; !has {
			last[follow(name)] = content
		}
	}
	return last
}

func applyPatch(lines []string, patch string) (content string) {
	used := 0
	for i, line := range slices.Collect(strings.Lines(patch)) {
		switch {
		case i < 2:
		case line[0] == '@':
			var start int
			_, _ = fmt.Sscanf(line, "@@ -%d", &start)
			for ; used < start-1; used++ {
				content += lines[used]
			}
		case line[0] == '+':
			content += line[1:]
		case line[0] == ' ':
			content += lines[used]
			used++
		default:
			used++
		}
	}
	return content + strings.Join(lines[used:], "")
}

func TestSkippingConflictsLosesNoneOfTheOwnersWork(t *testing.T) {
	forSeeds(t, func(w *testkit.World, random *rand.Rand) {
		k, tree := openPlain(w), plant(w)
		for round := range 3 {
			randomRun(k, random, tree, 2)
			for _, line := range maps.Clone(tree).script(random, 6) {
				if name := strings.Fields(line)[1]; strings.HasPrefix(line, "write") && maps.Clone(tree).put(name, "") {
					tree.put(name, fmt.Sprintf("the owner's %s %d\n", name, round))
					w.Put(name, tree[name])
				}
			}
		}
		last := exactly(w)
		reply := k.undoAsOwner(change.Undo{SkipConflicts: true})
		if reply.Refusal != "" {
			w.T.Fatal(reply.Text())
		}
		left := slices.Collect(maps.Values(testkit.Snapshot(w.T, w.Root)))
		for name, content := range tree {
			if strings.HasPrefix(content, "the owner's "+name+" ") && strings.Count(content, "\n") == 1 && !slices.Contains(left, content) {
				w.T.Errorf("%s, %q, is lost", name, content)
			}
		}
		if id := reply.Fact("change"); id != "" {
			k.undoAsOwner(change.Undo{Change: id})
		}
		requireTree(w.T, "after the undo's undo", exactly(w), last)
	})
}
