package fetch

import (
	"cmp"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/egress"
)

// Hosts is a list of the hosts that may be reached. The zero value allows none.
type Hosts struct {
	list egress.List
	all  bool
}

// AnyHost is for a URL that the owner typed, which may redirect anywhere. Each address must still be public.
func AnyHost() Hosts { return Hosts{all: true} }

// ParseHosts reads entries like go.dev, *.example.com and example.com:8443. Without a port, an entry allows 443 alone.
func ParseHosts(entries ...string) (hosts Hosts, err error) {
	hosts.list = make(egress.List, len(entries))
	for i, written := range entries {
		if hosts.list[i], err = egress.ParseEntry(written); err != nil {
			return Hosts{}, err
		}
	}
	return hosts, nil
}

// String lists the entries as they were written.
func (h Hosts) String() string {
	written := make([]string, len(h.list))
	for i, entry := range h.list {
		written[i] = entry.Written
	}
	return cmp.Or(strings.Join(written, ", "), "none")
}
