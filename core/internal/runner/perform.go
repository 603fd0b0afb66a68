package runner

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/hostkeep/hostkeep/core"
)

// Work is a run that starts no program. What it returns is kept as the
// run's output and its PNG or JPEG image; a refusal is given to every retry.
type Work func(ctx context.Context) (output string, image []byte, err error)

func imageKey(id string) string { return "jobs/images/" + id }

func (r *run) perform(ctx context.Context, output io.Writer) error {
	text, image, err := r.order.Perform(ctx)
	if err == nil {
		_, err = io.WriteString(output, text)
	}
	if err == nil && image != nil {
		err = r.runner.store.Put(imageKey(r.id), image)
	}
	return err
}

// withImage adds the image that a run made to an answer, if it made one and that is still kept.
func (r *Runner) withImage(answer core.Answer, record Record) (core.Answer, error) {
	if !record.Performed {
		return answer, nil
	}
	image, err := r.store.Get(imageKey(record.ID))
	if errors.Is(err, fs.ErrNotExist) {
		return answer, nil
	}
	block := core.Block{Image: image, MediaType: "image/jpeg"}
	if bytes.HasPrefix(image, []byte("\x89PNG")) {
		block.MediaType = "image/png"
	}
	answer.Payload = append(answer.Payload, block)
	return answer, err
}
