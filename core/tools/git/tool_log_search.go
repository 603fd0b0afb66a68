package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	// searchLimit leaves time to answer with what was found.
	searchLimit = timeLimit / 3
	// Commits are searched in batches that grow, since most searches end early.
	firstBatch, largestBatch = 32, 4096
)

// loggedCommit is a commit with the visible files that it changes.
type loggedCommit struct {
	id          string
	differences []difference
}

// search returns the newest commits that change how often the text occurs in a visible file, once that is masked.
// It does not use git log -S: git sees secrets, so its results and its timing would let a client test guesses at them.
func (r *repo) search(ctx context.Context, text string, limit int, history []string) (ids []string, err error) {
	searching, cancel := context.WithTimeout(ctx, searchLimit)
	defer cancel()
	counts := map[string]int{}
	for skip, batch := 0, firstBatch; ; skip, batch = skip+batch, min(2*batch, largestBatch) {
		commits, err := r.readLog(searching, skip, batch, history)
		if err == nil {
			err = r.countIn(searching, commits, text, counts)
		}
		for _, c := range commits {
			if c.changesCount(counts) {
				ids = append(ids, c.id)
			}
		}
		switch {
		case len(ids) >= limit:
			return ids[:limit], nil
		case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
			r.incomplete = true
			r.note("the search was stopped after %s, before the oldest commits; narrow it with path, or with a range as ref", searchLimit)
			return ids, nil
		case err != nil || len(commits) < batch:
			return ids, err
		}
	}
}

func (r *repo) readLog(ctx context.Context, skip, most int, history []string) (commits []loggedCommit, err error) {
	options := []string{"--format=%H", fmt.Sprint("--skip=", skip), fmt.Sprint("--max-count=", most)}
	listed, err := r.logCommand(slices.Concat(options, rawDiff, history)...).Output(ctx)
	if err != nil {
		return nil, err
	}
	// After a commit's id, each file has one record that starts with a colon, and then one with its name.
	about := ""
	for record := range records(listed) {
		switch trimmed := strings.TrimSpace(record); {
		case about != "":
			if d, visible := r.parseDifference(about, record); visible {
				last := &commits[len(commits)-1]
				last.differences = append(last.differences, d)
			}
			about = ""
		case strings.HasPrefix(trimmed, ":") && len(commits) > 0:
			about = trimmed
		default:
			commits = append(commits, loggedCommit{id: trimmed})
		}
	}
	return commits, nil
}

// countIn adds the commits' blobs to counts, which has how often the text occurs in each.
func (r *repo) countIn(ctx context.Context, commits []loggedCommit, text string, counts map[string]int) error {
	var differences []difference
	for _, c := range commits {
		differences = append(differences, c.differences...)
	}
	return r.eachBlob(ctx, uncounted(differences, counts), func(id string, _ int64, content io.Reader) error {
		found := counter{text: []byte(text)}
		err := r.masked(r.starter.Redact(&found), &found, copying(content))
		if err == nil {
			counts[id] = found.n
		}
		return err
	})
}

func uncounted(differences []difference, counts map[string]int) []string {
	return slices.DeleteFunc(blobIDs(differences), func(id string) bool {
		_, counted := counts[id]
		return counted
	})
}

// changesCount is false of a commit whose blobs have not all been counted.
func (c loggedCommit) changesCount(counts map[string]int) bool {
	if len(uncounted(c.differences, counts)) > 0 {
		return false
	}
	// Added and deleted files are counted together, so that a rename adds nothing.
	total := 0
	for _, d := range c.differences {
		gained := counts[d.after.id] - counts[d.before.id]
		if gained != 0 && d.before.exists() && d.after.exists() {
			return true
		}
		total += gained
	}
	return total != 0
}

// counter counts a text in what is written to it.
type counter struct {
	text []byte
	n    int
	// tail is the end of the last write, where the text may start.
	tail []byte
}

func (c *counter) Write(p []byte) (int, error) {
	rest := slices.Concat(c.tail, p)
	for {
		_, after, found := bytes.Cut(rest, c.text)
		if !found {
			break
		}
		c.n, rest = c.n+1, after
	}
	c.tail = rest[max(len(rest)-len(c.text)+1, 0):]
	return len(p), nil
}
