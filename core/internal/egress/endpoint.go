// Package egress decides which addresses Hostkeep connects to for others: only listed hosts, and only at public addresses.
// Package fetch applies that to URLs, and package tasks to the connections of a confined program.
//
// Read endpoint.go (how a host is spelled, and which of its addresses count), list.go and connector.go.
package egress

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"code.dny.dev/ssrf"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

const httpsPort = 443

// Endpoint is a host, in the one spelling by which it is compared, and a port.
type Endpoint struct {
	Host string
	Port uint16
}

// EndpointOf takes only addresses and plain names, so that no resolver can read a host differently from a [List].
func EndpointOf(u *url.URL) (at Endpoint, ok bool) {
	port, err := strconv.ParseUint(cmp.Or(u.Port(), strconv.Itoa(httpsPort)), 10, 16)
	if err != nil || port == 0 {
		return at, false
	}
	if address, err := netip.ParseAddr(u.Hostname()); err == nil {
		return Endpoint{address.String(), uint16(port)}, address.Zone() == ""
	}
	const maxName, maxLabel = 253, 63
	name := strings.TrimSuffix(u.Hostname(), ".")
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > maxLabel || strings.ContainsFunc(label, isNotPlain) {
			return at, false
		}
	}
	return Endpoint{strings.ToLower(name), uint16(port)}, len(name) <= maxName
}

func isNotPlain(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
}

// String is the endpoint as a URL or a list of hosts has it.
func (e Endpoint) String() string {
	if e.Port == httpsPort {
		return bracketed(e.Host)
	}
	return bracketed(e.Host) + ":" + strconv.Itoa(int(e.Port))
}

// bracketed is a host as a URL has it.
func bracketed(host string) string {
	if strings.Contains(host, ":") {
		return "[" + host + "]"
	}
	return host
}

// PublicAddresses looks the host up once. Connect to these very addresses, so that a name gains nothing by changing its answer.
func (e Endpoint) PublicAddresses(ctx context.Context, web ports.Web) (public []netip.AddrPort, err error) {
	literal, err := netip.ParseAddr(e.Host)
	addresses := []netip.Addr{literal}
	if err != nil {
		addresses, err = web.Resolve(ctx, e.Host)
	}
	switch {
	case errors.Is(err, ports.ErrNoSuchHost):
		return nil, refusal.New(refusal.NotFound, "no host is called %s; check the name", e.Host)
	case err != nil:
		return nil, refusal.New(refusal.Failed, "%s could not be looked up; this machine may be offline, so try again later", e.Host)
	}
	for _, address := range addresses {
		if isPublic(address) {
			public = append(public, netip.AddrPortFrom(address, e.Port))
		}
	}
	if len(public) == 0 {
		return nil, refusal.New(refusal.AddressRefused,
			"%s has no public address; this machine and private networks are never reached, whatever is listed", e.Host)
	}
	return public, nil
}

func (e Endpoint) isLoopback() bool {
	return e.Host == ports.Localhost || e.Host == "127.0.0.1" || e.Host == "::1"
}

// isPrivateAddress is true of a host that is written as an address, and not a public one.
func (e Endpoint) isPrivateAddress() bool {
	address, err := netip.ParseAddr(e.Host)
	return err == nil && !isPublic(address)
}

// isPublic goes by a list that is generated from IANA's registries of special-purpose addresses.
// It also refuses every way of writing IPv4 inside IPv6: mapped, NAT64, 6to4 and Teredo.
func isPublic(address netip.Addr) bool {
	// Azure serves each machine's own configuration at an address outside those registries.
	azurePlatform := netip.AddrFrom4([4]byte{168, 63, 129, 16})
	return address.IsValid() && address != azurePlatform && ssrf.New().SafeAddr(address) == nil
}
