package pdfium

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/internal/lib/excerpt"
	"github.com/hostkeep/hostkeep/ports"
)

const maxStderrBytes = 400

// worker is Hostkeep's side of one worker process.
type worker struct {
	wire
	alive context.Context
	end   context.CancelFunc
	// idleTimer ends a worker that is idle.
	idleTimer *time.Timer
}

// start adds an idle worker, once it is ready for a document.
func (e *Engine) start() error {
	command, err := e.command()
	if err != nil {
		return err
	}
	stdin, requests, err := os.Pipe()
	if err != nil {
		return err
	}
	replies, stdout, err := os.Pipe()
	if err != nil {
		return errors.Join(err, stdin.Close(), requests.Close())
	}
	stderr := excerpt.New(maxStderrBytes)
	command.Stdin, command.Stdout, command.Stderr = stdin, stdout, stderr

	w := &worker{wire: newWire(replies, requests)}
	w.alive, w.end = context.WithCancel(e.alive)
	ended := make(chan error, 1)
	e.running.Go(func() {
		_, err := e.starter.Run(w.alive, command)
		w.end()
		// Closing the worker's ends first frees whoever waits on ours.
		for _, pipe := range []*os.File{stdin, stdout, requests, replies} {
			_ = pipe.Close()
		}
		ended <- err
	})
	defer time.AfterFunc(startTime, w.end).Stop()
	if _, err := w.receive(new(reply)); err != nil {
		w.end()
		if err := <-ended; err != nil && !errors.Is(err, context.Canceled) {
			return err
		}
		said, _ := stderr.Text()
		return fmt.Errorf("the PDF engine did not start (%s)", strings.TrimSpace(said))
	}
	e.keep(w)
	return nil
}

// document is a PDF that a worker has open.
type document struct {
	engine *Engine
	worker *worker
	ctx    context.Context
	file   *io.SectionReader
	pages  int
}

func (d *document) Pages() int { return d.pages }

func (d *document) Text(page int) (ports.PDFText, error) {
	got, boxes, err := d.ask(request{Page: page})
	if err != nil {
		return ports.PDFText{}, err
	}
	return got.text(boxes)
}

func (d *document) Picture(page, pixels int) ([]byte, error) {
	_, picture, err := d.ask(request{Page: page, Pixels: pixels})
	return picture, err
}

func (d *document) Close() error {
	if d.worker != nil {
		d.engine.keep(d.worker)
		d.worker = nil
		d.engine.slots.Release(1)
	}
	return nil
}

// ask sends a request, and ends the worker unless it answers in time. That is the
// only way to stop the engine: checking for cancellation inside it makes it four times slower.
func (d *document) ask(question request) (reply, []byte, error) {
	step, cancel := context.WithTimeout(d.ctx, d.engine.stepTime)
	defer cancel()
	keepAlive := context.AfterFunc(step, d.worker.end)
	got, payload, err := d.exchange(question)
	if !keepAlive() {
		err = ports.ErrPDFLimit
	}
	switch {
	case err != nil:
		d.worker.end()
		err = cmp.Or(d.ctx.Err(), err)
	case got.Encrypted:
		err = ports.ErrPDFPassword
	case got.Damaged:
		err = ports.ErrPDFDamaged
	}
	return got, payload, err
}

// exchange hands the worker the blocks of the file that it asks for, until it answers.
func (d *document) exchange(question request) (reply, []byte, error) {
	for block := []byte(nil); ; question = (request{}) {
		var got reply
		if err := d.worker.send(question, block); err != nil {
			return got, nil, ports.ErrPDFLimit
		}
		payload, err := d.worker.receive(&got)
		if err != nil {
			return got, nil, ports.ErrPDFLimit
		} else if got.Block == nil {
			return got, payload, nil
		}
		if block == nil {
			block = make([]byte, min(blockBytes, d.file.Size()))
		}
		n, err := d.file.ReadAt(block[:cap(block)], *got.Block)
		if err != nil && !errors.Is(err, io.EOF) {
			return got, nil, err
		}
		block = block[:n]
	}
}
