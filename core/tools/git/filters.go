package git

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/objects"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/safegit"
	"github.com/hostkeep/hostkeep/internal/lib/section"
	"github.com/hostkeep/hostkeep/ports"
)

// A filter is a program that the configuration names, so none is ever run. Hostkeep does the work of Git LFS itself.
const (
	lfsFilter       = "lfs"
	lfsVersion      = "version https://git-lfs.github.com/spec/v1\n"
	maxPointerBytes = 1024
)

// needsFilter is true of a file whose stored form only a program could make.
func (e *entry) needsFilter() bool { return e.filter != "" && e.filter != lfsFilter }

// attributesMention reports whether one of the words occurs in an attributes file that applies to path.
// If none does, git need not be asked.
func (r *repo) attributesMention(path project.Path, words ...string) bool {
	texts := []string{r.OwnerAttributes, r.LocalAttributes}
	for below := range r.inRepository(path).Descent() {
		folder, _ := below.Split()
		name := folder.Join(".gitattributes")
		if _, read := r.attributeFiles[name]; !read {
			r.attributeFiles[name], _ = r.WorkTree.ReadText(name) // Git too skips one that it cannot read.
		}
		texts = append(texts, r.attributeFiles[name])
	}
	return slices.ContainsFunc(texts, func(text string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
	})
}

// filtersOf names the filter that plain git would run for each path that has one.
// With alsoIndexCopy, the attributes in the copy of the index count as well as those on disk.
func (r *repo) filtersOf(ctx context.Context, paths []project.Path, alsoIndexCopy bool) (map[project.Path]string, error) {
	configured := map[string]bool{}
	for _, s := range r.Settings {
		if s.Section == "filter" && slices.Contains([]string{"clean", "smudge", "process"}, s.Name) && s.Value != "" {
			configured[s.Subsection] = true
		}
	}
	if len(configured) == 0 {
		return nil, nil
	}
	// Git LFS is often set up for the whole machine, and used in few of its repositories.
	probablyUnused := len(configured) == 1 && configured[lfsFilter] && !r.CommonDir.Has("lfs")
	var asked []string
	for _, path := range paths {
		if !probablyUnused || r.attributesMention(path, "filter") {
			asked = append(asked, string(path.Below(r.mount)))
		}
	}
	if len(asked) == 0 {
		return nil, nil
	}
	commands := []*safegit.Command{r.OnWorkTree("check-attr", "-z", "--stdin", "filter")}
	if alsoIndexCopy {
		commands = append(commands, r.OnWorkTree("check-attr", "--cached", "-z", "--stdin", "filter").WithIndexCopy())
	}
	filters := map[project.Path]string{}
	for _, command := range commands {
		listed, err := command.WithInput(asked, "\x00").Output(ctx)
		if err != nil {
			return nil, err
		}
		for fields := range slices.Chunk(strings.Split(listed, "\x00"), 3) {
			if len(fields) == 3 && configured[fields[2]] {
				filters[r.mount.Join(fields[0])] = fields[2]
			}
		}
	}
	return filters, nil
}

// correctForFilters makes up for the clean filters that did not run. Without its
// filter, a file that was merely touched differs from what is stored for it.
func (r *repo) correctForFilters(ctx context.Context, entries []*entry) ([]*entry, error) {
	filters, err := r.filtersOf(ctx, pathsOf(entries, func(e *entry) bool { return e.kind == ports.RegularFile }), false)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		e.filter = filters[e.path]
		if e.filter != lfsFilter || e.kind != ports.RegularFile || e.isUntracked() {
			continue
		}
		if err := r.makePointer(ctx, e); err != nil {
			return nil, err
		}
		if e.unstaged == modified && e.pointer != "" && e.index == (version{e.workMode, r.Format.ID(objects.Blob, e.pointer)}) {
			e.unstaged = unchanged
		}
	}
	r.noteAbout(pathsOf(entries, func(e *entry) bool { return e.needsFilter() && !e.isUntracked() }),
		"no filter is run, so these are compared as they are on disk and may only seem changed")
	return slices.DeleteFunc(entries, func(e *entry) bool { return e.staged == unchanged && e.unstaged == unchanged }), nil
}

// makePointer sets the entry's pointer and wholeID, unless Git LFS stores the file as it is: an empty one, or a pointer.
func (r *repo) makePointer(ctx context.Context, e *entry) error {
	file, err := r.call.Project.Open(e.path)
	if err != nil {
		return err
	}
	defer file.Close()
	start := make([]byte, len(lfsVersion))
	if n, _ := file.ReadAt(start, 0); n == 0 || string(start) == lfsVersion {
		return nil
	}
	content, blob := sha256.New(), r.Format.Hasher(objects.Blob, file.Info().Size)
	size, err := io.Copy(io.MultiWriter(content, blob), fileReader(ctx, file))
	e.pointer = fmt.Sprintf("%soid sha256:%x\nsize %d\n", lfsVersion, content.Sum(nil), size)
	e.wholeID = hex.EncodeToString(blob.Sum(nil))
	return err
}

// smudge gives what the work tree should hold for a file that git checked out into the scratch folder.
// It is not found if that would take a program, or content that Git LFS has not fetched.
func (r *repo) smudge(ctx context.Context, checkedOut project.Path, filter string) (content change.Content, found bool, err error) {
	if filter != "" && filter != lfsFilter {
		return content, false, nil
	}
	content, err = contentOf(ctx, r.Scratch.Folder, checkedOut)
	if err != nil || filter == "" || content.Size > maxPointerBytes {
		return content, true, err
	}
	pointer, err := r.Scratch.ReadText(checkedOut)
	rest, isPointer := strings.CutPrefix(pointer, lfsVersion)
	if !isPointer {
		return content, true, err
	}
	var named []byte
	if _, err := fmt.Sscanf(rest, "oid sha256:%x\n", &named); err != nil || len(named) != sha256.Size {
		return content, false, nil
	}
	sum := hex.EncodeToString(named)
	content, err = contentOf(ctx, r.CommonDir, project.Path("lfs/objects/"+sum[:2]+"/"+sum[2:4]+"/"+sum))
	return content, err == nil && content.SHA256 == sum, ctx.Err()
}

// contentOf reads a file once now, and again when the change is made.
func contentOf(ctx context.Context, folder safegit.Folder, path project.Path) (change.Content, error) {
	file, err := folder.Open(path)
	if err != nil {
		return change.Content{}, err
	}
	defer file.Close()
	content, err := change.Measure(fileReader(ctx, file))
	content.Open = func() (io.ReadCloser, error) {
		file, err := folder.Open(path)
		if err != nil {
			return nil, err
		}
		return section.ReadCloser(file, file.Info().Size), nil
	}
	return content, err
}
