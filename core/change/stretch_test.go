package change_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/adapters/localfs"
	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/review"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

func TestAStretchIsOneClientsWorkUpToAPause(t *testing.T) {
	w := testkit.New(t)
	now := time.Now()
	k := open(w, localfs.New(), func(options *core.Options) { options.Now = func() time.Time { return now } })
	var ids []string
	for n, call := range []struct {
		client string
		after  time.Duration
	}{{"claude", 0}, {"claude#key", 1}, {"claude", 28}, {"claude", 29}, {"claude", 31}} {
		now = now.Add(call.after * time.Minute)
		result := k.Call(t.Context(), core.Unrestricted(call.client), "script", fmt.Appendf(nil, `{"lines": ["write f%d x"]}`, n))
		ids = append(ids, testkit.Reply{Result: result}.Fact("change"))
	}
	want := func(expected ...string) []review.Stretch {
		t.Helper()
		stretches, more, err := review.Stretches(k.History(), history.Filter{}, 10)
		var got []string
		for _, stretch := range stretches {
			all, _, _ := k.History().Related(stretch.Filter())
			got = append(got, fmt.Sprint(stretch.Client, " ", len(all)))
		}
		if !slices.Equal(got, expected) || more || err != nil {
			t.Fatalf("the stretches are %q (%v, %v), want %q", got, more, err, expected)
		}
		return stretches
	}
	undo := func(client string, undo change.Undo) {
		t.Helper()
		now = now.Add(time.Hour)
		owner := core.Unrestricted(client)
		rules := func(history.Record) (*project.Project, error) { return k.Projects(owner)[0], nil }
		testkit.Must(t, k.Perform(t.Context(), owner, review.Undo(k.History(), undo, rules), nil).Err())
	}

	before := want("claude 1", "claude 3", "claude#key 1")
	if found, err := review.StretchOf(k.History(), ids[3]); found.Version != before[1].Version || found.ID != ids[0] || err != nil {
		t.Errorf("the fourth change is in %+v (%v)", found, err)
	}
	if some, more, _ := review.Stretches(k.History(), history.Filter{ClientName: "claude", Since: now.Add(-time.Hour)}, 1); len(some) != 1 || !more {
		t.Errorf("the first page is %+v, %v", some, more)
	}

	undo("owner", change.Undo{Change: ids[2]})
	after := want("claude 1", "claude 4", "claude#key 1")
	if after[1].Version == before[1].Version || after[1].Ended != before[1].Ended {
		t.Errorf("an undo made %+v of %+v", after[1], before[1])
	}
	undo("owner", change.Undo{Run: history.Filter{First: ids[3], Client: "claude"}})
	if last := want("owner 1", "claude 1", "claude 4", "claude#key 1"); last[1].Version == after[0].Version {
		t.Error("an undo that reaches over two stretches left the version of one as it was")
	}
	undo("claude#key", change.Undo{Change: ids[1]})
	want("claude#key 1", "owner 1", "claude 1", "claude 4", "claude#key 2")
}
