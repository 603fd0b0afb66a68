package tasks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/egress"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

// firstPort is the lowest on which a program without privileges can listen.
const firstPort = 1024

func (t *Task) checkNetwork(*project.Project) (err error) {
	if t.network, err = egress.ParseNetwork(t.definition.Hosts); err != nil {
		return fmt.Errorf("network: %w", err)
	}
	switch {
	case t.definition.Network && len(t.definition.Hosts) > 0:
		return errors.New("network: give true or a list, not both")
	case len(t.definition.Ports) > egress.MostPorts:
		return fmt.Errorf("ports: list at most %d", egress.MostPorts)
	}
	for _, port := range t.definition.Ports {
		if port < firstPort || port > math.MaxUint16 {
			return fmt.Errorf("ports: %d is not between %d and %d", port, firstPort, math.MaxUint16)
		}
		if slices.Contains(t.network.LocalPorts, uint16(port)) {
			return fmt.Errorf("ports: %d is in network too; keep it there if the server runs outside the task, and here if inside", port)
		}
		if !slices.Contains(t.offered, uint16(port)) {
			t.offered = append(t.offered, uint16(port))
		}
	}
	return nil
}

// LocalPorts checks a list like [Definition.Hosts], and returns the ports of this machine that it names.
func LocalPorts(hosts []string) ([]uint16, error) {
	network, err := egress.ParseNetwork(hosts)
	return network.LocalPorts, err
}

// usesNetwork reports whether anything can pass between the task and the world outside it.
func (t *Task) usesNetwork() bool { return t.definition.Network || t.needsGateway() }

// needsGateway reports whether the task has a narrower network than the machine's, which only the full level can give.
func (t *Task) needsGateway() bool {
	return !t.definition.Network && len(t.definition.Hosts)+len(t.offered) > 0
}

// describeNetwork says what a confined task reaches at a level.
func (t *Task) describeNetwork(level ports.Confinement) string {
	switch {
	case !t.usesNetwork():
		return "no network"
	case t.definition.Network:
		return "network"
	case level != ports.ConfinementFull:
		return "the whole network, as this level cannot hold it to a list"
	}
	var parts []string
	if len(t.definition.Hosts) > 0 {
		parts = append(parts, "reaches only "+strings.Join(t.definition.Hosts, ", "))
	}
	for _, port := range t.offered {
		parts = append(parts, fmt.Sprintf("serves localhost:%d", port))
	}
	return strings.Join(parts, "; ")
}

// connect gives a sandbox the task's network.
func (l *launch) connect(box *ports.Sandbox) error {
	if i := slices.IndexFunc(l.offered, l.engine.isOwnPort); i >= 0 {
		return refusal.New(refusal.Unavailable, "port %d is Hostkeep's own; the owner must give task %s another", l.offered[i], l.name)
	}
	if !l.needsGateway() || l.level != ports.ConfinementFull {
		box.Network = l.usesNetwork()
		return nil
	}
	l.connector = &egress.Connector{Network: l.network, Web: l.engine.web, IsOwn: l.engine.isOwnPort}
	box.Gateway = &ports.Gateway{
		Dial: l.connector.Dial, Proxy: len(l.network.Hosts) > 0, Forwarded: l.network.LocalPorts, Offered: l.offered,
	}
	return nil
}

// portKey names the lock that a process holds for as long as it listens on a port.
func portKey(port uint16) string { return "tasks/ports/" + strconv.Itoa(int(port)) }

// ReservePort keeps the tasks of every Hostkeep process away from a port on which Hostkeep or a console listens.
func (e *Engine) ReservePort(ctx context.Context, port uint16) (release func(), err error) {
	// The lock's empty file stays for good. Removing it would hide the lock of the next process, which may be waiting for it.
	if release, err = state.Lock(ctx, e.keeper.Store(), portKey(port), state.ShortWait); err != nil {
		return nil, fmt.Errorf("reserve port %d: %w", port, err)
	}
	return release, nil
}

// isOwnPort reports whether some Hostkeep process has reserved a port. When in doubt it says yes.
func (e *Engine) isOwnPort(port uint16) bool {
	// A program can ask about any port, and taking a lock makes a file.
	if _, err := e.keeper.Store().Get(portKey(port)); errors.Is(err, fs.ErrNotExist) {
		return false
	}
	// The lock is tried as a shared one, or two connections that ask at once would take each other for its holder.
	unlock, err := state.TryLock(e.keeper.Store(), portKey(port), ports.Shared)
	if err == nil {
		unlock()
	}
	return err != nil
}
