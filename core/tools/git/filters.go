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
	"github.com/hostkeep/hostkeep/internal/lib/ctxio"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	lfsFilter       = "lfs"
	lfsVersion      = "version https://git-lfs.github.com/spec/v1\n"
	maxPointerBytes = 1024
)

// attributesMention reports whether one of the words stands in a file of attributes that bears on path.
// Where none does, git need not be asked.
func (s *session) attributesMention(path project.Path, words ...string) bool {
	r := s.repository
	texts := []string{s.ownerAttributes, s.localAttributes}
	for below := range r.inRepository(path).Descent() {
		folder, _ := below.Split()
		name := folder.Join(".gitattributes")
		if _, read := s.attributeFiles[name]; !read {
			s.attributeFiles[name], _ = readSmall(r.tree(r.top), name) // git too passes over one that it cannot read
		}
		texts = append(texts, s.attributeFiles[name])
	}
	return slices.ContainsFunc(texts, func(text string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
	})
}

// filtersOf names the filter of each path that has one in any of these work trees.
func (s *session) filtersOf(ctx context.Context, paths []project.Path, workTrees ...func(...string) ports.Command) (map[project.Path]string, error) {
	r, configured := s.repository, s.filters()
	// Git LFS is often set up for the whole machine, and used in few of its repositories.
	inUse := slices.ContainsFunc(configured, func(name string) bool { return name != lfsFilter }) || r.tree(r.common).KindAt("lfs") != ports.Absent
	var asked strings.Builder
	for _, path := range paths {
		if len(configured) > 0 && (inUse || s.attributesMention(path, "filter")) {
			asked.WriteString(string(path.Below(r.mount)) + "\x00")
		}
	}
	if asked.Len() == 0 {
		return nil, nil
	}
	filters := map[project.Path]string{}
	for _, run := range workTrees {
		listed, err := s.feed(ctx, run("check-attr", "-z", "--stdin", "filter"), asked.String())
		if err != nil {
			return nil, err
		}
		for fields := range slices.Chunk(strings.Split(listed, "\x00"), 3) {
			if len(fields) == 3 && slices.Contains(configured, fields[2]) {
				filters[r.mount.Join(fields[0])] = fields[2]
			}
		}
	}
	return filters, nil
}

// needsFilter is true of a file whose stored form only a program could make.
func (e *entry) needsFilter() bool { return e.filter != "" && e.filter != lfsFilter }

// allowForFilters makes up for the clean filters that did not run. Without its
// filter, a file that was merely touched differs from what is stored for it.
func (s *session) allowForFilters(ctx context.Context, entries []*entry) ([]*entry, error) {
	filters, err := s.filtersOf(ctx, pathsOf(entries, func(e *entry) bool { return e.kind == ports.RegularFile }), s.onWorkTree)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		e.filter = filters[e.path]
		if e.filter != lfsFilter || e.kind != ports.RegularFile || e.isUntracked() {
			continue
		}
		if err := s.findPointer(ctx, e); err != nil {
			return nil, err
		}
		if e.unstaged == modified && e.workMode == e.index.mode && e.pointer != "" && s.format.objectID("blob", e.pointer) == e.index.id {
			e.unstaged = unchanged
		}
	}
	s.noteAbout(pathsOf(entries, func(e *entry) bool { return e.needsFilter() && !e.isUntracked() }),
		"no filter is run, so these are compared as they are on disk and may only seem changed")
	return slices.DeleteFunc(entries, func(e *entry) bool { return e.staged == unchanged && e.unstaged == unchanged }), nil
}

// findPointer leaves alone a file that Git LFS stores as it is: an empty one, or a pointer.
func (s *session) findPointer(ctx context.Context, e *entry) error {
	file, err := s.call.Project.Open(e.path)
	if err != nil {
		return err
	}
	defer file.Close()
	start := make([]byte, len(lfsVersion))
	if n, _ := file.ReadAt(start, 0); n == 0 || string(start) == lfsVersion {
		return nil
	}
	content, blob := sha256.New(), s.format.newObject("blob", file.Info().Size)
	size, err := io.Copy(io.MultiWriter(content, blob), ctxio.Reader(ctx, whole(file)))
	e.pointer = fmt.Sprintf("%soid sha256:%x\nsize %d\n", lfsVersion, content.Sum(nil), size)
	e.wholeID = hex.EncodeToString(blob.Sum(nil))
	return err
}

// smudged is what the work tree should hold for a file that git wrote to the scratch folder, if that can be had without a program.
func (s *session) smudged(ctx context.Context, stored project.Path, filter string) (content change.Content, found bool, err error) {
	if filter != "" && filter != lfsFilter {
		return content, false, nil
	}
	stored = s.scratch.group.Join(string(stored))
	content, err = contentOf(ctx, s.scratch.store, stored)
	if err != nil || filter == "" || content.Size > maxPointerBytes {
		return content, true, err
	}
	pointer, err := readSmall(s.scratch.store, stored)
	rest, isPointer := strings.CutPrefix(pointer, lfsVersion)
	if !isPointer {
		return content, true, err
	}
	var named []byte
	if _, err := fmt.Sscanf(rest, "oid sha256:%x\n", &named); err != nil || len(named) != sha256.Size {
		return content, false, nil
	}
	sum := hex.EncodeToString(named)
	content, err = contentOf(ctx, s.repository.tree(s.repository.common), project.Path("lfs/objects/"+sum[:2]+"/"+sum[2:4]+"/"+sum))
	return content, err == nil && content.SHA256 == sum, ctx.Err()
}
