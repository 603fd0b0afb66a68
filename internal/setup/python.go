package setup

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/system"
)

// askPip prints pip's index, and the second host from which its default index serves files. It runs under -S and finds
// pip itself, since an environment's .pth files may put the project among the places from which modules are loaded.
const askPip = `import os, site, sys
sys.path += site.getsitepackages([os.path.dirname(os.path.dirname(sys.executable)), sys.prefix])
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
print(create_command("install").parse_args([])[0].index_url, PyPI.simple_url, "https://" + PyPI.file_storage_domain, sep="\n")`

// A pythonProject is where a project's Python and its tools are.
type pythonProject struct {
	// bin is the environment's folder of programs, if it has or will have one, and suffix ends their names.
	bin, suffix string
	// python runs the project, and system is the owner's own.
	python, system string
	// settings is the text of all the files in which it may name its tools.
	settings string
}

func (s *survey) python() {
	if !s.has("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py") {
		return
	}
	p := s.pythonEnvironment()
	for _, name := range words("pyproject.toml setup.cfg tox.ini requirements.txt requirements-dev.txt") {
		content, _ := s.read(project.Path(name))
		p.settings += content
	}
	s.addScratch("**/__pycache__")
	s.addCheck(s.pythonTests(p))
	ruff := s.pythonTool(p, "ruff")
	if black := s.pythonTool(p, "black"); black != "" {
		s.addChange(task{name: "py-format", Description: "black", Run: []string{black, "."}})
	} else if ruff != "" {
		s.addChange(task{name: "py-format", Description: "ruff format", Run: []string{ruff, "format"}})
	}
	if ruff != "" {
		s.env["RUFF_NO_CACHE"] = "true"
		s.addCheck(task{name: "py-lint", Description: "ruff check", Run: []string{ruff, "check", "--no-fix"}})
	} else if flake8 := s.pythonTool(p, "flake8"); flake8 != "" {
		s.addCheck(task{name: "py-lint", Description: "flake8", Run: []string{flake8, "--extend-exclude=.venv,venv"}})
	}
	if mypy := s.pythonTool(p, "mypy"); mypy != "" {
		s.addCheck(task{name: "py-typecheck", Description: "mypy", Run: []string{mypy}}.taking(s.arguments(".")))
	}
	if s.has("manage.py") {
		s.addServer(task{name: "py-dev", Description: "Django", Run: []string{p.python, "manage.py", "runserver"}}, 8000)
	}
	if s.write && p.bin != "" {
		s.pythonPackages(p)
	}
}

func (s *survey) pythonEnvironment() pythonProject {
	p, bin := pythonProject{system: "python3"}, "/bin/"
	if runtime.GOOS == "windows" {
		p.system, p.suffix, bin = "python", ".exe", "/Scripts/"
	}
	p.python = p.system
	folders := []string{".venv", "venv", "env"}
	at := slices.IndexFunc(folders, func(folder string) bool { return s.has(folder + "/pyvenv.cfg") })
	if at < 0 && (!s.has("uv.lock") || !s.write) {
		return p
	} else if at < 0 {
		s.note("there is no .venv yet; uv-sync makes it, with a Python that is installed for the whole system")
		at = 0
	}
	s.addScratch(folders[at])
	p.bin = folders[at] + bin
	p.python = p.bin + "python" + p.suffix
	// Tests and make targets expect the environment to be active.
	s.env["PATH"] = s.short(filepath.Join(s.project.Root(), p.bin)) + string(filepath.ListSeparator) + "${PATH}"
	s.admitInterpreter(filepath.Join(s.project.Root(), p.python))
	return p
}

