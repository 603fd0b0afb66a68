package config_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
)

func TestAWrongSettingStopsStartUpAndIsNamed(t *testing.T) {
	w := testkit.New(t)
	for content, want := range map[string]string{
		"lissen: x":                                             "lissen: no such setting",
		"Listen: 127.0.0.1:1":                                   "Listen: no such setting",
		"listen: nowhere":                                       "listen: \"nowhere\"",
		"approval_wait: 30":                                     "approval_wait: 30 is not a length of time",
		"limits: {answer_bytes: 1.5}":                           "limits.answer_bytes: 1.5 is not a whole number",
		"limits: {write_bytes: -1}":                             "limits.write_bytes: -1 is not between",
		"allowed_hosts: box.example":                            "allowed_hosts: box.example is not a list",
		"allowed_hosts: ['https://box.example']":                "allowed_hosts:",
		"public_url: https://box.example/mcp":                   "public_url:",
		"projects: {a.b: {path: demo, readonly: true}}":         "projects.a.b.readonly: no such setting",
		"projects: {a: demo}":                                   "projects.a: demo is not a group",
		"projects: {a: }":                                       "projects.a.path: it is missing",
		"projects: {a: {path: demo, write: on}}":                "projects.a.write:",
		"projects: {a: {path: demo, write: [../x]}}":            "projects.a.write:",
		"projects: {a: {path: demo, approval: never}}":          "projects.a.approval:",
		"projects: {a: {path: demo, hide: ['[']}}":              "projects.a.hide:",
		"projects: {a: {path: demo}, b: {path: demo/in}}":       "overlaps project a",
		"projects: {a: {path: ., write: true}}":                 "may not hold the home folder",
		"projects: {a: {path: state/journal}}":                  "state folder",
		"projects: {a: {path: demo}}\n---\nlisten: a:1":         "line 2: what comes after ---",
		"projects:\n a:\n  path: demo\n  hide:\n  - x\n    - y": `line 5: the item "x - y" runs over several lines`,
		"projects:\n a:\n  hide: [x\n    y]":                    "runs over several lines",
		"projects: {a: {hide: [*.csv]}}":                        "single quotes",
		"listen: a:1\nlisten: b:1":                              "already defined",

		"projects: {a: {path: demo, task_defaults: {reads: [demo/in]}}}":        "projects.a.task_defaults.reads:",
		"projects: {a: {path: demo, tasks: {t: {run: [x], reads: [demo/in]}}}}": "projects.a.tasks.t.reads:",
	} {
		testkit.Must(t, os.WriteFile(w.ConfigFile, []byte(content), 0o600))
		config, err := hostkeep.LoadConfig("")
		if err == nil {
			var keeper *hostkeep.Keeper
			if keeper, err = hostkeep.Open(t.Context(), config, hostkeep.Options{}); err == nil {
				testkit.Must(t, keeper.Close())
			}
		}
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), w.ConfigFile) {
			t.Errorf("%s: got %v, want %s", content, err, want)
		}
	}
}

func TestOwnFilesStayHiddenInsideAProject(t *testing.T) {
	w := testkit.New(t)
	w.ConfigFile, w.State = w.Path("conf/own.yaml"), w.Path("var")
	t.Setenv("HOSTKEEP_STATE_DIR", w.State)
	w.Put("conf/own.yaml", "")
	w.Configure(nil, testkit.Map{"hide": []string{"!*"}})
	s := w.Open()
	s.Refused(refusal.Hidden, "read_file", testkit.Map{"path": "conf/own.yaml"})
	s.Refused(refusal.Hidden, "write_file", testkit.Map{"path": "var/keys/new", "content": ""})
	s.Refused(refusal.Hidden, "move_path", testkit.Map{"path": "conf", "to": "other"})
	if listed := s.OK("list_directory", testkit.Map{"depth": 5}).Payload(); listed != "conf/\n" {
		t.Errorf("listed %q", listed)
	}
}

