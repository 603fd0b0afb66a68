package history

import (
	"slices"
	"time"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/core/history/delta"
	"github.com/hostkeep/hostkeep/internal/core/state"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	leaseGroup   = "changes/loans"
	leaseVersion = 1
)

// Lease is what is known of a project when a task begins to write it in place.
// It is stored, so that what the task did can be checked and kept even after a crash.
//
// The kernel ties a task's rights to a folder and not to its name, so a lease
// grows to cover every place to which one of its folders may have been moved.
type Lease struct {
	ID      string    `json:"id"`
	Process string    `json:"process"`
	Client  string    `json:"client"`
	Task    string    `json:"task"`
	Root    string    `json:"root"`
	Until   time.Time `json:"until"`
	// Folders are where a confined task can write, and Known are the protected paths that were in them.
	Folders []project.Path `json:"folders"`
	Known   []project.Path `json:"known"`
	// Baseline is the key of the earlier state of the files in Writes. They were looked at from Since on.
	Baseline string         `json:"baseline,omitempty"`
	Writes   []project.Path `json:"writes,omitempty"`
	Since    time.Time      `json:"since,omitzero"`
	// Placeholders are the empty files that were made for the task to write.
	Placeholders []project.Path `json:"placeholders,omitempty"`
	// Tool is the one that started the run.
	Tool string `json:"tool,omitempty"`
}

// Knows returns a test for the paths in Known.
func (l *Lease) Knows() func(project.Path) bool {
	known := make(map[project.Path]bool, len(l.Known))
	for _, path := range l.Known {
		known[path] = true
	}
	return func(path project.Path) bool { return known[path] }
}

func (l *Lease) covers(path project.Path) bool { return slices.ContainsFunc(l.Folders, path.Within) }

// touches is true of a folder that lies in one of the lease's, or holds one.
func (l *Lease) touches(folder project.Path) bool {
	return l.covers(folder) || slices.ContainsFunc(l.Folders, func(leased project.Path) bool { return leased.Within(folder) })
}

// widen adds folders, with the protected paths that are known in them, and reports whether any was new.
func (l *Lease) widen(folders, known []project.Path) bool {
	folders = slices.DeleteFunc(slices.Clone(folders), l.covers)
	if len(folders) == 0 {
		return false
	}
	l.Known = slices.Concat(l.Known, slices.DeleteFunc(slices.Clone(known), l.covers))
	l.Folders = slices.Concat(l.Folders, folders)
	return true
}

// AddLease stores a new lease. The caller has locked its project.
func (h *History) AddLease(lease *Lease) error {
	others, err := h.Leases()
	if err != nil {
		return err
	}
	others = slices.DeleteFunc(others, func(other *Lease) bool {
		return other.Root != lease.Root || !slices.ContainsFunc(lease.Folders, other.touches) || !h.Alive(other.Process)
	})
	// A protected path that one running task has made must not count as known to another.
	// Each of them can also move the other's folders.
	for _, other := range others {
		knows := other.Knows()
		lease.Known = slices.DeleteFunc(lease.Known, func(path project.Path) bool { return other.covers(path) && !knows(path) })
		lease.widen(other.Folders, other.Known)
	}
	for _, other := range others {
		if other.widen(lease.Folders, lease.Known) {
			if err := h.saveLease(other); err != nil {
				return err
			}
		}
	}
	return h.saveLease(lease)
}

// WidenLeases extends the leases whose folders these steps are about to move. A folder that may be moved holds nothing protected.
func (h *History) WidenLeases(root string, steps []delta.Step) error {
	movesFolder := func(s delta.Step) bool { return s.Moved && s.Kind() == ports.Directory }
	if !slices.ContainsFunc(steps, movesFolder) {
		return nil
	}
	leases, err := h.Leases()
	for _, lease := range leases {
		var reached []project.Path
		for _, s := range steps {
			if movesFolder(s) && lease.Root == root && lease.touches(s.From) {
				reached = append(reached, s.To)
			}
		}
		if err == nil && lease.widen(reached, nil) {
			err = h.saveLease(lease)
		}
	}
	return err
}

func (h *History) saveLease(lease *Lease) error {
	return state.Save(h.Store, leaseGroup+"/"+lease.ID, leaseVersion, lease)
}

// Lease returns a lease's present state.
func (h *History) Lease(id string) (*Lease, error) {
	lease, err := state.Load[Lease](h.Store, leaseGroup+"/"+id, leaseVersion)
	return &lease, err
}

// Leases returns those of every project and process.
func (h *History) Leases() (all []*Lease, err error) {
	items, err := h.Store.List(leaseGroup)
	for _, item := range items {
		// One that is gone has ended meanwhile, in another project.
		if lease, err := h.Lease(item.Name); err == nil {
			all = append(all, lease)
		}
	}
	return all, err
}

// EndLease forgets a lease.
func (h *History) EndLease(id string) error { return h.Store.Delete(leaseGroup + "/" + id) }
