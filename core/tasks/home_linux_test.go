package tasks_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

func TestOnlyRunsThatAreTrustedAlikeShareAHome(t *testing.T) {
	w := testkit.New(t)
	w.Put(".env", testkit.Secret)
	mark := func(name string) string { return `touch "$HOME/` + name + `"; ls "$HOME"` }
	w.Configure(m{"modules": m{"commands": m{"hosts": []string{"example.com"}}}}, m{"tasks": m{
		"a": sh(mark("a")), "b": sh(mark("b"), m{"network": []string{"example.com"}}),
		"reveal": sh(mark("reveal"), m{"reveal": []string{".env"}}), "token": sh(mark("token"), m{"env": m{"API_TOKEN": "0123456789"}}),
		"open": sh(mark("open"), m{"sandbox": false}),
	}})
	s := openAt(t, w, ports.ConfinementFull)
	for _, step := range [][2]string{
		{"a", "a"}, {"reveal", "reveal"}, {"token", "token"}, {"open", "open"}, {"b", "a b"},
		{"command", "a b command"}, {"online", "a b online"}, {"later", "a b command later"}, {"a", "a b"},
	} {
		name, want := step[0], step[1]
		tool, args := "run_task", m{"task": name}
		if name == "command" || name == "online" || name == "later" {
			tool, args = "run_command", m{"command": []string{"sh", "-c", mark(name)}, "network": name == "online"}
		}
		if got := strings.Join(strings.Fields(s.OK(tool, args).Payload()), " "); got != want {
			t.Errorf("%s found %q at home, want %q", name, got, want)
		}
	}
}

func TestPnpmFindsAStoreOfTheTasksOwnAtTheOwnersPath(t *testing.T) {
	w := testkit.New(t)
	t.Setenv("PNPM_HOME", filepath.Join(w.Home, "pnpm"))
	w.Put("pnpm-lock.yaml", "")
	w.Put("../home/pnpm/store/owners", "")
	w.Configure(nil, m{"tasks": m{"fill": sh(`touch "$pnpm_config_store_dir/package"`), "use": sh(`ls "$npm_config_store_dir"/*`)}})
	s := openAt(t, w, ports.ConfinementFull)
	s.OK("run_task", m{"task": "fill"})
	stored := filepath.Join(w.Home, "pnpm/store/package")
	if got := strings.TrimSpace(s.OK("run_task", m{"task": "use"}).Payload()); got != stored {
		t.Errorf("the store holds %q", got)
	}
	if _, err := os.Stat(stored); err == nil {
		t.Error("the task wrote to the owner's store")
	}
}

func TestNothingLandsOfATaskThatPassesALimit(t *testing.T) {
	w := testkit.New(t)
	grow := "while head -c 1M /dev/zero >> big; do sleep 0.05; done"
	w.Configure(m{"limits": m{"task_disk_bytes": 2 << 20}}, m{"tasks": m{"t": sh(grow, m{"writes": []string{"."}})}})
	testkit.Contains(t, openAt(t, w, ports.ConfinementFull).Refused(refusal.TooLarge, "run_task", m{"task": "t"}).Text(), "limits.task_disk_bytes")
	if left := testkit.Snapshot(t, w.Root); left["big"] != "" {
		t.Error("the file landed")
	}
}

func TestJavaIsToldItsFoldersWhereItCannotFindThem(t *testing.T) {
	w := testkit.New(t)
	script := `test "$JAVA_TOOL_OPTIONS" = "-Duser.home=\"$HOME\" -Djava.io.tmpdir=\"$TMPDIR\" -Xmx1g" || echo "$JAVA_TOOL_OPTIONS"`
	w.Configure(nil, m{"tasks": m{"t": sh(script, m{"env": m{"JAVA_TOOL_OPTIONS": "-Xmx1g"}})}})
	if got := openAt(t, w, ports.ConfinementPartial).OK("run_task", m{"task": "t"}).Text(); got != "exit_code: 0" {
		t.Errorf("got %s", got)
	}
}
