package tasks

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/internal/lib/lazy"
)

// symptoms are the complaints in a failed run's output that a sandbox can cause. The kernel does not say
// what it refused, so they are all there is to go by. The run wrote them: they choose a note and decide nothing.
type symptoms struct {
	// missing are names and paths that it could not find or open, and readOnly those that it could not write.
	// Denied are those for which it lacked permission, to read or to write.
	missing, readOnly, denied []string
	// refusedPorts are ports of the loopback on which nothing answered, and hosts those that it could not look up.
	refusedPorts, hosts []string
	// offline is for a host that it could not look up or reach, and noSocket for a socket that it could not make.
	offline, noSocket, noRepository bool
}

const (
	mostSymptoms = 40
	longestLine  = 1000
)

// The wordings are those of the C library, shells, Go, Node, Python and Java. All but complainedOf are for a line in lower case.
var (
	saysMissing = lazy.Regexp(`not found|no such file|permission denied|enoent|eacces|bad interpreter|` +
		`(cannot|can't|could not) (find|open|run|execute)`)
	saysReadOnly = lazy.Regexp(`read-only file system|\berofs`)
	saysDenied   = lazy.Regexp(`permission denied|\beacces`)
	saysOffline  = lazy.Regexp(`could not resolve|couldn't resolve|failure in name resolution|eai_again|\benotfound|` +
		`network is unreachable|dial tcp: lookup|unknownhostexception|dns error`)
	saysNoSocket = lazy.Regexp(`socket: permission denied|(listen|connect) eacces|socketexception: permission denied|` +
		`errno 13\] permission denied\s*$`)
	saysNoRepository = lazy.Regexp(`not a git repository|error obtaining vcs status`)

	loopbackPort = lazy.Regexp(`(?:127\.0\.0\.1|localhost|::1)(?:\]?:|\W{1,3}port )(\d{2,5})\b`)
	soughtHost   = lazy.Regexp(`(?:lookup|resolve host:|eai_again|enotfound|exception:|host=|https://)[ ']?([a-z0-9-]+(?:\.[a-z0-9-]+)+)`)
	complainedOf = lazy.Regexp(`([\w.+@/-]*[a-zA-Z_][\w.+@/-]*)['’"]?: (?:command not found|not found|executable file not|` +
		`[Nn]o such file|[Pp]ermission denied|[Rr]ead-only file|bad interpreter|cannot execute)` +
		`|(?:command not found: |spawn(?:Sync)? |['‘"])([\w.+@/-]+)`)
)

func readSymptoms(output string) (s symptoms) {
	for line := range strings.Lines(output) {
		line = line[:min(len(line), longestLine)]
		lower := strings.ToLower(line)
		if saysMissing().MatchString(lower) {
			s.missing = appendMatches(s.missing, complainedOf(), line)
		}
		if saysReadOnly().MatchString(lower) {
			s.readOnly = appendMatches(s.readOnly, complainedOf(), line)
		}
		if saysDenied().MatchString(lower) {
			s.denied = appendMatches(s.denied, complainedOf(), line)
		}
		offline := saysOffline().MatchString(lower)
		// A look-up is refused too, by a name server on the loopback.
		if offline {
			s.hosts = appendMatches(s.hosts, soughtHost(), lower)
		} else if strings.Contains(lower, "refused") || strings.Contains(lower, "failed to connect") {
			s.refusedPorts = appendMatches(s.refusedPorts, loopbackPort(), lower)
		}
		s.offline = s.offline || offline
		s.noSocket = s.noSocket || saysNoSocket().MatchString(lower)
		s.noRepository = s.noRepository || saysNoRepository().MatchString(lower)
	}
	return s
}

// appendMatches adds what the pattern's one group that took part has matched, each once.
func appendMatches(found []string, pattern *regexp.Regexp, line string) []string {
	for _, match := range pattern.FindAllStringSubmatch(line, -1) {
		if text := strings.Join(match[1:], ""); len(found) < mostSymptoms && !slices.Contains(found, text) {
			found = append(found, text)
		}
	}
	return found
}
