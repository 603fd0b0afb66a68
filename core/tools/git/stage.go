package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/ctxio"
	"github.com/hostkeep/hostkeep/ports"
)

// stage sets each entry's work version to what git add would store, and makes that
// object in the scratch folder. The content is read through the project's handles,
// so no race can put another file's in its place.
func (s *session) stage(ctx context.Context, within project.Path, entries []*entry) error {
	st := stager{session: s, files: finder{project: s.call.Project}, room: s.call.Limits.UnpackedBytes, reader: bufio.NewReaderSize(nil, 64<<10)}
	defer st.files.close()
	var repositories, passed, reserved []project.Path
	for _, e := range entries {
		switch e.work = e.index; {
		case e.unstaged == unchanged:
		case e.workMode == modeAbsent:
			e.work = absent
		case e.isRepository():
			repositories = append(repositories, e.path)
		case e.isUntracked() && isReserved(e):
			reserved = append(reserved, e.path)
		// On Windows a link's target has a form that git does not store.
		case e.kind == ports.RegularFile, e.kind == ports.Link && s.repository.syntax != project.Windows:
			if err := st.add(ctx, e); err != nil {
				return err
			}
		default:
			passed = append(passed, e.path)
		}
	}
	s.passOver(repositories, "left out, since they are submodules or repositories of their own")
	s.passOver(passed, "left out, since they are not regular files")
	s.passOver(reserved, "left out, since git refuses these names")
	return s.convert(ctx, within, st.copied)
}

// isReserved is true of a name that some disk would take for .git, or for .gitmodules if it is a link's.
// Git add refuses those, but git fast-import would make a tree that fails git fsck.
func isReserved(e *entry) bool {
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

type stager struct {
	*session
	files  finder
	room   int64
	reader *bufio.Reader
	// copied are the files that git may have to convert.
	copied []*entry
}

func (st *stager) add(ctx context.Context, e *entry) (err error) {
	found, err := st.files.find(e.path)
	if err != nil {
		return err
	}
	if found.Kind == ports.Link {
		target, err := found.ReadLink()
		if err != nil {
			return err
		}
		e.work.mode = modeLink
		e.work.id, err = st.addObject("blob", bytes.NewReader(target), int64(len(target)))
		return err
	}
	file, err := found.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	info := file.Info()
	e.work.mode = e.workMode
	if e.staged == untracked && info.Mode&0o100 != 0 && st.isOn("filemode", "true") {
		e.work.mode = modeExecutable
	}
	if e.pointer != "" {
		e.work.id, err = st.addObject("blob", strings.NewReader(e.pointer), int64(len(e.pointer)))
		return err
	}
	st.room -= info.Size
	if st.room < 0 {
		return refusal.New(refusal.TooLarge, "with %s the changed files hold more than limits.unpacked_bytes; add large ones to .gitignore", e.path)
	}
	if converted, err := st.mayConvert(ctx, e.path, file); err != nil {
		return err
	} else if converted {
		st.copied = append(st.copied, e)
		return st.scratch.put(scratchWork.Join(string(st.repository.inRepository(e.path))), info.Mode, ctxio.Reader(ctx, whole(file)))
	}
	e.work.id, err = st.addObject("blob", ctxio.Reader(ctx, whole(file)), info.Size)
	return err
}

// mayConvert is false only of a file that git would store byte for byte.
func (st *stager) mayConvert(ctx context.Context, path project.Path, file ports.File) (bool, error) {
	if st.attributesMention(path, "ident", "working-tree-encoding") {
		return true, nil
	}
	if !st.isOn("autocrlf", "false") && !st.attributesMention(path, "text", "eol", "crlf") {
		return false, nil
	}
	st.reader.Reset(ctxio.Reader(ctx, whole(file)))
	for {
		switch _, err := st.reader.ReadSlice('\r'); {
		case errors.Is(err, io.EOF):
			return false, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return true, err
		}
	}
}

// convert has git add the copies in the scratch folder, with its own rules for line ends and encodings.
func (s *session) convert(ctx context.Context, within project.Path, copied []*entry) error {
	if len(copied) == 0 {
		return nil
	}
	var names strings.Builder
	for _, e := range copied {
		names.WriteString(string(s.repository.inRepository(e.path)) + "\x00")
	}
	if err := s.updateIndexCopy(ctx, names.String(), "--add", "--replace", "--stdin"); err != nil {
		return err
	}
	files, err := s.listIndex(ctx, s.onIndexCopy, within)
	stored := versionsOf(files)
	for _, e := range copied {
		e.work = stored[e.path]
		if err == nil && !e.work.exists() {
			err = refusal.New(refusal.Failed, "git cannot store %s under that name; rename it, or add it to .gitignore", e.path)
		}
	}
	return err
}

// updateIndexCopy changes a copy of the owner's index, under the attributes that were read so far.
func (s *session) updateIndexCopy(ctx context.Context, input string, how ...string) error {
	for path, text := range s.attributeFiles {
		if err := s.scratch.putText(scratchWork.Join(string(path)), text); err != nil {
			return err
		}
	}
	index, err := s.repository.tree(s.repository.own).Open("index")
	if err == nil {
		defer index.Close()
		err = s.scratch.put(scratchIndex, 0, whole(index))
	}
	if err != nil && !refusal.Is(err, refusal.NotFound) {
		return err
	}
	_, err = s.feed(ctx, s.onIndexCopy(append([]string{"update-index", "-z"}, how...)...), input)
	return err
}

// indexLine is for git update-index --index-info.
func (s *session) indexLine(path project.Path, v version) string {
	if !v.exists() {
		v = version{"0", s.format.objectID("blob", "")}
	}
	return fmt.Sprintf("%s %s\t%s\x00", v.mode, v.id, string(s.repository.inRepository(path)))
}

// finder looks paths up in the project, and keeps the last folder open for the next path.
type finder struct {
	project *project.Project
	folder  project.Path
	place   *project.Place
}

// find returns an entry that is valid until the next call.
func (f *finder) find(path project.Path) (project.Entry, error) {
	folder, name := path.Split()
	if f.place != nil && f.folder == folder && f.place.Info.Kind != ports.Absent {
		if found, err := f.place.Sibling(name); err == nil {
			return found, nil
		}
	}
	f.close()
	place, err := f.project.Locate(path)
	if err != nil {
		return project.Entry{}, err
	}
	f.folder, f.place = folder, place
	return place.Entry(), nil
}

func (f *finder) close() {
	if f.place != nil {
		f.place.Close()
		f.place = nil
	}
}
