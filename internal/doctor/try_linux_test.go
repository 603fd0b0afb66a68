package doctor_test

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/doctor"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

func TestTryRunsWhatItSafelyCanAndLandsNothing(t *testing.T) {
	w := testkit.New(t)
	w.Put("a.txt", "old")
	sh := func(script string, more testkit.Map) testkit.Map {
		task := testkit.Map{"run": []string{"sh", "-c", script}}
		maps.Copy(task, more)
		return task
	}
	w.Configure(nil, testkit.Map{"approval": "ask", "scratch": []string{"out"}, "tasks": testkit.Map{
		"format": sh("echo new > a.txt && mkdir -p out && touch out/b", testkit.Map{"writes": []string{".", "out"}}),
		"fails":  sh(`printf 'the \033[2Jcause\n'; exit 3`, nil),
		"loose":  sh("echo new > a.txt", testkit.Map{"sandbox": false}),
		"online": sh("exit 1", testkit.Map{"network": true}),
		"serves": sh("exit 1", testkit.Map{"live": true}),
		"takes":  testkit.Map{"run": []string{"false", "${a}"}, "params": testkit.Map{"a": testkit.Map{"type": "string"}}},
	}})
	keeper := w.Open().Keeper
	fixture.Require(t, "drafts", keeper.Engine().CheckDraft(t.Context(), keeper.Projects(core.Client{})[0], nil))
	before := testkit.Snapshot(t, w.Root)
	var said string
	doctor.Examine(t.Context(), config.Source{}).Try(t.Context(), func(finding doctor.Finding) { said += fmt.Sprintln(finding.Level, finding.Text) })
	for _, want := range []string{"ok demo format", "fail demo fails: it failed with exit code 3\n| the [2Jcause", "skip demo loose", "skip demo online", "skip demo serves", "skip demo takes"} {
		if !strings.Contains(said, want) {
			t.Errorf("%q is missing from:\n%s", want, said)
		}
	}
	if after := testkit.Snapshot(t, w.Root); !maps.Equal(before, after) {
		t.Errorf("the project became %v", after)
	}
}

func TestAnotherUsersFileIsNamedAsWhyATaskHasNoDraft(t *testing.T) {
	w := testkit.New(t)
	w.Put("src/a", "")
	w.Configure(nil, testkit.Map{"tasks": testkit.Map{"format": testkit.Map{"run": []string{"true"}, "writes": []string{"src"}}}})
	w.OpenWithDrafts()
	if os.Chown(w.Path("src/a"), os.Geteuid()+1, -1) != nil {
		t.Skip("only root can give a file away")
	}
	if said := fmt.Sprint(doctor.Examine(t.Context(), config.Source{}).Findings); !strings.Contains(said, "src/a belongs to another user") {
		t.Errorf("got %s", said)
	}
}
