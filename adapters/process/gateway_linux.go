//go:build amd64 || arm64

package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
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
	if err := handOver(ours, gateway.Offered); err != nil {
		_, _ = unix.Close(ours), theirs.Close()
		return nil, nil, err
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
	return handOver(gatewayFD, inner)
}

// Both loopback addresses are used, since programs differ in which of them they take localhost for.
var loopbackV4, loopbackV6 = net.IPv4(127, 0, 0, 1), net.IPv6loopback

func dialLoopback(port uint16) (*net.TCPConn, error) {
	if connection, err := net.DialTCP("tcp4", nil, &net.TCPAddr{IP: loopbackV4, Port: int(port)}); err == nil {
		return connection, nil
	}
	return net.DialTCP("tcp6", nil, &net.TCPAddr{IP: loopbackV6, Port: int(port)})
}

func portOf(listener net.Listener) uint16 {
	address, _ := listener.Addr().(*net.TCPAddr)
	return address.AddrPort().Port()
}

// mostSockets is what Linux carries in one message.
const mostSockets = 253

// handOver listens on ports of the loopback, sends the sockets in one message, and closes them here.
func handOver(channel int, numbers []uint16) error {
	var sockets []int
	for _, port := range numbers {
		for _, address := range []net.IP{loopbackV4, loopbackV6} {
			listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: address, Port: int(port)})
			if err != nil && address.Equal(loopbackV6) && !errors.Is(err, unix.EADDRINUSE) {
				continue // The machine has no IPv6.
			} else if err != nil {
				return fmt.Errorf("%w (%w)", ports.PortError{Port: port}, err)
			}
			defer listener.Close()
			raw, err := listener.SyscallConn()
			if err == nil {
				err = raw.Control(func(fd uintptr) { sockets = append(sockets, int(fd)) })
			}
			if err != nil {
				return err
			}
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
