package project

import (
	"context"
	"errors"
	"io/fs"

	"github.com/hostkeep/hostkeep/core/internal/dirlist"
	"github.com/hostkeep/hostkeep/core/internal/gitignore"
	"github.com/hostkeep/hostkeep/core/internal/prefetch"
	"github.com/hostkeep/hostkeep/core/internal/statcache"
	"github.com/hostkeep/hostkeep/core/internal/wall"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

// Walk says what to do on the way through a folder. Only Visit is required.
type Walk struct {
	// Visit gets each visible entry, a folder before what it holds, in the byte
	// order of their paths. It may return [fs.SkipDir] to stay out of a folder
	// or [fs.SkipAll] to end the walk.
	Visit func(Entry) error
	// Hidden is called for each hidden entry, which is neither visited nor entered. It gets the
	// path of the entry's folder, since a hidden name is a secret too. Only a walk of a project
	// from [Project.ForRun], which a sandbox is built from, gets the entry's own.
	Hidden func(Path, ports.Kind) error
	// Unreadable is called for a folder that cannot be entered. Without it, such a
	// folder ends the walk. It is also called for a .gitignore that cannot be used.
	Unreadable func(Path, error)
	// Ignored makes the walk honour .gitignore files, those above its start too.
	// It is called for each untracked entry that they leave out, which is neither visited
	// nor entered. A walk that starts inside an ignored folder leaves nothing out.
	Ignored func(Path, ports.Kind)
	// Ahead has other goroutines list folders before their turn, which suits a
	// walk that enters most of them. The calls above keep their order and goroutine.
	Ahead bool
	// Describe looks each entry up as its folder is listed, which suits a walk that asks most for their Info.
	Describe bool
	// Cache spares the walk from listing the folders that have not changed. The rules are applied afresh.
	Cache *statcache.Cache
}

// Walk goes through everything inside the folder at this place, by held
// handles. Links are visited and never entered.
func (pl *Place) Walk(ctx context.Context, walk Walk) error {
	switch pl.kind {
	case ports.Absent:
		return pl.notFound()
	case ports.Link:
		return pl.refuseLink(pl.path, pl.path)
	case ports.RegularFile, ports.Special:
		return Explain(pl.path, ports.ErrNotFolder)
	}
	w := &walker{Walk: walk, guard: pl.guard}
	start := &folder{Entry: pl.Entry(), depth: len(pl.path.Names())}
	if walk.Ignored != nil {
		start.ignores, w.ignoring = w.ignoresAbove(pl, ports.Directory)
	}
	inside := w.list(start)
	if start.err != nil {
		return start.err
	}
	w.queue = prefetch.Start(inside, w.list, inWalkOrder, walk.Ahead)
	defer w.queue.Stop()
	defer w.leave(start)
	err := w.visitAll(ctx, start)
	if errors.Is(err, fs.SkipAll) {
		return nil
	}
	return err
}

type walker struct {
	Walk
	guard
	ignoring bool
	// queue has the folders that are yet to be visited. It calls [walker.list] for each, by its turn at the latest.
	queue *prefetch.Queue[*folder]
}

// folder is one on the walk's way, and what [walker.list] found in it.
type folder struct {
	Entry
	prefetch.Progress
	depth   int
	ignores *gitignore.Rules

	held           *heldFolder
	items          []item
	err, ignoreErr error
}

// item is an entry that the rules have judged.
type item struct {
	path            Path
	kind            ports.Kind
	hidden, ignored bool
	info            *ports.Info
	// inside is set for a folder that the walk may enter and has not left.
	inside *folder
}

// list holds a folder, judges its entries, and returns the folders among them that the walk may enter. Any goroutine may call it.
func (w *walker) list(f *folder) (inside []*folder) {
	defer func() {
		// The dispatcher can catch a panic only on its own goroutine.
		if w.Ahead && recover() != nil {
			inside, f.items, f.err = nil, nil, errors.New("listing a folder broke down")
		}
	}()
	entries, err := f.hold(w.Cache)
	if err != nil {
		f.err = err
		return nil
	}
	if w.ignoring {
		f.ignores, f.ignoreErr = w.ignoresIn(f.ignores, f.held, f.path, entries)
	}
	f.items = make([]item, len(entries))
	var infos []ports.Info
	if w.Describe {
		infos = make([]ports.Info, len(entries))
	}
	paths, nameAt := dirlist.JoinAll(string(f.path), entries)
	for i, entry := range entries {
		path, isFolder := paths[:nameAt+len(entry.Name)], entry.Kind == ports.Directory
		paths = paths[len(path):]
		it := &f.items[i]
		it.path, it.kind = Path(path), entry.Kind
		it.hidden = w.hidden.Why(path, entry.Name, isFolder) != wall.NoReason && !w.hidden.ShowsPresentation(f.held, path, it.kind)
		if w.Describe && !it.hidden {
			f.describe(it, entry.Name, &infos[i])
		}
		if it.hidden {
			continue
		}
		var ignores *gitignore.Rules
		ignores, it.ignored = f.ignores.Judge(path, entry.Name, isFolder)
		if isFolder && !it.ignored {
			it.inside = &folder{Entry: f.entry(it), depth: f.depth + 1, ignores: ignores}
			inside = append(inside, it.inside)
		}
	}
	return inside
}

// hold opens the folder, which [walker.leave] lets go of, and returns its sorted entries.
func (f *folder) hold(cache *statcache.Cache) (entries []ports.Entry, err error) {
	if f.depth >= maxDepth {
		return nil, refusal.New(refusal.TooLarge, "folders are nested more than %d deep here; name one that is not", maxDepth)
	}
	held := f.in
	if f.path != Top {
		if held, err = f.openFolder(); err != nil {
			return nil, err
		}
	}
	held.users.Add(1)
	if entries, err = dirlist.Sorted(cache, held.Folder); err != nil {
		held.release()
		return nil, Explain(f.path, err)
	}
	f.held = held
	return entries, nil
}

// describe looks an item up. One that has just gone or changed its kind is left for [Entry.Info] to look up again.
func (f *folder) describe(it *item, name string, into *ports.Info) {
	var err error
	if *into, err = f.held.Lookup(name); err == nil && into.Kind == it.kind {
		it.info = into
		it.hidden = f.held.checkIdentity(it.path, into.ID) != nil
	}
}

func (f *folder) entry(it *item) Entry {
	entry := newEntry(f.held, it.path, it.kind)
	entry.info = it.info
	return entry
}

func (w *walker) visitAll(ctx context.Context, f *folder) error {
	w.reportIgnoreFile(f.path, f.ignoreErr)
	for i := range f.items {
		err := ctx.Err()
		switch it := &f.items[i]; {
		case err != nil, it.hidden && w.Hidden == nil:
		case it.hidden && w.project.isForRun():
			err = w.Hidden(it.path, it.kind)
		case it.hidden:
			err = w.Hidden(f.path, it.kind)
		case it.ignored:
			w.Ignored(it.path, it.kind)
		case it.inside != nil:
			inside := it.inside
			it.inside = nil
			err = w.visitFolder(ctx, inside)
		default:
			err = w.Visit(f.entry(it))
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

func (w *walker) visitFolder(ctx context.Context, f *folder) error {
	defer w.leave(f)
	if err := w.Visit(f.Entry); err != nil {
		return err
	}
	w.queue.Await(f)
	if f.err == nil {
		return w.visitAll(ctx, f)
	} else if w.Unreadable == nil {
		return f.err
	}
	w.Unreadable(f.path, f.err)
	return nil
}

// leave lets go of a folder, and of those inside it that were listed but not visited.
func (w *walker) leave(f *folder) {
	w.queue.Withdraw(f)
	for i := range f.items {
		if inside := f.items[i].inside; inside != nil {
			w.leave(inside)
		}
	}
	if f.held != nil {
		f.held.release()
	}
}

func inWalkOrder(a, b *folder) int {
	return dirlist.Compare(ports.Entry{Name: string(a.path), Kind: a.kind}, ports.Entry{Name: string(b.path), Kind: b.kind})
}
