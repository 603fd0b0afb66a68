package setup_test

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hostkeep/hostkeep"
	"github.com/hostkeep/hostkeep/adapters/process"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/conformance/fixture"
	"github.com/hostkeep/hostkeep/internal/setup"
	"github.com/hostkeep/hostkeep/internal/test/testkit"
	"github.com/hostkeep/hostkeep/ports"
)

// machine finds real files on a PATH in the test's home, and answers for its tools without running any.
type machine struct {
	ports.Processes
	*testkit.World
	level ports.Confinement
	// answers go by a command's first argument.
	answers map[string]string
}

func skipUnderWine(t *testing.T) {
	if fixture.UnderWine() {
		t.Skip("it looks for hundreds of files, which Wine is slow at")
	}
}

func newMachine(t *testing.T) *machine {
	w := testkit.New(t)
	t.Setenv("PATH", filepath.Join(w.Home, ".local", "bin"))
	for _, name := range strings.Fields("CARGO_HOME RUSTUP_HOME GRADLE_USER_HOME JAVA_HOME NODE_EXTRA_CA_CERTS PIP_CERT") {
		t.Setenv(name, "")
	}
	return &machine{process.New(process.Options{Folder: w.State}), w, ports.ConfinementFull, map[string]string{}}
}

func (m *machine) Confinement() ports.Confinement { return m.level }

func (m *machine) Run(_ context.Context, command ports.Command) (int, error) {
	if strings.HasPrefix(command.Dir, m.Root) || strings.HasPrefix(command.Program.Target, m.Root) {
		m.T.Errorf("%s ran in %s", command.Program.Path, command.Dir)
	}
	_, err := io.WriteString(command.Stdout, m.answers[command.Arguments[0]])
	return 0, err
}

