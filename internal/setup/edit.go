package setup

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/internal/lib/wholefile"
	"github.com/hostkeep/hostkeep/internal/system"
)

// editFile creates or rewrites one of the owner's text files, in its own encoding. If that changes an existing file,
// the old content is kept as FILE.bak, or under a name with the time if that is taken.
func editFile(file string, edit func(old string) (string, error)) (backup string, err error) {
	old, err := os.ReadFile(file)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isNew {
		return "", err
	}
	decoded, err := text.Decode(old, "")
	if err != nil {
		return "", errors.New("it is not text")
	}
	edited, err := edit(decoded.Text)
	if err != nil {
		return "", err
	}
	updated, err := decoded.Encode(edited)
	switch {
	case err != nil:
		return "", err
	case isNew:
		return "", wholefile.Create(file, updated)
	case bytes.Equal(old, updated):
		return "", nil
	}
	// People keep these files as links into a repository of their settings.
	target := system.RealPath(file)
	info, err := os.Stat(target)
	if err != nil {
		return "", err
	}
	backup = file + ".bak"
	if system.Exists(backup) {
		backup = file + time.Now().Format(".20060102-150405.000.bak")
	}
	if err := wholefile.Create(backup, old); err != nil {
		return "", err
	}
	return backup, wholefile.Write(target, updated, info.Mode(), os.Rename)
}
