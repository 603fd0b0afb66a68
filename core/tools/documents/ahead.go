package documents

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
	"time"
)

// sharedPages is how many pages it takes to repay opening a PDF a second time.
const sharedPages = 40

// readAhead converts the next pages for a client that is paging through a PDF: three times as many as it has read.
// Opening the PDF for each answer would cost as much as converting the pages does.
func (d *document) readAhead(read, wanted span) {
	if d.pdf != nil {
		// A failure is reported later, by the call that wants that page.
		_ = d.convertPages(span{read.last + 1, min(wanted.last, read.last+3*(read.last-read.first))}, time.Second)
	}
}

// convertPages converts the pages that are missing, until limit has passed. If they are many, a helper takes a share.
func (d *document) convertPages(pages span, limit time.Duration) (err error) {
	var missing []int
	for number := pages.first; number <= pages.last; number++ {
		if _, known := d.bodies[number]; !known {
			missing = append(missing, number)
		}
	}
	var taken atomic.Int64
	began := time.Now()
	queue := func(yield func(int) bool) {
		for time.Since(began) < limit {
			if at := int(taken.Add(1)) - 1; at >= len(missing) || !yield(missing[at]) {
				return
			}
		}
	}
	if len(missing) >= sharedPages {
		if err := d.openPDF(); err != nil {
			return err
		}
		join := d.startHelper(queue)
		defer func() { join(err != nil) }()
	}
	for number := range queue {
		if _, err := d.body(number); err != nil {
			return err
		}
	}
	return nil
}

// startHelper opens a second copy of the document, which takes pages from the same queue.
// join waits for it and adds its pages. A page that it fails on stays missing.
func (d *document) startHelper(queue iter.Seq[int]) (join func(abandon bool)) {
	ctx, cancel := context.WithCancel(d.ctx)
	helper := &document{conversion: conversion{bodies: map[int]string{}, bytes: d.bytes}, reader: d.reader, ctx: ctx, file: d.file}
	var working atomic.Bool
	var done sync.WaitGroup
	done.Go(func() {
		defer helper.closePDF()
		if helper.openPDF() != nil {
			return
		}
		working.Store(true)
		for number := range queue {
			if _, err := helper.body(number); err != nil {
				return
			}
		}
	})
	return func(abandon bool) {
		defer cancel()
		// A helper that still waits for the engine may get no turn until this document is closed.
		if abandon || !working.Load() {
			cancel()
		}
		done.Wait()
		for number, body := range helper.bodies {
			d.add(number, body)
		}
	}
}
