package update

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/hostkeep/hostkeep/internal/lib/wholefile"
)

// swap puts a program in the place of the one at path, which may be running. A
// failure leaves the old one; the new one is not started.
func swap(path string, program []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	old, err := os.Stat(path)
	if err != nil {
		return err
	}
	place := os.Rename
	if runtime.GOOS == "windows" {
		place = setAsideAndRename
	}
	if err = wholefile.Write(path, program, old.Mode(), place); errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; update as the user who installed Hostkeep, with no older version still running", err)
	}
	return err
}

// setAsideAndRename is for Windows, where a running program can be renamed but not replaced or deleted.
func setAsideAndRename(staged, path string) error {
	aside := path + ".old"
	if err := os.Rename(path, aside); err != nil {
		return err
	}
	if err := os.Rename(staged, path); err != nil {
		return errors.Join(err, os.Rename(aside, path))
	}
	_ = os.Remove(aside) // if it still runs, the next update replaces it
	return nil
}
