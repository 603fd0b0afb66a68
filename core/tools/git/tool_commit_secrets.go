package git

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/internal/lib/ctxio"
)

// checkNoNewSecret refuses a key or token that none of the commit's files held before.
// It applies also where the project shows its secrets, since history is kept for good.
func (r *repo) checkNoNewSecret(ctx context.Context, c *pendingCommit) error {
	if len(new(redact.Redactor).Find(c.message)) > 0 {
		return refusal.New(refusal.InvalidArgument, "message holds what looks like a credential; leave that out")
	}
	blobs, err := r.readBlobs(ctx, blobIDs(c.differences))
	if err != nil {
		return err
	}
	known := map[string]bool{}
	for _, d := range c.differences {
		err := eachSecret(ctx, blobs[d.before.id], func(secret string, _ int) error {
			known[secret] = true
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, d := range c.differences {
		err := eachSecret(ctx, blobs[d.after.id], func(secret string, line int) error {
			if known[secret] {
				return nil
			}
			return refusal.New(refusal.Denied, "line %d of %s would add a key, token or password to history; "+
				"take it out, or name the other files in paths and leave this one to the owner", line, d.path)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// eachSecret reads a blob as read_file would, or as bytes if it is not text. The blob is nil for a version that has none.
func eachSecret(ctx context.Context, blob *io.SectionReader, visit func(secret string, line int) error) error {
	const longestLine = 16 << 20
	if blob == nil {
		return nil
	}
	var content io.Reader = io.NewSectionReader(blob, 0, blob.Size())
	if document, err := text.Open(blob, blob.Size(), ""); err == nil && !document.Gzipped {
		if content, err = document.Unmasked(); err != nil {
			return err
		}
	}
	var redactor redact.Redactor
	lines := bufio.NewReaderSize(ctxio.Reader(ctx, content), int(min(blob.Size()+1, longestLine)))
	for number := 1; ; {
		raw, err := lines.ReadSlice('\n')
		line := string(raw)
		for _, span := range redactor.Find(line) {
			if err := visit(line[span.Start:span.End], number); err != nil {
				return err
			}
		}
		switch {
		case err == nil:
			number++
		case errors.Is(err, io.EOF):
			return nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
}