// admitInterpreter follows an environment's link out of the project. The link is the project's to
// choose, so nothing is admitted but a Python program, and the installation that has its standard library.
func (s *survey) admitInterpreter(link string) {
	for range 8 {
		target, err := os.Readlink(link)
		if err != nil || !within(link, s.project.Root()) {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(link), target)
		}
		link = filepath.Clean(target)
	}
	if within(link, s.project.Root()) {
		return
	}
	program := system.RealPath(link)
	info, err := os.Stat(program)
	named := regexp.MustCompile(`/bin/(python|pypy)[\d.]*t?$`)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o100 == 0 || !named.MatchString(program) || !named.MatchString(link) {
		s.note("the environment's python leads to %q, which is no Python installation, so it was not admitted", link)
		return
	}
	s.addReads(link)
	installation := filepath.Dir(filepath.Dir(program))
	libraries, _ := filepath.Glob(filepath.Join(installation, "lib", "py*", "os.py")) // a name that is no pattern finds none
	for _, library := range libraries {
		s.addReads(filepath.Dir(library))
		s.addInstallation(installation)
		// Version managers link a short name to the installation, and the environment uses that name.
		if alias := filepath.Dir(filepath.Dir(link)); system.RealPath(alias) == installation {
			s.addInstallation(alias)
		}
	}
}

// pythonTool returns how to start a tool that the project uses, or "".
func (s *survey) pythonTool(p pythonProject, name string) string {
	named := regexp.MustCompile(`\b`+name+`\b`).MatchString(p.settings) ||
		s.has(name+".toml", "."+name+".toml", name+".ini", "."+name)
	inEnvironment := p.bin + name + p.suffix
	if p.bin != "" && (s.has(inEnvironment) || named && !s.has(p.python)) {
		return inEnvironment
	}
	// A mypy from outside the environment would not see its packages.
	if named && s.installed(name) && (name != "mypy" || p.bin == "") {
		return name
	}
	return ""
}

func (s *survey) pythonTests(p pythonProject) task {
	test := task{name: "py-test", Description: "unittest", Run: []string{p.python, "-m", "unittest"}}
	switch {
	case strings.Contains(p.settings, "pytest") || s.has("pytest.ini", "conftest.py", "tests/conftest.py"),
		p.bin != "" && s.has(p.bin+"pytest"+p.suffix):
		test.Description, test.Run = "pytest", []string{p.python, "-m", "pytest", "-p", "no:cacheprovider"}
	case s.has("manage.py"):
		test.Description, test.Run = "Django's tests", []string{p.python, "manage.py", "test"}
	case s.has("tests") && !s.has("tests/__init__.py"):
		test.Run = append(test.Run, "discover", "-s", "tests")
	}
	return test.taking(s.arguments())
}

func (s *survey) pythonPackages(p pythonProject) {
	settings, _ := s.text(project.Path(path.Join(p.bin, "..", "pyvenv.cfg"))) // it may not be made yet
	withUV := s.has("uv.lock") || strings.Contains(settings, "\nuv = ")
	pip := append(s.ask(p.system, "-I", "-S", "-c", askPip), "", "", "")
	index, usual, files := pip[0], pip[1], pip[2]
	indexVariable := "PIP_INDEX_URL"
	if withUV {
		indexVariable = "UV_DEFAULT_INDEX"
		help := strings.Join(s.ask("uv", "help", "add"), " ")
		if named := regexp.MustCompile(`--default-index .*?(https://[\w./-]+\w)`).FindStringSubmatch(help); named != nil {
			index = cmp.Or(index, named[1])
		}
		index = cmp.Or(os.Getenv("UV_DEFAULT_INDEX"), os.Getenv("UV_INDEX_URL"), index)
	}
	address, _ := s.registry(index)
	hosts := s.hosts(address)
	if strings.TrimSuffix(address, "/") == usual {
		hosts = s.hosts(address, files)
	} else if address != "" {
		s.env[indexVariable] = address
	}
	const installs = "Install packages in the environment"
	switch {
	case s.has("uv.lock"):
		add := newTask("uv-add", "Add dependencies; --dev for development", "uv add --link-mode=copy").taking(packages("--dev"))
		s.addDownloads(hosts, nil, newTask("uv-sync", "Install the dependencies", "uv sync --link-mode=copy"), add)
	case withUV:
		s.addDownloads(hosts, nil, newTask("uv-add", installs, "uv pip install --link-mode=copy").taking(packages("-r")))
	default:
		s.passOn("PIP_CERT")
		s.addDownloads(hosts, nil, newTask("pip-add", installs, p.python+" -m pip install").taking(packages("-r")))
	}
}
