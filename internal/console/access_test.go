package console_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/approval"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/keys"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

func TestAGrantIsDeadByTodaysDefinitions(t *testing.T) {
	w := testkit.New(t)
	configure := func(demo args, run ...string) {
		demo["approval"] = "ask"
		if len(run) > 0 {
			demo["tasks"] = args{"say": args{"run": append([]string{testkit.Binary(t)}, run...), "sandbox": false}}
		}
		w.Configure(args{"approval_wait": "1ms"}, demo)
	}
	grant := func(client *testkit.Session, tool string, arguments args, choice approval.Choice) string {
		id, _ := client.Asked(tool, arguments)
		testkit.Must(t, client.Keeper.Approvals().Decide(id, choice))
		return id
	}
	say := args{"task": "say"}
	configure(args{"write": false}, "one")
	first := w.Open()
	c := newCaller(t, first.Keeper)
	want := func(reasons map[string]string) {
		t.Helper()
		found := get[struct{ Grants []struct{ ID, Dead string } }](c, "/api/access")
		dead := map[string]string{}
		for _, grant := range found.Grants {
			dead[grant.ID] = grant.Dead
		}
		for id, reason := range reasons {
			if got, listed := dead[id]; !listed || !strings.Contains(got, reason) || reason == "" && got != "" {
				t.Errorf("want %q, got %q", reason, got)
			}
		}
	}

	older := grant(first, "run_task", say, approval.Always)
	want(map[string]string{older: ""})
	configure(args{"write": false}, "two")
	newer := grant(w.Open(), "run_task", say, approval.Always)
	want(map[string]string{older: "earlier definition", newer: ""})

	configure(args{}, "two")
	writer := w.Open()
	edits := grant(writer, "write_file", write("a", "1"), approval.Always)
	key, _, err := writer.Keeper.Keys().Create(t.Context(), keys.Spec{Name: "brief", Lifetime: time.Nanosecond})
	testkit.Must(t, err)
	ofKey := grant(writer.As(core.Unrestricted(key.ClientName())), "write_file", write("a", "1"), approval.Always)
	want(map[string]string{newer: "cannot be allowed for good", edits: "", ofKey: "key has expired"})

	configure(args{"write": false})
	want(map[string]string{newer: "no such task", edits: "read-only"})
	configure(args{"path": w.Outside})
	want(map[string]string{edits: "no longer has this project"})
	configure(args{"typo": true})
	want(map[string]string{edits: "", older: ""})
}

func TestAGrantForTheOwnersUndoCoversNoOtherChange(t *testing.T) {
	w := testkit.New(t)
	first, second := w.Open().OK("write_file", write("a", "1")).Fact("change"), w.Open().OK("write_file", write("b", "1")).Fact("change")
	w.Configure(args{"approval_wait": "1ms"}, args{"approval": "ask"})
	cli := w.Open().As(core.Unrestricted("cli"))
	undo := func(id string) testkit.Reply {
		return testkit.Reply{Result: cli.Keeper.Undo(t.Context(), change.Undo{Change: id}, false)}
	}
	newCaller(t, cli.Keeper).send(200, "POST", "/api/requests/"+undo(first).Fact("approval")+"/hour")
	testkit.Must(t, undo(second).Err())
	cli.Asked("write_file", write("c", "1"))
}