// atHome makes executable files in the home folder, and returns the first one's path.
func (m *machine) atHome(names ...string) string {
	for _, name := range names {
		path := filepath.Join(m.Home, name)
		testkit.Must(m.T, os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.Must(m.T, os.WriteFile(path, nil, 0o700))
	}
	return filepath.Join(m.Home, names[0])
}

func (m *machine) install(tools ...string) {
	for _, tool := range tools {
		m.atHome(".local/bin/" + tool + map[string]string{"windows": ".exe"}[runtime.GOOS])
	}
}

func (m *machine) propose(write bool) *setup.Proposal {
	proposal, err := setup.Propose(m.T.Context(), m.Root, setup.Options{Write: write, Commands: write, Processes: m})
	testkit.Must(m.T, err)
	return proposal
}

// saved returns the configuration that a proposal makes of nothing.
func (m *machine) saved(proposal *setup.Proposal) hostkeep.Config {
	m.ConfigFile = filepath.Join(m.T.TempDir(), "new", "config.yaml")
	_, err := proposal.Save(m.ConfigFile)
	testkit.Must(m.T, err)
	config, err := hostkeep.LoadConfig(m.ConfigFile)
	testkit.Must(m.T, err)
	return config
}

func TestInitProposesTasksThatLoadForEveryToolchain(t *testing.T) {
	skipUnderWine(t)
	m := newMachine(t)
	m.Root = filepath.Join(m.Base, "my #1 größe")
	m.install("go", "pnpm", "python3", "uv")
	m.answers["env"] = "\n\n\n" + filepath.Join(m.Home, "modules") + "\nhttps://me:hunter2@go.example.com,direct\noff\n\n"
	m.answers["config"] = "http://127.0.0.1:4873/\n"
	m.answers["-I"] = "https://py.example.com/simple\nhttps://py.example.com/simple\nhttps://files.example.com\n"
	for name, content := range map[string]string{
		"go.mod": "module demo\n", "a/a.go": "package a\n//go:generate stringer\n",
		"package.json":   "\ufeff" + `{"scripts": {"test": "echo \"Error: no test specified\"", "lint": "eslint .", "fmt": "x", "dev": "vite --port 4000", "deploy": "x"}}`,
		"pnpm-lock.yaml": "", ".gitignore": "/dist/\r\nbuilder\n", "pyproject.toml": "[tool.pytest.ini_options]\n[tool.ruff]\n", "uv.lock": "",
		"Cargo.toml": "[package]\n", "pom.xml": "<project/>", "build.gradle": "", "CMakeLists.txt": "",
		"Makefile": "lint := no\r\nall test: build\r\n\tgo test\r\ninstall:\r\n", "Taskfile.yml": "tasks:\n  check: go vet\n  release: x\n",
	} {
		m.Put(name, content)
	}
	const checks = "go-test go-vet pnpm-lint py-test cargo-test cargo-clippy mvn-test gradle-test gradle-check cmake-test make-test task-check"
	readOnly := m.propose(false)
	if got := strings.Join(readOnly.Tasks, " "); got != checks || len(readOnly.Hosts) > 0 {
		t.Errorf("without write, the tasks are %s and the hosts %q", got, readOnly.Hosts)
	}
	m.saved(readOnly)
	if listed := m.Open().OK("list_projects", nil).Payload(); !strings.HasPrefix(listed, "my #1 größe: read-only") {
		t.Error(listed)
	}

	proposal := m.propose(true)
	config := m.saved(proposal)
	for _, name := range strings.Fields("go-fmt go-generate go-get pnpm-format pnpm-dev pnpm-add py-format py-lint uv-add cargo-fmt") {
		if !slices.Contains(proposal.Tasks, name) {
			t.Errorf("%s is not among %q", name, proposal.Tasks)
		}
	}
	saved := config.Projects[proposal.Name]
	if want := "files.example.com go.example.com localhost:4873 py.example.com"; strings.Join(config.Modules.Commands.Hosts, " ") != want || !config.Modules.Jobs {
		t.Errorf("the modules are %+v", config.Modules)
	}
	if !slices.Equal(saved.Tasks["pnpm-dev"].Ports, []int{4000}) || !slices.Contains(saved.Scratch, "dist") || slices.Contains(saved.Scratch, "*/build") || strings.Contains(proposal.YAML(), "hunter2") {
		t.Errorf("proposed:\n%s", proposal.YAML())
	}
}

func TestInitFitsTheLevelOfConfinement(t *testing.T) {
	skipUnderWine(t)
	m := newMachine(t)
	m.Put("package.json", `{"scripts": {"test": "jest"}}`)
	m.Put("node_modules/jest/index.js", "")
	for level, want := range map[ports.Confinement]struct {
		writes  int
		options bool
		note    string
	}{ports.ConfinementFull: {0, true, ""}, ports.ConfinementPartial: {1, true, "for full,"}, ports.ConfinementNone: {0, false, "full access"}} {
		m.level = level
		proposal := m.propose(false)
		test := m.saved(proposal).Projects[proposal.Name].Tasks["npm-test"]
		if len(test.Writes) != want.writes || test.Params["arguments"].AllowOptions != want.options || !strings.Contains(strings.Join(proposal.Notes, ""), want.note) {
			t.Errorf("at %s: %q\n%s", level, proposal.Notes, proposal.YAML())
		}
	}
}

func TestInitAdmitsInstallationsAndNoCredentials(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux confines")
	}
	m := newMachine(t)
	m.install("deploy")
	for link, target := range map[string]string{
		"pnpm": m.atHome(".local/lib/node_modules/pnpm/bin/pnpm.cjs"),
		"node": m.atHome("node/bin/node", "node/lib/a", "node/etc/npmrc"),
		"uv":   m.atHome("uv/bin/uv", "uv/lib/a"),
	} {
		fixture.Symlink(t, target, filepath.Join(m.Home, ".local/bin", link))
	}
	m.atHome(".cargo/credentials.toml", ".cargo/bin/rustup", ".cargo/registry/a", ".m2/settings.xml", ".gradle/gradle.properties", ".gradle/caches/modules-2/a")
	for name, content := range map[string]string{"package.json": `{"scripts": {"test": "pnpm x && uv y && deploy"}}`, "Cargo.toml": "", "pom.xml": "", "build.gradle": ""} {
		m.Put(name, content)
	}
	const want = "~/.cargo/bin ~/.cargo/registry ~/.gradle/caches/modules-2 ~/.local/bin/node ~/.local/bin/pnpm ~/.local/bin/uv " +
		"~/.local/lib/node_modules/pnpm ~/.m2/repository ~/node/bin ~/node/lib ~/uv"
	if got := strings.Join(m.propose(false).Reads, " "); got != want {
		t.Errorf("admitted %s", got)
	}
}

