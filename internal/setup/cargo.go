package setup

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"

	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/ports"
)

func (s *survey) cargo() {
	if _, found := s.read("Cargo.toml"); found == "" {
		return
	}
	home := cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(s.home, ".cargo"))
	if rustup := cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(s.home, ".rustup")); system.Exists(rustup) {
		s.env["RUSTUP_HOME"] = s.short(rustup)
		s.addReads(rustup)
	}
	// Only parts of Cargo's home are admitted, since it also holds the credentials.
	s.env["CARGO_HOME"] = s.short(home)
	s.addReads(filepath.Join(home, "bin"), filepath.Join(home, "registry"), filepath.Join(home, "git"))
	s.addScratch("target")
	s.admit("rustc")
	if s.level == ports.ConfinementPartial && !s.has("Cargo.lock") {
		s.note("tasks cannot make Cargo.lock at this level; run cargo generate-lockfile once")
	}
	s.addCheck(newTask("cargo-test", "cargo test", "cargo test --offline").taking(s.arguments()), "target")
	s.addCheck(newTask("cargo-clippy", "cargo clippy", "cargo clippy --offline"), "target")
	s.addChange(newTask("cargo-fmt", "Format the Rust code", "cargo fmt --all"))

	// The owner's registry cannot be written, so the tasks that download unset CARGO_HOME and get a home of their own.
	hosts, own := s.cargoHosts(home), map[string]string{"CARGO_HOME": ""}
	add := newTask("cargo-add", "Add dependencies; --dev for development", "cargo add")
	s.addDownloads(hosts, own, add.taking(packages("--dev")))
	if s.write && len(hosts) > 0 {
		online := newTask("cargo-test-online", "cargo test, downloading the crates that cargo-test lacks", "cargo test")
		online.Network, online.Env = hosts, own
		s.addCheck(online.taking(s.arguments()), "target")
	}
}

// cargoHosts reads the registries from the indexes that Cargo has downloaded, since no stable command of it lists them.
func (s *survey) cargoHosts(home string) []string {
	var addresses []string
	indexes, _ := os.ReadDir(filepath.Join(home, "registry", "index")) // it has downloaded nothing yet
	for _, index := range indexes {
		var settings struct{ DL string }
		content, _ := os.ReadFile(filepath.Join(home, "registry", "index", index.Name(), "config.json"))
		if json.Unmarshal(content, &settings) == nil {
			host := regexp.MustCompile(`-[0-9a-f]{16}$`).ReplaceAllString(index.Name(), "")
			addresses = append(addresses, "https://"+host, settings.DL)
		}
	}
	return s.hosts(addresses...)
}
