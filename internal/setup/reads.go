package setup

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/ports"
)

// knownTools are the only programs that a project can have admitted by naming them: an owner's own script may hold a password.
const knownTools = `node npm npx pnpm yarn bun deno go gofmt golangci-lint cargo rustc
	python python3 uv uvx ruff black pytest mypy tox java mvn gradle make cmake ctest ninja task just
	cc gcc g++ clang clang++ clang-format clang-tidy pkg-config protoc buf shellcheck`

// managerHomes are the variables by which a version manager's shims find its folder under another home.
var managerHomes = map[string]string{".asdf": "ASDF_DATA_DIR", "mise": "MISE_DATA_DIR", ".volta": "VOLTA_HOME"}

// admitNamed admits the known tools that a script or build file calls.
func (s *survey) admitNamed(scripts string) {
	named := regexp.MustCompile(`[\w+.-]+`).FindAllString(scripts, -1)
	for _, tool := range words(knownTools) {
		if slices.Contains(named, tool) {
			s.admit(tool)
		}
	}
}

// admit lets tasks and commands run programs of the owner's PATH.
func (s *survey) admit(names ...string) {
	for _, name := range names {
		if program, err := s.starter.Program(name); err == nil {
			s.admitProgram(program)
		}
	}
}

// admitProgram admits a program and what it was installed with: its version manager, its npm package or its installation.
func (s *survey) admitProgram(program ports.Program) {
	s.addReads(program.Path)
	if manager := filepath.Dir(filepath.Dir(program.Path)); managerHomes[filepath.Base(manager)] != "" {
		s.env[managerHomes[filepath.Base(manager)]] = s.short(manager)
		s.addInstallation(manager)
	}
	if above, below, found := strings.Cut(filepath.ToSlash(program.Target), "/node_modules/"); found {
		name := regexp.MustCompile(`^(@[^/]+/)?[^/]+`).FindString(below)
		s.addReads(filepath.Join(above, "node_modules", name))
	} else if bin := filepath.Dir(program.Target); slices.Contains([]string{"bin", "shims", "libexec"}, filepath.Base(bin)) {
		s.addInstallation(filepath.Dir(bin))
	} else if system.Exists(filepath.Join(bin, "package.json")) && s.isOwnFolder(bin) {
		s.addReads(bin)
	}
}

// addInstallation admits the folder of one installed tool, or only its programs and libraries if it holds a credential.
func (s *survey) addInstallation(folder string) {
	var parts []string
	for _, name := range words("bin shims lib lib64 libexec share include conf versions installs plugins tools") {
		if path := filepath.Join(folder, name); system.Exists(path) {
			parts = append(parts, path)
		}
	}
	switch {
	case len(parts) < 2 || !s.isOwnFolder(folder):
		// A folder with nothing but a bin, such as GOPATH, is a collection of programs and not an installation.
	case s.holdsCredential(folder):
		s.addReads(slices.DeleteFunc(parts, s.holdsCredential)...)
	default:
		s.addReads(folder)
	}
}

// isOwnFolder reports whether a folder belongs to one tool, unlike /usr, ~/.local or the home folder.
func (s *survey) isOwnFolder(folder string) bool {
	above := filepath.Dir(folder)
	nearTop := above == filepath.Dir(above) || above == "/home"
	return !nearTop && !slices.Contains([]string{".local", ".config", "share"}, filepath.Base(folder)) && !s.tooWide(folder)
}

// tooWide reports whether a folder holds the owner's home or the project, and so their secrets.
func (s *survey) tooWide(folder string) bool {
	return system.Holds(folder, s.home) || system.Holds(folder, s.project.Root())
}

func (s *survey) holdsCredential(folder string) bool {
	entries, _ := os.ReadDir(folder) // what cannot be listed, a task cannot list
	return slices.ContainsFunc(s.starter.CredentialsIn(folder), system.Exists) ||
		slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
			name, err := s.project.Parse(entry.Name())
			// A tool that was installed by cloning it has a .git.
			return err == nil && name != ".git" && s.project.CheckVisible(name, ports.RegularFile) != nil
		})
}

// within compares the paths as they are written, and follows no link.
func within(path, folder string) bool {
	below, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(below)
}

// addReads admits those of the paths that exist.
func (s *survey) addReads(paths ...string) {
	for _, path := range paths {
		if system.Exists(path) {
			s.addRead(path)
		}
	}
}

// addRead admits a path, unless every task can read it anyway or it would give away the project's or the owner's secrets.
func (s *survey) addRead(path string) {
	box := s.starter.Sandbox()
	if box == nil || !filepath.IsAbs(path) || s.tooWide(path) {
		return
	}
	// A link in the project could be pointed elsewhere later.
	route := system.Machine().Resolve(path)
	inProject := slices.ContainsFunc(route.Places(), func(place string) bool { return within(place, s.project.Root()) })
	covered := func(path string) bool {
		return slices.ContainsFunc(box.Reads, func(folder string) bool { return within(path, folder) })
	}
	if !inProject && (!covered(path) || !covered(system.RealPath(path))) {
		s.reads = append(s.reads, filepath.Clean(path))
	}
}

// shortReads returns the reads as they are written, without those that another of them covers.
func (s *survey) shortReads() (reads []string) {
	slices.Sort(s.reads)
	all := slices.Compact(s.reads)
	for _, path := range all {
		// A link that lies in another read is still needed if it leads out of all of them.
		holdsPath := func(other string) bool { return other != path && within(path, other) }
		holdsTarget := func(other string) bool { return other != path && within(system.RealPath(path), system.RealPath(other)) }
		if !slices.ContainsFunc(all, holdsPath) || !slices.ContainsFunc(all, holdsTarget) {
			reads = append(reads, s.short(path))
		}
	}
	return reads
}

// passOn gives tasks a variable of the owner's that names a file or folder, and that path.
func (s *survey) passOn(name string) {
	if path := os.Getenv(name); filepath.IsAbs(path) && system.Exists(path) {
		s.env[name] = s.short(path)
		s.addRead(path)
	}
}
