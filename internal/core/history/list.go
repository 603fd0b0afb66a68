package history

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
)

// Listed is a finished change, with its present state.
type Listed struct {
	Record
	// UndoneBy is the undo that took the change back. It is empty again once that undo is undone.
	UndoneBy string `json:"undone_by,omitempty"`
	// Interrupted says that the change was cut short, and that this is what stayed of it.
	Interrupted bool `json:"interrupted,omitempty"`
	// Gone says that its copies were deleted to make room, so it can no longer be shown or undone.
	Gone bool `json:"gone,omitempty"`

	key string
}

// Status is a remark to go after the summary, or "".
func (l Listed) Status() string {
	switch {
	case l.UndoneBy != "":
		return " (undone)"
	case l.Gone:
		return " (copy gone)"
	case l.Interrupted:
		return " (interrupted)"
	}
	return ""
}

// CopiesGone is the refusal for an undo that needs the copies of a change that has lost them.
func (l Listed) CopiesGone() error {
	return refusal.New(refusal.NotFound,
		"nothing was undone, because the copies of change %s (%s) had to make room for later ones; the owner can raise limits.undo_bytes",
		l.ID, quote.Name(l.Summary))
}

// ErrNotKept is the refusal for a change that is unknown, or that the caller may not know of.
var ErrNotKept = refusal.New(refusal.NotFound, "no such change is kept; list_changes shows those that can be undone")

// Filter chooses changes. A field that is left empty admits all.
type Filter struct {
	// Client is a client with the id of its key, if it has one. ClientName admits all the keys of a name.
	Client, ClientName string
	Project            string
	Roots              []string
	// Since is the earliest time.
	Since time.Time
	// First and Last are the ids of the earliest and the latest change.
	First, Last string
	// Among, when set, is an earlier result of [History.Entries] to choose from, which saves listing the store again.
	Among []Entry
}

// admits does not look at Since and First, which end the listing instead.
func (f Filter) admits(record Record) bool {
	name, _, _ := strings.Cut(record.Client, audit.KeyMark)
	return f.matches(record.ID, record.Client, name, record.Project, record.Root)
}

func (f Filter) matches(id, client, clientName, project, root string) bool {
	return (f.Client == "" || f.Client == client) && (f.ClientName == "" || f.ClientName == clientName) &&
		(f.Project == "" || f.Project == project) && (f.Roots == nil || slices.Contains(f.Roots, root)) &&
		(f.Last == "" || id <= f.Last)
}

// Prefilter returns a test of client, project, folder and Last that reads no record.
// It may admit too much, since two names can share a checksum, but never too little.
func (f Filter) Prefilter() func(Entry) bool {
	f.Roots = slices.Clone(f.Roots)
	for i, root := range f.Roots {
		f.Roots[i] = checksum(root)
	}
	if f.Client != "" {
		f.Client = clientChecksum(f.Client)
	}
	if f.ClientName != "" {
		f.ClientName = checksum(f.ClientName)
	}
	if f.Project != "" {
		f.Project = checksum(f.Project)
	}
	return func(e Entry) bool {
		name, _, _ := strings.Cut(e.Client, "-")
		return f.matches(e.ID, e.Client, name, e.Project, e.Root)
	}
}

// List yields the chosen changes, newest first.
func (h *History) List(filter Filter) iter.Seq2[Listed, error] {
	return func(yield func(Listed, error) bool) {
		for listed, err := range h.listWithUndos(filter) {
			if (err != nil || filter.admits(listed.Record)) && !yield(listed, err) {
				return
			}
		}
	}
}

