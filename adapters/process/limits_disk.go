package process

import (
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/hostkeep/hostkeep/adapters/internal/tree"
	"github.com/hostkeep/hostkeep/internal/lib/disk"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// entryBytes is the least that an entry counts for, so that empty files are bounded too.
	entryBytes = 4096
	// spareBytes is what a command has to leave of a disk, for Hostkeep's own record.
	spareBytes = 128 << 20
	// recountEvery catches writes that free space does not show, as when another program frees as much.
	recountEvery = 10 * time.Second
)

// A diskMeter follows what one run has written to its own folders. Walking them is
// slow, so it does that only when enough free space has gone for the limit to be in reach.
type diskMeter struct {
	limit int64
	// fresh are the folders that were made for this run. In the kept ones, only what has changed since began counts.
	fresh, kept []string
	began       time.Time

	// first and last are the free space on each fresh folder's disk, at the start and at the last check.
	first, last []int64
	// atMost is the last count, plus all the free space that has gone since.
	atMost  int64
	recount time.Time
}

func newDiskMeter(command ports.Command, own privateFolders) *diskMeter {
	m := &diskMeter{limit: command.Limits.DiskBytes, kept: []string{own.Home.Host, own.Store.Host}, began: time.Now()}
	if own.Work != "" {
		m.fresh = append(m.fresh, own.Work)
	}
	if own.Temp.Host != "" && filepath.Dir(own.Temp.Host) != own.Work {
		m.fresh = append(m.fresh, own.Temp.Host)
	}
	if box := command.Sandbox; box != nil {
		if draft, ours := box.Draft.(interface{ folder() string }); ours {
			m.fresh = append(m.fresh, draft.folder())
		}
	}
	m.first, m.recount = m.freeSpace(), m.began.Add(recountEvery)
	m.last = m.first
	return m
}

func (m *diskMeter) freeSpace() (free []int64) {
	for _, folder := range m.fresh {
		bytes, err := disk.Free(folder)
		if err != nil {
			bytes = math.MaxInt64
		}
		free = append(free, int64(bytes))
	}
	return free
}

// check fails if the run has written too much. Unlinked, when set, measures the deleted files that the run still holds open.
func (m *diskMeter) check(unlinked func() int64) error {
	now, gone := m.freeSpace(), int64(0)
	for i, free := range now {
		// The run has taken most of what was free. This also catches what no count finds, such as a file in an unreadable folder.
		if free < spareBytes && m.first[i]-free > free {
			return ports.ErrDiskFull
		}
		gone = max(gone, min(m.last[i]-free, m.limit+1))
	}
	m.last, m.atMost = now, m.atMost+gone
	if m.atMost <= m.limit && time.Now().Before(m.recount) {
		return nil
	}
	began := time.Now()
	m.atMost = m.count(unlinked)
	m.recount = time.Now().Add(max(recountEvery, 100*time.Since(began)))
	if m.atMost > m.limit {
		return ports.ErrDiskLimit
	}
	return nil
}

func (m *diskMeter) count(unlinked func() int64) (bytes int64) {
	if unlinked != nil {
		bytes = unlinked()
	}
	for _, folder := range m.fresh {
		bytes += bytesIn(folder, time.Time{}, m.limit-bytes)
	}
	for _, folder := range m.kept {
		bytes += bytesIn(folder, m.began, m.limit-bytes)
	}
	return bytes
}

// bytesIn adds up the entries that have changed since a time. It enters no more folders once it is past enough.
func bytesIn(folder string, since time.Time, enough int64) (bytes int64) {
	top, err := os.OpenRoot(folder)
	if err != nil {
		return 0
	}
	defer top.Close()
	tree.Walk(top, func(entry tree.Entry) bool {
		if size, changed := diskUsage(entry.FileInfo); !changed.Before(since) {
			bytes += max(size, entryBytes)
		}
		return bytes <= enough && len(entry.Folders) < ports.DraftDepth
	})
	return bytes
}
