package review

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hostkeep/hostkeep/internal/core/history"
)

// stretchPause is the time without a change that ends a stretch.
const stretchPause = 30 * time.Minute

// Stretch is one client's changes in one folder, up to a pause of half an hour.
// Someone else's undo of nothing but these belongs to it too, whenever it was made.
type Stretch struct {
	// ID is that of its first change.
	ID      string `json:"id"`
	Client  string `json:"client"`
	Project string `json:"project"`
	Root    string `json:"root"`
	// Began and Ended are the times of the client's first and last change.
	Began time.Time `json:"began"`
	Ended time.Time `json:"ended"`
	// Version differs once a change has joined the stretch, left it or lost its copies, or may have been undone from outside it.
	Version string `json:"version"`

	// last is the id of the client's last change, and entries is the listing in which the stretch was found.
	last    string
	entries []history.Entry
}

// Filter chooses the stretch's changes for [history.History.Run].
func (s Stretch) Filter() history.Filter {
	return history.Filter{Client: s.Client, Roots: []string{s.Root}, First: s.ID, Last: s.last}
}

// members returns all that belonged to the stretch when it was found, as [history.History.Related] does.
func (s Stretch) members(h *history.History) (all, run []history.Listed, err error) {
	filter := s.Filter()
	filter.Among = s.entries
	return h.Related(filter)
}

// Period is the stretch with half a pause before and after it. Those of one client and folder never overlap.
func (s Stretch) Period() (from, until time.Time) {
	return s.Began.Add(-stretchPause / 2), s.Ended.Add(stretchPause / 2)
}

// Stretches returns up to limit stretches, the one that ended last first, and whether there are more.
// Of the filter it uses the client, the project, the folders and Since.
func Stretches(h *history.History, filter history.Filter, limit int) (found []Stretch, more bool, err error) {
	g, err := group(h)
	slices.SortFunc(g.spans, func(a, b *span) int { return b.ended.Compare(a.ended) })
	mayAdmit := filter.Prefilter()
	for _, s := range g.spans {
		if !mayAdmit(s.first) || s.ended.Before(filter.Since) {
			continue
		}
		if len(found) >= limit {
			return found, true, err
		}
		if stretch, unread := g.stretch(s); unread == nil {
			found = append(found, stretch)
		}
	}
	return found, false, err
}

// StretchOf returns the stretch that a change belongs to, or [history.ErrNotKept].
func StretchOf(h *history.History, id string) (Stretch, error) {
	g, err := group(h)
	if err != nil || g.spanOf[id] == nil {
		return Stretch{}, cmp.Or[error](err, history.ErrNotKept)
	}
	return g.stretch(g.spanOf[id])
}

// span is as much of a stretch as the names in the store say.
type span struct {
	first         history.Entry
	last          string
	ended         time.Time
	members, gone int
}

// grouping is all the finished changes, sorted into spans.
type grouping struct {
	history *history.History
	entries []history.Entry
	spans   []*span
	spanOf  map[string]*span
	// undos counts those of each folder, since an undo that reaches over several stretches belongs to none of them.
	undos map[string]int
}

// group reads no records but those of undos.
func group(h *history.History) (*grouping, error) {
	entries, err := h.Entries()
	g := &grouping{history: h, entries: entries, spanOf: make(map[string]*span, len(entries)), undos: map[string]int{}}
	type worker struct{ client, root string }
	latest := map[worker]*span{}
	for _, e := range slices.Backward(entries) {
		s := g.undoneSpan(e)
		if s == nil {
			at := history.TimeOf(e.ID)
			s = latest[worker{e.Client, e.Root}]
			if s == nil || at.Sub(s.ended) > stretchPause {
				s = &span{first: e}
				latest[worker{e.Client, e.Root}] = s
				g.spans = append(g.spans, s)
			}
			s.last, s.ended = e.ID, at
		}
		g.spanOf[e.ID] = s
		s.members++
		if e.Gone {
			s.gone++
		}
		if e.Undoes {
			g.undos[e.Root]++
		}
	}
	return g, err
}

// undoneSpan returns the one span that holds all that an undo took back, or nil. A client's
// undo of its own work has none: it is new work, and must not go unseen among the old.
func (g *grouping) undoneSpan(e history.Entry) *span {
	if !e.Undoes {
		return nil
	}
	record, err := g.history.RecordOf(e)
	if err != nil || len(record.Undoes) == 0 {
		return nil
	}
	s := g.spanOf[record.Undoes[0]]
	if s == nil || s.first.Client == e.Client || slices.ContainsFunc(record.Undoes, func(id string) bool { return g.spanOf[id] != s }) {
		return nil
	}
	return s
}

func (g *grouping) stretch(s *span) (Stretch, error) {
	record, err := g.history.RecordOf(s.first)
	return Stretch{
		ID: s.first.ID, Client: record.Client, Project: record.Project, Root: record.Root, Began: history.TimeOf(s.first.ID), Ended: s.ended,
		Version: fmt.Sprint(s.last, s.members, s.gone, g.undos[s.first.Root]), last: s.last, entries: g.entries,
	}, err
}
