package journal

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"strings"

	"github.com/hostkeep/hostkeep/ports"
)

// maxLineBytes is far above any record. A longer line is yielded in pieces, which do not parse.
const maxLineBytes = 1 << 20

// Lines implements [ports.Journal].
func (j *Journal) Lines(after ports.Position) iter.Seq2[ports.Line, error] {
	return func(yield func(ports.Line, error) bool) {
		days, err := j.daysFrom(after.Day)
		for _, day := range days {
			start := ports.Position{Day: day}
			if day == after.Day {
				start = after
			}
			var more bool
			more, err = j.readDay(start, yield)
			if !more {
				break
			}
		}
		if err != nil {
			yield(ports.Line{}, err)
		}
	}
}

// daysFrom lists the days that have a file, from first on.
func (j *Journal) daysFrom(first string) ([]string, error) {
	if first != "" && first == j.newestDay() {
		return []string{first}, nil
	}
	entries, err := os.ReadDir(j.folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var days []string
	for _, entry := range entries {
		if day, found := strings.CutSuffix(entry.Name(), suffix); found && day >= first && isDay(day) {
			days = append(days, day)
		}
	}
	return days, err
}

func (j *Journal) readDay(at ports.Position, yield func(ports.Line, error) bool) (more bool, err error) {
	info, err := os.Stat(j.path(at.Day))
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == at.Offset {
		return true, nil
	} else if err != nil {
		return false, err
	}
	if info.Size() < at.Offset {
		at.Offset = 0
	}
	file, err := os.Open(j.path(at.Day))
	if err != nil {
		return false, err
	}
	defer file.Close()
	unread := info.Size() - at.Offset
	lines := bufio.NewScanner(io.NewSectionReader(file, at.Offset, unread))
	lines.Buffer(make([]byte, min(unread+1, 256<<10)), 2*maxLineBytes)
	lines.Split(wholeLines)
	for lines.Scan() {
		at.Offset += int64(len(lines.Bytes()))
		if !yield(ports.Line{Text: bytes.TrimSuffix(lines.Bytes(), []byte{'\n'}), End: at}, nil) {
			return false, nil
		}
	}
	return lines.Err() == nil, lines.Err()
}

// wholeLines keeps each newline, and passes over a last line that has none: it is torn, or still being written.
func wholeLines(data []byte, _ bool) (advance int, line []byte, err error) {
	advance = bytes.IndexByte(data, '\n') + 1
	if advance == 0 && len(data) >= maxLineBytes {
		advance = len(data)
	}
	if advance == 0 {
		return 0, nil, nil
	}
	return advance, data[:advance], nil
}

// RemoveBefore implements [ports.Pruner].
func (j *Journal) RemoveBefore(day string) error {
	days, err := j.daysFrom("")
	for _, old := range days {
		if err == nil && old < day {
			err = os.Remove(j.path(old))
		}
	}
	return err
}
