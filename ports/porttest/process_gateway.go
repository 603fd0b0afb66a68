package porttest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"

	"github.com/hostkeep/hostkeep/ports"
)

// answer replies to each connection once that has finished sending.
func answer(listener net.Listener) {
	for {
		connection, err := listener.Accept()
		if err != nil {
			return
		}
		question, _ := io.ReadAll(connection)
		_, _ = fmt.Fprintf(connection, "re: %s", question)
		_ = connection.Close()
	}
}

// ask finishes sending before it reads, as some clients do. It returns the reply, or nothing.
func ask(address string) string {
	connection, err := net.Dial("tcp", address)
	if err != nil {
		return ""
	}
	defer connection.Close()
	_, _ = io.WriteString(connection, "hello")
	if tcp, ok := connection.(*net.TCPConn); ok {
		_ = tcp.CloseWrite()
	}
	reply, _ := io.ReadAll(connection)
	return string(reply)
}

func (h *harness) listen(network, address string) net.Listener {
	listener, err := net.Listen(network, address)
	h.must(err)
	h.Cleanup(func() { _ = listener.Close() })
	return listener
}

func portOf(listener net.Listener) uint16 {
	return netip.MustParseAddrPort(listener.Addr().String()).Port()
}

func forwardsOnePortAndNoOther(h *harness) {
	named, other := h.listen("tcp", "127.0.0.1:0"), h.listen("tcp", "127.0.0.1:0")
	go answer(named)
	go answer(other)
	dial := func(_ context.Context, host string, port uint16) (io.ReadWriteCloser, error) {
		return net.Dial("tcp4", net.JoinHostPort(host, fmt.Sprint(port)))
	}
	h.box.Gateway = &ports.Gateway{Proxy: true, Forwarded: []uint16{portOf(named)}, Dial: dial}
	command := h.command("ask", named.Addr().String(), other.Addr().String())
	if h.processes.Confinement() != ports.ConfinementFull {
		h.fails(command, ports.ErrCannotConfine)
		return
	}
	if got := h.output(command); got != "\"re: hello\"\n\"\"\n" {
		h.Errorf("the command got %s", got)
	}
	if got := h.output(h.command("surroundings")); !strings.Contains(got, "HTTPS_PROXY=http://127.0.0.1:") {
		h.Errorf("no proxy is named in %s", got)
	}
}

func offersAPortWhileItRuns(h *harness) {
	h.needsFull()
	taken := h.listen("tcp", "127.0.0.1:0")
	address, port := taken.Addr().String(), portOf(taken)
	h.box.Gateway = &ports.Gateway{Offered: []uint16{port}}
	command := h.command("answer", address)
	h.fails(command, ports.PortError{Port: port})
	h.must(taken.Close())

	ctx, cancel := context.WithCancel(h.Context())
	defer cancel()
	reply := ""
	command.Stdout = writerFunc(func(p []byte) (int, error) {
		reply += ask(address)
		cancel()
		return len(p), nil
	})
	if _, err := h.processes.Run(ctx, command); !errors.Is(err, context.Canceled) || reply != "re: hello" {
		h.Errorf("the run gave %v, and the port %q", err, reply)
	}
	if after := ask(address); after != "" {
		h.Errorf("after the run the port gave %q", after)
	}
}
