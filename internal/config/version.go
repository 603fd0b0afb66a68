package config

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"time"

	"github.com/hostkeep/hostkeep/internal/lib/filetime"
)

// QuietTime is how long a file must stay as it is to count as saved.
const QuietTime = 500 * time.Millisecond

// version is a file as it was at one moment, which may be missing or unreadable.
type version struct {
	file    string
	info    fs.FileInfo
	content []byte
	// recent is set if the file could be written again without getting a later modification time.
	recent bool
	// fault says why this version cannot be used.
	fault error
}

func readVersion(file string) *version {
	v, now := &version{file: file}, time.Now()
	// If it cannot be read, Load reports why.
	v.info, _ = os.Stat(file)
	if v.info == nil || !v.info.Mode().IsRegular() {
		return v
	}
	v.content, _ = os.ReadFile(file)
	v.recent = now.Sub(v.info.ModTime()).Abs() < filetime.Tick(v.info.ModTime())
	return v
}

// recheck returns nil if the file has changed, and otherwise the version to check next time.
// It costs one stat, unless the file was written a moment ago.
func (v *version) recheck() *version {
	if !v.recent {
		if info, _ := os.Stat(v.file); v.describes(info) {
			return v
		}
	} else if next := readVersion(v.file); v.describes(next.info) && bytes.Equal(v.content, next.content) {
		next.fault = v.fault
		return next
	}
	return nil
}

func (v *version) describes(info fs.FileInfo) bool {
	if v.info == nil || info == nil {
		return v.info == nil && info == nil
	}
	return info.ModTime().Equal(v.info.ModTime()) && info.Size() == v.info.Size() && info.Mode() == v.info.Mode() &&
		os.SameFile(info, v.info)
}

// superseded reports whether the file changes before this version is [QuietTime] old. It does
// not wait if nothing is writing the file, so a script can save one and start Hostkeep at once.
func (v *version) superseded(ctx context.Context) bool {
	if v.info == nil || !v.info.Mode().IsRegular() {
		return false
	}
	wait := min(QuietTime-time.Since(v.info.ModTime()), QuietTime)
	if wait > 0 && mayHaveWriter(v.file) && !sleep(ctx, wait) {
		return true
	}
	return v.recheck() == nil
}

// RetryWhileSaving calls start, and calls it again if it failed while the source's file was being saved.
func (s Source) RetryWhileSaving(ctx context.Context, start func() error) error {
	for {
		before := readVersion(s.Path())
		if err := start(); err == nil || !before.superseded(ctx) || ctx.Err() != nil {
			return err
		}
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}
