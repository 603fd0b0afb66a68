package console

import (
	"errors"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/hostkeep/hostkeep/core/audit"
	"github.com/hostkeep/hostkeep/internal/audittrail"
)

const recordsPerPage = 50

// activityQuery picks records. A zero field lets all through.
type activityQuery struct {
	// Client is NAME#ID for a key.
	Client  string `query:"client"`
	Project string `query:"project"`
	Kind    string `query:"kind"`
	// Since and Until are the bounds of a day in the browser's time zone.
	Since time.Time `query:"since"`
	Until time.Time `query:"until"`
	// Before and After ask for the page of rows that are older, or newer, than the row with this Number.
	Before int `query:"before"`
	After  int `query:"after"`
}

type activity struct {
	// Rows are newest first. Total counts all that match, and Newer those of them that come before this page.
	Rows  []activityRow `json:"rows"`
	Total int           `json:"total"`
	Newer int           `json:"newer"`
	// Hours cover the chosen day, or the last 24 hours, and count every kind.
	Hours []hour `json:"hours"`
	// Clients and Projects are all that the record names.
	Clients  []string `json:"clients"`
	Projects []string `json:"projects"`
}

type activityRow struct {
	audit.Record
	// Number is the row's place in the index, from 1.
	Number int    `json:"number"`
	Kind   string `json:"kind"`
	Words  string `json:"words"`
	// Altered says that the line does not match its own hash.
	Altered bool `json:"altered,omitempty"`
}

type hour struct {
	Start  time.Time      `json:"start"`
	Counts map[string]int `json:"counts"`
}

// chartHours returns the empty bars of the chart. A day on which the clocks change has 23 or 25.
func (q activityQuery) chartHours(now time.Time) []hour {
	start, count := now.Truncate(time.Hour).Add(-23*time.Hour), 24
	if !q.Since.IsZero() {
		start, count = q.Since, min(max(int(q.Until.Sub(q.Since)/time.Hour), 1), 25)
	}
	hours := make([]hour, count)
	for i := range hours {
		hours[i] = hour{start.Add(time.Duration(i) * time.Hour), map[string]int{}}
	}
	return hours
}

func (c *Console) activity(_ echo.Context, query activityQuery) (activity, error) {
	return withIndex(c.index, func() (activity, error) { return c.index.search(query, c.options.Keeper.Now()) })
}

func (x *journalIndex) search(query activityQuery, now time.Time) (activity, error) {
	found := activity{Hours: query.chartHours(now)}
	found.Clients = x.names(func(l labels) string { return l.client })
	found.Projects = x.names(func(l labels) string { return l.project })
	matches := x.match(query, found.Hours)
	end := len(matches)
	if query.Before > 0 {
		end, _ = slices.BinarySearch(matches, query.Before)
	} else if query.After > 0 {
		first, _ := slices.BinarySearch(matches, query.After+1)
		end = min(first+recordsPerPage, len(matches))
	}
	found.Total, found.Newer = len(matches), len(matches)-end
	for _, number := range slices.Backward(matches[max(end-recordsPerPage, 0):end]) {
		row, err := x.row(number)
		if err != nil {
			return activity{}, err
		}
		found.Rows = append(found.Rows, row)
	}
	return found, nil
}

func (x *journalIndex) row(number int) (activityRow, error) {
	entry := x.entries[number-1]
	line, err := x.read(entry)
	record, intact := audit.Parse(line)
	record.Paths, record.Prev, record.Hash = nil, "", ""
	return activityRow{record, number, entry.kind, DescribeOutcome(record.Outcome), !intact}, err
}

// match returns the numbers of the entries that the query picks, in order, and counts them into the hours.
func (x *journalIndex) match(query activityQuery, hours []hour) (numbers []int) {
	chartStart := hours[0].Start.Unix()
	for i, entry := range x.entries {
		switch {
		case query.Client != "" && entry.client != query.Client, query.Project != "" && entry.project != query.Project:
			continue
		case !query.Since.IsZero() && (entry.time < query.Since.Unix() || entry.time >= query.Until.Unix()):
			continue
		}
		if at := (entry.time - chartStart) / 3600; entry.time >= chartStart && at < int64(len(hours)) {
			hours[at].Counts[entry.kind]++
		}
		if query.Kind == "" || query.Kind == entry.kind {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

type chainState struct {
	Records uint64 `json:"records"`
	Gaps    int    `json:"gaps"`
	Break   string `json:"break,omitempty"`
}

// chain verifies the whole journal, and has the index built anew if it finds that old lines have changed.
func (c *Console) chain(echo.Context) (chainState, error) {
	summary, err := audittrail.Verify(c.options.Journal, c.options.Keeper.Store(), nil)
	state := chainState{Records: summary.Records, Gaps: summary.Gaps}
	if broken, is := errors.AsType[*audittrail.Break](err); is {
		state.Break, err = broken.Error(), nil
	}
	c.index.mu.Lock()
	defer c.index.mu.Unlock()
	if c.index.knownBreak != state.Break {
		c.index.reset()
		c.index.knownBreak = state.Break
	}
	return state, err
}