// listWithUndos yields more than List: also any undo that may have taken back a chosen change.
func (h *History) listWithUndos(filter Filter) iter.Seq2[Listed, error] {
	return func(yield func(Listed, error) bool) {
		entries := filter.Among
		if entries == nil {
			var err error
			if entries, err = h.Entries(); err != nil {
				yield(Listed{}, err)
				return
			}
		}
		mayAdmit := filter.Prefilter()
		mayBeOldest := func(e Entry) bool { return e.ID >= filter.First && !TimeOf(e.ID).Before(filter.Since) && mayAdmit(e) }
		for len(entries) > 0 && !mayBeOldest(entries[len(entries)-1]) {
			entries = entries[:len(entries)-1]
		}
		undoneBy, previous := map[string]string{}, ""
		for _, e := range entries {
			// A crash during recovery can leave a change under two names.
			if !e.Undoes && !mayAdmit(e) || e.ID == previous {
				continue
			}
			record, err := h.RecordOf(e)
			if err != nil {
				continue
			}
			previous = e.ID
			listed := Listed{Record: record, UndoneBy: undoneBy[e.ID], Interrupted: e.interrupted, Gone: e.Gone, key: e.key()}
			if listed.UndoneBy == "" && !record.Partial && !e.interrupted {
				for _, id := range record.Undoes {
					undoneBy[id] = record.ID
				}
			}
			if !yield(listed, nil) {
				return
			}
		}
	}
}

// Latest returns the newest of the chosen changes, or [ErrNotKept].
func (h *History) Latest(filter Filter) (Listed, error) {
	for listed, err := range h.List(filter) {
		return listed, err
	}
	return Listed{}, ErrNotKept
}

// Find returns one finished change, or [ErrNotKept].
func (h *History) Find(id string) (Listed, error) {
	if id == "" {
		return Listed{}, ErrNotKept
	}
	return h.Latest(Filter{First: id, Last: id})
}

// Run returns the changes whose net effect is what the chosen ones did, oldest first: the chosen ones, and any undo
// that took back nothing but those, whoever made it. A change that some other undo has taken back is left out.
func (h *History) Run(filter Filter) ([]Listed, error) {
	_, run, err := h.Related(filter)
	return run, err
}

// Related returns the chosen changes with the undos that took back nothing but those, oldest first, and also their [History.Run].
func (h *History) Related(filter Filter) (all, run []Listed, err error) {
	var candidates []Listed
	for listed, err := range h.listWithUndos(filter) {
		if err != nil {
			return nil, nil, err
		}
		candidates = append(candidates, listed)
	}
	inAll, inRun := map[string]bool{}, map[string]bool{}
	for _, listed := range slices.Backward(candidates) {
		chosen := filter.admits(listed.Record)
		if chosen || listed.undoesOnly(inAll) {
			all = append(all, listed)
			inAll[listed.ID] = true
		}
		if listed.Recovers == "" && (chosen || listed.undoesOnly(inRun)) {
			run = append(run, listed)
			inRun[listed.ID] = true
		}
	}
	return all, slices.DeleteFunc(run, func(l Listed) bool { return l.UndoneBy != "" && !inRun[l.UndoneBy] }), nil
}

func (r Record) undoesOnly(ids map[string]bool) bool {
	return len(r.Undoes) > 0 && !slices.ContainsFunc(r.Undoes, func(id string) bool { return !ids[id] })
}

// SplitGone splits a run into the changes that can be read and those whose copies are gone.
// A change and an undo of it alone cancel out, so they are in neither list if one of them is gone.
func SplitGone(run []Listed) (kept, gone []Listed) {
	byID := make(map[string]Listed, len(run))
	for _, listed := range run {
		byID[listed.ID] = listed
	}
	cancelled := map[string]bool{}
	for _, listed := range run {
		if undo, inRun := byID[listed.UndoneBy]; inRun && len(undo.Undoes) == 1 && (listed.Gone || undo.Gone) {
			cancelled[listed.ID], cancelled[undo.ID] = true, true
		}
		switch {
		case cancelled[listed.ID]:
		case listed.Gone:
			gone = append(gone, listed)
		default:
			kept = append(kept, listed)
		}
	}
	return kept, gone
}
