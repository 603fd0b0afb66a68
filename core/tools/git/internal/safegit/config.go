package safegit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hostkeep/hostkeep/core/internal/gitconfig"
	"github.com/hostkeep/hostkeep/core/internal/wall"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/objects"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// ownSettings turn off what git would do unasked, and spend no time on storing objects that last for one call.
const ownSettings = `[core]
	quotePath = false
	safecrlf = false
	splitIndex = false
	logAllRefUpdates = false
	longPaths = true
	bigFileThreshold = 32m
	attributesFile = ~/` + string(ownerAttributesCopy) + `
	compression = 0
	fsync = none
[log]
	mailmap = false
[fastimport]
	unpackLimit = 0
`

// harmlessExtensions do not change what the files in a git folder mean to us.
var harmlessExtensions = []string{
	"noop", "noop-v1", "preciousobjects", "partialclone", "worktreeconfig", "relativeworktrees", "submodulepathconfig",
}

// Config is how the owner's git is set up for a repository.
type Config struct {
	Format objects.Format
	// Reftable says that refs are stored in that format, and not as files.
	Reftable bool
	// Settings are the system's, the owner's and the repository's. Git is given only the harmless ones.
	Settings gitconfig.Settings
	// OwnerAttributes yield to the .gitattributes files of the work tree, and LocalAttributes outrank them.
	OwnerAttributes, LocalAttributes string
	// excludes are the ignore rules that lie outside the work tree.
	excludes string
}

// readConfig fills in r.Config without running git.
func (r *Repository) readConfig(systemFiles []string) error {
	local, err := parseSettings(r.CommonDir, "config")
	if err != nil {
		return err
	}
	var ofWorkTree gitconfig.Settings
	if gitconfig.IsTrue(local.Get("extensions", "worktreeconfig")) {
		if ofWorkTree, err = parseSettings(r.GitDir, "config.worktree"); err != nil {
			return err
		}
	}
	if r.unverified {
		if err := r.checkPointsBack(cmp.Or(ofWorkTree.Get("core", "worktree"), local.Get("core", "worktree"))); err != nil {
			return err
		}
	}
	if err := r.readExtensions(local); err != nil {
		return err
	}

	// The conditions of includeIf depend on the git folder, the branch and the remotes.
	reader := gitconfig.Reader{Machine: r.GitDir.machine.Cached(), Home: cmp.Or(r.Getenv("HOME"), r.host.Home), GitFolder: r.GitDir.path}
	head, headErr := r.GitDir.ReadText("HEAD")
	if branch, found := strings.CutPrefix(strings.TrimSpace(head), "ref: refs/heads/"); found {
		reader.Branch = branch
	}
	for _, setting := range local {
		if setting.Section == "remote" && setting.Name == "url" {
			reader.Remotes = append(reader.Remotes, setting.Value)
		}
	}
	top, ownerFolder := r.WorkTree.path, hostpath.Join(cmp.Or(r.Getenv("XDG_CONFIG_HOME"), "~/.config"), "git")
	ownerFiles := []string{ownerFolder + "/config", "~/.gitconfig"}
	if file := r.Getenv("GIT_CONFIG_GLOBAL"); file != "" {
		ownerFiles = []string{file}
	}
	for _, file := range slices.Concat(systemFiles, ownerFiles) {
		r.Settings = append(r.Settings, reader.Read(top, file)...)
	}
	r.Settings = slices.Concat(r.Settings, reader.Include(r.CommonDir.path, local), reader.Include(r.GitDir.path, ofWorkTree))

	excludesFile, attributesFile := r.Settings.Get("core", "excludesfile"), r.Settings.Get("core", "attributesfile")
	for _, name := range []string{excludesFile, attributesFile} {
		// A client could test guesses at the file's lines, by making files and seeing which of them git ignores.
		if name != "" && r.isCredentialFile(reader.Locate(top, name)) {
			return unusable("its core.excludesFile or core.attributesFile leads to a file of credentials")
		}
	}
	excludes, excludesErr := r.CommonDir.ReadText("info/exclude")
	r.excludes = strings.TrimPrefix(reader.Text(top, cmp.Or(excludesFile, ownerFolder+"/ignore")), "\uFEFF") + "\n" + excludes
	r.OwnerAttributes = reader.Text(top, cmp.Or(attributesFile, ownerFolder+"/attributes"))
	r.LocalAttributes, err = r.CommonDir.ReadText("info/attributes")
	return cmp.Or(err, headErr, excludesErr)
}

func parseSettings(folder Folder, name project.Path) (gitconfig.Settings, error) {
	text, err := folder.ReadText(name)
	settings, valid := gitconfig.Parse(text)
	if !valid {
		return nil, unusable("its config file cannot be parsed")
	}
	return settings, err
}

// readExtensions refuses one that a later git has brought, since it could change what the files mean.
func (c *Config) readExtensions(local gitconfig.Settings) error {
	c.Format = objects.SHA1
	for _, s := range local {
		switch format := objects.Format(s.Value); {
		case s.Section != "extensions":
		case s.Name == "objectformat" && (format == objects.SHA1 || format == objects.SHA256):
			c.Format = format
		case s.Name == "refstorage" && (s.Value == "files" || s.Value == "reftable"):
			c.Reftable = s.Value == "reftable"
		case !slices.Contains(harmlessExtensions, s.Name):
			return unusable("it needs an extension of git that Hostkeep does not know")
		}
	}
	return nil
}

// isCredentialFile judges a file anywhere on the machine by the names that are hidden by default.
// The name .git does not count, since people keep ignore lists there.
func (r *Repository) isCredentialFile(file string) bool {
	path, inside := r.call.Project.Contains(file)
	if !inside {
		_, rest := r.WorkTree.machine.Split(file)
		path = project.Path(rest)
	}
	for step := range path.Descent() {
		kind := ports.Directory
		if step == path {
			kind = ports.RegularFile
		}
		if _, name := step.Split(); name != ".git" && r.call.Project.WhyHidden(step, kind) == wall.ByDefault {
			return true
		}
	}
	return false
}

// harmless reports whether the setting names no program and no file, and is needed for right answers.
func harmless(s gitconfig.Setting) bool {
	if strings.ContainsFunc(s.Subsection+s.Value, unicode.IsControl) {
		return false
	}
	switch s.Section + "." + s.Name {
	case "core.autocrlf", "core.eol", "core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode",
		"core.trustctime", "core.checkstat", "core.sharedrepository", "core.fscache":
		return s.Subsection == ""
	case "branch.remote", "branch.merge", "remote.fetch":
		return s.Subsection != ""
	}
	return false
}

// fileForGit is the text of the only configuration file that git reads.
func (c *Config) fileForGit() string {
	var text strings.Builder
	fmt.Fprintf(&text, "[core]\n\trepositoryFormatVersion = 1\n[extensions]\n\tobjectFormat = %s\n", c.Format)
	if c.Reftable {
		text.WriteString("\trefStorage = reftable\n")
	}
	for _, s := range c.Settings {
		if !harmless(s) {
			continue
		}
		header := s.Section
		if s.Subsection != "" {
			header += " " + Quote(s.Subsection)
		}
		fmt.Fprintf(&text, "[%s]\n\t%s = %s\n", header, s.Name, Quote(s.Value))
	}
	return text.String() + ownSettings
}

var escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Quote writes a name or a value in git's own quoting, which can hold any byte.
func Quote(name string) string { return `"` + escapes.Replace(name) + `"` }
