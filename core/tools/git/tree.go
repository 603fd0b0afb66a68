package git

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/safegit"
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

// maxShownBytes bounds a file that is taken out of history.
const maxShownBytes = 256 << 20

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

// filesOf lists the versions that exist, in the order of their paths.
func filesOf(versions map[project.Path]version) (files []file) {
	for _, path := range slices.Sorted(maps.Keys(versions)) {
		if versions[path].exists() {
			files = append(files, file{path, versions[path]})
		}
	}
	return files
}

// indexed lists the visible files in the owner's index.
func (r *repo) indexed(ctx context.Context, within project.Path) ([]file, error) {
	return r.readIndex(ctx, r.lsFiles(within))
}

func (r *repo) lsFiles(within project.Path) *safegit.Command {
	return r.OnRefs(append([]string{"ls-files", "--stage", "-z"}, r.pathspec(r.prefix, within)...)...)
}

// readIndex runs a command from lsFiles. Of a conflict it takes our side, which is stage 2.
func (r *repo) readIndex(ctx context.Context, command *safegit.Command) (files []file, err error) {
	listed, err := command.Output(ctx)
	for record := range records(listed) {
		about, printed, _ := strings.Cut(record, "\t")
		if f := strings.Fields(about); len(f) == 3 && (f[2] == "0" || f[2] == "2") {
			if path, ok := r.visible(printed, f[0]); ok {
				files = append(files, file{path, version{f[0], f[1]}})
			}
		}
	}
	return files, err
}

// treeEntry is a visible entry of a commit's tree.
type treeEntry struct {
	file
	size int64
}

// listTree returns a commit's entries at these paths, or with the suffix "/" the entries in them.
func (r *repo) listTree(ctx context.Context, commit, suffix string, paths ...project.Path) (entries []treeEntry, err error) {
	arguments := []string{"ls-tree", "-z", "--long", commit, "--"}
	for _, path := range paths {
		arguments = append(arguments, string(r.inRepository(path))+suffix)
	}
	listed, err := r.OnObjects(arguments...).Output(ctx)
	for record := range records(listed) {
		about, printed, _ := strings.Cut(record, "\t")
		if f := strings.Fields(about); len(f) == 4 {
			size, _ := strconv.ParseInt(f[3], 10, 64) // A folder has none.
			if path, ok := r.visible(printed, f[0]); ok {
				entries = append(entries, treeEntry{file{path, version{f[0], f[2]}}, size})
			}
		}
	}
	return entries, err
}

// entryAt finds a path in a commit. It refuses a link, and a file that is too large to take out.
func (r *repo) entryAt(ctx context.Context, commit string, path project.Path) (treeEntry, error) {
	entries, err := r.listTree(ctx, commit, "", path)
	at := slices.IndexFunc(entries, func(entry treeEntry) bool { return entry.path == path })
	switch {
	case err != nil:
		return treeEntry{}, err
	case at < 0:
		return treeEntry{}, r.notInCommit(path)
	case entries[at].mode == modeLink:
		return treeEntry{}, r.call.Project.RefuseLink(path, path)
	case entries[at].size > maxShownBytes:
		return treeEntry{}, refusal.New(refusal.TooLarge,
			"%s has more than %d bytes in that commit; ask the owner to take it out with git", path, maxShownBytes)
	}
	return entries[at], nil
}

// notInCommit is the refusal for a path that listTree did not return, with the likeliest reason.
func (r *repo) notInCommit(path project.Path) error {
	above, _ := path.Split()
	for folder := range above.Descent() {
		if len(folder) > len(r.mount) && r.hasRepositoryAt(folder) {
			return refusal.New(refusal.InvalidArgument,
				"%s lies in the submodule %s; give the paths inside that in a call of their own", path, folder)
		}
	}
	refused := refusal.New(refusal.NotFound, "%s is not in that commit; git_log with this path lists the commits that touch it", path)
	if err := r.checkOnDisk(path); err != nil {
		refused.Facts = core.Answer{}.Note("on disk, %s", refusal.From(err).Message).Facts
	}
	return cmp.Or[error](r.call.Project.CheckVisible(path, ports.RegularFile), refused)
}
