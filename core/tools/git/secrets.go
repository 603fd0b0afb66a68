package git

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/hostkeep/hostkeep/core/redact"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/ctxio"
	"github.com/hostkeep/hostkeep/internal/lib/text"
)

// checkNoNewSecret refuses a key or token that none of these files held before.
// It holds where the project shows its secrets too, since history is for good.
func (s *session) checkNoNewSecret(ctx context.Context, message string, differences []difference) error {
	if len(new(redact.Redactor).Find(message)) > 0 {
		return refusal.New(refusal.InvalidArgument, "message holds what looks like a credential; leave that out")
	}
	blobs, err := s.readBlobs(ctx, blobIDs(differences))
	if err != nil {
		return err
	}
	known := map[string]bool{}
	for _, d := range differences {
		if !d.before.isBlob() {
			continue
		}
		if err := findSecrets(ctx, blobs[d.before.id], func(secret string, _ int) { known[secret] = true }); err != nil {
			return err
		}
	}
	for _, d := range differences {
		if !d.after.isBlob() {
			continue
		}
		first := 0
		err := findSecrets(ctx, blobs[d.after.id], func(secret string, line int) {
			if first == 0 && !known[secret] {
				first = line
			}
		})
		if err != nil {
			return err
		}
		if first > 0 {
			return refusal.New(refusal.Denied, "line %d of %s would add a key, token or password to history; take it out, or name the other files in paths and leave this one to the owner", first, d.path)
		}
	}
	return nil
}

// findSecrets reads a file as read_file would, or as bytes if it is not text.
func findSecrets(ctx context.Context, blob *io.SectionReader, found func(secret string, line int)) error {
	const longestLine = 16 << 20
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
			found(line[span.Start:span.End], number)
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
