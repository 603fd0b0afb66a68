package tasks

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core/internal/manifest"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/internal/lib/digest"
	"github.com/hostkeep/hostkeep/ports"
)

// snapshotKey names a task's snapshot: how the project's visible files, ignored ones included, stood when the owner
// last allowed a run of it. A task runs the project's code, so what they need to know is what has changed in that.
func snapshotKey(in *project.Project, task string) string {
	return "tasks/snapshots/" + digest.Of(in.Root(), task)[:24]
}

// changedSince lists the files that were added, changed or removed since a snapshot, or remarks on why there are none.
func changedSince(store ports.Store, key string, now manifest.Manifest) (changed []project.Path, remark string, err error) {
	stored, err := store.Get(key)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, "", err
	}
	if bytes.HasPrefix(stored, []byte(format1Header)) {
		stored = fromFormat1(stored, now).Encode()
	}
	before, _, unread := manifest.Decode(stored)
	if unread != nil {
		return nil, "Nothing is known of an earlier run that you allowed, so any file may be new to it.", nil
	}
	for entry := range manifest.Changed(before, now) {
		if entry.Kind != ports.Directory {
			changed = append(changed, entry.Path)
		}
	}
	if len(changed) == 0 {
		remark = "No visible file has changed since you last allowed it."
	}
	return changed, remark, nil
}

// After this header, format 1 has a path and five numbers in base 32 for each file, both ended by a NUL.
const format1Header = "hostkeep snapshot 1\x00"

// fromFormat1 converts an old snapshot, whose numbers are coarser. A file that still
// matches them gets the stamp that it has now, and any other a stamp that counts as changed.
func fromFormat1(stored []byte, now manifest.Manifest) (before manifest.Manifest) {
	for rest := string(stored[len(format1Header):]); rest != ""; {
		var path, was string
		path, rest, _ = strings.Cut(rest, "\x00")
		was, rest, _ = strings.Cut(rest, "\x00")
		entry := now.Find(project.Path(path))
		touched := entry.Touched / 1000
		if touched == 0 {
			touched = time.Time{}.UnixMicro()
		}
		var is []byte
		for _, number := range [...]int64{entry.Size, entry.Modified, touched, int64(entry.Index), int64(entry.Mode)} {
			is = append(strconv.AppendInt(is, number, 32), ' ')
		}
		if string(is) != was {
			entry.Stamp = manifest.Stamp{Kind: ports.RegularFile}
		}
		before = append(before, entry)
	}
	return before
}

// digestOf changes with any file, so that what the owner was shown is what runs.
// A log counts by its name alone, or one that keeps growing would void every answer.
func digestOf(files manifest.Manifest) string {
	files = slices.Clone(files)
	for i, entry := range files {
		if strings.HasSuffix(string(entry.Path), ".log") && entry.Kind == ports.RegularFile && entry.Mode&0o111 == 0 {
			files[i].Stamp = manifest.Stamp{}
		}
	}
	return digest.Of(string(files.Encode()))
}
