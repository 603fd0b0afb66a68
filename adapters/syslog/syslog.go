// Package syslog delivers records to a collector as RFC 5424 messages, framed
// by their length (RFC 6587, RFC 5425), over TCP or TLS.
package syslog

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/ports"
)

const (
	// priority is facility 13, log audit, at severity 6, informational.
	priority     = 13*8 + 6
	deliveryTime = time.Minute
	// settleTime is how long a collector must stay connected after the last message.
	settleTime = 250 * time.Millisecond
)

// Collector is a syslog server, as a [ports.Collector].
type Collector struct {
	// Address is host:port.
	Address string
	// TLS is nil for plain TCP.
	TLS *tls.Config
}

type halfCloser interface {
	net.Conn
	CloseWrite() error
}

// Deliver uses a connection of its own, because syslog has no acknowledgement and
// a write succeeds even into a connection that is dead. A batch counts as delivered
// if the collector stays connected for a while after the last message and closes its side
// only after we close ours, which it can notice only once it has read everything.
func (c Collector) Deliver(ctx context.Context, lines []ports.Forwarded) error {
	ctx, cancel := context.WithTimeout(ctx, deliveryTime)
	defer cancel()
	connection, err := c.dial(ctx)
	if err != nil {
		return err
	}
	defer connection.Close()
	stopWatching := context.AfterFunc(ctx, func() { _ = connection.Close() })
	defer stopWatching()
	hungUp := make(chan error, 1)
	go func() {
		_, err := io.Copy(io.Discard, connection)
		hungUp <- err
	}()

	if err := send(connection, lines); err != nil {
		return err
	}
	select {
	case err := <-hungUp:
		return errors.Join(errors.New("the collector hung up early"), err)
	case <-time.After(settleTime):
	}
	if err := connection.CloseWrite(); err != nil {
		return err
	}
	return <-hungUp
}

func (c Collector) dial(ctx context.Context) (halfCloser, error) {
	dial := new(net.Dialer).DialContext
	if c.TLS != nil {
		dial = (&tls.Dialer{Config: c.TLS}).DialContext
	}
	connection, err := dial(ctx, "tcp", c.Address)
	if err != nil {
		return nil, err
	}
	return connection.(halfCloser), nil
}

func send(to io.Writer, lines []ports.Forwarded) error {
	host, err := os.Hostname()
	if err != nil || host == "" || strings.ContainsFunc(host, func(r rune) bool { return r <= ' ' || r > '~' }) {
		host = "-"
	}
	out := bufio.NewWriterSize(to, 64<<10)
	for _, line := range lines {
		head := fmt.Sprintf("<%d>1 %s %s hostkeep - - - ", priority, line.Time.UTC().Format("2006-01-02T15:04:05.000000Z"), host)
		fmt.Fprintf(out, "%d %s%s", len(head)+len(line.Text), head, line.Text)
	}
	return out.Flush()
}
