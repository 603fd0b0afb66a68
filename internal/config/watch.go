package config

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/hostkeep/hostkeep/internal/lib/filetime"
)

const (
	// QuietTime is how long a file must stay as it is to count as saved.
	QuietTime = 500 * time.Millisecond
	// longestSave is how long [Settled] waits for that.
	longestSave = 10 * time.Second
)

// ErrUnsettled means that a file did not stop changing.
var ErrUnsettled = errors.New("its file keeps changing")

// Version is a file as it stood at one moment, which may be missing or unreadable.
type Version struct {
	file    string
	info    fs.FileInfo
	content []byte
	// young is set if the file could be written again without getting a later time.
	young bool
}

// VersionOf reads a file.
func VersionOf(file string) *Version {
	v, now := &Version{file: file}, time.Now()
	// Why it cannot be read is for Load to say.
	v.info, _ = os.Stat(file)
	if v.info == nil || !v.info.Mode().IsRegular() {
		return v
	}
	v.content, _ = os.ReadFile(file)
	v.young = now.Sub(v.info.ModTime()).Abs() < filetime.Tick(v.info.ModTime())
	return v
}

// Check reports whether the file is still this version, and returns the version to check next time.
// It costs one stat, unless the file was written a moment ago.
func (v *Version) Check() (next *Version, same bool) {
	if !v.young {
		info, _ := os.Stat(v.file)
		return v, v.describes(info)
	}
	next = VersionOf(v.file)
	if v.describes(next.info) && bytes.Equal(v.content, next.content) {
		return next, true
	}
	return v, false
}

func (v *Version) describes(info fs.FileInfo) bool {
	if v.info == nil || info == nil {
		return v.info == nil && info == nil
	}
	return info.ModTime().Equal(v.info.ModTime()) && info.Size() == v.info.Size() && info.Mode() == v.info.Mode() && os.SameFile(info, v.info)
}

// Superseded reports whether the file has changed by the time that this version has stood for [QuietTime].
// It does not wait if nothing is writing the file, so a script can save one and start Hostkeep at once.
func (v *Version) Superseded(ctx context.Context) bool {
	if v.info == nil || !v.info.Mode().IsRegular() {
		return false
	}
	if wait := min(QuietTime-time.Since(v.info.ModTime()), QuietTime); wait > 0 && mayHaveWriter(v.file) {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return true
		}
	}
	_, same := v.Check()
	return !same
}

// Settled waits until a file has stopped changing, and calls load on it as it then stands.
func Settled(ctx context.Context, file string, load func()) (*Version, error) {
	for began := time.Now(); time.Since(began) < longestSave; {
		v := VersionOf(file)
		select {
		case <-time.After(QuietTime):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		load()
		if v, same := v.Check(); same {
			return v, nil
		}
	}
	return nil, ErrUnsettled
}
