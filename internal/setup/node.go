package setup

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type packageFile struct {
	// People keep comments among the scripts, as lists.
	Scripts         map[string]any
	DevDependencies map[string]any
	PackageManager  string
	Workspaces      any
}

func (p packageFile) script(name string) string {
	script, _ := p.Scripts[name].(string)
	return script
}

// servers are the programs that serve a site while it is written, with their usual ports.
var servers = []struct {
	command string
	port    int
}{
	{"vite", 5173}, {"vitepress", 5173}, {"react-router dev", 5173}, {"next", 3000}, {"nuxt", 3000}, {"nuxi", 3000},
	{"react-scripts start", 3000}, {"docusaurus start", 3000}, {"astro", 4321}, {"ng serve", 4200}, {"parcel", 1234},
	{"webpack serve", 8080}, {"webpack-dev-server", 8080}, {"vue-cli-service serve", 8080}, {"gatsby develop", 8000},
}

func (s *survey) node() {
	content, file := s.read("package.json")
	if file == "" {
		return
	}
	var manifest packageFile
	if err := json.Unmarshal([]byte(content), &manifest); err != nil {
		s.noteUnreadable(file, err)
		return
	}
	manager := s.nodeManager(manifest)
	s.addScratch("node_modules")
	if manifest.Workspaces != nil || s.has("pnpm-workspace.yaml") {
		s.addScratch("**/node_modules")
	}
	s.addIgnoredScratch(words("dist build coverage .next .nuxt .output .svelte-kit .astro .angular .turbo .parcel-cache .docusaurus")...)
	// With CI set, test runners do not watch and servers do not stop when their input ends, but many tools colour their output.
	s.env["CI"], s.env["NO_COLOR"] = "true", "1"
	s.admit("node", manager)
	s.admitNamed(content)
	s.nodeScripts(manifest, manager)
	s.nodePackages(manifest, manager)
}

func (s *survey) nodeManager(manifest packageFile) string {
	switch named, _, _ := strings.Cut(manifest.PackageManager, "@"); {
	case named == "npm" || named == "pnpm" || named == "yarn":
		return named
	case s.has("pnpm-lock.yaml"):
		return "pnpm"
	case s.has("yarn.lock"):
		return "yarn"
	}
	return "npm"
}

func (s *survey) nodeScripts(manifest packageFile, manager string) {
	running := func(name, script string) task {
		return newTask(manager+"-"+name, "The "+script+" script", manager+" run "+script)
	}
	for _, name := range checks {
		// npm init writes a test script that only fails.
		if script := manifest.script(name); script == "" || strings.Contains(script, "no test specified") {
			continue
		}
		check := running(name, name)
		if name == "test" && manager == "npm" {
			check.Run = append(check.Run, "--")
		}
		if name == "test" {
			check.parameter = s.arguments()
		}
		s.addCheck(check)
	}
	if at := slices.IndexFunc(formatters, func(name string) bool { return manifest.script(name) != "" }); at >= 0 {
		s.addChange(running("format", formatters[at]))
	} else if manifest.DevDependencies["prettier"] != nil {
		run := map[string]string{"npm": "npm exec --no --", "pnpm": "pnpm exec", "yarn": "yarn run"}[manager]
		s.addChange(newTask(manager+"-format", "Format with Prettier", run+" prettier --write ."))
	}
	for _, name := range []string{"dev", "start", "serve"} {
		if port := serverPort(manifest.script(name)); port != 0 {
			s.addServer(running("dev", name), port)
			break
		}
	}
}

// serverPort is zero for a script that starts no known server.
func serverPort(script string) int {
	for _, server := range servers {
		if !strings.Contains(" "+script+" ", " "+server.command+" ") || strings.Contains(script, server.command+" build") {
			continue
		}
		if given := regexp.MustCompile(`(?:--port|-p|PORT)[ =](\d+)`).FindStringSubmatch(script); given != nil {
			if port, err := strconv.ParseUint(given[1], 10, 16); err == nil && port >= 1024 {
				return int(port)
			}
		}
		return server.port
	}
	return 0
}

func (s *survey) nodePackages(manifest packageFile, manager string) {
	install, variable := manager+" install", "npm_config_registry"
	if program, _ := s.starter.Program(manager); strings.Contains(program.Target, "corepack") {
		// Corepack would download the manager again.
		cache, _ := os.UserCacheDir()
		folder := cmp.Or(os.Getenv("COREPACK_HOME"), filepath.Join(cache, "node", "corepack"))
		s.env["COREPACK_HOME"] = s.short(folder)
		s.addReads(folder)
	}
	switch {
	case manager == "pnpm":
		// With CI set, it would refuse to update its lock file after an edit of package.json.
		install += " --no-frozen-lockfile"
		if manifest.PackageManager != "" {
			s.env["npm_config_manage_package_manager_versions"] = "false"
		}
	case manager == "yarn" && s.has(".yarnrc.yml"):
		variable, install = "YARN_NPM_REGISTRY_SERVER", install+" --no-immutable"
		s.addReads(filepath.Join(s.home, ".yarn", "berry", "cache"))
	case manager == "yarn":
		variable = "YARN_REGISTRY"
	}
	if !s.write {
		return
	}
	var hosts []string
	for _, asked := range []string{manager, "npm"} {
		if address, host := s.registry(strings.Join(s.ask(asked, "config", "get", "registry"), "")); host != "" {
			s.env[variable], hosts = address, []string{host}
			s.passOn("NODE_EXTRA_CA_CERTS")
			break
		}
	}
	add := newTask(manager+"-add", "Add dependencies; -D for development", manager+" add").taking(packages("-D"))
	s.addDownloads(hosts, nil, newTask(manager+"-install", "Install the dependencies", install), add)
}
