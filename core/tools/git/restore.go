package git

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/internal/dirtree"
	"github.com/hostkeep/hostkeep/core/internal/editing"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/ctxio"
	"github.com/hostkeep/hostkeep/ports"
)

type restoreArgs struct {
	Paths []string `arg:"paths,required" help:"Files or folders; . for all."`
	Ref   string   `arg:"ref" help:"Commit or checkpoint; default HEAD."`
}

func (f *family) restoreTool() core.Tool {
	return core.SlowChanger(core.Spec{
		Name:        "git_restore",
		Description: "Put files back as they were in a commit, as one change that can be undone. Untracked files stay.",
		Hints:       core.Hints{Destructive: true, Idempotent: true},
	}, func(ctx context.Context, call *core.Call, args restoreArgs) (core.Fill, error) {
		refs, err := parseCommit(args.Ref)
		if err != nil {
			return nil, err
		}
		paths, err := choosePaths(call, args.Paths)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, timeLimit)
		defer cancel()
		s, err := f.begin(ctx, call, commonFolder(paths))
		if err != nil {
			return nil, err
		}
		s.limitTo(paths)
		commit, err := s.resolveCommit(ctx, refs)
		if err != nil {
			return nil, err
		}
		differences, err := s.toRestore(ctx, commit, paths)
		if err != nil {
			return nil, err
		}
		restored, err := s.checkOut(ctx, differences)
		if err = cmp.Or(err, s.repository.checkUnmoved()); err != nil {
			return nil, err
		}
		return func(plan *change.Plan) (core.Answer, error) { return s.fillRestore(plan, commit, restored) }, nil
	})
}

// toRestore lists the differences from the work tree to the commit.
func (s *session) toRestore(ctx context.Context, commit string, paths []project.Path) (wanted []difference, err error) {
	differences, others, err := s.compareWorkTree(ctx, commonFolder(paths), commit)
	if err != nil {
		return nil, err
	}
	if err := s.checkInCommit(ctx, commit, unmatched(paths, differences)); err != nil {
		return nil, err
	}
	s.noteAbout(others, "untracked and not in that commit, so they stay")
	var passed []project.Path
	for _, d := range differences {
		if d.before.mode == modeLink || d.before.mode == modeSubmodule || d.after.mode == modeSubmodule {
			passed = append(passed, d.path)
		} else {
			wanted = append(wanted, difference{path: d.path, before: d.after, after: d.before})
		}
	}
	s.passOver(passed, "not restored, since they are links or submodules")
	return wanted, nil
}

func (s *session) checkInCommit(ctx context.Context, commit string, paths []project.Path) error {
	// This many fit on a command line on every system.
	const atOnce = 50
	for some := range slices.Chunk(paths, atOnce) {
		entries, err := s.list(ctx, commit, "", some...)
		if err != nil {
			return err
		}
		for _, path := range some {
			if !slices.ContainsFunc(entries, func(entry listed) bool { return entry.path.Within(path) }) {
				return s.notInCommit(path)
			}
		}
	}
	return nil
}

// restoredFile has the content for its after version, if that exists.
type restoredFile struct {
	difference
	content change.Content
}

// checkOut has git write the files into the scratch folder, with the line ends that the work tree should have.
func (s *session) checkOut(ctx context.Context, differences []difference) (restored []restoredFile, err error) {
	var index, names, ids strings.Builder
	var paths []project.Path
	for _, d := range differences {
		if d.after.exists() {
			index.WriteString(s.indexLine(d.path, d.after))
			names.WriteString(string(s.repository.inRepository(d.path)) + "\x00")
			ids.WriteString(d.after.id + "\n")
			paths = append(paths, d.path)
		}
	}
	copies := map[string]project.Path{}
	if len(paths) > 0 {
		if err := s.checkTotalSize(ctx, ids.String()); err != nil {
			return nil, err
		}
		if err := s.updateIndexCopy(ctx, index.String(), "--index-info"); err != nil {
			return nil, err
		}
		listed, err := s.feed(ctx, s.onIndexCopy("checkout-index", "--temp", "-z", "--stdin"), names.String())
		if err != nil {
			return nil, err
		}
		for record := range records(listed) {
			name, printed, _ := strings.Cut(record, "\t")
			copies[printed] = scratchWork.Join(name)
		}
	}
	// The attributes that are being restored count as well as today's.
	filters, err := s.filtersOf(ctx, paths, s.onWorkTree, s.onRestoredAttributes)
	if err != nil {
		return nil, err
	}
	var passed []project.Path
	for _, d := range differences {
		f := restoredFile{difference: d}
		if d.after.exists() {
			var found bool
			if f.content, found, err = s.smudged(ctx, copies[string(s.repository.inRepository(d.path))], filters[d.path]); err != nil {
				return nil, err
			} else if !found {
				passed = append(passed, d.path)
				continue
			}
		}
		restored = append(restored, f)
	}
	s.passOver(passed, "not restored, since they need their filter, or content that Git LFS has not fetched")
	return restored, nil
}

