//go:build linux || darwin

package posixfs

import (
	"errors"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/hostkeep/hostkeep/ports"
)

// heldInBatch bounds a batch's descriptors.
const heldInBatch = 32

// NewBatch implements [ports.Batcher].
func (fileSystem) NewBatch() ports.Batch { return &batch{volumes: map[uint64]ports.Syncer{}} }

// batch syncs a few entries singly. More are flushed as they come, and their volumes synced at the end.
type batch struct {
	held []ports.Syncer
	// volumes holds one entry open on each device that needs a sync.
	volumes map[uint64]ports.Syncer
	err     error
}

// described is implemented by this package's own files and folders, and not by a caller's wrappers.
type described interface{ own() *descriptor }

func (d *descriptor) own() *descriptor { return d }

func (b *batch) Add(entry ports.Syncer) {
	b.held = append(b.held, entry)
	if len(b.held) > heldInBatch {
		b.release(false)
	}
}

// release syncs or flushes the held entries. Calls that overlap share one write to the filesystem's journal.
func (b *batch) release(singly bool) {
	var calls errgroup.Group
	var done []ports.Syncer
	for _, entry := range b.held {
		own, isOwn := entry.(described)
		if singly || !isOwn {
			calls.Go(entry.Sync)
			done = append(done, entry)
			continue
		}
		d := own.own()
		if !leavesToVolume(d.fd) {
			calls.Go(func() error { return call(func() error { return unix.Fsync(d.fd) }) })
		}
		stat, err := d.stat()
		b.err = errors.Join(b.err, err)
		if volume := infoOf("", &stat).ID.Volume; b.volumes[volume] == nil {
			b.volumes[volume] = entry
		} else {
			done = append(done, entry)
		}
	}
	b.err = errors.Join(b.err, calls.Wait())
	for _, entry := range done {
		b.err = errors.Join(b.err, entry.Close())
	}
	b.held = b.held[:0]
}

func (b *batch) Sync() error {
	b.release(len(b.volumes) == 0 && len(b.held) <= syncedSingly)
	err := b.err
	for _, entry := range b.volumes {
		own, _ := entry.(described)
		err = errors.Join(err, call(func() error { return syncVolume(own.own().fd) }), entry.Close())
	}
	clear(b.volumes)
	b.err = nil
	return err
}
