package egress

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestOnlyPublicAddressesPass(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "93.184.216.34 172.32.0.1 100.128.0.1 2606:2800:220:1::1",
		false: `0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 127.9.9.9 169.254.0.1 172.31.255.255 192.0.0.8 192.0.2.1 192.168.1.1 198.19.0.1
			224.0.0.1 255.255.255.255 168.63.129.16 :: ::1 fc00::1 fe80::1 fec0::1 ff02::1 2001:db8::1 3fff::1 2606:2800:220:1::1%eth0
			::ffff:127.0.0.1 ::ffff:93.184.216.34 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::f5ff:fffe`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if isPublic(netip.MustParseAddr(address)) != want {
				t.Errorf("%s: want public to be %v", address, want)
			}
		}
	}
	if isPublic(netip.Addr{}) {
		t.Error("no address at all passed")
	}
}

func TestANetworkListSaysWhatIsWrongWithAnEntry(t *testing.T) {
	for entry, want := range map[string]string{"localhost": "needs its port", "10.0.0.5:5432": "not a public address", "https://example.com": "leave out any scheme", "*": "is not a host"} {
		if _, err := ParseNetwork([]string{entry}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", entry, err)
		}
	}
	network, err := ParseNetwork([]string{"localhost:5432", "127.0.0.1:5432", "[::1]:443"})
	if err != nil || len(network.Hosts) > 0 || !slices.Equal(network.LocalPorts, []uint16{443, 5432}) {
		t.Errorf("the machine's ports gave %v, %v", network, err)
	}
}
