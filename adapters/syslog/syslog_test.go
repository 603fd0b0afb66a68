//go:build linux

package syslog_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/adapters/syslog"
	"github.com/hostkeep/hostkeep/internal/audittrail"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/internal/wiring"
	"github.com/hostkeep/hostkeep/ports"
	"github.com/hostkeep/hostkeep/ports/porttest"
)

// rsyslog is the real collector, on a loopback port of its own.
type rsyslog struct {
	t               *testing.T
	folder, address string
	process         *exec.Cmd
}

func listen(t *testing.T) net.Listener {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// newRsyslog also writes the collector's certificate, as ca.pem in its folder.
func newRsyslog(t *testing.T, withTLS bool) *rsyslog {
	if testing.Short() {
		t.Skip("drives rsyslog")
	}
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin")
	free := listen(t)
	r := &rsyslog{t: t, folder: t.TempDir(), address: free.Addr().String()}
	testkit.Must(t, free.Close())

	source := httptest.NewTLSServer(nil) // only for its certificate, which is valid for 127.0.0.1
	source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	testkit.Must(t, err)
	r.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw})))
	r.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	driver := ""
	if withTLS {
		driver = `StreamDriver.Name="gtls" StreamDriver.Mode="1" StreamDriver.AuthMode="anon"`
	}
	r.write("rsyslog.conf", fmt.Sprintf(`
global(defaultNetstreamDriverCAFile="%[1]s/ca.pem" defaultNetstreamDriverCertFile="%[1]s/ca.pem" defaultNetstreamDriverKeyFile="%[1]s/key.pem")
module(load="imtcp" %[3]s)
input(type="imtcp" address="127.0.0.1" port="%[2]s" ruleset="hostkeep")
ruleset(name="hostkeep") { if $app-name == "hostkeep" then action(type="omfile" file="%[1]s/copy.log") }
action(type="omfile" file="%[1]s/own.log")
`, r.folder, r.address[len("127.0.0.1:"):], driver))
	r.start()
	t.Cleanup(r.stop)
	return r
}

func (r *rsyslog) write(name, content string) {
	testkit.Must(r.t, os.WriteFile(filepath.Join(r.folder, name), []byte(content), 0o600))
}

func (r *rsyslog) start() {
	r.process = exec.CommandContext(r.t.Context(), testkit.Program(r.t, "rsyslogd"), "-n", "-iNONE", "-f", filepath.Join(r.folder, "rsyslog.conf"))
	testkit.Must(r.t, r.process.Start())
	testkit.Eventually(r.t, "rsyslog listens", func() bool {
		connection, err := new(net.Dialer).DialContext(r.t.Context(), "tcp", r.address)
		return err == nil && connection.Close() == nil
	})
}

func (r *rsyslog) stop() {
	_ = r.process.Process.Signal(syscall.SIGTERM)
	_ = r.process.Wait()
}

func (r *rsyslog) received() string {
	content, _ := os.ReadFile(filepath.Join(r.folder, "copy.log"))
	return string(content)
}

func TestConformance(t *testing.T) {
	r := newRsyslog(t, false)
	porttest.Collector(t, syslog.Collector{Address: r.address}, r.received, r.stop)
}

func TestRsyslogGetsEveryRecordAcrossOutagesAndRestarts(t *testing.T) {
	for _, scheme := range []string{"tcp", "tls"} {
		t.Run(scheme, func(t *testing.T) {
			r, w := newRsyslog(t, scheme == "tls"), testkit.New(t)
			forward := testkit.Map{"to": scheme + "://" + r.address}
			if scheme == "tls" {
				forward["ca_file"] = filepath.Join(r.folder, "ca.pem")
			}
			w.Configure(testkit.Map{"forward": forward}, nil)
			first, second := w.Open(), w.Open()
			// The collector stops the moment that the first records show, so in the middle of a delivery.
			testkit.Eventually(t, "records arrive", func() bool {
				first.OK("list_projects", nil)
				second.OK("list_projects", nil)
				return r.received() != ""
			})
			r.stop()
			for range 50 {
				first.OK("list_projects", nil)
			}
			testkit.Must(t, errors.Join(first.Keeper.Close(), second.Keeper.Close()))
			r.start()
			w.Open().OK("list_projects", nil)

			records := w.Records()
			testkit.Eventually(t, "the last record arrives", func() bool { return strings.Contains(r.received(), records[len(records)-1].Hash) })
			witness, err := audittrail.ReadWitness(strings.NewReader(r.received()))
			testkit.Must(t, err)
			state, err := wiring.OpenState(hostkeep.Config{StateDir: w.State})
			testkit.Must(t, err)
			defer state.Close()
			if summary, err := audittrail.Verify(state.Journal, state.Store, witness); err != nil || summary.Witnessed != uint64(len(records)) {
				t.Errorf("of %d records: %+v, %v", len(records), summary, err)
			}
		})
	}
}

func TestAStrangersCertificateGetsNothing(t *testing.T) {
	r := newRsyslog(t, true)
	err := syslog.Collector{Address: r.address, TLS: &tls.Config{}}.Deliver(t.Context(), []ports.Forwarded{{Text: []byte("x")}})
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); !untrusted {
		t.Errorf("got %v", err)
	}
}

func TestACollectorThatHangsUpHasNotBeenDeliveredTo(t *testing.T) {
	listener := listen(t)
	go func() {
		if connection, err := listener.Accept(); err == nil {
			_ = connection.(*net.TCPConn).CloseWrite()
			_, _ = io.Copy(io.Discard, connection)
			_ = connection.Close()
		}
	}()
	if (syslog.Collector{Address: listener.Addr().String()}).Deliver(t.Context(), []ports.Forwarded{{Text: []byte("x")}}) == nil {
		t.Error("a write into a closing connection was called a delivery")
	}
}
