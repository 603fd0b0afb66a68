package git

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/internal/gitconfig"
	"github.com/hostkeep/hostkeep/core/internal/wall"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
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
	attributesFile = ~/` + string(scratchAttributes) + `
	compression = 0
	fsync = none
[log]
	mailmap = false
[fastimport]
	unpackLimit = 0
`

// config is how the owner's git is set up for a repository.
type config struct {
	format format
	// settings are the system's, the owner's and the repository's. Git is given only the harmless ones.
	settings gitconfig.Settings
	// excludes are the ignore rules that lie outside the work tree.
	excludes string
	// ownerAttributes yield to those in the work tree, and localAttributes outrank them.
	ownerAttributes, localAttributes string
}

func (s *session) readConfig(systemFiles []string) (c config, err error) {
	r := s.repository
	common, own := r.tree(r.common), r.tree(r.own)
	local, err := parseLocal(common, "config")
	if err != nil {
		return c, err
	}
	var ofWorkTree gitconfig.Settings
	if gitconfig.IsTrue(local.Get("extensions", "worktreeconfig")) {
		if ofWorkTree, err = parseLocal(own, "config.worktree"); err != nil {
			return c, err
		}
	}
	if r.unclaimed {
		if err := r.claim(cmp.Or(ofWorkTree.Get("core", "worktree"), local.Get("core", "worktree"))); err != nil {
			return c, err
		}
	}
	if c.format, err = formatOf(local); err != nil {
		return c, err
	}

	reader := gitconfig.Reader{Machine: r.Cached(), Home: cmp.Or(s.variable("HOME"), s.Starter.Host().Home), GitFolder: r.own}
	headText, headErr := readSmall(own, head)
	if branch, found := strings.CutPrefix(strings.TrimSpace(headText), "ref: "+branchRefs); found {
		reader.Branch = branch
	}
	for _, setting := range local {
		if setting.Section == "remote" && setting.Name == "url" {
			reader.Remotes = append(reader.Remotes, setting.Value)
		}
	}
	folder := hostpath.Join(cmp.Or(s.variable("XDG_CONFIG_HOME"), "~/.config"), "git")
	ownerFiles := []string{folder + "/config", "~/.gitconfig"}
	if file := s.variable("GIT_CONFIG_GLOBAL"); file != "" {
		ownerFiles = []string{file}
	}
	for _, file := range slices.Concat(systemFiles, ownerFiles) {
		c.settings = append(c.settings, reader.Read(r.top, file)...)
	}
	c.settings = slices.Concat(c.settings, reader.Include(r.common, local), reader.Include(r.own, ofWorkTree))

	excludesFile, attributesFile := c.settings.Get("core", "excludesfile"), c.settings.Get("core", "attributesfile")
	for _, name := range []string{excludesFile, attributesFile} {
		// By the names that git then passes over, a client could test guesses at the file's lines.
		if name != "" && s.isCredentialFile(reader.Locate(r.top, name)) {
			return c, unusable("its core.excludesFile or core.attributesFile leads to a file of credentials")
		}
	}
	excludes, excludesErr := readSmall(common, "info/exclude")
	c.excludes = strings.TrimPrefix(reader.Text(r.top, cmp.Or(excludesFile, folder+"/ignore")), "\uFEFF") + "\n" + excludes
	c.ownerAttributes = reader.Text(r.top, cmp.Or(attributesFile, folder+"/attributes"))
	c.localAttributes, err = readSmall(common, "info/attributes")
	return c, cmp.Or(err, headErr, excludesErr)
}

// isCredentialFile judges a file anywhere on the machine by the names that are hidden by default. A git folder is a usual place for lists.
func (s *session) isCredentialFile(file string) bool {
	path, inside := s.call.Project.Contains(file)
	if !inside {
		_, rest := s.repository.Split(file)
		path = project.Path(rest)
	}
	for step := range path.Descent() {
		kind := ports.Directory
		if step == path {
			kind = ports.RegularFile
		}
		if _, name := step.Split(); name != ".git" && s.call.Project.WhyHidden(step, kind) == wall.ByDefault {
			return true
		}
	}
	return false
}

func parseLocal(folder dirtree.Tree, name project.Path) (gitconfig.Settings, error) {
	text, err := readSmall(folder, name)
	settings, valid := gitconfig.Parse(text)
	if !valid {
		return nil, unusable("its config file cannot be parsed")
	}
	return settings, err
}

// isOn reads a setting of the section core.
func (c config) isOn(name, usual string) bool {
	return gitconfig.IsTrue(cmp.Or(c.settings.Get("core", name), usual))
}

// spelt turns a name that a folder lists into the one that git has for it.
func (s *session) spelt(path project.Path) project.Path {
	if s.isOn("precomposeunicode", "false") && s.Starter.Host().System == "darwin" {
		return project.Path(norm.NFC.String(string(path)))
	}
	return path
}

// filters names those that plain git would pass files through.
func (c config) filters() (names []string) {
	for _, s := range c.settings {
		if s.Section == "filter" && slices.Contains([]string{"clean", "smudge", "process"}, s.Name) && s.Value != "" {
			names = append(names, s.Subsection)
		}
	}
	return names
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

// format is how a repository stores objects and refs.
type format struct{ hash, refs string }

// formatOf refuses what a later git may have brought, since any extension can change what the files mean.
func formatOf(local gitconfig.Settings) (format, error) {
	f := format{hash: "sha1", refs: "files"}
	for _, s := range local {
		switch {
		case s.Section != "extensions":
		case s.Name == "objectformat" && (s.Value == "sha1" || s.Value == "sha256"):
			f.hash = s.Value
		case s.Name == "refstorage" && (s.Value == "files" || s.Value == "reftable"):
			f.refs = s.Value
		case !slices.Contains([]string{"noop", "noop-v1", "preciousobjects", "partialclone", "worktreeconfig", "relativeworktrees", "submodulepathconfig"}, s.Name):
			return f, unusable("it needs an extension of git that Hostkeep does not know")
		}
	}
	return f, nil
}

// configuration is the only one that git reads.
func configuration(f format, carried gitconfig.Settings) string {
	var text strings.Builder
	fmt.Fprintf(&text, "[core]\n\trepositoryFormatVersion = 1\n[extensions]\n\tobjectFormat = %s\n", f.hash)
	if f.refs != "files" {
		fmt.Fprintf(&text, "\trefStorage = %s\n", f.refs)
	}
	for _, s := range carried {
		if !harmless(s) {
			continue
		}
		header := s.Section
		if s.Subsection != "" {
			header += " " + quoted(s.Subsection)
		}
		fmt.Fprintf(&text, "[%s]\n\t%s = %s\n", header, s.Name, quoted(s.Value))
	}
	return text.String() + ownSettings
}
