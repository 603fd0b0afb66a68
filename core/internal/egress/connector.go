package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// mostRefused bounds the hosts that are remembered for a note.
	mostRefused = 10
	dialTimeout = 30 * time.Second
)

// Connector makes the connections of one confined run, and remembers those that it refused.
type Connector struct {
	Network Network
	// Web makes no connection unless it is a [ports.Dialer].
	Web ports.Web
	// IsOwn tells Hostkeep's own ports. It is called for each connection to this machine, since a console can open at any time.
	IsOwn func(port uint16) bool

	mu      sync.Mutex
	refused Refused
}

// Refused lists, by cause, a few of the addresses that a [Connector] kept a program from.
type Refused struct {
	// Unlisted are written as the list would have them.
	Unlisted []string
	// Private have no public address. Own are ports of Hostkeep or a console.
	Private, Own []string
}

// Dial is for [ports.Gateway].
func (c *Connector) Dial(ctx context.Context, host string, port uint16) (io.ReadWriteCloser, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	to, ok := EndpointOf(&url.URL{Host: bracketed(host) + ":" + strconv.Itoa(int(port))})
	if !ok {
		return nil, fmt.Errorf("a malformed host is %w", ports.ErrNotAdmitted)
	}
	addresses, err := c.admit(ctx, to)
	if err != nil {
		return nil, err
	}
	dialer, ok := c.Web.(ports.Dialer)
	if !ok {
		return nil, errors.New("this Hostkeep makes no connections for programs")
	}
	connection, err := dialer.Dial(ctx, addresses)
	if err != nil {
		return nil, fmt.Errorf("%s takes no connection", to)
	}
	return connection, nil
}

// admit returns the addresses at which the run may reach an endpoint.
func (c *Connector) admit(ctx context.Context, to Endpoint) ([]netip.AddrPort, error) {
	if to.isLoopback() {
		name := fmt.Sprintf("%s:%d", ports.Localhost, to.Port)
		switch {
		case c.IsOwn(to.Port):
			return nil, c.refuse(&c.refused.Own, name)
		case !slices.Contains(c.Network.LocalPorts, to.Port):
			return nil, c.refuse(&c.refused.Unlisted, name)
		}
		v4, v6 := netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()
		return []netip.AddrPort{netip.AddrPortFrom(v4, to.Port), netip.AddrPortFrom(v6, to.Port)}, nil
	}
	if to.isPrivateAddress() {
		return nil, c.refuse(&c.refused.Private, to.String())
	}
	// An unlisted name is not even looked up, since the look-up alone could carry data to whoever owns the domain.
	if _, listed := c.Network.Hosts.Find(to); !listed {
		return nil, c.refuse(&c.refused.Unlisted, to.String())
	}
	addresses, err := to.PublicAddresses(ctx, c.Web)
	if refusal.Is(err, refusal.AddressRefused) {
		return nil, c.refuse(&c.refused.Private, to.String())
	}
	return addresses, err
}

func (c *Connector) refuse(cause *[]string, name string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(*cause) < mostRefused && !slices.Contains(*cause, name) {
		*cause = append(*cause, name)
	}
	return fmt.Errorf("%s is %w", name, ports.ErrNotAdmitted)
}

// Refused returns what has been refused so far.
func (c *Connector) Refused() Refused {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.refused
}
