package wiring

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/hostkeep/hostkeep/adapters/syslog"
	"github.com/hostkeep/hostkeep/internal/audittrail"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/system"
)

// lastDeliveryTime is how long a stopping Hostkeep tries to send the last records. Those that miss it go with the next start.
const lastDeliveryTime = 2 * time.Second

// Forwarder sends the journal to the collector. It is nil if none is configured.
func (s *State) Forwarder() (*audittrail.Forwarder, error) {
	host, secure, err := collectorAddress(s.config.Forward)
	if err != nil || host == "" {
		return nil, err
	}
	collector := syslog.Collector{Address: host}
	if secure {
		collector.TLS, err = forwardTLS(s.config)
	}
	return &audittrail.Forwarder{Journal: s.Journal, Store: s.Store, Collector: collector, Address: s.config.Forward.To}, err
}

// collectorAddress checks the forward setting, apart from its files. The host and port are empty if it is not given.
func collectorAddress(given config.Forward) (host string, secure bool, err error) {
	to, err := url.Parse(given.To)
	switch {
	case given == config.Forward{}:
		return "", false, nil
	case err != nil || to.Hostname() == "" || to.Port() == "" || given.To != "tcp://"+to.Host && given.To != "tls://"+to.Host:
		return "", false, fmt.Errorf("forward.to: %q is not an address like tls://logs.example.com:6514", given.To)
	case to.Scheme == "tcp" && given != config.Forward{To: given.To}:
		return "", false, errors.New("forward.to: certificates are named, but the address does not start with tls://")
	}
	return to.Host, to.Scheme == "tls", nil
}

func forwardTLS(c config.Config) (*tls.Config, error) {
	read := func(written string) ([]byte, error) {
		path, err := system.Absolute(c.File, written)
		if err != nil || written == "" {
			return nil, errors.Join(err, errors.New("a file's name is missing"))
		}
		return os.ReadFile(path)
	}
	settings := &tls.Config{}
	if c.Forward.CAFile != "" {
		roots, err := read(c.Forward.CAFile)
		settings.RootCAs = x509.NewCertPool()
		if !settings.RootCAs.AppendCertsFromPEM(roots) {
			return nil, fmt.Errorf("forward.ca_file: %w", errors.Join(errors.New("found no PEM certificate"), err))
		}
	}
	if c.Forward.CertFile != "" || c.Forward.KeyFile != "" {
		certificate, certErr := read(c.Forward.CertFile)
		key, keyErr := read(c.Forward.KeyFile)
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("forward.cert_file and key_file: %w", errors.Join(certErr, keyErr, err))
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	return settings, nil
}

// startForwarding must be called before the core keeper is opened, so that forwarding stops after the last record.
func (k *Keeper) startForwarding(ctx context.Context) error {
	forwarder, err := k.state.Forwarder()
	if err != nil || forwarder == nil {
		return config.Blame(k.started, err)
	}
	k.inBackground(ctx, func(ctx context.Context) {
		forwarder.Run(ctx, func(err error) { k.logger.Warn("the collector is behind", zap.Error(err)) })
		last, cancel := context.WithTimeout(context.Background(), lastDeliveryTime)
		defer cancel()
		_ = forwarder.CatchUp(last) // nothing is lost: the journal is the queue
	})
	return nil
}

// Prune removes the journal's whole days from before a moment, and returns how many records went.
func (k *Keeper) Prune(before time.Time) (uint64, error) {
	forwarder, err := k.state.Forwarder()
	if err != nil {
		return 0, err
	}
	return audittrail.Pruner{Journal: k.state.Journal, Store: k.state.Store, Log: k.Log(), Now: k.Now, Forwarder: forwarder}.Prune(before)
}
