package setup

import (
	"debug/buildinfo"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/ports"
)

func (s *survey) golang() {
	if _, found := s.read("go.mod", "go.work"); found == "" {
		return
	}
	s.env["GOFLAGS"] = "-buildvcs=false"
	s.addCheck(newTask("go-test", "go test", "go test").taking(s.arguments("./...")))
	s.addCheck(newTask("go-vet", "Compile and vet the Go code", "go vet ./..."))
	if s.installed("golangci-lint") && s.has(".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json") {
		s.addCheck(newTask("go-lint", "golangci-lint", "golangci-lint run"))
	}
	s.addChange(newTask("go-fmt", "Format the Go code", "go fmt ./..."))
	if s.write && s.generates() {
		s.addChange(newTask("go-generate", "go generate", "go generate ./..."))
	}

	said := s.ask(words("go env GOROOT GOPATH GOBIN GOMODCACHE GOPROXY GOSUMDB GONOPROXY")...)
	if len(said) != 7 {
		return
	}
	root, paths, bin, modules, proxies, checksums, private := said[0], said[1], said[2], said[3], said[4], said[5], said[6]
	s.addReads(root)
	s.admitGoPrograms(bin)
	for _, path := range filepath.SplitList(paths) {
		s.admitGoPrograms(filepath.Join(path, "bin"))
	}
	s.goModules(filepath.Join(modules, "cache", "download"), proxies, checksums, private)
}

// admitGoPrograms admits a folder that go install fills. Of one such as ~/bin,
// where the owner's own scripts lie too, it admits only what Go built.
func (s *survey) admitGoPrograms(bin string) {
	if s.isOwnFolder(filepath.Dir(bin)) && !s.holdsCredential(bin) {
		s.addReads(bin)
		return
	}
	entries, _ := os.ReadDir(bin) // nothing has been installed
	for _, entry := range entries {
		path := filepath.Join(bin, entry.Name())
		if !entry.Type().IsRegular() {
			continue
		}
		if _, err := buildinfo.ReadFile(path); err == nil {
			s.addRead(path)
		}
	}
}

// goModules makes the owner's downloads the first proxy, so that the tasks' own module cache fills without a network.
func (s *survey) goModules(downloads, proxies, checksums, private string) {
	if system.Exists(downloads) || s.has("go.sum") {
		s.addRead(downloads)
	}
	local := (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(downloads), "/")}).String()
	var remote []string
	for _, proxy := range regexp.MustCompile(`[,|]`).Split(proxies, -1) {
		if address, _ := s.registry(proxy); address != "" && s.write {
			remote = append(remote, address)
		}
	}
	s.env["GOPROXY"] = strings.Join(slices.Concat([]string{local}, remote), ",")
	hosts, env := s.hosts(remote...), map[string]string{}
	if database := strings.Fields(checksums); len(hosts) > 0 && len(database) > 0 {
		// GOSUMDB is "off", or a name with perhaps a key, and then perhaps an address.
		if name, _, _ := strings.Cut(database[0], "+"); name != "off" {
			hosts = s.hosts(slices.Concat(remote, []string{"https://" + name}, database[1:])...)
		}
		env["GOSUMDB"] = checksums
	}
	if private != "" {
		s.env["GONOSUMDB"] = private
	} else {
		// The remote proxies come first, since the downloads would answer for "latest" with whatever version they hold.
		// That order is not used with private modules, whose names must not reach a proxy.
		env["GOPROXY"] = strings.Join(append(remote, local), ",")
	}
	get := newTask("go-get", "Add or update dependencies", "go get").taking(&parameter{name: "packages", Type: "list"})
	s.addDownloads(hosts, env, get, newTask("go-tidy", "go mod tidy", "go mod tidy"))
}

// generates looks for a go:generate line in the first few thousand Go files.
func (s *survey) generates() (found bool) {
	top, err := s.project.Locate(project.Top)
	if err != nil {
		return false
	}
	defer top.Close()
	left := 5000
	_ = top.Walk(s.ctx, project.Walk{ // what it misses, the owner can add
		Ignored: func(project.Path, ports.Kind) {}, Unreadable: func(project.Path, error) {},
		Visit: func(entry project.Entry) error {
			if entry.Name == "vendor" && entry.Kind == ports.Directory {
				return fs.SkipDir
			}
			if strings.HasSuffix(entry.Name, ".go") {
				content, _ := s.text(entry.Path)
				found, left = strings.Contains("\n"+content, "\n//go:generate "), left-1
			}
			if found || left == 0 {
				return fs.SkipAll
			}
			return nil
		},
	})
	return found
}
