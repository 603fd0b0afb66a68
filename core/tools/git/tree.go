package git

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/ports"
)

// Git's modes.
const (
	modeAbsent     = "000000"
	modeFolder     = "040000"
	modeFile       = "100644"
	modeExecutable = "100755"
	modeLink       = "120000"
	modeSubmodule  = "160000"
)

// version is what a tree or the index holds at a path.
type version struct{ mode, id string }

var absent = version{mode: modeAbsent}

func (v version) exists() bool { return v.mode != "" && v.mode != modeAbsent }

func (v version) isBlob() bool { return v.exists() && v.mode != modeSubmodule && v.mode != modeFolder }

// file is a visible path with one of its versions.
type file struct {
	path project.Path
	version
}

func versionsOf(files []file) map[project.Path]version {
	versions := make(map[project.Path]version, len(files))
	for _, f := range files {
		versions[f.path] = f.version
	}
	return versions
}

// visible is the one gate between what git prints and what a client learns.
func (s *session) visible(printed string, modes ...string) (project.Path, bool) {
	path, inside := s.repository.inProject(printed)
	for _, mode := range modes {
		kind := ports.RegularFile
		if mode == modeFolder || mode == modeSubmodule {
			kind = ports.Directory
		}
		inside = inside && (mode == modeAbsent || s.call.Project.CheckVisible(path, kind) == nil)
	}
	if s.only == nil || !inside {
		return path, inside
	}
	for folder := range path.Descent() {
		if s.only[folder] {
			return path, true
		}
	}
	return path, false
}

// indexed lists the visible files in the index. Of a conflict it takes our side.
func (s *session) indexed(ctx context.Context, within project.Path) ([]file, error) {
	return s.listIndex(ctx, s.onRepository, within)
}

func (s *session) listIndex(ctx context.Context, run func(...string) ports.Command, within project.Path) (files []file, err error) {
	listed, err := s.output(ctx, run(append([]string{"ls-files", "--stage", "-z"}, s.pathspec(s.repository.prefix, within)...)...))
	for record := range records(listed) {
		about, printed, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(about); len(fields) == 3 && (fields[2] == "0" || fields[2] == "2") {
			if path, ok := s.visible(printed, fields[0]); ok {
				files = append(files, file{path, version{fields[0], fields[1]}})
			}
		}
	}
	return files, err
}

// listed is a visible entry of a commit's tree.
type listed struct {
	file
	size int64
}

// list returns the entries at these paths, or with a trailing "/" the entries in them.
func (s *session) list(ctx context.Context, commit, trailing string, paths ...project.Path) (entries []listed, err error) {
	arguments := []string{"ls-tree", "-z", "--long", commit, "--"}
	for _, path := range paths {
		arguments = append(arguments, string(s.repository.inRepository(path))+trailing)
	}
	output, err := s.output(ctx, s.onObjects(arguments...))
	for record := range records(output) {
		about, printed, _ := strings.Cut(record, "\t")
		if f := strings.Fields(about); len(f) == 4 {
			size, _ := strconv.ParseInt(f[3], 10, 64) // a folder has none
			if path, ok := s.visible(printed, f[0]); ok {
				entries = append(entries, listed{file{path, version{f[0], f[2]}}, size})
			}
		}
	}
	return entries, err
}

// person is an author or a committer.
type person struct{ name, email string }

var hostkeep = person{"Hostkeep", "hostkeep@localhost"}

// newCommit is a commit to be made in the scratch folder.
type newCommit struct {
	message, parent string
	// author and committer are Hostkeep unless they are set.
	author, committer person
	files             []file
	// onParent lays the files over the parent's tree, where an absent one deletes. Otherwise they are the whole tree.
	onParent bool
}

// makeCommit stores a commit, and the objects that were added before, in the scratch folder. It returns its id.
func (s *session) makeCommit(ctx context.Context, c newCommit) (string, error) {
	if err := s.storeObjects(); err != nil {
		return "", err
	}
	var script strings.Builder
	s.writeCommit(&script, c)
	// Otherwise two names that differ in case alone would become one.
	listed, err := s.feed(ctx, configured(s.onObjects("fast-import", "--quiet", "--depth=0"), "core.ignorecase=false"), script.String())
	id := strings.TrimSpace(listed)
	if err == nil && id == "" {
		err = s.failure("fast-import")
	}
	return id, err
}

func (s *session) writeCommit(script io.Writer, c newCommit) {
	if c.author == (person{}) {
		c.author, c.committer = hostkeep, hostkeep
	}
	now := s.call.Now()
	when := fmt.Sprintf("%d %s", now.Unix(), now.Format("-0700"))
	fmt.Fprintf(script, "commit refs/new\nmark :1\nauthor %s <%s> %s\ncommitter %s <%s> %s\ndata %d\n%s\n",
		c.author.name, c.author.email, when, c.committer.name, c.committer.email, when, len(c.message), c.message)
	if c.parent != "" {
		fmt.Fprintf(script, "from %s\n", c.parent)
	}
	if !c.onParent {
		fmt.Fprint(script, "deleteall\n")
	}
	name := func(f file) string { return quoted(string(s.repository.inRepository(f.path))) }
	// Deletions go first, since a file may take the place of a folder.
	for _, f := range c.files {
		if !f.exists() && c.onParent {
			fmt.Fprintf(script, "D %s\n", name(f))
		}
	}
	for _, f := range c.files {
		if f.exists() {
			fmt.Fprintf(script, "M %s %s %s\n", f.mode, f.id, name(f))
		}
	}
	fmt.Fprint(script, "\nreset refs/new\n\nget-mark :1\n")
}
