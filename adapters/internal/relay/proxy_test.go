package relay_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/adapters/internal/relay"
	"github.com/hostkeep/hostkeep/ports"
	"github.com/hostkeep/hostkeep/ports/porttest"
)

const public = "93.184.216.34"

// A world is the proxy before a Dial that admits port 443 of the listed hosts, on a network that never leaves the loopback.
type world struct {
	*testing.T
	*porttest.Internet
	proxy string
}

func newWorld(t *testing.T, listed ...string) *world {
	w := &world{T: t, Internet: porttest.NewInternet(t, http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		if to := request.URL.Query().Get("to"); to != "" {
			http.Redirect(out, request, to, http.StatusFound)
		}
	}))}
	w.proxy = serve(t, func(ctx context.Context, host string, port uint16) (io.ReadWriteCloser, error) {
		if !slices.Contains(listed, host) || port != 443 {
			return nil, ports.ErrNotAdmitted
		}
		return w.Dial(ctx, "tcp", public+":443")
	})
	return w
}

func serve(t *testing.T, dial relay.Dial) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		relay.Proxy(t.Context(), listener, dial)
	}()
	t.Cleanup(func() { <-done })
	return listener.Addr().String()
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) get(address string) error {
	transport := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: w.proxy}), TLSClientConfig: &tls.Config{RootCAs: w.Roots}}
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Get(address)
	if err == nil {
		err = response.Body.Close()
	}
	return err
}

// connect leaves its connection open, for the end of the proxy to close.
func (w *world) connect(target string) (net.Conn, int) {
	w.Helper()
	connection, err := net.Dial("tcp", w.proxy)
	w.must(err)
	w.Cleanup(func() { _ = connection.Close() })
	fmt.Fprintf(connection, "CONNECT %s HTTP/1.1\r\nHost: example.com\r\n\r\n", target)
	response, err := http.ReadResponse(bufio.NewReader(connection), &http.Request{Method: http.MethodConnect}) //nolint:bodyclose // Its body is the tunnel.
	if err != nil {
		return connection, 0
	}
	return connection, response.StatusCode
}

func (w *world) wantDialled(times int) {
	w.Helper()
	if _, addresses := w.Traffic(); len(addresses) != times {
		w.Errorf("dialled %q, want %d", addresses, times)
	}
}

func TestATunnelOpensOnlyToWhatDialAdmits(t *testing.T) {
	w := newWorld(t, "example.com")
	w.must(w.get("https://example.com/"))
	w.wantDialled(1)
	for _, target := range []string{"other.example.com:443", "example.com:22", "localhost:5432", "[::1]:443"} {
		if _, status := w.connect(target); status != http.StatusForbidden {
			t.Errorf("%s gave status %d", target, status)
		}
	}
	for _, target := range []string{"[fe80::1%25lo]:443", ":443", "example.com:0", "example.com:65979"} {
		if _, status := w.connect(target); status == http.StatusOK {
			t.Errorf("%s was admitted", target)
		}
	}
	w.wantDialled(0)
}

func TestARedirectLeadsOnlyToAListedHost(t *testing.T) {
	w := newWorld(t, "example.com", "files.example.com")
	w.must(w.get("https://example.com/?to=https://files.example.com/"))
	w.Traffic()
	if w.get("https://example.com/?to=https://other.example.com/") == nil {
		t.Error("the redirect was followed")
	}
	w.wantDialled(1)
}

func TestATunnelReachesNoOtherSiteAtTheSameAddress(t *testing.T) {
	w := newWorld(t, "example.com")
	for name, admitted := range map[string]bool{"example.com": true, "other.example.com": false} {
		connection, _ := w.connect("example.com:443")
		if err := tls.Client(connection, &tls.Config{RootCAs: w.Roots, ServerName: name}).Handshake(); (err == nil) != admitted {
			t.Errorf("a handshake for %s gave %v", name, err)
		}
	}
	connection, _ := w.connect("example.com:443")
	fmt.Fprint(connection, "GET / HTTP/1.1\r\nHost: other.example.com\r\n\r\n")
	if reply, _ := io.ReadAll(connection); len(reply) > 0 {
		t.Errorf("plain text on port 443 got %q", reply)
	}
}

func TestAPlainRequestKeepsToTheHostThatWasDialled(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		fmt.Fprintf(out, "[%s %s %s]", request.Host, request.RequestURI, body)
	}))
	defer server.Close()
	connection, err := net.Dial("tcp", serve(t, func(_ context.Context, host string, port uint16) (io.ReadWriteCloser, error) {
		if host != "example.com" || port != 80 {
			t.Errorf("it dialled %s:%d", host, port)
		}
		return net.Dial("tcp", server.Listener.Addr().String())
	}))
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	fmt.Fprint(connection, "POST http://example.com/a?b HTTP/1.1\r\nHost: other.example.com\r\nContent-Length: 2\r\n\r\nhi")
	if reply, _ := io.ReadAll(connection); !strings.HasSuffix(string(reply), "[example.com /a?b hi]") {
		t.Errorf("the reply is %q", reply)
	}
}
