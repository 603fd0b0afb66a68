package git

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/hostpath"
	"github.com/hostkeep/hostkeep/ports"
)

// inspect refuses a repository through which git would read or write another folder.
func (r *repository) inspect(ctx context.Context, projects []*project.Project, checked *statcache.Cache) error {
	for _, p := range projects {
		objects, inside := p.Contains(hostpath.Join(r.common, "objects"))
		// What is checked below could be changed the moment after.
		if inside && p.CheckWritable(objects, ports.Directory) == nil {
			return unusable("it lies where clients can change it (the protect setting would keep them out)")
		}
	}
	for _, folder := range slices.Compact([]string{r.own, r.common}) {
		if err := refuseLinks(ctx, r.tree(folder), checked); err != nil {
			return err
		}
	}
	common, err := readSmall(r.tree(r.own), "commondir")
	if err != nil {
		return err
	}
	if linked := r.own != r.common; linked && strings.TrimSpace(common) != "../.." || !linked && common != "" {
		return unusable("its commondir file leads to another folder")
	}
	alternates, err := readSmall(r.tree(r.common), "objects/info/alternates")
	for line := range strings.Lines(alternates) {
		if strings.TrimRight(line, "\n") != "" && line[0] != '#' {
			return unusable("it borrows objects from another folder (git repack -a -d, and then deleting objects/info/alternates, makes it whole)")
		}
	}
	return err
}

// onlyFiles is remembered of a folder, so that thousands of loose objects are not listed in every call.
type onlyFiles struct{}

// refuseLinks looks at all that git will open by path.
func refuseLinks(ctx context.Context, tree dirtree.Tree, checked *statcache.Cache) error {
	top, err := tree.Locate(project.Top)
	if err != nil {
		return errMoved()
	}
	defer top.Close()
	checked.NextRound()
	// The cache must meet a folder of the volume. If it does not, it remembers nothing.
	_ = tree.In(project.Top, func(folder ports.Folder) error {
		checked.Describe(folder)
		return nil
	})
	// flat are the folders of objects that hold no other folder, and that the cache wants to hear of.
	flat := map[project.Path]ports.Info{}
	var unreadable error
	err = top.Walk(ctx, project.Walk{
		Visit: func(entry project.Entry) error {
			first, _, _ := strings.Cut(hostpath.Fold(string(entry.Path)), "/")
			switch {
			case slices.Contains([]string{"hooks", "modules", "worktrees", "lfs", "annex", "rr-cache", "svn"}, first):
				return fs.SkipDir
			case entry.Kind == ports.Link:
				return unusable("its git folder holds a link")
			// Git would wait for ever on a pipe. Its own monitor keeps a socket here.
			case entry.Kind == ports.Special && !strings.HasSuffix(first, ".ipc"):
				return unusable("its git folder holds a pipe or device")
			case entry.Kind == ports.Directory && first == "objects":
				above, _ := entry.Path.Split()
				delete(flat, above)
				info, _ := entry.Info() // the cache knows nothing of an empty one
				switch _, state := statcache.Get[onlyFiles](checked, &info); state {
				case statcache.Found:
					return fs.SkipDir
				case statcache.Wanted:
					flat[entry.Path] = info
				}
			}
			return nil
		},
		// Git's housekeeping removes folders at any time.
		Unreadable: func(_ project.Path, cause error) {
			if !refusal.Is(cause, refusal.NotFound) {
				unreadable = unusable("a part of its git folder cannot be read")
			}
		},
	})
	if err = cmp.Or(err, unreadable); err != nil {
		return err
	}
	for _, info := range flat {
		checked.Put(&info, onlyFiles{}, 0)
	}
	return nil
}
