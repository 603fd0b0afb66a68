package ports

import "iter"

// Journal keeps the record's lines in order, grouped by day. The hash chain
// inside the lines is not its concern.
type Journal interface {
	// Lock keeps every other user of the same journal, in any process, from
	// appending until unlock is called. It fails rather than wait for long,
	// since every call's answer waits with it.
	Lock() (unlock func(), err error)
	// Append adds a line, which ends in a newline, wholly or not at all, and
	// returns the position after it. The caller holds the lock, and day never
	// precedes the last one.
	Append(day string, line []byte) (Position, error)
	// Sync makes every line that was appended or read survive a power cut.
	Sync() error
	// Lines yields the whole lines after a position; the zero Position is the
	// start. A day that has become shorter than the position is read from its
	// start. Lines needs no lock, and must be cheap when there is nothing new.
	Lines(after Position) iter.Seq2[Line, error]
}

// Position is a place between two lines of a [Journal].
type Position struct {
	// Day is a UTC date, as YYYY-MM-DD.
	Day    string `json:"day"`
	Offset int64  `json:"offset"`
}

// Line is one line of a [Journal].
type Line struct {
	// Text has no newline, and is valid only until the next line is yielded.
	Text []byte
	End  Position
}

// Pruner is an optional ability of a [Journal]. Without it, no old day is removed.
type Pruner interface {
	// RemoveBefore removes the days before the given one, the oldest first.
	RemoveBefore(day string) error
}
