package egress

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// MostPorts bounds the ports of the machine that one list names.
const MostPorts = 50

// List is the hosts that may be reached.
type List []Entry

// Entry is one item of a [List].
type Entry struct {
	Written string
	at      Endpoint
	// wildcard makes the entry stand for every name below its host, and not for that host itself.
	wildcard bool
}

// ParseEntry reads one like go.dev, *.example.com or example.com:8443. Without a port, it allows 443 alone.
func ParseEntry(written string) (Entry, error) {
	rest, wildcard := strings.CutPrefix(written, "*.")
	if parsed, err := url.Parse("https://" + rest); err == nil && parsed.Host == rest {
		at, ok := EndpointOf(parsed)
		_, notAddress := netip.ParseAddr(at.Host)
		if ok && (!wildcard || notAddress != nil && strings.Contains(at.Host, ".")) {
			return Entry{written, at, wildcard}, nil
		}
	}
	return Entry{}, fmt.Errorf("%q is not a host like go.dev, *.example.com or example.com:8443; "+
		"leave out any scheme or path, and write other letters than a to z in their xn-- form", written)
}

// Find returns the entry that allows an endpoint, as it was written.
func (l List) Find(to Endpoint) (written string, found bool) {
	for _, entry := range l {
		below := entry.at.Port == to.Port && strings.HasSuffix(to.Host, "."+entry.at.Host)
		if entry.wildcard && below || !entry.wildcard && entry.at == to {
			return entry.Written, true
		}
	}
	return "", false
}

// Network is all that a confined program may connect to: hosts, and ports of this machine.
type Network struct {
	Hosts      List
	LocalPorts []uint16
}

// ParseNetwork reads entries as [ParseEntry] does, and localhost:PORT.
func ParseNetwork(entries []string) (n Network, err error) {
	for _, written := range entries {
		switch entry, err := ParseEntry(written); {
		case err != nil:
			return n, fmt.Errorf("%w; a port of this machine is written localhost:5432", err)
		case entry.at.isLoopback() && !strings.HasSuffix(written, ":"+strconv.Itoa(int(entry.at.Port))):
			return n, fmt.Errorf("%q needs its port, like localhost:5432", written)
		case entry.at.isLoopback():
			n.LocalPorts = append(n.LocalPorts, entry.at.Port)
		case entry.at.isPrivateAddress():
			return n, fmt.Errorf("%q is not a public address; forward it to a port of this machine, and list that as localhost:PORT", written)
		default:
			n.Hosts = append(n.Hosts, entry)
		}
	}
	slices.Sort(n.LocalPorts)
	n.LocalPorts = slices.Compact(n.LocalPorts)
	if len(n.LocalPorts) > MostPorts {
		return n, fmt.Errorf("list at most %d ports of this machine", MostPorts)
	}
	return n, nil
}
