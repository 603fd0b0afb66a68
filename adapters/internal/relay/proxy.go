package relay

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/ports"
)

const (
	mostHeaderBytes = 64 << 10
	httpsPort       = 443
	// tlsHandshake is the first byte of every TLS connection.
	tlsHandshake = 0x16
)

// Dial is [ports.Gateway.Dial].
type Dial func(ctx context.Context, host string, port uint16) (io.ReadWriteCloser, error)

// Proxy serves an HTTP proxy, one request to a connection. It follows no redirect: the client
// does, and so asks for the next host. It returns when ctx is done and all connections are closed.
func Proxy(ctx context.Context, listener net.Listener, dial Dial) {
	serve(ctx, listener, func(client net.Conn) {
		limited := &io.LimitedReader{R: client, N: mostHeaderBytes}
		sent := bufio.NewReader(limited)
		request, err := http.ReadRequest(sent)
		if err != nil {
			return
		}
		limited.N = math.MaxInt64
		tunnel := request.Method == http.MethodConnect
		port, err := strconv.ParseUint(cmp.Or(request.URL.Port(), "80"), 10, 16)
		if err != nil || !tunnel && (request.URL.Scheme != "http" || port == httpsPort) {
			refuse(client, http.StatusBadRequest, "this proxy takes CONNECT, and requests for http:// addresses")
			return
		}
		host := request.URL.Hostname()
		server, err := dial(ctx, host, uint16(port))
		switch {
		case errors.Is(err, ports.ErrNotAdmitted):
			refuse(client, http.StatusForbidden, err.Error())
		case err != nil:
			refuse(client, http.StatusBadGateway, err.Error())
		case tunnel:
			_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n") // A client that has gone is noticed next.
			join(ctx, client, server, func() (io.Reader, error) { return checkServerName(client, sent, host, port == httpsPort) })
		default:
			forwardRequest(ctx, request, client, server)
		}
	})
}

func refuse(client io.Writer, status int, reason string) {
	reason = "Hostkeep: " + reason + "\n"
	_, _ = fmt.Fprintf(client, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s",
		status, http.StatusText(status), len(reason), reason)
}

// forwardRequest sends one plain request on, under the name that was dialled, and its answer back.
func forwardRequest(ctx context.Context, request *http.Request, client io.Writer, server io.ReadWriteCloser) {
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	request.Close = true
	for _, header := range []string{"Connection", "Proxy-Connection", "Proxy-Authorization", "Expect"} {
		request.Header.Del(header)
	}
	if request.Write(server) == nil {
		_, _ = io.Copy(client, server) // The client sees for itself that an answer is cut short.
	}
}

// checkServerName returns all that the client sends, if that is not a TLS connection for another
// host. Many sites share an address, and the name in the handshake chooses among them.
func checkServerName(client net.Conn, sent *bufio.Reader, host string, needsTLS bool) (io.Reader, error) {
	if first, err := sent.Peek(1); !needsTLS && (err != nil || first[0] != tlsHandshake) {
		return sent, nil
	}
	_, notLiteral := netip.ParseAddr(host)
	var seen bytes.Buffer
	matches := false
	_ = tls.Server(readOnly{client, io.TeeReader(sent, &seen)}, &tls.Config{ //nolint:noctx // Closing the connection ends it.
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			matches = strings.EqualFold(hello.ServerName, strings.TrimSuffix(host, ".")) || hello.ServerName == "" && notLiteral == nil
			return nil, io.EOF
		},
	}).Handshake()
	if !matches {
		return nil, ports.ErrNotAdmitted
	}
	return io.MultiReader(&seen, sent), nil
}

// readOnly lets the TLS package read a ClientHello, and drops its reply.
type readOnly struct {
	net.Conn
	from io.Reader
}

func (c readOnly) Read(into []byte) (int, error) { return c.from.Read(into) }

func (readOnly) Write(p []byte) (int, error) { return len(p), nil }
