package project

import (
	"strings"
	"sync"
	"time"

	"github.com/hostkeep/hostkeep/internal/lib/filetime"
	"github.com/hostkeep/hostkeep/ports"
)

// topListing remembers the few entries at a project's top that can extend a
// wall, for as long as the folder's times show that it has not changed.
type topListing struct {
	mu    sync.Mutex
	kept  []ports.Entry
	stamp ports.Info
	// since is when the stamp was first seen. Settled is set once a listing came so long after that that any later change has another stamp.
	since   time.Time
	settled bool
}

func (t *topListing) entries(folder ports.Folder, keep func(ports.Entry) bool) ([]ports.Entry, error) {
	var stamp ports.Info
	if describer, able := folder.(ports.Describer); able {
		stamp, _ = describer.Describe() // with no times it never settles
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if stamp.ID != t.stamp.ID || !stamp.Modified.Equal(t.stamp.Modified) || !stamp.Touched.Equal(t.stamp.Touched) {
		t.stamp, t.since, t.settled = stamp, time.Now(), false
	}
	if t.settled {
		return t.kept, nil
	}
	late := time.Since(t.since) > filetime.Tick(stamp.Modified, stamp.Touched)
	entries, err := folder.List()
	if err != nil {
		return nil, err
	}
	t.kept, t.settled = nil, late && !stamp.Modified.IsZero()
	for _, entry := range entries {
		if entry.Kind != ports.RegularFile && keep(entry) {
			t.kept = append(t.kept, ports.Entry{Name: strings.Clone(entry.Name), Kind: entry.Kind})
		}
	}
	return t.kept, nil
}

func (p *Project) concerns(entry ports.Entry) bool {
	if p.protect.holds(Path(entry.Name)) || p.protect.leadsThrough(entry.Name) {
		return true
	}
	return entry.Kind == ports.Link && (p.hide.holds(Path(entry.Name)) || p.hide.leadsThrough(entry.Name))
}
