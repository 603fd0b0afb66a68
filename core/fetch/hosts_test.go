package fetch

import (
	"net/url"
	"strings"
	"testing"
)

func TestAHostEntryIsAHostAndNothingMore(t *testing.T) {
	for _, entry := range []string{"", "*", "*.", "*.com", "a.*.com", "*example.com", "https://example.com", "example.com/docs", "me@example.com",
		"example.com:0", "example.com:99999", "bücher.example", "a..b", "*.192.0.2.1", "example.com?", "a b"} {
		if _, err := ParseHosts(entry); err == nil {
			t.Errorf("%q was taken", entry)
		}
	}
}

// Whatever is admitted must still lead to a listed host when the adapter reads it as a URL.
func FuzzAdmit(f *testing.F) {
	for _, seed := range []string{"https://Example.com./a b?c d#e", "//docs.example.com:443", "https://example.com\\@other.test", "/x", "https://[::1%25lo]/", "https:example.com"} {
		f.Add(seed)
	}
	hosts, _ := ParseHosts("example.com", "*.example.com")
	base, _ := url.Parse("https://example.com/start")
	f.Fuzz(func(t *testing.T, address string) {
		admitted, err := Rules{Hosts: hosts}.admit(base, address)
		if err != nil {
			return
		}
		again, err := url.Parse(admitted.url.String())
		if err != nil || again.Scheme != "https" || again.User != nil || again.Host != admitted.at.Host || !strings.HasSuffix("."+again.Host, ".example.com") {
			t.Errorf("%q was admitted as %v (%v)", address, admitted.url, err)
		}
	})
}