func TestALinkToTheConfigurationCannotBeReplaced(t *testing.T) {
	w := testkit.New(t)
	fixture.Symlink(t, w.Base, w.Path("settings"))
	w.ConfigFile = filepath.Join(w.Path("settings"), "config.yaml")
	w.Open().Refused(refusal.Hidden, "delete_path", testkit.Map{"path": "settings"})
}

func TestAMissingFolderIsUnavailableUntilItAppears(t *testing.T) {
	w := testkit.New(t)
	w.Configure(testkit.Map{"projects": testkit.Map{"later": testkit.Map{"path": "later"}}}, nil)
	s := w.Open()
	s.Refused(refusal.Unavailable, "list_directory", testkit.Map{"project": "later"})
	s.Refused(refusal.InvalidArgument, "list_directory", nil)
	s.OK("list_directory", testkit.Map{"project": "demo"})
	w.Put("../later/a", "")
	s.OK("read_file", testkit.Map{"project": "later", "path": "a"})
}

// A dotfiles folder is often reached through several links, and may not hold the file yet.
func TestNoLinkOnTheWayToTheConfigurationCanBeTakenOver(t *testing.T) {
	w := testkit.New(t)
	w.Put("laptop/config.yaml", "")
	fixture.Symlink(t, "laptop", w.Path("current"))
	fixture.Symlink(t, w.Path("current/config.yaml"), filepath.Join(w.Base, "chained.yaml"))
	fixture.Symlink(t, w.Path("later/config.yaml"), filepath.Join(w.Base, "dangling.yaml"))
	fixture.Symlink(t, filepath.Join("loop.yaml", "deeper"), filepath.Join(w.Base, "loop.yaml"))

	t.Setenv("HOSTKEEP_CONFIG", filepath.Join(w.Base, "chained.yaml"))
	w.Open().Refused(refusal.Hidden, "delete_path", testkit.Map{"path": "current"})
	t.Setenv("HOSTKEEP_CONFIG", filepath.Join(w.Base, "dangling.yaml"))
	w.Open().Refused(refusal.Hidden, "write_file", testkit.Map{"path": "later/config.yaml", "content": ""})
	t.Setenv("HOSTKEEP_CONFIG", filepath.Join(w.Base, "loop.yaml"))
	w.Open().OK("list_directory", nil)
}

func TestAPatternThatWouldMissWhatWasMeantStopsStartUp(t *testing.T) {
	w := testkit.New(t)
	for line, advice := range map[string]string{
		"./secrets":                         "from the project's folder down",
		"a/../secrets":                      "from the project's folder down",
		"a//secrets":                        "from the project's folder down",
		"~/demo/secrets":                    "from the project's folder down",
		"C:/demo/secrets":                   "from the project's folder down",
		filepath.ToSlash(w.Path("secrets")): "from the project's folder down",
		`data\secrets.csv`:                  "with /",
		`data\*`:                            "with /",
		"*.{csv,xlsx}":                      "one pattern for each",
		"":                                  "in quotes",
		"#notes#":                           `\#`,
		"secrets\ncustomers\n":              "one pattern for each",
		"*.csv, customers/":                 "one pattern for each",
		`Smith,\ J/`:                        "",
		"“*.csv”":                           "straight quotes",
		"secrets\u00a0":                     "no space",
		"/secrets/":                         "",
		`pages/\[id\].ts`:                   "",
		`\#notes#`:                          "",
		"~$*.docx":                          "",
		"{{name}}/secrets":                  "",
	} {
		for _, key := range []string{"hide", "protect"} {
			w.Configure(nil, testkit.Map{key: []string{line}})
			config, err := hostkeep.LoadConfig("")
			testkit.Must(t, err)
			keeper, err := hostkeep.Open(t.Context(), config, hostkeep.Options{})
			if err == nil {
				testkit.Must(t, keeper.Close())
			}
			if (err == nil) != (advice == "") || err != nil && (!strings.Contains(err.Error(), advice) || !strings.Contains(err.Error(), "projects.demo."+key)) {
				t.Errorf("%s: %q: got %v, want %q", key, line, err, advice)
			}
		}
	}
}