// onRestoredAttributes is a run of git check-attr that goes by the copy of the index.
func (s *session) onRestoredAttributes(arguments ...string) ports.Command {
	command := s.onWorkTree(slices.Insert(arguments, 1, "--cached")...)
	command.Env = append(command.Env, "GIT_INDEX_FILE="+s.scratch.path(scratchIndex))
	return command
}

func (s *session) checkTotalSize(ctx context.Context, ids string) error {
	listed, err := s.feed(ctx, s.onObjects("cat-file", "--batch-check=%(objectsize)", "--buffer"), ids)
	room := s.call.Limits.UnpackedBytes
	for line := range strings.Lines(listed) {
		size, err := strconv.ParseInt(strings.TrimSpace(line), 10, 64)
		if err != nil {
			return s.failure("cat-file")
		}
		room -= size
		if room < 0 {
			return errTooMuch()
		}
	}
	return err
}

// contentOf reads a file once now, and again when the change is made.
func contentOf(ctx context.Context, tree dirtree.Tree, path project.Path) (change.Content, error) {
	open := func() (io.ReadCloser, error) {
		file, err := tree.Open(path)
		if err != nil {
			return nil, err
		}
		return struct {
			io.Reader
			io.Closer
		}{whole(file), file}, nil
	}
	file, err := open()
	if err != nil {
		return change.Content{}, err
	}
	defer file.Close()
	content, err := change.Measure(ctxio.Reader(ctx, file))
	content.Open = open
	return content, err
}

func (s *session) fillRestore(plan *change.Plan, commit string, restored []restoredFile) (core.Answer, error) {
	var differences []difference
	for _, f := range restored {
		differences = append(differences, f.difference)
	}
	if err := makeWay(plan, differences); err != nil {
		return core.Answer{}, err
	}
	for _, f := range restored {
		if !f.after.exists() {
			continue
		}
		target, err := plan.File(f.path, true)
		if refusal.Is(err, refusal.InvalidPath, refusal.NotAFile) {
			return core.Answer{}, editing.Reword(err, "%s cannot be restored, so move or delete what is in its way, or leave it out of paths: ", f.path)
		} else if err != nil {
			return core.Answer{}, err
		}
		mode := fs.FileMode(0o666)
		if f.after.mode == modeExecutable {
			mode = 0o777
		}
		if err := target.Put(f.content, mode); err != nil {
			return core.Answer{}, err
		}
	}
	if len(restored) == 0 && !s.incomplete {
		s.note("the files are already as they were in that commit")
	}
	plan.Summary = fmt.Sprintf("restore %s from commit %s", firstFew(pathsIn(differences)), commit[:shortID])
	return s.annotate(s.listing(changeLines(differences)).With("files", strconv.Itoa(len(restored)))), nil
}

// makeWay deletes the files that go, those whose mode changes (a replaced file would keep its own), and folders in the place of files.
func makeWay(plan *change.Plan, differences []difference) error {
	coming := map[project.Path]bool{}
	for _, d := range differences {
		coming[d.path] = d.after.exists()
	}
	folders := map[project.Path]bool{}
	for _, d := range differences {
		if !d.before.exists() || d.before.mode == d.after.mode {
			continue
		}
		// A sparse checkout lacks files that git counts as there.
		if kind, err := plan.KindAt(d.path); err == nil && kind == ports.Absent {
			continue
		}
		if _, err := plan.Delete(d.path, false); err != nil {
			return err
		}
		above, _ := d.path.Split()
		inTheWay := false
		for folder := range above.Descent() {
			inTheWay = inTheWay || coming[folder]
			if inTheWay {
				folders[folder] = true
			}
		}
	}
	for _, folder := range slices.Backward(slices.Sorted(maps.Keys(folders))) {
		if _, err := plan.Delete(folder, false); refusal.Is(err, refusal.InvalidArgument) {
			return refusal.New(refusal.Conflict, "the folder %s is in the way of a file, and holds untracked files; move or delete them first", folder)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func pathsIn(differences []difference) (paths []project.Path) {
	for _, d := range differences {
		paths = append(paths, d.path)
	}
	return paths
}
