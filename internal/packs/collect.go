package packs

import (
	"context"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/archive"
	"github.com/hostkeep/hostkeep/ports"
)

// sizeLimits say how much a pack or a backup may hold.
type sizeLimits struct {
	what         string
	bytes, files int
}

var packLimits = sizeLimits{"pack", maxBytes, maxFiles}

func (l sizeLimits) refuse(code refusal.Code, format string, args ...any) error {
	return refusal.New(code, "the "+l.what+" is refused: "+format, args...)
}

func (l sizeLimits) duplicate(path string) error {
	return l.refuse(refusal.InvalidArgument, "it holds %.200q twice, perhaps in another letter case", path)
}

func (l sizeLimits) tooLarge() error {
	return l.refuse(refusal.TooLarge, "a %s holds at most %d MB in %d files", l.what, l.bytes/1_000_000, l.files)
}

// A collector gathers files in memory, so that what is refused leaves nothing behind.
type collector struct {
	limits         sizeLimits
	files          Files
	entries, bytes int
}

func newCollector(limits sizeLimits) *collector { return &collector{limits: limits, files: Files{}} }

func (c *collector) add(path string, kind ports.Kind, open func() (io.ReadCloser, error)) error {
	if path == "" && kind == ports.Directory || isMetadata(path) {
		return nil
	}
	c.entries++
	switch {
	case !fs.ValidPath(path):
		return c.limits.refuse(refusal.InvalidPath, `%.200q is not a relative path with "/" between its names and no ".."`, path)
	case c.entries > 2*c.limits.files:
		return c.limits.tooLarge()
	case kind == ports.Directory:
		return nil
	case kind != ports.RegularFile:
		return c.limits.refuse(refusal.LinkRefused, "%.200q is a link or a special file; put a plain file there", path)
	case c.files[path] != nil:
		return c.limits.duplicate(path)
	}
	content, err := open()
	if err != nil {
		return err
	}
	defer content.Close()
	c.files[path], err = io.ReadAll(io.LimitReader(content, int64(c.limits.bytes-c.bytes)+1))
	c.bytes += len(c.files[path])
	if c.bytes > c.limits.bytes {
		return c.limits.tooLarge()
	}
	return err
}

// unpack collects an archive. If all of it lies in one folder, that becomes the top, and its name is returned.
func (c *collector) unpack(ctx context.Context, file io.ReaderAt, size int64) (folder string, err error) {
	// The archive may also hold metadata files, which are skipped.
	limit := 2 * int64(c.limits.bytes)
	if size > limit {
		return "", c.limits.tooLarge()
	}
	for entry, err := range archive.Entries(ctx, file, size, limit, new(archive.NameDecoder)) {
		if err == nil {
			err = c.add(strings.TrimSuffix(strings.TrimPrefix(entry.Name, "./"), "/"), entry.Kind, entry.Open)
		}
		if refusal.Is(err, refusal.TooLarge) {
			return "", c.limits.tooLarge()
		} else if err != nil {
			return "", err
		}
	}
	inside := Files{}
	for path, content := range c.files {
		top, rest, below := strings.Cut(path, "/")
		if !below || folder != "" && top != folder {
			return "", nil
		}
		folder = top
		inside[rest] = content
	}
	c.files = inside
	return folder, nil
}

// isMetadata recognises what version control and file managers leave in a folder.
func isMetadata(path string) bool {
	return fs.ValidPath(path) && slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		return name[0] == '.' || name == "__MACOSX" || strings.EqualFold(name, "Thumbs.db") || strings.EqualFold(name, "desktop.ini")
	})
}
