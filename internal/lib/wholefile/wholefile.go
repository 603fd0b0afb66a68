// Package wholefile writes the owner's own files, outside any project, so that a failure leaves none half written.
package wholefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write puts content at path by way of place, which is [os.Rename] or something like it.
func Write(path string, content []byte, mode fs.FileMode, place func(staged, path string) error) error {
	// The name is one that no client sees or writes, should this folder lie in a project.
	staged, err := os.CreateTemp(filepath.Dir(path), ".hostkeep-*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(staged.Name()) // gone already, unless something failed
	_, err = staged.Write(content)
	if err = errors.Join(err, staged.Chmod(mode.Perm()), staged.Sync(), staged.Close()); err != nil {
		return err
	}
	return place(staged.Name(), path)
}

// Create writes a private file that must not exist yet, and any folders above it.
func Create(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s: %w, and was left as it is; name a new one", path, fs.ErrExist)
	} else if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
