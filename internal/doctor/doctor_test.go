package doctor_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/doctor"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

// plantFaults gives every value, name and path the word PRIVATE.
func plantFaults(t *testing.T) {
	w := testkit.New(t)
	w.Configure(testkit.Map{
		"listen": "PRIVATE.example:7411", "public_url": "http://PRIVATE.example", "notify_url": "https://PRIVATE.example/topic",
		"modules":  testkit.Map{"host": true},
		"projects": testkit.Map{"PRIVATE-gone": testkit.Map{"path": "PRIVATE-folder"}},
	}, testkit.Map{"tasks": testkit.Map{
		"PRIVATE-absent": testkit.Map{"run": []string{"PRIVATE-program"}, "env": testkit.Map{"PRIVATE": "PRIVATE"}},
		"PRIVATE-loose":  testkit.Map{"run": []string{os.Args[0]}, "sandbox": false},
	}})
	s := w.Open()
	s.Call("read_file", testkit.Map{"project": "demo", "path": "PRIVATE"})
	s.OK("list_projects", nil)
	testkit.Must(t, s.Keeper.Close())
	days, _ := filepath.Glob(filepath.Join(w.State, "journal", "*"))
	day, _ := os.ReadFile(days[len(days)-1])
	testkit.Must(t, os.WriteFile(days[len(days)-1], []byte(strings.Replace(string(day), `"ok"`, `"denied"`, 1)), 0o600))
	testkit.Must(t, os.Chmod(w.State, 0o755))
	testkit.Must(t, os.Chmod(w.ConfigFile, 0o666))
	t.Setenv("HOSTKEEP_TOKEN", "PRIVATE")
	t.Setenv("PATH", w.Home)
}

func TestDoctorNamesEachFaultAndItsFix(t *testing.T) {
	plantFaults(t)
	var said string
	for _, finding := range doctor.Examine(t.Context(), config.Source{}).Findings {
		if said += fmt.Sprintln(finding.Level, finding.Topic, finding.Text); (finding.Fix == "") != (finding.Level == doctor.Fine) {
			t.Errorf("%+v", finding)
		}
	}
	wanted := []string{
		"warn exposure serve listens on PRIVATE.example", "warn exposure public_url", "fail exposure HOSTKEEP_TOKEN", "project demo unasked",
		"fail record", "warn git", "fail project PRIVATE-gone", "fail task demo PRIVATE-absent", "warn task demo PRIVATE-loose",
		"warn modules host is on",
	}
	if runtime.GOOS != "windows" {
		wanted = append(wanted, "was open to other users", "warn configuration other users can change")
	}
	for _, want := range wanted {
		if !strings.Contains(said, want) {
			t.Errorf("%q is missing from:\n%s", want, said)
		}
	}
}

func TestDoctorNamesWhatWouldFailOnlyWhenUsed(t *testing.T) {
	w := testkit.New(t)
	fixture.Symlink(t, w.Outside, w.Path("linked"))
	closed := filepath.Join(w.Base, "closed")
	testkit.Must(t, os.Mkdir(closed, 0o500))
	w.Configure(testkit.Map{
		"public_url": "https://box.example.com", "forward": testkit.Map{"to": "tcp://logs.example.com:514"},
		"projects": testkit.Map{"closed": testkit.Map{"path": closed, "write": true}},
	}, testkit.Map{"write": []string{"not/yet", "linked/src"}, "approval": "ask-tasks", "tasks": testkit.Map{
		"build": testkit.Map{"run": []string{os.Args[0]}, "writes": []string{"linked"}},
	}})
	testkit.Must(t, os.MkdirAll(filepath.Join(w.State, "keys"), 0o700))
	testkit.Must(t, os.WriteFile(filepath.Join(w.State, "keys", "0123456789ab"), []byte("torn"), 0o600))
	testkit.Must(t, os.Chmod(filepath.Dir(w.ConfigFile), 0o777))
	wanted := []string{"linked/src cannot be written", "build: linked cannot be written", "project demo unasked", "collector without TLS", "0123456789ab"}
	if runtime.GOOS != "windows" {
		wanted = append(wanted, "other users can replace")
	}
	if os.Geteuid() > 0 {
		wanted = append(wanted, "does not let this user write "+closed)
	}
	said := fmt.Sprint(doctor.Examine(t.Context(), config.Source{}).Findings)
	for _, want := range wanted {
		if !strings.Contains(said, want) {
			t.Errorf("%q is missing from:\n%s", want, said)
		}
	}
}

func TestDiagnosticsHoldNoValueNamePathOrAddress(t *testing.T) {
	plantFaults(t)
	report := doctor.Examine(t.Context(), config.Source{}).Shareable()
	testkit.Must(t, os.WriteFile(os.Getenv("HOSTKEEP_CONFIG"), []byte("PRIVATE: PRIVATE"), 0o600))
	report += doctor.Examine(t.Context(), config.Source{}).Shareable()
	for _, want := range []string{"2  projects.*.path", "1  projects.*.tasks.*.env.*", "1  record fail", "1  not_found", "1  configuration fail"} {
		if !strings.Contains(report, want) {
			t.Errorf("%q is missing", want)
		}
	}
	if t.Failed() || strings.Contains(report, "PRIVATE") || strings.Contains(report, t.Name()) || strings.Contains(report, "demo") {
		t.Errorf("the report is:\n%s", report)
	}
}
