package archives

import (
	"context"
	"io"
	"iter"
	"path"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/internal/wall"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/archive"
	"github.com/hostkeep/hostkeep/ports"
)

// source is an archive in a project.
type source struct {
	project *project.Project
	path    project.Path
	names   *archive.NameDecoder
	limit   int64
}

func newSource(call *core.Call, written, encoding string) (source, error) {
	path, err := call.Path(written)
	if err != nil {
		return source{}, err
	}
	names, err := archive.NewNameDecoder(encoding)
	return source{call.Project, path, names, call.Limits.UnpackedBytes}, err
}

// entries opens the archive afresh, from the project's top and under its rules.
func (s source) entries(ctx context.Context) iter.Seq2[archive.Entry, error] {
	return func(yield func(archive.Entry, error) bool) {
		file, err := s.project.Open(s.path)
		if err != nil {
			yield(archive.Entry{}, err)
			return
		}
		defer file.Close()
		archive.Entries(ctx, file, file.Info().Size, s.limit, s.names)(yield)
	}
}

// withEncodingNote says which encoding was assumed for the names, if one was.
func (s source) withEncodingNote(answer core.Answer) core.Answer {
	if note := s.names.Note(); note != "" {
		return answer.Note("%s", note)
	}
	return answer
}

// replay reads an archive again for a plan, which asks for its files in order.
// The plan checks each against its hash, so an archive that changed meanwhile writes nothing.
type replay struct {
	source
	// next and stop drive a walk that is under way, and passed counts the entries that it has given.
	next   func() (archive.Entry, error, bool)
	stop   func()
	passed int
}

// open gives the bytes of the entry at an index, counted from 0.
func (r *replay) open(ctx context.Context, index int) (io.ReadCloser, error) {
	if r.next == nil || index < r.passed {
		_ = r.Close()
		r.next, r.stop = iter.Pull2(r.entries(ctx))
	}
	for {
		entry, err, more := r.next()
		r.passed++
		switch {
		case err != nil:
			return nil, err
		case !more:
			return nil, refusal.New(refusal.Conflict, "%s has changed meanwhile, so nothing was done; try again", r.path)
		case r.passed > index:
			return entry.Open()
		}
	}
}

func (r *replay) Close() error {
	if r.stop != nil {
		r.stop()
	}
	*r = replay{source: r.source}
	return nil
}

// hiddenPart returns the start of an entry's name that the project hides, or "".
// A backup may have any folders above the project's own, so each tail of the name is tried as a path.
func (s source) hiddenPart(found archive.Entry) string {
	const mostFoldersAbove = 8
	if len(found.Name) > maxEntryName {
		return ""
	}
	name := project.Path(path.Clean("/" + found.Name)[1:])
	for step := range name.Descent() {
		kind := ports.Directory
		if step == name {
			kind = found.Kind
		}
		tail, more := string(step), true
		for above := 0; more && above <= mostFoldersAbove; above++ {
			if s.project.WhyHidden(project.Path(tail), kind) != wall.NoReason {
				return string(step)
			}
			_, tail, more = strings.Cut(tail, "/")
		}
	}
	return ""
}
