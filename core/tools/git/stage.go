package git

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"unicode"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/objects"
	"github.com/hostkeep/hostkeep/core/tools/git/internal/safegit"
	"github.com/hostkeep/hostkeep/internal/lib/ctxio"
	"github.com/hostkeep/hostkeep/ports"
)

// stage sets each entry's work version to what git add would store, and makes that
// object in the scratch folder. The content is read through the project's handles,
// so no race can put another file's in its place.
func (r *repo) stage(ctx context.Context, entries []*entry) error {
	s := stager{repo: r, files: finder{project: r.call.Project}, room: r.call.Limits.UnpackedBytes}
	s.reader = bufio.NewReaderSize(nil, 64<<10)
	defer s.files.close()
	var repositories, irregular, reserved []project.Path
	for _, e := range entries {
		e.work = e.index
		switch {
		case e.unstaged == unchanged:
		case e.workMode == modeAbsent:
			e.work = absent
		case e.isRepository():
			repositories = append(repositories, e.path)
		case e.isUntracked() && e.hasReservedName():
			reserved = append(reserved, e.path)
		// On Windows a link's target has a form that git does not store.
		case e.kind == ports.RegularFile, e.kind == ports.Link && r.syntax != project.Windows:
			if err := s.add(ctx, e); err != nil {
				return err
			}
		default:
			irregular = append(irregular, e.path)
		}
	}
	r.noteSkipped(repositories, "left out, since they are submodules or repositories of their own")
	r.noteSkipped(irregular, "left out, since they are not regular files")
	r.noteSkipped(reserved, "left out, since git refuses these names")
	return s.convertCopies(ctx)
}

// hasReservedName is true of a name that some disk would take for .git, or for .gitmodules if it is a link's.
// Git add refuses those, but git fast-import would make a tree that fails git fsck.
func (e *entry) hasReservedName() bool {
	plain := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, string(e.path))
	for name := range strings.FieldsFuncSeq(plain, func(r rune) bool { return r == '/' || r == '\\' }) {
		name, _, _ = strings.Cut(name, ":")
		name = strings.TrimRight(name, ". ")
		modules := name == ".gitmodules" || strings.HasPrefix(name, "gi") && strings.Contains(name, "~")
		if name == ".git" || name == "git~1" || modules && e.kind == ports.Link {
			return true
		}
	}
	return false
}

// stager is the state of one [repo.stage].
type stager struct {
	*repo
	files finder
	// room is how many more bytes may be staged.
	room   int64
	reader *bufio.Reader
	// copied are the files that were put into the scratch folder's work tree, for git to convert.
	copied []*entry
}

func (s *stager) add(ctx context.Context, e *entry) error {
	found, err := s.files.find(e.path)
	if err != nil {
		return err
	}
	if found.Kind == ports.Link {
		target, err := found.ReadLink()
		if err != nil {
			return err
		}
		e.work.mode = modeLink
		e.work.id, err = s.addBytes(objects.Blob, target)
		return err
	}
	file, err := found.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	info := file.Info()
	e.work.mode = e.workMode
	if e.isUntracked() && info.Mode&0o100 != 0 && s.isOn("filemode", "true") {
		e.work.mode = modeExecutable
	}
	if e.pointer != "" {
		e.work.id, err = s.addBytes(objects.Blob, []byte(e.pointer))
		return err
	}
	s.room -= info.Size
	if s.room < 0 {
		return refusal.New(refusal.TooLarge,
			"with %s the changed files hold more than limits.unpacked_bytes; add large ones to .gitignore", e.path)
	}
	if convert, err := s.mayConvert(ctx, e.path, file); err != nil {
		return err
	} else if convert {
		s.copied = append(s.copied, e)
		return s.Scratch.Put(safegit.ScratchWorkTree.Join(string(s.inRepository(e.path))), info.Mode, fileReader(ctx, file))
	}
	e.work.id, err = s.addObject(objects.Blob, fileReader(ctx, file), info.Size)
	return err
}

// mayConvert is false only of a file that git would store byte for byte.
func (s *stager) mayConvert(ctx context.Context, path project.Path, file ports.File) (bool, error) {
	if s.attributesMention(path, "ident", "working-tree-encoding") {
		return true, nil
	}
	if !s.isOn("autocrlf", "false") && !s.attributesMention(path, "text", "eol", "crlf") {
		return false, nil
	}
	s.reader.Reset(fileReader(ctx, file))
	for {
		switch _, err := s.reader.ReadSlice('\r'); {
		case errors.Is(err, io.EOF):
			return false, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return true, err
		}
	}
}

// convertCopies has git add the copies, with its own rules for line ends and encodings.
func (s *stager) convertCopies(ctx context.Context) error {
	if len(s.copied) == 0 {
		return nil
	}
	var names []string
	for _, e := range s.copied {
		names = append(names, string(s.inRepository(e.path)))
	}
	if err := s.updateIndexCopy(ctx, names, "--add", "--replace", "--stdin"); err != nil {
		return err
	}
	files, err := s.readIndex(ctx, s.lsFiles(s.scope).WithIndexCopy())
	if err != nil {
		return err
	}
	stored := versionsOf(files)
	for _, e := range s.copied {
		e.work = stored[e.path]
		if !e.work.exists() {
			return refusal.New(refusal.Failed, "git cannot store %s under that name; rename it, or add it to .gitignore", e.path)
		}
	}
	return nil
}

// updateIndexCopy runs git update-index on a copy of the owner's index, under the attributes that were read so far.
func (r *repo) updateIndexCopy(ctx context.Context, input []string, arguments ...string) error {
	for path, text := range r.attributeFiles {
		if err := r.Scratch.PutText(safegit.ScratchWorkTree.Join(string(path)), text); err != nil {
			return err
		}
	}
	if err := r.CopyIndex(); err != nil {
		return err
	}
	command := r.OnRefs(append([]string{"update-index", "-z"}, arguments...)...)
	return command.WithIndexCopy().WithInput(input, "\x00").Stream(ctx, nil)
}

// indexLine is for git update-index --index-info, where mode 0 removes an entry.
func (r *repo) indexLine(path project.Path, v version) string {
	if !v.exists() {
		v = version{"0", r.Format.ID(objects.Blob, "")}
	}
	return v.mode + " " + v.id + "\t" + string(r.inRepository(path))
}

func fileReader(ctx context.Context, file ports.File) io.Reader {
	return ctxio.Reader(ctx, io.NewSectionReader(file, 0, file.Info().Size))
}
