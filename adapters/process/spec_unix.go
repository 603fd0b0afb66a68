//go:build linux || darwin

package process

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/ports"
)

// A spec is what Hostkeep tells a supervisor about one run. It travels over a pipe, so
// that no other process sees it, and as a gob, because a file name that is not UTF-8
// would come out of JSON as another name and so stay unhidden.
type spec struct {
	Level ports.Confinement
	Dir   string
	// Argv is empty for a trial, which sets everything up and starts nothing.
	Argv, Env   []string
	NoElevation bool
	Limits      *ports.Limits
	Private     privateFolders

	// Sandbox arrives without its functions, and with Overlay in place of its Draft.
	ports.Sandbox
	// Overlay is the folder that has a draft, as Inside, and the draft's workspace, as Host.
	Overlay mapping
	// HasNotifier says that notifierFD came with the spec.
	HasNotifier bool
}

func newSpec(command ports.Command, level ports.Confinement, own privateFolders) (s *spec, err error) {
	s = &spec{
		Level: level, Dir: command.Dir, Argv: command.Program.Argv(command.Arguments),
		NoElevation: command.NoElevation, Limits: command.Limits, Private: own,
	}
	if command.Sandbox != nil {
		s.Sandbox = *command.Sandbox
	}
	if s.Gateway != nil && (level != ports.ConfinementFull || s.Network) {
		return nil, fmt.Errorf("%w: a gateway needs a network of the command's own", ports.ErrCannotConfine)
	}
	s.Env = s.environment(command.Env)
	if level == ports.ConfinementPartial {
		// There are no mounts at this level, so the private folders are used where they lie.
		s.Throwaway = nil
		if own.Home.Host != "" {
			s.Writes = append(slices.Clip(s.Writes), own.Home.Host, own.Temp.Host)
			// The temporary folders of other runs lie there too.
			s.Hidden = append(slices.Clip(s.Hidden), filepath.Dir(own.Temp.Host))
		}
	}
	if s.Draft != nil {
		s.Overlay, err = takeDraft(s.Draft)
		s.Draft = nil
	}
	return s, err
}

// environment adds the variables that tell a program of its proxy or its private folders. The given ones take precedence.
func (s *spec) environment(given []string) []string {
	env := []string{"PWD=" + s.Dir}
	// Java heeds none of the usual variables, and needs options instead.
	var java string
	if port := proxyPort(s.Gateway); port != 0 {
		for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "YARN_HTTPS_PROXY"} {
			env = append(env, fmt.Sprintf("%s=http://127.0.0.1:%d", name, port))
		}
		const loopback = "localhost,127.0.0.1,::1"
		env = append(env, "NO_PROXY="+loopback, "no_proxy="+loopback, "NODE_USE_ENV_PROXY=1")
		// The last option is for Maven, which otherwise goes by its settings file alone.
		java = fmt.Sprintf("-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%d -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%[1]d "+
			"-Daether.connector.http.useSystemProperties=true", port)
	} else if s.Level == ports.ConfinementPartial && s.Private.Home.Inside != "" {
		java = fmt.Sprintf(`-Duser.home="%s" -Djava.io.tmpdir="%s"`, s.Private.Home.Inside, s.Private.Temp.Inside)
	}
	// Of variables that are given twice, Environ keeps the last.
	env = (&exec.Cmd{Env: append(env, given...)}).Environ()
	if java == "" {
		return env
	}
	const variable = "JAVA_TOOL_OPTIONS="
	for i, entry := range env {
		if own, found := strings.CutPrefix(entry, variable); found {
			env[i] = variable + java + " " + own
			return env
		}
	}
	return append(env, variable+java)
}

// proxyPort is zero if there is no proxy. The port lies above those that Linux hands out by itself.
func proxyPort(gateway *ports.Gateway) uint16 {
	if gateway == nil || !gateway.Proxy {
		return 0
	}
	port := uint16(61080)
	for slices.Contains(gateway.Forwarded, port) || slices.Contains(gateway.Offered, port) {
		port++
	}
	return port
}
