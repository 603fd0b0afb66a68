package programs

import (
	"path"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/ports"
)

// Only Linux confines, so the paths in this file are Linux paths.
const (
	// resolv.conf is often a link into /run, which is not readable as a whole.
	systemReads = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /etc/resolv.conf /nix/store /gnu/store " +
		"/sys/devices/system/cpu /sys/fs/cgroup /sys/kernel/mm/transparent_hugepage"
	// An owner who is root could read these even without capabilities.
	systemSecrets = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/security/opasswd /etc/sudoers /etc/sudoers.d " +
		"/etc/ssh /etc/ssl/private /etc/pki/tls/private /etc/letsencrypt /etc/krb5.keytab /etc/wireguard " +
		"/etc/NetworkManager/system-connections /etc/kubernetes /etc/credstore"
	// Tools keep these beside their programs, and so does a folder of dotfiles with a bin in it.
	installationSecrets = "credentials credentials.toml credentials.json .env .npmrc .pypirc .netrc .git-credentials .ssh .aws .gnupg " +
		"etc/npmrc pip.conf .condarc conda-meta/state etc/conda/activate.d/env_vars.sh gradle.properties"
	homeSecrets = ".config .docker .kube .azure .password-store keyrings .mozilla"
)

// Sandbox returns what every confined command starts from: it reads the system
// and the installations of the given programs, and never Hostkeep's own files.
// The caller adds to the lists. It is nil where the machine cannot confine.
func (s *Starter) Sandbox(programs ...ports.Program) *ports.Sandbox {
	if s.Confinement() == ports.ConfinementNone {
		return nil
	}
	system := strings.Fields(systemReads)
	box := &ports.Sandbox{Reads: slices.Clone(system), Hidden: append(strings.Fields(systemSecrets), s.keeper.OwnPlaces()...)}
	for _, program := range programs {
		// A program in a project may be a link, by which a client would choose what becomes readable.
		if withinAny(program.Path, s.roots()) {
			continue
		}
		for _, file := range slices.Compact([]string{program.Path, program.Target}) {
			if withinAny(file, system) || withinAny(file, s.roots()) {
				continue
			}
			box.Reads = append(box.Reads, file)
			if folder := s.installation(file); folder != "" {
				box.Reads = append(box.Reads, folder)
				box.Hidden = append(box.Hidden, s.CredentialsIn(folder)...)
			}
		}
	}
	return box
}

// CredentialsIn lists the places in a tool's installation that may hold a credential. It opens nothing.
func (*Starter) CredentialsIn(folder string) (paths []string) {
	for name := range strings.FieldsSeq(installationSecrets) {
		paths = append(paths, path.Join(folder, name))
	}
	return paths
}

// installation is the folder that belongs to the program at file: the one above its bin folder, or the
// bin folder alone if the one above holds much else. It is empty for a program that is in no bin folder.
func (s *Starter) installation(file string) string {
	home, bin := s.Host().Home, path.Dir(file)
	if !slices.Contains([]string{"bin", "sbin", "shims", "libexec"}, path.Base(bin)) {
		return ""
	}
	for _, folder := range []string{path.Dir(bin), bin} {
		// A folder named like a home may be one: the owner's under another spelling, or someone else's.
		shared := path.Dir(folder) == "/" || path.Base(path.Dir(folder)) == "home" ||
			slices.Contains([]string{".local", ".config", "share", path.Base(home)}, path.Base(folder))
		if !shared && !holdsAny(folder, append(s.roots(), home)) {
			return folder
		}
	}
	return ""
}

// MissingReads returns the least that a sandbox must read in addition, for a program in it to find something that it has
// failed to find: a bare name or an absolute path. The result is only advice to the owner, and never a place known for credentials.
func (s *Starter) MissingReads(box *ports.Sandbox, sought string) (reads []string) {
	if s.withholds(box, sought) {
		return []string{s.installationOr(sought)}
	}
	// A path outside the projects is not looked up, or the advice would tell a client what exists there.
	if path.IsAbs(sought) && !withinAny(sought, s.roots()) {
		return nil
	}
	program, err := s.Program(sought)
	if err != nil {
		return nil
	}
	reached := slices.Concat(box.Reads, s.roots())
	// In a project, a client may have put a link to anything, so its target is named only if that is an installed program.
	mayName := s.installation(program.Target) != "" || !withinAny(program.Path, s.roots())
	if mayName && !withinAny(program.Target, reached) {
		reads = append(reads, s.installationOr(program.Target))
	}
	if !withinAny(program.Path, reached) && !withinAny(program.Path, reads) {
		reads = append(reads, program.Path)
	}
	return reads
}

// withholds reports whether a path lies where owners keep tools and data, outside all that
// the sandbox knows of, and has no name in it that is known for credentials. It opens nothing.
func (s *Starter) withholds(box *ports.Sandbox, name string) bool {
	home, secrets := s.Host().Home, strings.Fields(installationSecrets+" "+homeSecrets)
	isSecret := func(part string) bool { return slices.Contains(secrets, part) }
	known := slices.Concat(box.Reads, box.Hidden, s.roots())
	inUsualPlace := home != "" && within(name, home) || within(name, "/opt")
	return inUsualPlace && !withinAny(name, known) && !holdsAny(name, append(known, home)) &&
		!slices.ContainsFunc(strings.Split(name, "/"), isSecret)
}

// installationOr returns the installation that a file in a bin folder belongs to, or else the file.
func (s *Starter) installationOr(file string) string {
	if folder := s.installation(file); folder != "" && folder != path.Dir(file) {
		return folder
	}
	return file
}

func within(name, folder string) bool {
	return name == folder || strings.HasPrefix(name, strings.TrimSuffix(folder, "/")+"/")
}

func withinAny(name string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(name, folder) })
}

func holdsAny(folder string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return within(name, folder) })
}
