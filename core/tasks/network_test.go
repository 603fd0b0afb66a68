package tasks_test

import (
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/internal/wiring"
	"github.com/hostkeep/hostkeep/ports"
)

func TestALevelThatCannotHoldAListSaysSoAndAsks(t *testing.T) {
	sameOnAllSystems(t)
	for _, settings := range []m{{"network": []string{"example.com"}}, {"ports": []int{5173}}} {
		settings["run"] = []string{"true"}
		s := newStand(ports.ConfinementPartial)
		s.open(testkit.New(t), settings, m{"approval": "auto"}).OK("run_task", m{"task": "t"})
		if len(s.asked) != 1 || s.asked[0].Wider != "" || !s.commands[0].Sandbox.Network {
			t.Fatalf("with %v the owner was asked %+v", settings, s.asked)
		}
		testkit.Contains(t, strings.Join(s.asked[0].Details, "\n"), "the whole network")
	}
}

func TestABadNetworkSettingStopsTheStart(t *testing.T) {
	sameOnAllSystems(t)
	for want, settings := range map[string]m{
		"network: \"localhost\" needs its port": {"network": []string{"localhost"}},
		"network: port 7411 is Hostkeep's own":  {"network": []string{"localhost:7411"}},
		"ports: port 7411 is Hostkeep's own":    {"ports": []int{7411}},
		"ports: 80 is not between":              {"ports": []int{80}},
		"ports: 5432 is in network too":         {"ports": []int{5432}, "network": []string{"localhost:5432"}},
	} {
		w := testkit.New(t)
		settings["run"] = []string{"true"}
		w.Configure(nil, m{"tasks": m{"t": settings}})
		loaded, err := hostkeep.LoadConfig(w.ConfigFile)
		if err == nil {
			_, err = wiring.Check(loaded)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v", settings, err)
		}
	}
}
