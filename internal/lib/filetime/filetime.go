// Package filetime knows how finely filesystems keep times, and so how long two changes can share one.
package filetime

import "time"

// Tick is more than the step of the clock that gave an entry these times.
func Tick(times ...time.Time) time.Duration {
	for _, t := range times {
		if t.Nanosecond() != 0 {
			return 50 * time.Millisecond
		}
	}
	// Some filesystems count in whole seconds, and FAT in twos.
	return 2 * time.Second
}
