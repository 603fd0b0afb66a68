package tasks_test

import (
	"slices"
	"testing"

	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

// A standing grant holds its task's hash, so a hash that changed would end the grants that a release stored.
func TestADefinitionKeepsTheHashThatReleasesGaveIt(t *testing.T) {
	sameOnAllSystems(t)
	w := testkit.New(t)
	w.Configure(nil, m{"tasks": m{"plain": m{"run": []string{"make"}}, "full": m{
		"description": "d", "run": []string{"go", "${n}"}, "params": m{"n": m{"type": "integer", "default": 3, "max": 9}}, "timeout": "1m",
		"env": m{"A": "b"}, "writes": []string{"out"}, "reveal": []string{".env"}, "network": true, "sandbox": false,
	}}})
	s := w.Open()
	in := s.Keeper.Projects(s.Client)[0]
	var got []string
	for _, task := range s.Keeper.Engine().Tasks(in) {
		subject, _ := tasks.GrantTerms(task, in, nil, ports.ConfinementNone)
		got = append(got, subject)
	}
	if want := []string{"task full 4425e2faae84b0020dffe3421bc743bf none", "task plain aecadd03b710a9d8578906d0b8893aa0 none"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDefaultsOutdateOnlyTheGrantsForCommandsAndDrafts(t *testing.T) {
	const ofNoDefaults = "drafts 234f9c4ccb18422b667f76f32daf61ae"
	some := tasks.Defaults{Env: map[string]string{"A": "b"}}
	if (tasks.Defaults{}).Outdates(ofNoDefaults, nil) || !some.Outdates(ofNoDefaults, nil) || !some.Outdates("commands 00", nil) {
		t.Error("a grant must last for as long as the defaults that it was given under")
	}
	if some.Outdates(ports.FileChanges, nil) || some.Outdates("task t 00 full", nil) {
		t.Error("the defaults judged another kind of grant")
	}
}
