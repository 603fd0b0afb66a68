package main

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/history"
	"github.com/hostkeep/hostkeep/internal/system"
)

// selection is the flags by which undo and changes choose among the changes.
type selection struct {
	filter history.Filter
	since  string
	files  []string
	limit  int
}

// parse puts --since in the filter, and returns the paths of --file.
func (s *selection) parse(command *cobra.Command) (paths []project.Path, err error) {
	if command.Flag("since").Changed {
		if s.filter.Since, err = parseMoment("--since", s.since); err != nil {
			return nil, err
		}
	}
	for _, file := range s.files {
		path, err := system.Syntax.Parse(file)
		if err != nil {
			return nil, usagef("--file: %s", refusal.From(err).Message)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// parseMoment reads a length of time before now, or a time on the local clock.
func parseMoment(flag, written string) (time.Time, error) {
	now := time.Now()
	if days, ok := parseDays(written); ok {
		return now.AddDate(0, 0, -days), nil
	}
	if ago, err := time.ParseDuration(written); err == nil && ago > 0 {
		return now.Add(-ago), nil
	}
	for _, text := range []string{written, now.Format(time.DateOnly) + " " + written} {
		for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
			moment, err := time.ParseInLocation(layout, text, now.Location())
			if err == nil && moment.After(now) {
				return now, usagef("%s: %s is still to come; add the date if you mean an earlier day", flag, moment.Format(time.DateTime))
			} else if err == nil {
				return moment, nil
			}
		}
	}
	return now, usagef("%s: %q is not a time like 30m, 2d, 14:05 or \"2026-03-01 09:00\"", flag, written)
}

// parseLifetime reads a length of time, which may be in days.
func parseLifetime(written string) (time.Duration, error) {
	lifetime, _ := time.ParseDuration(written) // it is zero after an error
	if days, ok := parseDays(written); ok {
		lifetime = time.Duration(days) * 24 * time.Hour
	}
	if lifetime <= 0 {
		return 0, errors.New("write a time above zero with its unit, such as 90m, 12h or 30d")
	}
	return lifetime, nil
}

// parseDays reads a number of days, like 30d.
func parseDays(written string) (days int, ok bool) {
	digits, hasUnit := strings.CutSuffix(written, "d")
	number, err := strconv.ParseUint(digits, 10, 16)
	return int(number), hasUnit && err == nil
}
