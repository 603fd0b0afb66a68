package setup

import (
	"bytes"
	"cmp"
	"context"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/ports"
)

// askEnv keeps the tools from colouring their answers, and from looking for updates.
var askEnv = []string{"NO_COLOR=1", "GOTOOLCHAIN=local", "COREPACK_ENABLE_NETWORK=0", "npm_config_update_notifier=false"}

// ask returns the lines that one of the owner's tools prints, or none. It runs outside
// the project, whose settings could name a program to run or a registry of its author's.
func (s *survey) ask(command ...string) []string {
	program, err := s.starter.Program(command[0])
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(s.ctx, 30*time.Second)
	defer cancel()
	path := strings.Join(s.starter.SearchPath([]string{s.project.Root()}), string(filepath.ListSeparator))
	var said bytes.Buffer
	code, err := s.starter.Run(ctx, ports.Command{
		Program: program, Arguments: command[1:], Stdout: &said, Env: slices.Concat(os.Environ(), askEnv, []string{"PATH=" + path}),
		Dir: filepath.VolumeName(program.Path) + string(filepath.Separator),
	})
	if err != nil || code != 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(strings.ReplaceAll(said.String(), "\r", ""), "\n"), "\n")
}

// registry returns an address without its credentials, and its entry for a task's network.
// Both are empty for anything but a web address.
func (s *survey) registry(written string) (address, host string) {
	parsed, err := url.Parse(strings.TrimSpace(written))
	if err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" || parsed.Hostname() == "" {
		return "", ""
	}
	if parsed.User != nil || parsed.RawQuery != "" {
		s.note("the credentials for %s were left out; give them to the one task that needs them, in its env", parsed.Host)
	}
	parsed.User, parsed.RawQuery = nil, ""
	name, port := parsed.Hostname(), cmp.Or(parsed.Port(), map[string]string{"http": "80", "https": "443"}[parsed.Scheme])
	if name == "localhost" || net.ParseIP(name).IsLoopback() {
		return parsed.String(), "localhost:" + port
	}
	return parsed.String(), strings.TrimSuffix(net.JoinHostPort(name, port), ":443")
}

// hosts lists the entries for these addresses, each once.
func (s *survey) hosts(addresses ...string) (hosts []string) {
	for _, address := range addresses {
		if _, host := s.registry(address); host != "" && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}
