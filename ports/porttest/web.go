package porttest

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/ports"
)

// Web checks an adapter against the contract of [ports.Web]. The adapter must
// look names up, dial and trust certificates through the [Internet] that it is given.
func Web(t *testing.T, open func(*Internet) ports.Web) {
	setUp := func(t *testing.T) *webHarness {
		// A proxy would show as a dial to this address.
		t.Setenv("HTTPS_PROXY", "http://127.0.0.1:9")
		internet := NewInternet(t, webPages())
		return &webHarness{t, internet, open(internet)}
	}
	runCases(t, setUp, resolvesToPlainAddresses, usesOnlyTheGivenAddresses, refusesAnotherNamesCertificate, followsNoRedirect,
		sendsNoCredential, takesOffContentCoding, aBodyCutShortFails, cancellingEndsTheBody)
}

func webPages() http.Handler {
	pages := http.NewServeMux()
	pages.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=latin1")
		w.Header().Set("Set-Cookie", "seen=yes")
		fmt.Fprintln(w, r.TLS.ServerName, r.Host, r.RequestURI, r.Header.Get("Accept"))
		_ = r.Header.Write(w)
	})
	pages.Handle("/moved", http.RedirectHandler("/echo", http.StatusFound))
	pages.HandleFunc("/coded/{coding}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", r.PathValue("coding"))
		packed := gzip.NewWriter(w)
		fmt.Fprint(packed, "plain")
		_ = packed.Close()
	})
	pages.HandleFunc("/short", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "10")
		fmt.Fprint(w, "half")
	})
	pages.HandleFunc("/stall", func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	return pages
}

type webHarness struct {
	*testing.T
	*Internet
	web ports.Web
}

// The addresses are from the ranges that are set aside for documentation.
const firstAddress, secondAddress = "192.0.2.1:443", "[2001:db8::1]:443"

func (h *webHarness) start(ctx context.Context, address string) (ports.WebResponse, error) {
	parsed, err := url.Parse(address)
	succeed(h.T, err)
	addresses := []netip.AddrPort{netip.MustParseAddrPort(firstAddress), netip.MustParseAddrPort(secondAddress)}
	return h.web.Get(ctx, ports.WebRequest{URL: parsed, Addresses: addresses, Accept: "text/x-test"})
}

func (h *webHarness) get(address string) (ports.WebResponse, string, error) {
	response, err := h.start(h.Context(), address)
	if err != nil {
		return response, "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response, string(body), err
}

func resolvesToPlainAddresses(h *webHarness) {
	h.Name("example.com", "::ffff:192.0.2.1", "2001:db8::1")
	if got, err := h.web.Resolve(h.Context(), "example.com"); err != nil || fmt.Sprint(got) != "[192.0.2.1 2001:db8::1]" {
		h.Errorf("got %v, %v", got, err)
	}
	_, err := h.web.Resolve(h.Context(), "missing.example.com")
	wantError(h.T, "a missing name", err, ports.ErrNoSuchHost)
}

func usesOnlyTheGivenAddresses(h *webHarness) {
	h.Name("example.com", "192.0.2.99")
	h.Down(firstAddress)
	response, body, err := h.get("https://example.com/echo?q=1")
	if err != nil || !strings.HasPrefix(body, "example.com example.com /echo?q=1 text/x-test\n") {
		h.Errorf("got %q, %v", body, err)
	}
	if response.Status != http.StatusOK || response.MediaType != "text/plain" || response.Charset != "latin1" {
		h.Errorf("got %+v", response)
	}
	h.Down(secondAddress)
	if _, _, err := h.get("https://example.com/echo"); err == nil {
		h.Error("with both addresses down there was still a reply")
	}
	lookedUp, dialled := h.Traffic()
	if len(lookedUp) > 0 || !slices.Equal(dialled, []string{firstAddress, secondAddress, firstAddress, secondAddress}) {
		h.Errorf("it looked up %v and dialled %v", lookedUp, dialled)
	}
}

func refusesAnotherNamesCertificate(h *webHarness) {
	_, _, err := h.get("https://example.org/echo")
	wantError(h.T, "another name", err, ports.ErrCertificate)
}

func followsNoRedirect(h *webHarness) {
	response, _, err := h.get("https://example.com/moved")
	if err != nil || response.Status != http.StatusFound || response.Location != "/echo" {
		h.Errorf("got %+v, %v", response, err)
	}
}

func sendsNoCredential(h *webHarness) {
	for range 2 {
		_, body, err := h.get("https://user:word@example.com/echo")
		if err != nil || strings.Contains(body, "Cookie") || strings.Contains(body, "Authorization") {
			h.Errorf("got %q, %v", body, err)
		}
	}
}

func takesOffContentCoding(h *webHarness) {
	if response, body, err := h.get("https://example.com/coded/gzip"); err != nil || body != "plain" || response.Length != -1 {
		h.Errorf("got %q of length %d, %v", body, response.Length, err)
	}
	if _, body, err := h.get("https://example.com/coded/unheard-of"); err == nil {
		h.Errorf("an unknown coding was passed on as %q", body)
	}
}

func aBodyCutShortFails(h *webHarness) {
	if _, body, err := h.get("https://example.com/short"); err == nil {
		h.Errorf("%q passed for the whole", body)
	}
}

func cancellingEndsTheBody(h *webHarness) {
	ctx, cancel := context.WithCancel(h.Context())
	response, err := h.start(ctx, "https://example.com/stall")
	cancel()
	succeed(h.T, err)
	defer response.Body.Close()
	if _, err := io.ReadAll(response.Body); err == nil {
		h.Error("the body ended as if it were whole")
	}
}
