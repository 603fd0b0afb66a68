package safegit

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// unusedByGit are the entries of a git folder that none of our runs opens.
var unusedByGit = []string{"hooks", "modules", "worktrees", "lfs", "annex", "rr-cache", "svn"}

// checkSelfContained refuses a repository through which git would read or write another folder.
func (l *layout) checkSelfContained(ctx context.Context, projects []*project.Project, linkFree *statcache.Cache) error {
	for _, p := range projects {
		// A client that can write the objects folder could change it right after the checks below.
		objects, inside := p.Contains(l.CommonDir.join("objects"))
		if inside && p.CheckWritable(objects, ports.Directory) == nil {
			return unusable("it lies where clients can change it (the protect setting would keep them out)")
		}
	}
	err := checkNoLinks(ctx, l.GitDir, linkFree)
	if err == nil && l.isLinkedWorktree() {
		err = checkNoLinks(ctx, l.CommonDir, linkFree)
	}
	if err != nil {
		return err
	}
	common, err := l.GitDir.ReadText("commondir")
	if err != nil {
		return err
	}
	if linked := l.isLinkedWorktree(); linked && strings.TrimSpace(common) != "../.." || !linked && common != "" {
		return unusable("its commondir file leads to another folder")
	}
	alternates, err := l.CommonDir.ReadText("objects/info/alternates")
	for line := range strings.Lines(alternates) {
		if line != "\n" && line[0] != '#' {
			return unusable("it borrows objects from another folder " +
				"(git repack -a -d, and then deleting objects/info/alternates, makes it whole)")
		}
	}
	return err
}

// onlyFiles is cached for a folder that holds nothing else, so that thousands of loose objects are not listed in every call.
type onlyFiles struct{}

// checkNoLinks refuses a git folder with a link, pipe or device anywhere that git will open by path.
func checkNoLinks(ctx context.Context, gitDir Folder, cache *statcache.Cache) error {
	top, err := gitDir.Locate(project.Top)
	if err != nil {
		return errMoved()
	}
	defer top.Close()
	cache.NextRound()
	// The cache keeps nothing of a volume until it has been shown one folder there.
	_ = gitDir.In(project.Top, func(folder ports.Folder) error {
		cache.Describe(folder)
		return nil
	})
	// toCache has the object folders that are ready to be cached, until a subfolder is found in one.
	toCache := map[project.Path]ports.Info{}
	var unreadable error
	err = top.Walk(ctx, project.Walk{
		Visit: func(entry project.Entry) error {
			first, _, _ := strings.Cut(hostpath.Fold(string(entry.Path)), "/")
			switch {
			case slices.Contains(unusedByGit, first):
				return fs.SkipDir
			case entry.Kind == ports.Link:
				return unusable("its git folder holds a link")
			// Git would wait for ever on a pipe. The socket of its own file monitor is harmless.
			case entry.Kind == ports.Special && !strings.HasSuffix(first, ".ipc"):
				return unusable("its git folder holds a pipe or device")
			case entry.Kind == ports.Directory && first == "objects":
				above, _ := entry.Path.Split()
				delete(toCache, above)
				info, _ := entry.Info() // After an error it is empty, and matches nothing in the cache.
				switch _, state := statcache.Get[onlyFiles](cache, &info); state {
				case statcache.Found:
					return fs.SkipDir
				case statcache.Wanted:
					toCache[entry.Path] = info
				}
			}
			return nil
		},
		Unreadable: func(_ project.Path, cause error) {
			// A missing folder is no fault: git's housekeeping removes folders at any time.
			if !refusal.Is(cause, refusal.NotFound) {
				unreadable = unusable("a part of its git folder cannot be read")
			}
		},
	})
	if err = cmp.Or(err, unreadable); err != nil {
		return err
	}
	for _, info := range toCache {
		cache.Put(&info, onlyFiles{}, 0)
	}
	return nil
}
