package git

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

// addSubmodules marks the submodules whose own files have changed. Git would
// find that out by starting another git under the submodule's configuration.
func (r *repo) addSubmodules(ctx context.Context, entries []*entry) ([]*entry, error) {
	if !r.mayHaveSubmodules() {
		return entries, nil
	}
	files, err := r.indexed(ctx, r.scope)
	if err != nil {
		return nil, err
	}
	var changed, unread []project.Path
	for _, f := range files {
		if f.mode != modeSubmodule || !r.hasRepositoryAt(f.path) {
			continue
		}
		inside, complete := r.changesInside(ctx, f.path)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if !complete {
			unread = append(unread, f.path)
		}
		if len(inside) > 0 {
			changed, entries = append(changed, inside...), markChangedInside(entries, f)
		}
	}
	r.noteAbout(changed, "changed inside a submodule; git_diff shows such a file if it is given as path")
	r.noteSkipped(unread, "these submodules could not be looked into; git_status with a path inside one says why")
	return entries, nil
}

func (r *repo) changesInside(ctx context.Context, submodule project.Path) (paths []project.Path, complete bool) {
	inner, err := r.openSubmodule(ctx, submodule, submodule)
	if err != nil {
		return nil, false
	}
	status, err := inner.readStatus(ctx)
	if err != nil || inner.CheckUnmoved() != nil {
		return nil, false
	}
	return pathsOf(status.entries, func(*entry) bool { return true }), !inner.incomplete
}

// markChangedInside gives the submodule an entry if it has none, in git's order: by path, with untracked files last.
func markChangedInside(entries []*entry, submodule file) []*entry {
	if at := slices.IndexFunc(entries, func(e *entry) bool { return e.path == submodule.path }); at >= 0 {
		if entries[at].unstaged == unchanged {
			entries[at].unstaged = changedInside
		}
		return entries
	}
	at := slices.IndexFunc(entries, func(e *entry) bool { return e.path > submodule.path || e.isUntracked() })
	if at < 0 {
		at = len(entries)
	}
	return slices.Insert(entries, at, &entry{
		path: submodule.path, staged: unchanged, unstaged: changedInside,
		head: submodule.version, index: submodule.version, workMode: modeSubmodule,
	})
}

// mayHaveSubmodules saves a run of git, by looking for a submodule's mode among the index's bytes.
func (r *repo) mayHaveSubmodules() bool {
	// A split index keeps most of its entries in another file.
	if slices.ContainsFunc(r.GitDir.List(), func(e ports.Entry) bool { return strings.HasPrefix(e.Name, "sharedindex.") }) {
		return true
	}
	index, err := r.GitDir.Open("index")
	if err != nil {
		return !refusal.Is(err, refusal.NotFound)
	}
	defer index.Close()
	mode, chunk := []byte{0, 0, 0o160000 >> 8, 0}, make([]byte, 64<<10)
	for at := int64(0); ; at += int64(len(chunk) - len(mode)) {
		n, err := index.ReadAt(chunk, at)
		if bytes.Contains(chunk[:n], mode) {
			return true
		}
		if err != nil {
			return !errors.Is(err, io.EOF)
		}
	}
}