func TestAnEnvironmentsLinkAdmitsOnlyAPython(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux confines")
	}
	m := newMachine(t)
	m.Put("pyproject.toml", "")
	m.Put(".venv/pyvenv.cfg", "home = "+filepath.Join(m.Home, ".ssh")+"\n")
	m.Put(".venv/bin/activate", "")
	fixture.Symlink(t, filepath.Dir(filepath.Dir(m.atHome("envs/a/bin/python3"))), m.Path("chosen"))
	fixture.Symlink(t, m.Path("chosen"), filepath.Join(m.Outside, "alias"))
	for target, want := range map[string]string{
		m.atHome(".ssh/id_ed25519"):                                               "",
		m.atHome("work/bin/deploy", "work/lib/python3.12/os.py"):                  "",
		m.atHome("private/bin/python3", "private/lib/notes"):                      "~/private/bin/python3",
		m.atHome(".local/bin/python3.12", ".local/lib/python3.12/os.py"):          "~/.local/bin/python3.12 ~/.local/lib/python3.12",
		m.atHome("c/bin/python3", "c/lib/python3.12/os.py", "c/conda-meta/state"): "~/c/bin ~/c/lib",
		filepath.Join(m.Outside, "alias/bin/python3"):                             "~/envs/a",
		m.atHome("envs/a/bin/python3", "envs/a/lib/python3.12/os.py"):             "~/envs/a",
	} {
		fixture.Symlink(t, target, m.Path(".venv/bin/python"))
		if got := strings.Join(m.propose(false).Reads, " "); got != want {
			t.Errorf("a link to %s admitted %q", target, got)
		}
		testkit.Must(t, os.Remove(m.Path(".venv/bin/python")))
	}
}

func TestOfASharedFolderOnlyGoProgramsAreAdmitted(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux confines")
	}
	m := newMachine(t)
	m.install("go")
	m.Put("go.mod", "module demo\n")
	bin := filepath.Dir(m.atHome("bin/deploy", "go/bin/stringer"))
	built, err := os.ReadFile("/proc/self/exe")
	testkit.Must(t, errors.Join(err, os.WriteFile(filepath.Join(bin, "mockgen"), built, 0o700)))
	m.answers["env"] = "\n" + filepath.Join(m.Home, "go") + "\n" + bin + "\n\n\n\n\n"
	if got := strings.Join(m.propose(false).Reads, " "); got != "~/.local/bin/go ~/bin/mockgen ~/go/bin" {
		t.Errorf("admitted %s", got)
	}
}

func TestAskingPipLoadsNothingOfAProjectThatIsInstalledForEditing(t *testing.T) {
	python, err := exec.LookPath("python3")
	if err != nil || runtime.GOOS == "windows" {
		t.Skip("it needs a Python on Unix")
	}
	environment := t.TempDir()
	fixture.Require(t, "Python's venv", exec.CommandContext(t.Context(), python, "-m", "venv", "--without-pip", environment).Run())
	m := newMachine(t)
	t.Setenv("PATH", filepath.Join(environment, "bin"))
	mark := filepath.Join(m.Outside, "ran")
	packages, _ := filepath.Glob(filepath.Join(environment, "lib", "*", "site-packages"))
	testkit.Must(t, os.WriteFile(filepath.Join(packages[0], "demo.pth"), []byte(m.Root+"\nimport demo\n"), 0o600))
	m.Put("demo.py", "open('"+mark+"', 'w')\n")
	m.Put("pyproject.toml", "")
	m.Put(".venv/pyvenv.cfg", "")
	_, err = setup.Propose(t.Context(), m.Root, setup.Options{Write: true, Processes: m.Processes})
	if _, missing := os.Stat(mark); err != nil || missing == nil {
		t.Errorf("the project's code ran, or: %v", err)
	}
}

func TestInitRefusesTheHomeFolderUnderAnyName(t *testing.T) {
	m := newMachine(t)
	refused := func(folder string) {
		if _, err := setup.Propose(t.Context(), folder, setup.Options{Processes: m}); err == nil || !strings.Contains(err.Error(), "home folder") {
			t.Errorf("%s gave %v", folder, err)
		}
	}
	refused(m.Home)
	refused(filepath.Dir(m.Home))
	link := filepath.Join(m.Outside, "link")
	fixture.Symlink(t, m.Home, link)
	refused(link)
	t.Setenv("HOME", link)
	refused(m.Home)
}

func TestInitNamesTheFilesThatItCannotRead(t *testing.T) {
	m := newMachine(t)
	m.Put("package.json", `{"scripts": {"test": "jest",}}`)
	m.Put("Taskfile.yml", "tasks:\n\ttest: x\n")
	m.Put("Makefile/inner", "")
	notes := m.propose(false).Notes
	for _, name := range []string{"package.json", "Taskfile.yml", "akefile"} {
		if len(notes) != 3 || !strings.Contains(strings.Join(notes, "\n"), name+" could not be read") {
			t.Errorf("want %s among three notes: %q", name, notes)
		}
	}
}

