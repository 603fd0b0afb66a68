//go:build amd64 || arm64

package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/adapters/internal/relay"
	"github.com/hostkeep/hostkeep/ports"
)

// A socket stays in the network where it was made, whoever holds it. So the supervisor listens in the command's
// network and hands the sockets to Hostkeep, which serves them. The offered ports go the other way.

// openGateway is Hostkeep's side. It returns the supervisor's end of the channel, and a function that ends every connection.
func openGateway(ctx context.Context, gateway *ports.Gateway) (theirs *os.File, stop func(), err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	ours := pair[0]
	theirs = os.NewFile(uintptr(pair[1]), "gateway")
	var offered []*net.TCPListener
	for _, port := range gateway.Offered {
		listeners, err := listenOnLoopback(port)
		offered = append(offered, listeners...)
		if err != nil {
			closeListeners(offered)
			_, _ = unix.Close(ours), theirs.Close()
			return nil, nil, ports.PortError{Port: port}
		}
	}
	if err := sendListeners(ours, offered); err != nil {
		return nil, nil, errors.Join(err, unix.Close(ours), theirs.Close())
	}
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() {
		defer unix.Close(ours)
		for _, listener := range receiveListeners(ours) {
			port := portOf(listener)
			serving.Go(func() {
				if port == proxyPort(gateway) {
					relay.Proxy(ctx, listener, gateway.Dial)
					return
				}
				relay.Forward(ctx, listener, func() (io.ReadWriteCloser, error) { return gateway.Dial(ctx, ports.Localhost, port) })
			})
		}
	})
	return theirs, func() {
		cancel()
		serving.Wait()
	}, nil
}

// joinGateway is the supervisor's side, once the command's loopback is up.
func joinGateway(gateway *ports.Gateway) error {
	defer unix.Close(gatewayFD)
	for _, listener := range receiveListeners(gatewayFD) {
		port := portOf(listener)
		go relay.Forward(context.Background(), listener, func() (io.ReadWriteCloser, error) { return dialLoopback(port) })
	}
	inner := gateway.Forwarded
	if gateway.Proxy {
		inner = append(inner, proxyPort(gateway))
	}
	var all []*net.TCPListener
	for _, port := range inner {
		listeners, err := listenOnLoopback(port)
		if err != nil {
			return fmt.Errorf("listening on port %d: %w", port, err)
		}
		all = append(all, listeners...)
	}
	return sendListeners(gatewayFD, all)
}

// loopbacks gives both addresses, since programs differ in which of them they take localhost for.
func loopbacks(port uint16) (v4, v6 *net.TCPAddr) {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port)),
		net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.IPv6Loopback(), port))
}

// listenOnLoopback does without IPv6 where there is none. The caller closes what it returns, also beside an error.
func listenOnLoopback(port uint16) ([]*net.TCPListener, error) {
	v4, v6 := loopbacks(port)
	first, err := net.ListenTCP("tcp4", v4)
	if err != nil {
		return nil, err
	}
	switch second, err := net.ListenTCP("tcp6", v6); {
	case err == nil:
		return []*net.TCPListener{first, second}, nil
	case errors.Is(err, unix.EADDRINUSE):
		return []*net.TCPListener{first}, err
	}
	return []*net.TCPListener{first}, nil
}

func dialLoopback(port uint16) (*net.TCPConn, error) {
	v4, v6 := loopbacks(port)
	if connection, err := net.DialTCP("tcp4", nil, v4); err == nil {
		return connection, nil
	}
	return net.DialTCP("tcp6", nil, v6)
}

func portOf(listener net.Listener) uint16 {
	address, _ := listener.Addr().(*net.TCPAddr)
	return address.AddrPort().Port()
}

func closeListeners(listeners []*net.TCPListener) {
	for _, listener := range listeners {
		_ = listener.Close()
	}
}

// mostSockets is what Linux carries in one message.
const mostSockets = 253

// sendListeners hands listeners over in one message, and closes them here.
func sendListeners(channel int, listeners []*net.TCPListener) error {
	defer closeListeners(listeners)
	var sockets []int
	for _, listener := range listeners {
		raw, err := listener.SyscallConn()
		if err == nil {
			err = raw.Control(func(fd uintptr) { sockets = append(sockets, int(fd)) })
		}
		if err != nil {
			return err
		}
	}
	return unix.Sendmsg(channel, []byte{0}, unix.UnixRights(sockets...), nil, unix.MSG_NOSIGNAL)
}

// receiveListeners gives none if the other side has gone, which the caller learns from the reports or the control pipe.
func receiveListeners(channel int) (listeners []net.Listener) {
	control := make([]byte, unix.CmsgSpace(4*mostSockets))
	size, err := 0, error(unix.EINTR)
	for errors.Is(err, unix.EINTR) {
		_, size, _, _, err = unix.Recvmsg(channel, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	}
	messages, _ := unix.ParseSocketControlMessage(control[:size])
	for _, message := range messages {
		sockets, _ := unix.ParseUnixRights(&message)
		for _, socket := range sockets {
			file := os.NewFile(uintptr(socket), "listener")
			if listener, err := net.FileListener(file); err == nil {
				listeners = append(listeners, listener)
			}
			_ = file.Close()
		}
	}
	return listeners
}
