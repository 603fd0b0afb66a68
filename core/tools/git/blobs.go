package git

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
)

// blobIDs lists the blobs on both sides of the differences, each once.
func blobIDs(differences []difference) (ids []string) {
	seen := map[string]bool{}
	for _, d := range differences {
		for _, v := range []version{d.before, d.after} {
			if v.isBlob() && !seen[v.id] {
				seen[v.id] = true
				ids = append(ids, v.id)
			}
		}
	}
	return ids
}

// eachBlob passes on the content of each blob as it comes from git. Visit must read all of it.
func (r *repo) eachBlob(ctx context.Context, ids []string, visit func(id string, size int64, content io.Reader) error) error {
	if len(ids) == 0 {
		return nil
	}
	command := r.OnObjects("cat-file", "--batch=%(objectsize)", "--buffer").WithInput(ids, "\n")
	from, to := io.Pipe()
	var git sync.WaitGroup
	git.Go(func() { to.CloseWithError(cmp.Or(command.Stream(ctx, to), io.ErrUnexpectedEOF)) })
	defer git.Wait()
	defer from.Close()
	output := bufio.NewReaderSize(from, 64<<10)
	for _, id := range ids {
		header, err := output.ReadString('\n')
		if err != nil {
			return err
		}
		size, err := strconv.ParseInt(strings.TrimSpace(header), 10, 64)
		if err != nil {
			return r.Failure("cat-file")
		}
		if err := visit(id, size, io.LimitReader(output, size)); err != nil {
			return err
		}
		if _, err := output.Discard(len("\n")); err != nil {
			return err
		}
	}
	return nil
}

// readBlobs gives the content of each blob by its id, from a temporary file that lasts as long as the call.
func (r *repo) readBlobs(ctx context.Context, ids []string) (map[string]*io.SectionReader, error) {
	stored, err := r.call.Scratch()
	if err != nil {
		return nil, err
	}
	blobs, end := map[string]*io.SectionReader{}, int64(0)
	return blobs, r.eachBlob(ctx, ids, func(id string, size int64, content io.Reader) error {
		blobs[id] = io.NewSectionReader(stored, end, size)
		end += size
		// Each file may be there in two versions.
		if end > 2*r.call.Limits.UnpackedBytes {
			return errTooMuch()
		}
		return copying(content)(stored)
	})
}

// openText opens a blob as read_file would open a file.
func (r *repo) openText(ctx context.Context, id, encoding string) (*text.Document, error) {
	blobs, err := r.readBlobs(ctx, []string{id})
	if err != nil {
		return nil, err
	}
	return text.Open(blobs[id], blobs[id].Size(), encoding)
}

func errTooMuch() error {
	return refusal.New(refusal.TooLarge, "these versions of the files hold more than limits.unpacked_bytes; name fewer files")
}
