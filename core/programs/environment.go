package programs

import (
	"io"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/redact"
)

// Only these variables are passed on. None holds a credential or makes a
// program load code, and a list of what is safe cannot fall behind as a list of
// what is dangerous would. A name that ends in "*" is a prefix.
const (
	passedEverywhere = "LANG LANGUAGE LC_* TZ"
	passedOnUnix     = "USER LOGNAME SSL_CERT_FILE SSL_CERT_DIR DEVELOPER_DIR SDKROOT"
	passedOnWindows  = "SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT OS USERNAME NUMBER_OF_PROCESSORS PROCESSOR_* " +
		"PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) PROGRAMW6432 COMMONPROGRAM*"
	// These lead to the owner's own folders and desktop.
	passedAsOwner = "HOME TMPDIR XDG_* DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS DESKTOP_SESSION " +
		"KDE_FULL_SESSION KDE_SESSION_VERSION BROWSER WSL_* USERPROFILE HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA TEMP TMP"
)

// Environment is the allow-listed environment, followed by extra (NAME=value). In an extra PATH, "${PATH}"
// stands for the usual one. It names no home or temporary folder: see [ports.Command.Private].
func (s *Starter) Environment(extra ...string) []string {
	return s.environment("", extra)
}

// OwnerEnvironment is [Starter.Environment] for a program that acts openly as
// the owner, such as a browser: it also names the owner's folders and desktop.
func (s *Starter) OwnerEnvironment(extra ...string) []string {
	return s.environment(passedAsOwner, extra)
}

func (s *Starter) environment(alsoPassed string, extra []string) []string {
	host := s.Host()
	windows := host.System == "windows"
	passed, separator := passedOnUnix, ":"
	if windows {
		passed, separator = passedOnWindows, ";"
	}
	patterns := strings.Fields(passedEverywhere + " " + passed + " " + alsoPassed)

	var env []string
	for _, variable := range host.Env {
		name, _, _ := strings.Cut(variable, "=")
		if windows {
			name = strings.ToUpper(name)
		}
		listed := slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, name) })
		if listed && !NamesCredential(name) {
			env = append(env, variable)
		}
	}
	// An empty PATH would mean the working folder, which is the project.
	path := strings.Join(s.SearchPath(s.roots()), separator)
	if path != "" {
		env = append(env, "PATH="+path)
	}
	env = append(env, "TERM=dumb")
	if windows {
		// Without this, Windows looks for programs in the working folder first.
		env = append(env, "NoDefaultCurrentDirectoryInExePath=1")
	}
	for _, variable := range extra {
		if value, isPath := strings.CutPrefix(variable, "PATH="); isPath {
			variable = "PATH=" + strings.Trim(strings.ReplaceAll(value, "${PATH}", path), separator)
		}
		env = append(env, variable)
	}
	return env
}

func matches(pattern, name string) bool {
	if prefix, ok := strings.CutSuffix(pattern, "*"); ok {
		return strings.HasPrefix(name, prefix)
	}
	return pattern == name
}

// Redact returns a writer to w that masks credentials, among them the values of
// Hostkeep's variables, and of the command's own in env, that are named like one.
func (s *Starter) Redact(w io.Writer, env ...string) io.WriteCloser {
	var values []string
	for _, variable := range slices.Concat(s.Host().Env, env) {
		if name, value, _ := strings.Cut(variable, "="); NamesCredential(name) {
			values = append(values, value)
		}
	}
	return redact.NewWriter(w, values...)
}

// NamesCredential reports whether a variable is named like a credential, such as API_TOKEN or PGPASSWORD.
func NamesCredential(name string) bool {
	for word := range strings.SplitSeq(strings.ToUpper(name), "_") {
		for _, ending := range [...]string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "KEY", "CREDENTIALS"} {
			if strings.HasSuffix(word, ending) {
				return true
			}
		}
	}
	return false
}
