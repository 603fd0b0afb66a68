package egress_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/adapters/web"
	"github.com/hostkeep/hostkeep/core/internal/egress"
	"github.com/hostkeep/hostkeep/ports"
	"github.com/hostkeep/hostkeep/ports/porttest"
)

const public = "93.184.216.34"

// A world is a connector on a network that never leaves the loopback.
type world struct {
	*testing.T
	*porttest.Internet
	connector   *egress.Connector
	consoleOpen bool
}

func newWorld(t *testing.T, listed ...string) *world {
	network, err := egress.ParseNetwork(listed)
	if err != nil {
		t.Fatal(err)
	}
	w := &world{T: t, Internet: porttest.NewInternet(t, http.NotFoundHandler())}
	w.connector = &egress.Connector{
		Network: network, Web: web.New(web.Options{LookUp: w.LookUp, Dial: w.Dial}), IsOwn: func(uint16) bool { return w.consoleOpen },
	}
	return w
}

func (w *world) want(admitted bool, host string, port uint16) {
	w.Helper()
	connection, err := w.connector.Dial(w.Context(), host, port)
	if err == nil {
		_ = connection.Close()
	}
	if admitted && err != nil || !admitted && !errors.Is(err, ports.ErrNotAdmitted) {
		w.Errorf("%s port %d gave %v", host, port, err)
	}
}

func (w *world) traffic(lookedUp, dialled string) {
	w.Helper()
	if names, addresses := w.Traffic(); strings.Join(names, " ") != lookedUp || strings.Join(addresses, " ") != dialled {
		w.Errorf("looked up %q and dialled %q, want %q and %q", names, addresses, lookedUp, dialled)
	}
}

func TestOnlyListedHostsAreLookedUp(t *testing.T) {
	w := newWorld(t, "example.com", "*.cdn.example.com")
	w.Name("example.com", public)
	w.want(true, "example.com", 443)
	w.traffic("example.com", public+":443")
	for _, to := range []egress.Endpoint{
		{Host: "other.example.com", Port: 443}, {Host: "example.com", Port: 22}, {Host: "cdn.example.com", Port: 443},
		{Host: "example.com.example.net", Port: 443}, {Host: "localhost", Port: 5432}, {Host: public, Port: 443},
	} {
		w.want(false, to.Host, to.Port)
		if !slices.Contains(w.connector.Refused().Unlisted, to.String()) {
			t.Errorf("%s is not among %v", to, w.connector.Refused())
		}
	}
	for _, host := range []string{"10.0.0.1", "::ffff:127.0.0.1", "0.0.0.0", "2130706433", "fe80::1%lo", ""} {
		w.want(false, host, 443)
	}
	w.want(false, "example.com", 0)
	w.traffic("", "")
}

func TestANameIsJudgedByTheAddressThatIsUsed(t *testing.T) {
	w := newWorld(t, "example.com")
	w.Name("example.com", "10.0.0.1", public)
	w.want(true, "example.com", 443)
	w.traffic("example.com", public+":443")
	w.Name("example.com", "127.0.0.1", "192.168.0.1")
	w.want(false, "example.com", 443)
	if !slices.Equal(w.connector.Refused().Private, []string{"example.com"}) {
		t.Errorf("a name that turned private is not among %v", w.connector.Refused())
	}
	w.traffic("example.com", "")
}

func TestAListedPortClosesWhenAConsoleOpensOnIt(t *testing.T) {
	w := newWorld(t, "localhost:7421")
	w.want(true, "localhost", 7421)
	w.traffic("", "127.0.0.1:7421")
	w.consoleOpen = true
	for _, host := range []string{"localhost", "127.0.0.1", "::1", "LOCALHOST."} {
		w.want(false, host, 7421)
	}
	w.traffic("", "")
}
