package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core/fetch"
	"github.com/hostkeep/hostkeep/core/tasks"
	"github.com/hostkeep/hostkeep/internal/system"
)

const defaultListen = "127.0.0.1:7411"

// Resolve checks all settings but those of the projects, and fills in the defaults that core does not have.
func Resolve(c Config) (Config, error) {
	c.Listen = cmp.Or(c.Listen, defaultListen)
	c.PublicURL = strings.TrimSuffix(c.PublicURL, "/")
	_, badFetch := FetchRules(c.Modules.Fetch)
	if err := errors.Join(c.checkAddresses(), c.checkNotifyURL(), c.checkLimits(), c.checkCommands(), badFetch); err != nil {
		return c, Blame(c, err)
	}
	var err error
	switch given := os.Getenv("HOSTKEEP_STATE_DIR"); {
	case c.StateDir != "":
		c.StateDir, err = system.Absolute(c.File, c.StateDir)
	case given != "":
		c.StateDir, err = system.Absolute("", given)
	default:
		var usual []string
		usual, err = system.StateDirs()
		c.StateDir = cmp.Or(usual...)
	}
	if err != nil {
		return c, fmt.Errorf("no state folder: %w; set HOSTKEEP_STATE_DIR", err)
	}
	return c, nil
}

func (c Config) checkAddresses() error {
	_, port, _ := net.SplitHostPort(c.Listen) // after an error there is no port
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return fmt.Errorf("listen: %q is not an address like %s", c.Listen, defaultListen)
	}
	for _, host := range c.AllowedHosts {
		if _, notIP := netip.ParseAddr(host); notIP != nil && (host == "" || strings.ContainsAny(host, ":/* ")) {
			return fmt.Errorf("allowed_hosts: %q is not a plain host name; leave out any scheme, port or wildcard", host)
		}
	}
	if c.SecurityContact != "" && !slices.Contains([]string{"mailto", "https", "tel"}, parseURL(c.SecurityContact).Scheme) {
		return fmt.Errorf("security_contact: %q is not an address like mailto:security@example.com", c.SecurityContact)
	}
	if public := parseURL(c.PublicURL); c.PublicURL != "" && (!isWeb(public) || c.PublicURL != public.Scheme+"://"+public.Host) {
		return fmt.Errorf("public_url: %q is not an address like https://box.example.com, with no path", c.PublicURL)
	}
	return nil
}

// parseURL returns an empty URL for text that is none.
func parseURL(written string) *url.URL {
	parsed, _ := url.Parse(written)
	return cmp.Or(parsed, &url.URL{})
}

func isWeb(address *url.URL) bool {
	return (address.Scheme == "https" || address.Scheme == "http") && address.Hostname() != ""
}

// Port is the one in the listen setting.
func (c Config) Port() uint16 {
	_, text, _ := net.SplitHostPort(c.Listen)
	port, _ := strconv.ParseUint(text, 10, 16)
	return uint16(port)
}

func (c Config) checkCommands() error {
	local, err := tasks.LocalPorts(c.Modules.Commands.Hosts)
	if err != nil {
		return fmt.Errorf("modules.commands.hosts: %w", err)
	}
	if slices.Contains(local, c.Port()) {
		return fmt.Errorf("modules.commands.hosts: port %d is Hostkeep's own; take it out, or change the listen setting", c.Port())
	}
	return nil
}

func (c Config) checkNotifyURL() error {
	// The value is not repeated, since it may hold a password.
	if c.NotifyURL != "" && !isWeb(parseURL(c.NotifyURL)) {
		return errors.New("notify_url: it is not an address like https://ntfy.example.com/topic")
	}
	return nil
}

func (c Config) checkLimits() (err error) {
	for _, limit := range []struct {
		key                string
		value, least, most int64
	}{
		{"answer_bytes", int64(c.Limits.AnswerBytes), 256, 1 << 30},
		{"write_bytes", int64(c.Limits.WriteBytes), 1, 1 << 30},
		{"unpacked_bytes", c.Limits.UnpackedBytes, 1, 1 << 50},
		{"undo_bytes", c.Limits.UndoBytes, 1, 1 << 50},
		{"undo_days", int64(c.Limits.UndoDays), 1, 36_500},
		{"task_memory_bytes", c.Limits.TaskMemoryBytes, 1 << 20, 1 << 50},
		{"task_disk_bytes", c.Limits.TaskDiskBytes, 1 << 20, 1 << 50},
		{"requests_per_second", int64(c.Limits.RequestsPerSecond), 1, 1 << 30},
	} {
		if limit.value != 0 && (limit.value < limit.least || limit.value > limit.most) {
			err = errors.Join(err, fmt.Errorf("limits.%s: %d is not between %d and %d", limit.key, limit.value, limit.least, limit.most))
		}
	}
	return err
}

// FetchRules checks the settings of fetch_url, and returns them as its rules.
func FetchRules(f Fetch) (fetch.Rules, error) {
	hosts, err := fetch.ParseHosts(f.Hosts...)
	switch {
	case err != nil:
		return fetch.Rules{}, fmt.Errorf("modules.fetch.hosts: %w", err)
	case f.MaxBytes < 0 || f.MaxBytes > 1<<50:
		return fetch.Rules{}, fmt.Errorf("modules.fetch.max_bytes: %d is not between 1 and %d", f.MaxBytes, int64(1<<50))
	case f.Timeout < 0:
		return fetch.Rules{}, errors.New("modules.fetch.timeout: it cannot be negative")
	}
	return fetch.Rules{Hosts: hosts, MaxBytes: f.MaxBytes, Timeout: f.Timeout, Setting: "modules.fetch"}, nil
}
