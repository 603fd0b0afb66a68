// Package web makes HTTPS requests to addresses that the core has chosen.
package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/ports"
)

const (
	maxHeaderBytes = 256 << 10
	// attemptTime is how long one address may take to answer while there is another to try.
	attemptTime = 3 * time.Second
)

// Options are what a [Client] works with. The zero value uses the system's own.
type Options struct {
	// LookUp has the shape of [net.Resolver.LookupNetIP].
	LookUp func(ctx context.Context, network, host string) ([]netip.Addr, error)
	// Dial has the shape of [net.Dialer.DialContext], and is never given a name.
	Dial      func(ctx context.Context, network, address string) (net.Conn, error)
	Roots     *x509.CertPool
	UserAgent string
}

// Client is a [ports.Web]. It keeps no connection between requests.
type Client struct{ options Options }

// New returns a client.
func New(options Options) *Client {
	if options.LookUp == nil {
		options.LookUp = net.DefaultResolver.LookupNetIP
	}
	if options.Dial == nil {
		options.Dial = new(net.Dialer).DialContext
	}
	return &Client{options}
}

// Resolve implements [ports.Web].
func (c *Client) Resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	found, err := c.options.LookUp(ctx, "ip", host)
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		return nil, ports.ErrNoSuchHost
	}
	addresses := make([]netip.Addr, len(found))
	for i, address := range found {
		addresses[i] = address.Unmap()
	}
	return addresses, err
}

// Get implements [ports.Web].
func (c *Client) Get(ctx context.Context, request ports.WebRequest) (ports.WebResponse, error) {
	// A transport of its own has no proxy, and a bare connection has no redirects, cookies or sign-in.
	transport := &http.Transport{
		DialContext:            func(ctx context.Context, _, _ string) (net.Conn, error) { return c.dial(ctx, request.Addresses) },
		TLSClientConfig:        &tls.Config{RootCAs: c.options.Roots},
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
	address := net.JoinHostPort(request.URL.Hostname(), cmp.Or(request.URL.Port(), "443"))
	connection, err := transport.NewClientConn(ctx, "https", address)
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return ports.WebResponse{}, fmt.Errorf("%w: %w", ports.ErrCertificate, untrusted.Err)
	} else if err != nil {
		return ports.WebResponse{}, err
	}
	get := &http.Request{Method: http.MethodGet, URL: request.URL, Header: http.Header{
		"User-Agent": {cmp.Or(c.options.UserAgent, "Hostkeep")}, "Accept": {cmp.Or(request.Accept, "*/*")},
	}}
	reply, err := connection.RoundTrip(get.WithContext(ctx)) //nolint:bodyclose // the caller closes it
	if err != nil {
		_ = connection.Close()
		return ports.WebResponse{}, err
	}
	response := describe(ctx, reply, connection)
	// Only gzip is asked for, and that has been taken off by now.
	if coding := reply.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		_ = response.Body.Close()
		return ports.WebResponse{}, errors.New("the reply is compressed in a way that was not asked for")
	}
	return response, nil
}

func describe(ctx context.Context, reply *http.Response, connection io.Closer) ports.WebResponse {
	mediaType, parameters, _ := mime.ParseMediaType(reply.Header.Get("Content-Type")) // a garbled one says nothing
	return ports.WebResponse{
		Status: reply.StatusCode, Location: reply.Header.Get("Location"), Length: reply.ContentLength,
		MediaType: mediaType, Charset: parameters["charset"], Body: body{reply.Body, ctx, connection},
	}
}

// Dial implements [ports.Dialer].
func (c *Client) Dial(ctx context.Context, addresses []netip.AddrPort) (io.ReadWriteCloser, error) {
	return c.dial(ctx, addresses)
}

func (c *Client) dial(ctx context.Context, addresses []netip.AddrPort) (connection net.Conn, err error) {
	err = errors.New("no address to connect to")
	for i, address := range addresses {
		attempt, cancel := ctx, func() {}
		if i < len(addresses)-1 {
			attempt, cancel = context.WithTimeout(ctx, attemptTime)
		}
		connection, err = c.options.Dial(attempt, "tcp", address.String())
		cancel()
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	return connection, err
}

type body struct {
	io.ReadCloser
	ctx        context.Context
	connection io.Closer
}

// Read reports the cancellation if the body ends after one: a server that notices it may end the body as if it were complete.
func (b body) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if err != nil {
		err = cmp.Or(b.ctx.Err(), err)
	}
	return n, err
}

func (b body) Close() error {
	// The connection goes first, so that nothing more is read from it.
	_ = b.connection.Close()
	return b.ReadCloser.Close()
}