func TestAProjectThatIsALinkToAMissingFolderWorksOnceThatAppears(t *testing.T) {
	w := testkit.New(t)
	fixture.Symlink(t, filepath.Join("drive", "work"), filepath.Join(w.Base, "link"))
	w.Configure(testkit.Map{"projects": testkit.Map{"later": testkit.Map{"path": filepath.Join(w.Base, "link")}}}, nil)
	s := w.Open()
	s.Refused(refusal.Unavailable, "list_directory", testkit.Map{"project": "later"})
	w.Put("../drive/work/a", "")
	s.OK("read_file", testkit.Map{"project": "later", "path": "a"})
}

func TestOrdinaryYAMLIsNotTakenForASlip(t *testing.T) {
	w := testkit.New(t)
	const content = "---\nprojects:\n  a:\n    hide: &shared\n      - My Files - old/ # why\n      - \"x\n        y\"\n      - >-\n        z\n    protect: *shared\n---\n# end\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
	testkit.Must(t, err)
	for _, saved := range []string{content, "\ufeff" + strings.ReplaceAll(content, "\n", "\r\n"), utf16} {
		testkit.Must(t, os.WriteFile(w.ConfigFile, []byte(saved), 0o600))
		if config, err := hostkeep.LoadConfig(""); err != nil || strings.Join(config.Projects["a"].Protect, "|") != "My Files - old/|x y|z" {
			t.Errorf("%q: got %v, %v", saved, config.Projects, err)
		}
	}
}

func TestAValueIsKeptAsItWasWritten(t *testing.T) {
	got, err := config.Source{}.Decode([]byte("projects: {a: {tasks: {t: {run: [sleep, 010, 1.50, no], env: {CI: 1}}}}}"), "")
	testkit.Must(t, err)
	if task := got.Projects["a"].Tasks["t"]; strings.Join(task.Run, " ") != "sleep 010 1.50 no" || task.Env["CI"] != "1" {
		t.Errorf("got %+v", task)
	}
}

func TestTheEnvironmentOverridesStateDirOnlyOnTheCommandLine(t *testing.T) {
	w := testkit.New(t)
	named := filepath.Join(w.Base, "named")
	w.Configure(testkit.Map{"state_dir": named}, nil)
	testkit.Must(t, exec.CommandContext(t.Context(), testkit.Binary(t), "call", "list_projects").Run())
	if _, err := os.Stat(named); err == nil {
		t.Error("the command line did not obey HOSTKEEP_STATE_DIR")
	}
	if got := w.Open().Keeper.Config().StateDir; got != named {
		t.Errorf("an embedder's state is in %s", got)
	}
}

func TestANumberWithALeadingZeroIsDecimal(t *testing.T) {
	for written, want := range map[string]int{"030": 30, "08": 8, "0": 0, "00": 0, "0x10": 16, "1_000": 1000, "14.0": 14} {
		got, err := config.Source{}.Decode([]byte("limits: {undo_days: "+written+"}"), "")
		if err != nil || got.Limits.UndoDays != want {
			t.Errorf("%s gave %d, %v", written, got.Limits.UndoDays, err)
		}
	}
}

func TestACopyOfTheUsualConfigurationIsHiddenWhileAnotherIsInUse(t *testing.T) {
	w := testkit.New(t)
	copied := config.UsualFile() + ".bak"
	testkit.Must(t, os.MkdirAll(filepath.Dir(copied), 0o700))
	testkit.Must(t, os.WriteFile(copied, []byte(testkit.Secret), 0o600))
	w.Configure(nil, testkit.Map{"path": filepath.Dir(filepath.Dir(copied)), "write": false})
	w.Open().Refused(refusal.Hidden, "read_file", testkit.Map{"path": "hostkeep/config.yaml.bak"})
}
