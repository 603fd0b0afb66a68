package ports

import (
	"io"
	"io/fs"
	"time"
)

// KnownPaths is an optional ability of a [FileSystem] that is a machine's own.
// Each path is absolute, or empty if it is not known.
type KnownPaths interface {
	// Home is the owner's home folder, which no writable folder may hold.
	Home() string
	// Executable is the running program, which no client may change.
	Executable() string
	// GitSettings are the files of git's settings that the environment names, in place
	// of or beside the usual ones. No client may change them, or the hooks that they name.
	GitSettings() []string
}

// Reclaimer is an optional ability of a [FileSystem], for systems that confine
// tasks. A task can remove a folder's permissions, so that Hostkeep cannot clear out what it put there.
type Reclaimer interface {
	// Reclaim lets the owner list, enter and change the folder that the names
	// lead to from a root. It follows no link.
	Reclaim(root string, names []string) error
}

// Batcher is an optional ability of a [FileSystem] on which one wait for the
// disk can cover many writes. Without it, each file and folder is synced by itself.
type Batcher interface {
	NewBatch() Batch
}

// Batch makes changed files and folders durable together. One goroutine uses it.
type Batch interface {
	// Add takes over a [NewFile] or [Folder], and closes it by the time Sync returns.
	Add(Syncer)
	// Sync makes all that was added survive a power cut. The batch is then empty.
	Sync() error
}

// Syncer is a [NewFile] or a [Folder].
type Syncer interface {
	Sync() error
	io.Closer
}

// TimeSetter is an optional ability of a [Folder]. Without it, undo restores no times.
type TimeSetter interface {
	// SetModified sets an entry's modification time, and a link's own.
	SetModified(name string, modified time.Time) error
}

// ModeSetter is an optional ability of a [Folder]. Without it, a folder that exists keeps its mode.
type ModeSetter interface {
	// SetMode sets the permission bits of the folder itself.
	SetMode(mode fs.FileMode) error
}

// Describer is an optional ability of a [Folder]. Without it, a project's own folder has no size or times.
type Describer interface {
	// Describe reports on the folder itself.
	Describe() (Info, error)
}

// ChangeTimer is an optional ability of a [Folder]. Without it, searches remember nothing
// from one call to the next, and a project's top is listed on every call to find the links there.
type ChangeTimer interface {
	Describer
	// TimesEveryChange reports whether, on this folder's volume, any change to a file or to a
	// folder's entries shows at once in [Info.Touched]. On FAT and network volumes it does not.
	TimesEveryChange() bool
}

// LooseMatcher is an optional ability of a [Folder] that reports names as they were asked for, and not as it lists them.
type LooseMatcher interface {
	// MatchesLoosely reports whether the folder also finds something under another
	// letter case or Unicode form of this name, so that only its listing tells the real one.
	MatchesLoosely(name string) bool
}

// LinkTargeter is an optional ability of a [Folder] whose ReadLink does not return a plain path.
type LinkTargeter interface {
	// LinkTarget returns the path that a link holds, absolute or relative to the folder.
	LinkTarget(name string) (string, error)
}
