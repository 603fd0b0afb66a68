package gitconfig

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/hostkeep/hostkeep/internal/core/hostpath"
)

const (
	maxFileBytes = 4 << 20
	// maxFiles ends a loop of includes.
	maxFiles = 100
)

// Reader reads files of settings, with those that they include for one repository.
type Reader struct {
	Machine hostpath.Machine
	// Home is the folder that ~ means.
	Home string
	// GitFolder, Branch and Remotes (their URLs) decide the conditions of includeIf.
	GitFolder, Branch string
	Remotes           []string

	// anyCondition follows every includeIf, and each file only once.
	anyCondition bool
	// routes lead to the files that were asked for, and read has those that were read.
	routes []hostpath.Route
	read   []string
}

// Read returns the settings of a file, which need not exist. A relative name starts at folder.
func (r *Reader) Read(folder, name string) Settings {
	if name == "" {
		return nil
	}
	route := r.Machine.Follow(folder, r.expandHome(name))
	r.routes = append(r.routes, route)
	if route.End == "" || len(r.read) >= maxFiles || r.anyCondition && slices.Contains(r.read, route.End) {
		return nil
	}
	r.read = append(r.read, route.End)
	settings, _ := Parse(r.Machine.Read(route.End, maxFileBytes))
	// An include starts at the file as it was named, not at what a link leads to.
	named, _ := r.Machine.Parent(r.Machine.From(folder, r.expandHome(name)))
	return r.Include(named, settings)
}

// Locate returns where the name of a file in a setting leads.
func (r *Reader) Locate(folder, name string) string {
	return r.Machine.Follow(folder, r.expandHome(name)).End
}

// Text returns the content of a file that a setting names, or nothing.
func (r *Reader) Text(folder, name string) string {
	file := r.Locate(folder, name)
	if name == "" || file == "" {
		return ""
	}
	return r.Machine.Read(file, maxFileBytes)
}

// Include adds what the settings include, each in its place. They are those of a file in folder.
func (r *Reader) Include(folder string, settings Settings) (all Settings) {
	for _, s := range settings {
		all = append(all, s)
		if s.Name == "path" && (s.Section == "include" || s.Section == "includeif" && r.holds(folder, s.Subsection)) {
			all = append(all, r.Read(r.Machine.Resolve(folder).End, s.Value)...)
		}
	}
	return all
}

func (r *Reader) expandHome(name string) string {
	if below, found := strings.CutPrefix(name, "~/"); found {
		return hostpath.Join(r.Machine.Slashed(r.Home)+"/", below)
	}
	return name
}

// holds reports whether the condition of an includeIf in a file in folder is true.
func (r *Reader) holds(folder, condition string) bool {
	if r.anyCondition {
		return true
	}
	kind, pattern, _ := strings.Cut(condition, ":")
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	switch kind {
	case "gitdir":
		return matches(r.folderPattern(folder, pattern), r.GitFolder)
	case "gitdir/i":
		return matches(strings.ToLower(r.folderPattern(folder, pattern)), strings.ToLower(r.GitFolder))
	case "onbranch":
		return r.Branch != "" && matches(pattern, r.Branch)
	case "hasconfig":
		pattern, found := strings.CutPrefix(pattern, "remote.*.url:")
		return found && slices.ContainsFunc(r.Remotes, func(url string) bool { return matches(pattern, url) })
	}
	return false
}

// folderPattern resolves the links in the part that has no wildcard, since those in GitFolder are resolved.
func (r *Reader) folderPattern(folder, pattern string) string {
	if strings.HasPrefix(pattern, "./") {
		pattern = hostpath.Join(folder, pattern[len("./"):])
	}
	pattern = r.expandHome(pattern)
	if volume, _ := r.Machine.Split(pattern); volume == "" {
		return "**/" + pattern
	}
	fixed, rest := doublestar.SplitPattern(pattern)
	return hostpath.Join(r.Machine.Follow(folder, fixed).End, rest)
}

// matches escapes braces, which mean nothing to git.
func matches(pattern, name string) bool {
	matched, _ := doublestar.Match(strings.NewReplacer("{", `\{`, "}", `\}`).Replace(pattern), name)
	return matched
}
