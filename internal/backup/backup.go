// Package backup writes the configuration and the packs into a zip, and brings them back.
package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/hostkeep/hostkeep/adapters/statedir"
	"github.com/hostkeep/hostkeep/internal/config"
	"github.com/hostkeep/hostkeep/internal/lib/wholefile"
	"github.com/hostkeep/hostkeep/internal/packs"
	"github.com/hostkeep/hostkeep/internal/system"
	"github.com/hostkeep/hostkeep/internal/wiring"
)

// Write puts the configuration file and, while that module is on, the packs
// into a new zip. It returns how many packs that is.
func Write(k *wiring.Keeper, file string) (count int, err error) {
	if k.Config().File == "" {
		return 0, errors.New("there is no configuration file to back up; hostkeep init writes one")
	}
	if file, err = outsideProjects(file, k.Config()); err != nil {
		return 0, err
	}
	var backup packs.Backup
	if backup.Config, err = os.ReadFile(k.Config().File); err != nil {
		return 0, err
	}
	if backup.Packs, err = k.Packs().BackedUp(); err != nil {
		return 0, err
	}
	zipped, err := backup.Zip(k.Now())
	if err != nil {
		return 0, err
	}
	return len(backup.Packs), wholefile.Create(file, zipped)
}

// outsideProjects makes a backup's path absolute, and refuses one that a client could reach: it holds the configuration.
func outsideProjects(file string, configs ...config.Config) (string, error) {
	file, err := system.Absolute("", file)
	for _, c := range configs {
		for name, p := range c.Projects {
			root, _ := system.Absolute(c.File, p.Path) // a project whose path fails here is not served
			if system.Holds(root, file) {
				return "", fmt.Errorf("%s lies in project %s, where a client could read the configuration in it, or change it; "+
					"keep backups outside your projects", file, name)
			}
		}
	}
	return file, err
}

// RestoreOptions say how a backup is restored.
type RestoreOptions struct {
	packs.Acceptance
	// Replace lets the backup take the place of a different configuration, which is kept in the state folder.
	Replace bool
	// Wiring is for the keeper that installs the packs.
	Wiring wiring.Options
}

// Restore checks a whole backup, writes its configuration to the source's file, and then
// installs its packs, whose permissions must be accepted like any others. It is safe to repeat.
func Restore(ctx context.Context, file string, source config.Source, options RestoreOptions) error {
	current, _ := source.Load() // a broken one is a reason to restore
	backup, err := readBackup(ctx, file)
	if err != nil {
		return err
	}
	restored, err := restorable(backup.Config, source)
	if err != nil {
		return fmt.Errorf("nothing was restored, since the backup's configuration does not work here; "+
			"unzip it and correct this: %w", err)
	}
	if _, err := outsideProjects(file, current, restored); err != nil {
		return err
	}
	if len(backup.Packs) > 0 && !restored.Modules.Packs {
		return fmt.Errorf("nothing was restored: the backup holds packs, but in its configuration %w", packs.ErrOff)
	}
	err = writeConfig(restored, backup.Config, options)
	if err != nil || len(backup.Packs) == 0 {
		return err
	}
	restored.Projects = nil // or the start would warn that each lacks its packs
	k, err := wiring.Open(ctx, restored, options.Wiring)
	if err == nil {
		err = errors.Join(k.Packs().Apply(ctx, "packs_restore", options.Acceptance, backup.Packs...), k.Close())
	}
	if err != nil {
		return fmt.Errorf("the configuration is restored, but not the packs: %w", err)
	}
	return nil
}

func readBackup(ctx context.Context, path string) (packs.Backup, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return packs.Backup{}, fmt.Errorf("there is no file %s; name the zip that hostkeep backup wrote", path)
	} else if err != nil {
		return packs.Backup{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return packs.Backup{}, err
	}
	defer file.Close()
	return packs.ReadBackup(ctx, file, info.Size())
}

// writeConfig makes content the configuration file. It replaces a different one only if asked to, and keeps a copy.
func writeConfig(c config.Config, content []byte, options RestoreOptions) error {
	old, err := os.ReadFile(c.File)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return wholefile.Create(c.File, content)
	case err != nil || bytes.Equal(old, content):
		return err
	case !options.Replace:
		return fmt.Errorf("nothing was restored: %s differs from the backup's configuration; "+
			"add --replace, which keeps a copy of it", c.File)
	}
	// Beside the file, the copy could lie in a project, and nothing would hide it.
	store, err := statedir.Open(c.StateDir)
	if err != nil {
		return err
	}
	key := "replaced/config-" + time.Now().UTC().Format("20060102-150405.000") + ".yaml"
	if err := errors.Join(store.Put(key, old), store.Close()); err != nil {
		return err
	}
	if options.Show != nil {
		options.Show([]string{"The configuration that was there is kept as " + filepath.Join(c.StateDir, key)})
	}
	return wholefile.Write(system.RealPath(c.File), content, 0o600, os.Rename)
}

// restorable checks a configuration as a start would if it lay in the source's file, and writes nothing.
func restorable(content []byte, source config.Source) (config.Config, error) {
	file := source.Path()
	if file == "" {
		return config.Config{}, errors.New("this user has no configuration folder; give --config")
	}
	file, err := system.Absolute("", file)
	if err != nil {
		return config.Config{}, err
	}
	written, err := source.Decode(content, file)
	if err != nil {
		return written, err
	}
	return wiring.Check(written)
}
