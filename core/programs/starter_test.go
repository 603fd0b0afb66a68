package programs_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/programs"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/ports"
)

type machine struct {
	ports.Processes
	host  ports.Host
	level ports.Confinement
}

func (m machine) Host() ports.Host               { return m.host }
func (m machine) Confinement() ports.Confinement { return m.level }
func (machine) SearchPath([]string) []string     { return []string{"/a", "/b"} }

func starter(system string, env ...string) *programs.Starter {
	host := ports.Host{System: system, Home: "/home/o", Env: env}
	return programs.NewStarter(machine{host: host, level: ports.ConfinementFull}, keeper{})
}

type keeper struct{}

func (keeper) OwnPlaces() []string { return []string{"/state"} }

func (keeper) Projects(core.Client) []*project.Project {
	shop, _ := project.New(nil, project.Settings{Name: "shop", Root: "/home/o/code/shop"})
	return []*project.Project{shop}
}

func TestOnlyListedVariablesPass(t *testing.T) {
	s := starter("linux", "LANG=C", "LC_TIME=C", "LC_API_TOKEN=x", "HOSTKEEP_TOKEN=x", "LD_PRELOAD=x", "NODE_OPTIONS=x", "PATH=.", "HOME=/home/o", "lang=x")
	want := []string{"LANG=C", "LC_TIME=C", "PATH=/a:/b", "TERM=dumb", "MINE=1"}
	if got := s.Environment("MINE=1"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := s.Environment("PATH=/venv/bin:${PATH}"); got[len(got)-1] != "PATH=/venv/bin:/a:/b" {
		t.Errorf("with a longer PATH: %q", got)
	}
	if got := s.OwnerEnvironment(); !slices.Contains(got, "HOME=/home/o") || slices.Contains(got, "HOSTKEEP_TOKEN=x") {
		t.Errorf("as the owner: %q", got)
	}
	got := starter("windows", "SystemRoot=C:", "APPDATA=x").Environment()
	want = []string{"SystemRoot=C:", "PATH=/a;/b", "TERM=dumb", "NoDefaultCurrentDirectoryInExePath=1"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnInstallationIsNeverAHomeOrAProject(t *testing.T) {
	s := starter("linux")
	system := len(s.Sandbox().Reads)
	for file, want := range map[string][]string{
		"/usr/local/go/bin/go":         nil,
		"/home/o/code/shop/bin/x":      nil,
		"/home/o/.pyenv/shims/python3": {"/home/o/.pyenv/shims/python3", "/home/o/.pyenv"},
		"/opt/node/bin/node":           {"/opt/node/bin/node", "/opt/node"},
		"/opt/bin/x":                   {"/opt/bin/x", "/opt/bin"},
		"/home/o/bin/x":                {"/home/o/bin/x", "/home/o/bin"},
		"/var/home/o/bin/x":            {"/var/home/o/bin/x", "/var/home/o/bin"},
		"/home/o/.local/bin/x":         {"/home/o/.local/bin/x", "/home/o/.local/bin"},
		"/home/o/code/bin/x":           {"/home/o/code/bin/x", "/home/o/code/bin"},
		"/home/o/Downloads/x":          {"/home/o/Downloads/x"},
	} {
		if got := s.Sandbox(ports.Program{Path: file, Target: file}).Reads[system:]; !slices.Equal(got, want) {
			t.Errorf("%s: reads %q, want %q", file, got, want)
		}
	}
	cargo := "/home/o/.cargo/bin/cargo"
	hidden := s.Sandbox(ports.Program{Path: cargo, Target: cargo}).Hidden
	for _, want := range []string{"/state", "/etc/shadow", "/home/o/.cargo/credentials.toml", "/home/o/.cargo/.ssh", "/home/o/.cargo/etc/npmrc"} {
		if !slices.Contains(hidden, want) {
			t.Errorf("%s is not hidden", want)
		}
	}
	if programs.NewStarter(machine{level: ports.ConfinementNone}, keeper{}).Sandbox() != nil {
		t.Error("a sandbox where there is no confinement")
	}
}

func TestVariablesNamedLikeCredentialsAreRedacted(t *testing.T) {
	var out strings.Builder
	w := starter("linux", "HOSTKEEP_TOKEN=open sesame", "USE_KEY=true", "EDITOR=long enough").Redact(&out, "PGPASSWORD=hunter2hunter2")
	_, _ = w.Write([]byte("open sesame, true, long enough, hunter2hunter2"))
	_ = w.Close()
	if got := out.String(); got != "[redacted], true, long enough, [redacted]" {
		t.Errorf("got %q", got)
	}
}