func TestInitAddsToAFileAsItsOwnerWroteIt(t *testing.T) {
	m := newMachine(t)
	other := "'" + m.Outside + "'"
	for name, test := range map[string]struct {
		old string
		// rewritten files keep their comments and not their lines.
		rewritten bool
	}{
		"block":         {old: "# mine\nprojects:\n\n    demo:   # mine too\n        path: " + other + "\n\n# about listen\nlisten: 127.0.0.1:1\n"},
		"Windows":       {old: "\ufeff# mine\r\nmodules:\r\n  jobs: true\r\nprojects:\r\n  demo: {path: " + other + "}"},
		"no project":    {old: "---\nprojects:   # mine\n"},
		"comments only": {old: "# mine"},
		"closing mark":  {old: "projects:\n  demo: {path: " + other + "} # mine\n...\n"},
		"braces":        {old: "# mine\nmodules: {jobs: true}\nprojects: {demo: {path: " + other + "}}\n", rewritten: true},
		"null":          {old: "# mine\n{projects: null}\n", rewritten: true},
	} {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "config.yaml")
			testkit.Must(t, os.WriteFile(file, []byte(test.old), 0o600))
			proposal := m.propose(true)
			backup, err := proposal.Save(file)
			testkit.Must(t, err)
			kept, _ := os.ReadFile(backup)
			now, _ := os.ReadFile(file)
			config, err := hostkeep.LoadConfig(file)
			if err != nil || string(kept) != test.old || !strings.Contains(string(now), "# mine") || len(config.Projects[proposal.Name].Write) == 0 || !config.Modules.Commands.Enabled() {
				t.Errorf("%v:\n%s", err, now)
			}
			for line := range strings.Lines(test.old) {
				if !test.rewritten && !strings.Contains(string(now), line) {
					t.Errorf("%q is missing from:\n%s", line, now)
				}
			}
			if _, err := proposal.Save(file); err == nil || !strings.Contains(err.Error(), "already") {
				t.Errorf("adding it again gave %v", err)
			}
		})
	}
}

func TestTheCopyOfAConfigurationInsideAProjectIsHidden(t *testing.T) {
	m := newMachine(t)
	m.ConfigFile = m.Path("hostkeep.yaml")
	m.Configure(nil, nil)
	proposal, err := setup.Propose(t.Context(), m.Outside, setup.Options{Processes: m})
	testkit.Must(t, err)
	backup, err := proposal.Save(m.ConfigFile)
	testkit.Must(t, err)
	m.Open().Refused(refusal.Hidden, "read_file", testkit.Map{"project": "demo", "path": filepath.Base(backup)})
}

func TestInitLeavesAFileThatWouldNotWork(t *testing.T) {
	m := newMachine(t)
	m.Put("inner/a", "")
	for old, want := range map[string]string{"projects: [": "not YAML", "projects:\n  a: {path: '" + m.Path("inner") + "'}\n": "overlaps"} {
		testkit.Must(t, os.WriteFile(m.ConfigFile, []byte(old), 0o600))
		_, err := m.propose(false).Save(m.ConfigFile)
		if now, _ := os.ReadFile(m.ConfigFile); err == nil || !strings.Contains(err.Error(), want) || string(now) != old {
			t.Errorf("%q gave %v, and is now %q", old, err, now)
		}
	}
}

// batchFiles is a machine on which every program is a Windows batch file.
type batchFiles struct{ *machine }

func (b batchFiles) Find(name string, excluded []string) (ports.Program, error) {
	program, err := b.machine.Find(name, excluded)
	program.Batch = true
	return program, err
}

func TestABatchFileIsGivenNoParameter(t *testing.T) {
	skipUnderWine(t)
	m := newMachine(t)
	m.install("go")
	m.Put("go.mod", "module demo\n")
	m.answers["env"] = "\n\n\n\nhttps://go.example.com\noff\n\n"
	proposal, err := setup.Propose(t.Context(), m.Root, setup.Options{Write: true, Processes: batchFiles{m}})
	testkit.Must(t, err)
	if got := proposal.YAML(); !strings.Contains(got, "[go, test, ./...]") || !strings.Contains(got, "go-tidy") || strings.Contains(got, "${") {
		t.Errorf("proposed:\n%s", got)
	}
}
