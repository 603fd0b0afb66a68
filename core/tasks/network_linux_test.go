package tasks_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

func greet(out http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(out, "greetings\n") }

func TestTasksAndCommandsReachOnlyTheirHosts(t *testing.T) {
	curl := testkit.Program(t, "curl")
	w := testkit.New(t)
	web, internet := w.Web(http.HandlerFunc(greet))
	script := curl + " -ks https://example.com/; " + curl + " -ks https://docs.example.com/; true"
	hosts := []string{"example.com"}
	w.Configure(m{"modules": m{"commands": m{"hosts": hosts}}}, m{"tasks": m{"t": sh(script, m{"network": hosts})}})
	s := w.Open(hostkeep.Options{Web: web, Processes: processesAt(t, filepath.Join(w.State, "private"), ports.ConfinementFull)})
	for setting, reply := range map[string]testkit.Reply{
		"network: [docs.example.com] to task t":        s.OK("run_task", m{"task": "t"}),
		"[docs.example.com] to modules.commands.hosts": s.OK("run_command", m{"command": []string{"sh", "-c", script}, "network": true}),
	} {
		if testkit.Contains(t, reply.Text(), setting); strings.Count(reply.Payload(), "greetings") != 1 {
			t.Errorf("got %s", reply.Text())
		}
	}
	if lookedUp, _ := internet.Traffic(); !slices.Equal(lookedUp, []string{"example.com", "example.com"}) {
		t.Errorf("it looked up %q", lookedUp)
	}
	testkit.Contains(t, s.OK("run_command", m{"command": []string{curl, "-sS", "https://example.com/"}}).Text(), "it had no network")
}

func TestNoTaskReachesOrTakesAConsolesPort(t *testing.T) {
	curl := testkit.Program(t, "curl")
	w := testkit.New(t)
	console, err := openAt(t, w, ports.ConfinementFull).Keeper.StartConsole(0)
	testkit.Must(t, err)
	defer console.Close()
	link, err := url.Parse(console.Link())
	testkit.Must(t, err)
	port, _ := strconv.Atoi(link.Port())
	server := httptest.NewServer(http.HandlerFunc(greet))
	defer server.Close()
	taken := server.Listener.Addr().(*net.TCPAddr).Port
	get := func(port int) m {
		return m{"run": []string{curl, "-sS", fmt.Sprintf("http://localhost:%d/", port)}, "network": []string{fmt.Sprintf("localhost:%d", port)}}
	}
	w.Configure(nil, m{"tasks": m{
		"console": get(port), "server": get(taken), "unlisted": m{"run": get(taken)["run"]},
		"own": sh("true", m{"ports": []int{port}}), "taken": sh("true", m{"ports": []int{taken}}),
	}})
	// This is a second keeper, as another process would be.
	s := openAt(t, w, ports.ConfinementFull)
	testkit.Contains(t, s.OK("run_task", m{"task": "server"}).Text(), "greetings")
	testkit.Contains(t, s.OK("run_task", m{"task": "unlisted"}).Text(), fmt.Sprintf("network: [localhost:%d]", taken))
	if reply := s.OK("run_task", m{"task": "console"}); reply.Fact("exit_code") == "0" || !strings.Contains(reply.Text(), "never admitted") {
		t.Errorf("got %s", reply.Text())
	}
	s.Refused(refusal.Unavailable, "run_task", m{"task": "own"})
	s.Refused(refusal.Busy, "run_task", m{"task": "taken"})
}
